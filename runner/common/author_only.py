"""What no author has approved could call any tool, so only an author may run it."""

from runner.common.actors import current_actor
from runner.common.errors import ForbiddenError


def require_author(unapproved: str) -> None:
    if (actor := current_actor()) and not actor.may("author"):
        raise ForbiddenError(
            f"running {unapproved} needs the role author, and {actor.name} has {actor.role}"
        )
