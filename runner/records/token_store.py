"""Named tokens, and the sessions and links by which browsers sign in.

Only digests are stored. Each secret has 256 random bits, so a slow hash would add nothing.
"""

import hashlib
from datetime import UTC, datetime, timedelta
from typing import Literal, NamedTuple

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel
from sqlalchemy import bindparam, delete
from sqlmodel import Session, col, select

from runner.common.actors import Role
from runner.common.errors import ConflictError, NotFoundError
from runner.common.wording import choices, quoted
from runner.records.database import Database
from runner.records.tables import SignInRow, TokenRow

_TOKEN = select(TokenRow).where(TokenRow.digest == bindparam("digest"))
_SESSION = select(SignInRow.kind, SignInRow.proof).where(
    SignInRow.digest == bindparam("digest"),
    ~col(SignInRow.is_link),
    SignInRow.expires_at > bindparam("now"),
)


class Token(BaseModel):
    """A named token, without its secret."""

    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, frozen=True, from_attributes=True
    )

    name: str
    role: Role
    created_at: datetime


class Grounds(NamedTuple):
    """What a session or a link rests on. It is checked again at each request."""

    kind: Literal["named", "setting", "provider"]
    proof: str
    """A named token's digest, a signature by a token from the settings, or a person's claims."""


def digest_of(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


class TokenRecords:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, name: str, role: Role, secret: str) -> Token:
        row = TokenRow(name=name, digest=digest_of(secret), role=role, created_at=datetime.now(UTC))
        with self._database.writing(exclusive=True) as session:
            if session.get(TokenRow, name):
                raise ConflictError(
                    f"there is a token {quoted(name)} already; to replace it, first "
                    f"`briefrun token revoke {name}`"
                )
            session.add(row)
        return Token.model_validate(row)

    def all(self) -> list[Token]:
        with self._database.reading() as session:
            rows = session.exec(select(TokenRow)).all()
        return sorted(map(Token.model_validate, rows), key=lambda token: token.name)

    def by_digest(self, digest: str) -> Token | None:
        row = self._database.first(_TOKEN, digest=digest)
        return Token.model_validate(row) if row else None

    def grounds_of(self, name: str) -> Grounds:
        with self._database.reading() as session:
            return Grounds("named", _named(session, name).digest)

    def revoke(self, name: str) -> Token:
        with self._database.writing(exclusive=True) as session:
            session.delete(row := _named(session, name))
            session.exec(delete(SignInRow).where(col(SignInRow.proof) == row.digest))
            return Token.model_validate(row)


def _named(session: Session, name: str) -> TokenRow:
    rows = {row.name: row for row in session.exec(select(TokenRow))}
    if name not in rows:
        raise NotFoundError(f"no token {quoted(name)}.{choices(name, rows, 'Tokens')}")
    return rows[name]


class SignInRecords:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, secret: str, grounds: Grounds, life: timedelta, *, is_link: bool = False) -> None:
        """The table grows only here, so this is also where expired rows are deleted."""
        now = datetime.now(UTC)
        row = SignInRow(
            digest=digest_of(secret), is_link=is_link, expires_at=now + life, **grounds._asdict()
        )
        with self._database.writing(exclusive=True) as session:
            session.exec(delete(SignInRow).where(col(SignInRow.expires_at) <= now))
            session.add(row)

    def session(self, secret: str) -> Grounds | None:
        row = self._database.first(_SESSION, digest=digest_of(secret), now=datetime.now(UTC))
        return Grounds._make(row) if row else None

    def end(self, secret: str, *, is_link: bool = False) -> Grounds | None:
        """End a session, or use up a link. Of all who try, only one gets its grounds."""
        is_it = col(SignInRow.digest) == digest_of(secret), col(SignInRow.is_link) == is_link
        is_live = col(SignInRow.expires_at) > datetime.now(UTC)
        # Anyone can make up a link, and must not get to hold the write lock with it.
        if not self._database.first(select(SignInRow.digest).where(*is_it, is_live)):
            return None
        ending = (
            delete(SignInRow).where(*is_it).returning(col(SignInRow.kind), col(SignInRow.proof))
        )
        with self._database.writing() as session:
            row = session.connection().execute(ending).first()
        return Grounds._make(row) if row else None
