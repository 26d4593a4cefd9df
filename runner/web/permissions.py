"""The role that each route needs. One that names none needs the highest, unless it only reads."""

from collections.abc import Callable
from typing import Any, TypeVar

from fastapi import Request

from runner.common.actors import Role
from runner.web.error_responses import Refusal

Endpoint = TypeVar("Endpoint", bound=Callable[..., Any])


def needs(role: Role) -> Callable[[Endpoint], Endpoint]:
    def mark(endpoint: Endpoint) -> Endpoint:
        vars(endpoint)["role"] = role
        return endpoint

    return mark


def role_for(endpoint: Callable[..., Any], method: str) -> Role:
    role: Role = getattr(endpoint, "role", "viewer" if method in ("GET", "HEAD") else "author")
    return role


async def check_role(request: Request) -> None:
    """Whoever comes this far without being a visitor is on a route that is open to all."""
    role = role_for(request.scope["endpoint"], request.method)
    if (visitor := getattr(request.state, "visitor", None)) and not visitor.may(role):
        raise Refusal(403, f"that needs the role {role}, and {visitor.name} has {visitor.role}")
