"""Signing in through OpenID Connect, by the code flow with PKCE. Authlib speaks the protocol."""

import time
from asyncio import to_thread
from typing import Any
from urllib.parse import urlsplit

from pydantic import BaseModel

from runner.common.errors import InputError, UnreachableError
from runner.common.settings import Settings
from runner.operations.provider_checks import (
    TIMEOUT,
    authentication_method,
    check_provider_settings,
    discover,
    members_by_role,
)
from runner.web.people import Person

CALLBACK = "/sign-in/callback"
METADATA_LIFE = 300


class Departure(BaseModel):
    """What a browser keeps while it is at the provider, so that any server can take it back."""

    state: str
    nonce: str
    code_verifier: str
    redirect_uri: str
    place: str


class Provider:
    def __init__(self, settings: Settings) -> None:
        check_provider_settings(settings)
        self._settings, self.host = settings, urlsplit(settings.oidc_issuer or "").hostname
        self._remote: Any = None
        self._discovered_at = 0.0

    async def depart(self, origin: str, place: str) -> tuple[str, Departure]:
        """The provider's page to go to. `origin` is the request's, and `place` is our next page."""
        if "public_url" in self._settings.model_fields_set:
            origin = self._settings.public_url
        redirect_uri = origin + CALLBACK
        begun = await (await self._connect()).create_authorization_url(redirect_uri)
        return begun["url"], Departure(**begun, redirect_uri=redirect_uri, place=place)

    async def receive(self, departure: Departure, code: str) -> Person:
        """The person whom a code stands for. It raises `InputError` unless they have a role."""
        person = Person.from_claims(await self._claims(departure, code), self._settings)
        if not person.role_under(self._settings):
            unverified = "" if person.email else ", with no verified email address"
            raise InputError(
                f"you are signed in at {self.host} as {person.name}{unverified}, but have no role "
                "here. Ask whoever runs Briefrun to give you one"
            )
        return person

    async def _claims(self, departure: Departure, code: str) -> dict[str, Any]:
        import httpx2
        from authlib.common.errors import AuthlibBaseError
        from joserfc.errors import JoseError

        remote = await self._connect()
        try:
            token = await remote.fetch_access_token(
                departure.redirect_uri, code=code, code_verifier=departure.code_verifier
            )
            token["userinfo"] = claims = await remote.parse_id_token(token, departure.nonce)
            if not claims:
                raise InputError("the provider sent no ID token")
            if "userinfo_endpoint" not in remote.server_metadata:
                return dict(claims)
            # Providers put the address and the groups in either place.
            return _merged(claims, await remote.userinfo(token=token))
        except (AuthlibBaseError, JoseError, ValueError) as error:
            raise InputError(f"signing in at {self.host} failed: {error}") from None
        except httpx2.HTTPError as error:
            raise UnreachableError(f"the provider failed to answer: {error}") from None

    async def _connect(self) -> Any:
        if self._remote is None or time.monotonic() > self._discovered_at + METADATA_LIFE:
            self._remote = await to_thread(self._discover)
            self._discovered_at = time.monotonic()
        return self._remote

    def _discover(self) -> Any:
        from authlib.integrations.starlette_client import OAuth

        settings, metadata = self._settings, discover(self._settings)
        scopes = ["openid", *settings.oidc_scopes.replace(",", " ").split()]
        members = [one for some in members_by_role(settings).values() for one in some]
        if any(one.startswith("group:") for one in members):
            scopes += {"groups"}.intersection(metadata.get("scopes_supported") or ())
        remote = OAuth().register(
            "provider",
            client_id=settings.oidc_client_id,
            client_secret=settings.oidc_client_secret,
            client_kwargs={
                "scope": " ".join(dict.fromkeys(scopes)),
                "code_challenge_method": "S256",
                "token_endpoint_auth_method": authentication_method(settings, metadata),
                "timeout": TIMEOUT,
            },
        )
        remote.server_metadata.update(metadata)
        return remote


def _merged(signed: dict[str, Any], fetched: dict[str, Any]) -> dict[str, Any]:
    """An address counts as verified only on the word of the source that gave it."""
    source = signed if {"email", "email_verified"} <= signed.keys() else fetched
    return {**fetched, **signed} | {name: source.get(name) for name in ("email", "email_verified")}
