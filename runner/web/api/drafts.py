"""The routes that have a model write a draft. A request lasts as long as the model takes."""

from typing import Annotated, Any

from fastapi import Query
from pydantic import Field

from runner.authoring.drafting import Proposal
from runner.common.errors import TooLargeError, WaitTimeoutError
from runner.compiler import Upload
from runner.compiler.review import Review
from runner.records.version_view import Version
from runner.runs.replay_views import Replay
from runner.state.run_views import RunState, View
from runner.web.permissions import needs
from runner.web.routing import (
    Body,
    Briefrun,
    Cursor,
    Document,
    Guarded,
    Limit,
    Page,
    Reference,
    RunId,
    Source,
    new_router,
    page_among,
)
from runner.workflow import Change

router = new_router("drafts")
LONGEST_REPLAY = 60


class Answered(Body):
    answers: dict[str, str] = Field(default_factory=dict)
    """The answers to the questions that an earlier request returned, keyed by question."""


class Compile(Guarded, Answered):
    brief: str
    fresh: bool = False


class Revise(Answered):
    wish: str
    """The change that is wanted, in words."""


class Rehearse(Body):
    brief: str
    input: Any = None


class Freeze(Body):
    name: str | None = None


class Repair(Answered):
    target: str
    """A failed run, or a version that no longer fits its tools."""


class Proposed(View):
    version: Version
    workflow: Document
    warnings: list[str]
    changes: list[Change]
    model_calls: int
    review: Review


@router.get("/drafts")
@needs("viewer")
def drafts(client: Briefrun, cursor: Cursor = "", limit: Limit = 50) -> Page[Version]:
    """List the drafts that wait for a review."""
    return page_among(client.drafts(), lambda one: f"{one.name} {one.version:09}", cursor, limit)


@router.post("/drafts", status_code=201, response_model=Proposed)
@needs("author")
def propose(client: Briefrun, body: Source) -> Proposal:
    """Store a workflow that another model wrote, as a draft."""
    return client.propose(body.read())


@router.post("/compile", status_code=201, response_model=Proposed)
@needs("author")
def compile(client: Briefrun, body: Compile) -> Proposal:
    """Store a brief, as a draft if it has prose."""
    brief = Upload(body.brief, "brief.md")
    return client.compile(brief, fresh=body.fresh, answers=body.answers, guard=body.guard())


@router.post("/workflows/{reference}/revise", status_code=201, response_model=Proposed)
@needs("author")
def revise(client: Briefrun, reference: Reference, body: Revise) -> Proposal:
    """Have a model change a version as the wish says."""
    return client.revise(reference, body.wish, answers=body.answers)


@router.post("/rehearse", status_code=201)
@needs("author")
def rehearse(client: Briefrun, body: Rehearse) -> RunState:
    """Have a model work a brief on a sample input, really running the tools."""
    return client.rehearse(Upload(body.brief, "brief.md"), body.input).state()


@router.post("/runs/{run}/freeze", status_code=201, response_model=Proposed)
@needs("author")
def freeze(client: Briefrun, run: RunId, body: Freeze | None = None) -> Proposal:
    return client.freeze(run, name=body.name if body else None)


@router.get("/runs/{run}/replay")
@needs("viewer")
def replay(
    client: Briefrun, run: RunId, version: Annotated[int | None, Query(ge=1, le=10**9)] = None
) -> Replay:
    """Show which calls of a past run a version would have changed. It calls no tool."""
    try:
        return client.replay(run, version, LONGEST_REPLAY)
    except WaitTimeoutError:
        raise TooLargeError(
            f"that run takes over {LONGEST_REPLAY} seconds to replay; use `briefrun replay`"
        ) from None


@router.post("/repair", status_code=201, response_model=Proposed)
@needs("author")
def repair(client: Briefrun, body: Repair) -> Proposal:
    return client.repair(body.target, answers=body.answers)
