"""The two tokens, and the signed cookies that stand for them in a browser."""

import hashlib
import hmac
import os
import secrets
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from runner.common.actors import Actor, Face
from runner.common.errors import InputError
from runner.common.settings import Settings

SESSION_LIFE = 14 * 86400


@dataclass(frozen=True)
class Visitor(Actor):
    csrf: str | None = None
    """The secret that its forms must carry, if it signed in with a cookie."""


class Keys:
    """A cookie is signed with its token, so every server accepts it until the token is replaced."""

    def __init__(self, settings: Settings) -> None:
        self.token = settings.api_token or _kept_token(settings.make_home())
        if self.token == settings.api_read_token:
            raise InputError("BRIEFRUN_API_READ_TOKEN must differ from BRIEFRUN_API_TOKEN")
        self._tokens = [*filter(None, [self.token, settings.api_read_token])]
        self.ticket = secrets.token_urlsafe(24)
        """Signs a browser in from a link. Unlike a token, it ends with this process."""
        # Browsers share cookies between ports, and a machine may have two installations.
        place = f"{settings.redis_prefix} {settings.database_url or settings.home}".rpartition("@")[
            2
        ]
        self.cookie = f"briefrun-{hashlib.sha256(os.fsencode(place)).hexdigest()[:8]}"

    def by_token(self, given: str) -> Visitor | None:
        return next((self._visitor(one, "api") for one in self._tokens if same(given, one)), None)

    def new_session(self, token: str) -> str:
        session = f"{int(time.time()) + SESSION_LIFE}.{secrets.token_hex(8)}"
        return f"{session}.{_sign(token, session)}"

    def by_cookie(self, cookie: str) -> Visitor | None:
        session, _, signature = cookie.rpartition(".")
        for token in self._tokens:
            if same(signature, _sign(token, session)) and time.time() < int(session.split(".")[0]):
                return self._visitor(token, "dashboard", _sign(token, f"form {session}"))
        return None

    def _visitor(self, token: str, face: Face, csrf: str | None = None) -> Visitor:
        if token == self.token:
            return Visitor("full-token", face, "author", csrf)
        return Visitor("read-token", face, "viewer", csrf)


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
