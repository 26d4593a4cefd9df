"""Turning errors into responses: JSON of one shape for programs, and a page for people."""

from collections.abc import Mapping, Sequence
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from runner.common.errors import (
    BriefrunError,
    InvalidWorkflowError,
    OpenQuestionsError,
    SignatureError,
    StaleError,
    UnconfirmedError,
)
from runner.state.run_views import View
from runner.web.pages.problem import problem_page
from runner.web.pages.sign_in_form import sign_in_page
from runner.web.routing import Json

_CODES = {
    401: "unauthorized",
    403: "forbidden",
    404: "not_found",
    405: "wrong_method",
    409: "conflict",
    413: "too_large",
    422: "open_questions",
    429: "too_fast",
    500: "internal",
    502: "model_failed",
    503: "unreachable",
}
_CODES_OF_ERRORS = {StaleError: "stale", UnconfirmedError: "unconfirmed"}
_MOST_FAULTS = 50
WEBHOOKS = "/hooks/"


class Fault(View):
    message: str
    path: Sequence[str | int] = ()
    file: str | None = None
    line: int | None = None


class Cause(View):
    code: str
    message: str
    faults: list[Fault]


class Problem(View):
    error: Cause


class Refusal(Exception):
    def __init__(self, status: int, message: str, faults: Sequence[Fault] = ()) -> None:
        self.status, self.message, self.faults = status, message, list(faults)


def is_for_programs(request: Request) -> bool:
    return bool(
        request.scope["path"].startswith(
            ("/api/", WEBHOOKS, "/metrics", "/healthz", "/openapi.json")
        )
    )


def refuse(request: Request, error: Exception) -> Response:
    refusal = _as_refusal(error)
    status = refusal.status
    code = _CODES_OF_ERRORS.get(type(error)) or _CODES.get(status, "bad_input")
    if is_for_programs(request):
        cause = Cause.model_construct(code=code, message=refusal.message, faults=refusal.faults)
        response: Response = Json(Problem(error=cause), status)
    elif status == 401:
        query = request.scope["query_string"].decode("latin-1")
        here = request.scope["raw_path"].decode("latin-1") + (query and f"?{query}")
        response = sign_in_page(request, status, here if request.method == "GET" else "/")
    else:
        response = problem_page(request, status, code, refusal.message, error)
    advice = {401: {"www-authenticate": "Bearer"}, 503: {"retry-after": "2"}}.get(status, {})
    if isinstance(error, SignatureError):  # A token would not help.
        advice = {}
    response.headers.update(getattr(error, "headers", None) or advice)
    return response


def _as_refusal(error: Exception) -> Refusal:
    match error:
        case Refusal():
            return error
        case InvalidWorkflowError():
            faults = [Fault.model_construct(**vars(fault)) for fault in error.faults]
            return Refusal(error.http_status, str(error), faults)
        case OpenQuestionsError():
            asked = [Fault(message=question) for question in error.questions]
            return Refusal(error.http_status, str(error), asked)
        case UnconfirmedError():
            effects = [Fault(message=effect) for effect in error.consequences.effects]
            advice = f'To go ahead, send `"confirm": "{error.consequences.digest}"`.'
            return Refusal(error.http_status, f"{error} {advice}", effects)
        case BriefrunError():
            return Refusal(error.http_status, str(error))
        case RequestValidationError() if isinstance(error.body, bytes):
            return Refusal(400, "send the body with `Content-Type: application/json`")
        case RequestValidationError():
            faults = [*map(_fault, error.errors()[:_MOST_FAULTS])]
            return Refusal(400, "\n".join(fault.message for fault in faults), faults)
        case HTTPException():
            return Refusal(error.status_code, error.detail)
    return Refusal(500, "Briefrun met a fault of its own; the server's log has it")


def _fault(found: Mapping[str, Any]) -> Fault:
    if found["type"] == "json_invalid":
        return Fault(message=f"the body is not JSON: {found['ctx']['error']}")
    place = ".".join(map(str, found["loc"][1:] or found["loc"]))
    return Fault.model_construct(message=f"{place}: {found['msg']}", path=found["loc"])
