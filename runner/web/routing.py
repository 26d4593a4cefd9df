"""What the routes share: the client, request bodies, JSON replies and pagination."""

import base64
import inspect
from collections.abc import Callable, Iterable
from functools import wraps
from typing import Annotated, Any, Generic, TypeVar

from fastapi import APIRouter, Depends, Path, Query, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from runner.client.client import Client
from runner.common.author_only import require_author
from runner.common.errors import InputError
from runner.common.guards import Guard
from runner.common.json_output import as_json
from runner.compiler import Upload
from runner.state.run_views import View

T = TypeVar("T")


async def _client(request: Request) -> Client:
    """For anyone but an author, `HidingMiddleware` has left one that hides webhook addresses."""
    client: Client = getattr(request.state, "client", request.app.state.client)
    return client


Briefrun = Annotated[Client, Depends(_client)]
RunId = Annotated[str, Path(description="A run's id, or a unique beginning of it.")]
Reference = Annotated[str, Path(description="`NAME` for the current version, or `NAME@V`.")]
Cursor = Annotated[str, Query(description="The `next` of the page before.")]
Limit = Annotated[int, Query(ge=1, le=1000)]
Document = dict[str, Any]


class Body(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, extra="forbid", strict=True)


class Guarded(Body):
    expect: dict[str, Any] = Field(
        default_factory=dict,
        description="Fields of what is to be changed, as you last read them. If one differs by "
        "now, the answer is 409 with the code `stale`.",
    )
    confirm: bool | str = Field(
        False,
        description="A change that discards work or breaks something else is answered with 409 "
        "and the code `unconfirmed`. Send it again with the text that this gives, or with true.",
    )

    def guard(self) -> Guard:
        return Guard(self.expect, [self.confirm] if isinstance(self.confirm, str) else self.confirm)

    def arguments(self, only_given: bool = False) -> dict[str, Any]:
        """Its fields, as the client's method takes them."""
        names = self.model_fields_set if only_given else vars(self).keys()
        own = {name: vars(self)[name] for name in names - Guarded.model_fields.keys()}
        return own | {"guard": self.guard()}


async def _guard(body: Guarded | None = None) -> Guard:
    return (body or Guarded()).guard()


BodyGuard = Annotated[Guard, Depends(_guard)]
"""For a route whose body has nothing else."""


class Source(Body):
    source: str | Document = Field(description="A document; or the text of a brief, JSON or YAML.")

    def read(self) -> Upload | Document:
        return Upload(self.source) if isinstance(self.source, str) else self.source


def runnable(client: Client, workflow: str | Document) -> str | Document:
    """Over HTTP, text may only name a stored version, and never a file on the server."""
    if isinstance(workflow, str):
        return str(client.version(workflow))
    require_author("a workflow that is not stored")
    return workflow


class Page(View, Generic[T]):
    items: list[T]
    next: str | None


def page_of(found: list[T], limit: int, cursor: Callable[[T], str]) -> Page[T]:
    """`found` has more than `limit` if there is a further page."""
    following = cursor(found[limit - 1]) if found[limit:] else None
    return Page.model_construct(items=found[:limit], next=following)


def page_among(
    everything: Iterable[T], key: Callable[[T], str], cursor: str, limit: int
) -> Page[T]:
    """A page of a list that is short enough to be read whole, in order of a unique key."""
    after = unpacked(cursor)
    found = sorted((one for one in everything if key(one) > after), key=key)
    return page_of(found, limit, lambda one: packed(key(one)))


def packed(key: str) -> str:
    """Encode a cursor so that it needs no quoting in a URL."""
    return base64.urlsafe_b64encode(key.encode()).decode().rstrip("=")


def unpacked(cursor: str) -> str:
    try:
        return base64.b64decode(cursor + "=" * (-len(cursor) % 4), b"-_", validate=True).decode()
    except ValueError:
        raise InputError(f"{cursor!r} is not the `next` of a page") from None


class Json(Response):
    media_type = "application/json"

    def render(self, content: Any) -> bytes:
        return as_json(content, indent=None).encode()


class _Route(APIRoute):
    """Replies with the same JSON as `--json`. FastAPI's encoder rejects some stored outputs."""

    def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        @wraps(endpoint)
        def reply(**arguments: Any) -> Response:
            result, status = endpoint(**arguments), self.status_code or 200
            if isinstance(result, Response):
                return result
            return Response(status_code=status) if status == 204 else Json(result, status)

        super().__init__(
            path, endpoint if inspect.iscoroutinefunction(endpoint) else reply, **options
        )


def new_router(tag: str, prefix: str = "/api") -> APIRouter:
    return APIRouter(prefix=prefix, tags=[tag], route_class=_Route)
