"""The routes for workflows and their versions."""

from runner.compiler.review import Review
from runner.records.version_view import Version
from runner.web.permissions import needs
from runner.web.routing import (
    BodyGuard,
    Briefrun,
    Cursor,
    Document,
    Guarded,
    Limit,
    Page,
    Reference,
    Source,
    new_router,
    page_among,
    runnable,
)
from runner.workflow import Change

router = new_router("workflows")


class Addition(Guarded, Source):
    pass


class WholeVersion(Version):
    document: Document
    brief: str
    """The version, printed in the notation of briefs."""
    written_brief: str | None
    """The brief that it was compiled from, as its author wrote it."""
    review: Review | None


@router.get("/workflows")
@needs("viewer")
def workflows(
    client: Briefrun, retired: bool = False, cursor: Cursor = "", limit: Limit = 50
) -> Page[Version]:
    """List each workflow's current version or else its latest; with `retired`, the removed ones."""
    return page_among(client.workflows(retired=retired), lambda one: one.name, cursor, limit)


@router.post("/workflows", status_code=201)
@needs("author")
def add(client: Briefrun, body: Addition) -> Version:
    """Store a version, unless that content is stored, and make it current."""
    return client.add(body.read(), guard=body.guard())


@router.post("/validate")
@needs("author")
def validate(client: Briefrun, body: Source) -> Document:
    """Check a workflow without storing it. Returns the canonical document, or all its faults."""
    return client.validate(body.read()).to_document()


@router.get("/workflows/{reference}")
@needs("viewer")
def version(client: Briefrun, reference: Reference) -> WholeVersion:
    found = client.version(reference)
    return WholeVersion.model_construct(
        **dict(found),
        document=client.workflow(str(found)).to_document(),
        brief=client.brief(str(found)),
        written_brief=client.written_brief(str(found)),
        review=client.review(str(found)),
    )


@router.delete("/workflows/{reference}", status_code=204)
@needs("author")
def remove(client: Briefrun, reference: Reference) -> None:
    """Retire a workflow, and keep its history. It is refused while anything uses the workflow."""
    client.remove(reference)


@router.get("/workflows/{reference}/versions")
@needs("viewer")
def versions(
    client: Briefrun, reference: Reference, cursor: Cursor = "", limit: Limit = 50
) -> Page[Version]:
    """List a workflow's versions, oldest first."""
    return page_among(client.versions(reference), lambda one: f"{one.version:09}", cursor, limit)


@router.get("/workflows/{reference}/diff")
@needs("viewer")
def diff(client: Briefrun, reference: Reference, against: str) -> list[Change]:
    """List the changes that lead to this version from another, such as `NAME@1`."""
    return client.diff(against, reference)


@router.get("/workflows/{reference}/validate")
@needs("viewer")
def validate_version(client: Briefrun, reference: Reference) -> Document:
    """Check a stored version against today's tools. Returns its document, or its faults."""
    return client.validate(runnable(client, reference)).to_document()


@router.post("/workflows/{reference}/approve")
@needs("author")
def approve(client: Briefrun, reference: Reference, guard: BodyGuard) -> Version:
    """Make `NAME@V` current."""
    return client.approve(reference, guard=guard)


@router.post("/workflows/{reference}/reject")
@needs("author")
def reject(client: Briefrun, reference: Reference, guard: BodyGuard) -> Version:
    """Bar `NAME@V` from new runs."""
    return client.reject(reference, guard=guard)
