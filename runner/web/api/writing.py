"""The route that checks a brief for an editor."""

from runner.authoring.checking import BriefCheck
from runner.web.permissions import needs
from runner.web.routing import Body, Briefrun, new_router

router = new_router("drafts")


class Brief(Body):
    brief: str


@router.post("/check")
@needs("author")
def check(client: Briefrun, body: Brief) -> BriefCheck:
    """List a brief's faults, warnings and prose by line. It stores nothing, and calls no model."""
    return client.editor.check(body.brief)
