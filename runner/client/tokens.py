"""`client.tokens`: the named tokens for the dashboard and the HTTP API, and sign-in links."""

import re
import secrets
from datetime import timedelta

from pydantic import Field

from runner.common.actors import ROLES, Role
from runner.common.errors import InputError
from runner.common.wording import choices, quoted
from runner.records.token_store import Grounds, SignInRecords, Token, TokenRecords
from runner.runs.auditing import audited_in_sql
from runner.runs.stores import Stores

PREFIX = "brt_"
"""It begins each named token, so that a scanner for leaked secrets can know one."""
FULL_TOKEN, READ_TOKEN = "full-token", "read-token"
LINK_LIFE = timedelta(hours=1)

_SETTINGS = {FULL_TOKEN: "BRIEFRUN_API_TOKEN", READ_TOKEN: "BRIEFRUN_API_READ_TOKEN"}
# It has no @ and no colon, one of which is in the name of everyone whom a provider signs in.
_NAME = re.compile(r"[a-z0-9][a-z0-9._-]{0,63}")


class NewToken(Token):
    """A token that has just been made."""

    token: str = Field(repr=False)
    """Its secret, which cannot be shown again."""


class Tokens:
    """The methods of `client.tokens`. A token lets its holder into the dashboard and the API."""

    def __init__(self, stores: Stores) -> None:
        self._stores = stores

    @property
    def _records(self) -> TokenRecords:
        return TokenRecords(self._stores.database)

    @audited_in_sql("token.add", "role")
    def add(self, name: str, role: Role) -> NewToken:
        """Make a token. Its secret is in the result's `token`, and only a hash of it is stored.

        `role` is `viewer`, `approver`, `operator` or `author`. If the name is taken, this raises
        `ConflictError`.
        """
        if not _NAME.fullmatch(name):
            raise InputError(
                f"{quoted(name)} cannot name a token: use up to 64 of a-z, 0-9, dots, hyphens and "
                "underscores, and begin with a letter or a digit"
            )
        _check_not_a_setting(name, "choose another")
        if role not in ROLES:
            raise InputError(f"no role {quoted(role)}.{choices(role, ROLES, 'Roles')}")
        secret = PREFIX + secrets.token_hex(32)
        return NewToken(**dict(self._records.add(name, role, secret)), token=secret)

    @audited_in_sql("token.revoke")
    def revoke(self, name: str) -> Token:
        """Delete a token, and return it. Its sessions, links and streams end on every server."""
        _check_not_a_setting(name, "to end it, change that setting and restart the servers")
        return self._records.revoke(name)

    @audited_in_sql("token.link")
    def link(self, name: str | None = None, *, url: str | None = None) -> str:
        """Return a link that signs one browser in, once, within an hour.

        It signs in as the token `name`, or else as the full token. `url` is the address of the
        dashboard, which is `BRIEFRUN_PUBLIC_URL` by default.
        """
        url = self._stores.settings.public_url if url is None else url
        if not re.fullmatch(r"https?://[^/?#\s]+/?", url):
            raise InputError(
                f"{quoted(url)} is not an address such as https://briefrun.example.com"
            )
        is_full = name is None or name == FULL_TOKEN
        grounds = Grounds("setting", "") if is_full else self._records.grounds_of(name or "")
        ticket = secrets.token_urlsafe(32)
        SignInRecords(self._stores.database).add(ticket, grounds, LINK_LIFE, is_link=True)
        return f"{url.rstrip('/')}/sign-in?ticket={ticket}"

    def list(self) -> list[Token]:
        """List the named tokens by name, without their secrets."""
        return self._records.all()


def _check_not_a_setting(name: str, advice: str) -> None:
    for reserved, setting in _SETTINGS.items():
        if re.sub("[._-]", "", name) == reserved.replace("-", ""):
            raise InputError(f'"{reserved}" is the name of the token in {setting}; {advice}')
