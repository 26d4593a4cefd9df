"""Named tokens, and the rows of sessions and links."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import pytest
from sqlmodel import select

from runner import ConflictError, InputError, NotFoundError
from runner.records.tables import SignInRow
from runner.records.token_store import Grounds, SignInRecords, digest_of

HOUR, GROUNDS = timedelta(hours=1), Grounds("setting", "proof")


def test_a_token_is_added_listed_and_revoked(shared_site, database_url):
    shared_site.set(database_url=database_url)
    tokens = shared_site.client.tokens
    made = tokens.add("deploy", "operator")
    assert made.token not in repr(made)
    assert tokens.add("ann", "viewer").token != made.token
    listed = tokens.list()
    assert [(one.name, one.role) for one in listed] == [("ann", "viewer"), ("deploy", "operator")]
    assert listed[1].model_dump() == made.model_dump(exclude={"token"})
    with pytest.raises(ConflictError, match="first `briefrun token revoke deploy`"):
        tokens.add("deploy", "author")
    with pytest.raises(NotFoundError, match='Did you mean "deploy"'):
        tokens.revoke("deplo")
    assert tokens.revoke("deploy").role == "operator"
    with pytest.raises(NotFoundError):
        tokens.link("deploy")
    assert tokens.add("deploy", "author").role == "author"


def test_a_name_cannot_pass_for_another_kind(shared_site):
    tokens = shared_site.client.tokens
    for name in ("", "Ann", "ann@example.com", "oidc:7", "\u0430nn", "ann\n", "a b", "a" * 65):
        with pytest.raises(InputError, match="cannot name a token"):
            tokens.add(name, "viewer")
    for name in ("full-token", "read_token", "fulltoken"):
        with pytest.raises(InputError, match="is the name of the token in BRIEFRUN_API"):
            tokens.add(name, "viewer")
    with pytest.raises(InputError, match="change that setting"):
        tokens.revoke("read-token")
    with pytest.raises(InputError, match='no role "admin"'):
        tokens.add("ann", "admin")
    with pytest.raises(InputError, match="is not an address such as"):
        tokens.link(url="example.com")
    assert tokens.list() == []


def test_a_link_is_used_once_and_what_has_expired_is_deleted(shared_site, database_url):
    shared_site.set(database_url=database_url)
    records = SignInRecords(database := shared_site.stores.database)
    records.add("link", GROUNDS, HOUR, is_link=True)
    records.add("live", GROUNDS, HOUR)
    assert (records.session("link"), records.end("live", is_link=True)) == (None, None)
    with ThreadPoolExecutor(8) as threads:
        used = threads.map(lambda _: records.end("link", is_link=True), range(8))
    assert [*filter(None, used)] == [GROUNDS]

    records.add("old link", GROUNDS, -HOUR, is_link=True)
    assert records.end("old link", is_link=True) is None
    records.add("old", GROUNDS, -HOUR)
    assert (records.session("old"), records.session("live")) == (None, GROUNDS)
    records.add("new", GROUNDS, HOUR)
    with database.reading() as session:
        assert {*session.exec(select(SignInRow.digest))} == {digest_of("live"), digest_of("new")}


@pytest.mark.slow
def test_the_commands_print_a_token_once_and_a_backup_has_only_its_hash(site):
    secret = site.cli("token", "add", "deploy", "--role", "operator").stdout.strip()
    made = site.json("token", "add", "ann", "--role", "viewer")
    link = site.json("token", "link", "ann")["link"]
    assert made.keys() == {"name", "role", "createdAt", "token"}
    assert site.json("token", "list")[0] | {"token": made["token"]} == made
    site.client.backup("backup")
    assert site.json("token", "revoke", "ann") == {"revoked": "ann"}
    assert site.cli("token", "list").stdout.split()[3:5] == ["deploy", "operator"]
    files = [one for one in Path().rglob("*") if one.is_file()]
    stored = b"".join(one.read_bytes() for one in files).decode("latin-1")
    assert digest_of(secret) in stored
    assert not any(one in stored for one in (secret, made["token"], link.partition("=")[2]))
    site.client.restore("backup", replace=True)
    assert [one.name for one in site.client.tokens.list()] == ["deploy"], "ann stays revoked"
