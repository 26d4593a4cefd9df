"""Checking the settings for an OpenID Connect provider, and reading what it says of itself."""

from typing import Any

import httpx

from runner.common.access_settings import is_protected, members_in
from runner.common.actors import ROLES, Role
from runner.common.errors import InputError, UnreachableError
from runner.common.extras import require_extra
from runner.common.settings import Settings

TIMEOUT = 10
_ENDPOINTS = ("authorization_endpoint", "token_endpoint", "jwks_uri")


def members_by_role(settings: Settings) -> dict[Role, list[str]]:
    return {role: members_in(getattr(settings, f"oidc_{role}s")) for role in ROLES}


def wants_provider(settings: Settings) -> bool:
    given = settings.oidc_issuer, settings.oidc_client_id, *members_by_role(settings).values()
    return any(given)


def check_provider_settings(settings: Settings) -> None:
    for name in ("oidc_issuer", "oidc_client_id"):
        if not getattr(settings, name):
            raise InputError(f"signing in through a provider also needs BRIEFRUN_{name.upper()}")
    if not any(members_by_role(settings).values()):
        raise InputError(
            "nobody could sign in through the provider: say who may, in BRIEFRUN_OIDC_VIEWERS, "
            "BRIEFRUN_OIDC_APPROVERS, BRIEFRUN_OIDC_OPERATORS or BRIEFRUN_OIDC_AUTHORS"
        )
    require_extra("oidc", "BRIEFRUN_OIDC_ISSUER")


def discover(settings: Settings) -> dict[str, Any]:
    """The provider's metadata."""
    issuer = (settings.oidc_issuer or "").rstrip("/")
    url = f"{issuer}/.well-known/openid-configuration"
    status, found = _ask("GET", url)
    if status != 200 or "issuer" not in found:
        raise InputError(f"BRIEFRUN_OIDC_ISSUER: {url} describes no provider (status {status})")
    if str(found["issuer"]).rstrip("/") != issuer:
        raise InputError(f"BRIEFRUN_OIDC_ISSUER: the provider calls itself {found['issuer']}")
    for name in (*_ENDPOINTS, *{"userinfo_endpoint"} & found.keys()):
        if not is_protected(found.get(name)):
            raise InputError(f"BRIEFRUN_OIDC_ISSUER: the provider has no https:// {name}")
    return found


def authentication_method(settings: Settings, metadata: dict[str, Any]) -> str:
    if not settings.oidc_client_secret:
        return "none"
    offered = metadata.get("token_endpoint_auth_methods_supported") or ["client_secret_basic"]
    return "client_secret_basic" if "client_secret_basic" in offered else "client_secret_post"


def check_provider(settings: Settings) -> str:
    """Say what works, or raise what does not."""
    check_provider_settings(settings)
    from authlib.oauth2.auth import ClientAuth

    metadata = discover(settings)
    if not _ask("GET", metadata["jwks_uri"])[1].get("keys"):
        raise InputError(f"the provider has no keys at {metadata['jwks_uri']}")
    # A provider checks the client before the code, so a code that it never gave out tests that.
    method = authentication_method(settings, metadata)
    url, headers, body = ClientAuth(
        settings.oidc_client_id, settings.oidc_client_secret, method
    ).prepare(
        "POST",
        metadata["token_endpoint"],
        {"Content-Type": "application/x-www-form-urlencoded"},
        "grant_type=authorization_code&code=doctor&redirect_uri=http://127.0.0.1/",
    )
    status, answer = _ask("POST", url, headers=headers, content=body)
    if status == 401 or answer.get("error") in ("invalid_client", "unauthorized_client"):
        raise InputError(
            "the provider does not accept BRIEFRUN_OIDC_CLIENT_ID with BRIEFRUN_OIDC_CLIENT_SECRET"
        )
    return f"{settings.oidc_issuer} answers, and has no objection to the client's id and secret"


def _ask(method: str, url: str, **options: Any) -> tuple[int, dict[str, Any]]:
    try:
        reply = httpx.request(method, url, timeout=TIMEOUT, **options)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise UnreachableError(f"the sign-in provider does not answer at {url}: {error}") from None
    try:
        return reply.status_code, dict(reply.json())
    except (ValueError, TypeError):
        return reply.status_code, {}
