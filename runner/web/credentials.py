"""Who holds a token, a link or a browser's cookie.

The database is read in asyncio's own threads, so that strangers cannot use up those of the routes.
"""

import hashlib
import hmac
import os
import re
import secrets
import tempfile
from asyncio import to_thread
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from runner.client.server_records import Grounds, ServerRecords, digest_of
from runner.client.tokens import FULL_TOKEN, PREFIX, READ_TOKEN
from runner.common.actors import Actor, Face
from runner.common.errors import InputError
from runner.common.settings import Settings
from runner.web.people import Person
from runner.web.throttle import Throttle

SESSION_LIFE = timedelta(days=14)
PROVIDER_SESSION_LIFE = timedelta(hours=12)
"""A provider does not tell us when someone leaves, so it is asked again each day."""
LONG_TOKEN = 32
"""A token of this many characters cannot be guessed, so the throttle never refuses a right one."""

_COOKIE = re.compile(r"([0-9a-f]{32})\.([0-9a-f]{64})?")
"""The secret of the browser's forms, which outlasts its sessions, and the secret of its session."""


@dataclass(frozen=True)
class Visitor(Actor):
    csrf: str | None = None
    """The secret that its forms must carry, if it signed in with a cookie."""

    @property
    def is_revocable(self) -> bool:
        """A token from the settings lasts as long as the process does."""
        return self.face != "api" or self.name not in (FULL_TOKEN, READ_TOKEN)


class Keys:
    def __init__(self, records: ServerRecords, settings: Settings) -> None:
        self._records, self._settings, self._throttle = records, settings, Throttle()
        self._full_token = settings.api_token or _kept_token(settings.make_home())
        if self._full_token == settings.api_read_token:
            raise InputError("BRIEFRUN_API_READ_TOKEN must differ from BRIEFRUN_API_TOKEN")
        self._from_settings = {self._full_token: Visitor(FULL_TOKEN, "api", "author")}
        if settings.api_read_token:
            self._from_settings[settings.api_read_token] = Visitor(READ_TOKEN, "api", "viewer")
        # Browsers share cookies between ports, and a machine may have two installations.
        place = f"{settings.redis_prefix} {settings.database_url or settings.home}"
        digest = hashlib.sha256(os.fsencode(place.rpartition("@")[2])).hexdigest()
        self.cookie = f"briefrun-{digest[:8]}"

    @property
    def has_short_token(self) -> bool:
        return any(len(token) < LONG_TOKEN for token in self._from_settings)

    async def by_token(self, given: str, address: str) -> Visitor | None:
        """It raises `RateError` if the address has tried too many wrong ones."""
        digest, is_long = digest_of(given), len(given) >= LONG_TOKEN
        if (
            not is_long
        ):  # If a right guess got through, the refusal of wrong ones would slow nobody.
            self._throttle.check(address, digest)
        found = next((who for one, who in self._from_settings.items() if same(given, one)), None)
        if not found and is_long and given.startswith(PREFIX):
            found = await to_thread(self._named, digest, "api")
        if not found:
            self._throttle.count_wrong(address, digest)
        elif not is_long:
            self._throttle.count_right(address)
        return found

    async def by_cookie(self, cookie: str) -> Visitor | None:
        parts = _COOKIE.fullmatch(cookie)
        return await to_thread(self._in_session, cookie, parts[1]) if parts and parts[2] else None

    # Each of these takes the cookie that the browser has, and returns its next one.

    def sign_in_by_token(self, cookie: str, token: str) -> str:
        """The token must have passed `by_token`."""
        new = _next_cookie(cookie)
        if token in self._from_settings:
            # The database lacks the cookie, so this gives its readers no way to guess the token.
            return self._replace(cookie, new, Grounds("setting", _sign(token, new)))
        return self._replace(cookie, new, Grounds("named", digest_of(token)))

    def sign_in_by_link(self, cookie: str, ticket: str) -> str | None:
        if not (grounds := self._records.sign_ins.end(ticket, is_link=True)):
            return None
        if grounds.kind == "setting":
            return self.sign_in_by_token(cookie, self._full_token)
        return self._replace(cookie, _next_cookie(cookie), grounds)

    def sign_in_by_provider(self, cookie: str, person: Person) -> str:
        grounds = Grounds("provider", person.model_dump_json())
        return self._replace(cookie, _next_cookie(cookie), grounds, PROVIDER_SESSION_LIFE)

    def sign_out(self, cookie: str) -> str:
        self._records.sign_ins.end(cookie)
        return f"{_form_secret(cookie)}."

    def _replace(self, old: str, new: str, grounds: Grounds, life: timedelta = SESSION_LIFE) -> str:
        self._records.sign_ins.add(new, grounds, life)
        self._records.sign_ins.end(old)
        return new

    def _in_session(self, cookie: str, csrf: str) -> Visitor | None:
        match self._records.sign_ins.session(cookie):
            case ("named", digest):
                return self._named(digest, "dashboard", csrf)
            case ("setting", signature):
                for token, holder in self._from_settings.items():
                    if same(signature, _sign(token, cookie)):
                        return Visitor(holder.name, "dashboard", holder.role, csrf)
            case ("provider", claims):
                person = Person.model_validate_json(claims)
                if role := person.role_under(self._settings):
                    return Visitor(person.name, "dashboard", role, csrf)
        return None

    def _named(self, digest: str, face: Face, csrf: str | None = None) -> Visitor | None:
        token = self._records.tokens.by_digest(digest)
        return Visitor(token.name, face, token.role, csrf) if token else None


def _form_secret(cookie: str) -> str:
    parts = _COOKIE.fullmatch(cookie)
    return parts[1] if parts else secrets.token_hex(16)


def _next_cookie(cookie: str) -> str:
    """It keeps the secret of the forms, which the browser's other tabs still show."""
    return f"{_form_secret(cookie)}.{secrets.token_hex(32)}"


def same(given: str, wanted: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), wanted.encode())


def _sign(token: str, text: str) -> str:
    return hmac.new(token.encode(), text.encode(errors="replace"), "sha256").hexdigest()


def _kept_token(home: Path) -> str:
    file = home / "api-token"
    try:
        if not file.exists():
            # The file appears whole or not at all, so two servers that start at once agree on it.
            with tempfile.NamedTemporaryFile("w", dir=home) as new, suppress(FileExistsError):
                print(secrets.token_urlsafe(32), file=new, flush=True)
                os.link(new.name, file)
        token = file.read_text(encoding="utf-8-sig").strip()
    except (OSError, UnicodeError) as error:
        raise InputError(
            f"cannot keep a token in {file} ({error}); set BRIEFRUN_API_TOKEN"
        ) from None
    if not token:
        raise InputError(f"{file} is empty; delete it, or set BRIEFRUN_API_TOKEN")
    return token
