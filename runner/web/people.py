"""A person for whom a provider vouches, and the role that the settings give them."""

import re
from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel

from runner.common.actors import Role
from runner.common.settings import Settings
from runner.operations.provider_checks import members_by_role

# Outside ASCII, one address can look like another, or become it in lower case.
_EMAIL = re.compile(r"[!-9;-?A-~]+@[A-Za-z0-9.-]+")


class Person(BaseModel):
    issuer: str | None
    subject: str
    email: str | None
    """Only if the provider has verified it."""
    groups: list[str]

    @classmethod
    def from_claims(cls, claims: Mapping[str, Any], settings: Settings) -> Self:
        email, groups = str(claims.get("email")), _claim(claims, settings.oidc_groups_claim)
        is_verified = claims.get("email_verified") in (True, "true") and _EMAIL.fullmatch(email)
        listed = groups if isinstance(groups, list) else [groups]
        return cls(
            issuer=settings.oidc_issuer,
            subject=str(claims["sub"]),
            email=email.lower() if is_verified else None,
            groups=[one for one in listed if isinstance(one, str)],
        )

    @property
    def name(self) -> str:
        """A token's name has no @ and no colon, and an address has no colon."""
        return self.email or f"oidc:{self.subject}"

    def role_under(self, settings: Settings) -> Role | None:
        """The highest role that names them."""
        if self.issuer != settings.oidc_issuer:
            return None
        counts_as = {f"group:{group}" for group in self.groups}
        if self.email:
            counts_as |= {self.email, f"@{self.email.partition('@')[2]}"}
        roles = [role for role, named in members_by_role(settings).items() if counts_as & {*named}]
        return roles[-1] if roles else None


def _claim(claims: Any, name: str) -> Any:
    """A claim's own name may have dots, as when it is an address."""
    for key in [name] if name in claims else name.split("."):
        claims = claims.get(key) if isinstance(claims, Mapping) else None
    return claims
