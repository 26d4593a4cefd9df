"""The page for a request that was turned down, or that needs a yes. It keeps what was sent."""

from urllib.parse import urlsplit

from fastapi import Request, Response

from runner.common.errors import UnconfirmedError
from runner.web.pages.rendering import local_path, render

_HEADINGS = {
    "not_found": "Not found",
    "unreachable": "A store does not answer",
    "stale": "That has changed",
    "forbidden": "That is not allowed",
}
_NOT_TYPED = (
    *("csrf", "expect", "confirmed", "question", "back", "once", "like", "action"),
    *("attempt", "run", "opened", "follows"),
)


def problem_page(
    request: Request, status: int, code: str, message: str, error: Exception
) -> Response:
    consequences = error.consequences if isinstance(error, UnconfirmedError) else None
    form = getattr(request.state, "form", None)
    # Only a form that has proved to be the visitor's own is offered to be sent again.
    is_own = getattr(request.state, "visitor", None) and status != 403
    # An empty note is left out, since a question has a box for one.
    sent = [one for one in form.multi_items() if one != ("note", "")] if form is not None else []
    came_from = urlsplit(request.headers.get("referer", "/"))

    def is_editable(field: str) -> bool:
        return not consequences and field.partition(".")[0] not in _NOT_TYPED

    return render(
        request,
        "problem",
        status,
        code=code,
        heading=consequences.question if consequences else _HEADINGS.get(code, "That did not work"),
        message=message,
        consequences=consequences,
        recovers=status == 503 and request.method == "GET",
        carried=[one for one in sent if not is_editable(one[0])] if sent and is_own else None,
        typed=[one for one in sent if is_editable(one[0])],
        back=local_path(came_from._replace(scheme="", netloc="").geturl()),
    )
