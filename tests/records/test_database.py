import json

import pytest
from alembic import command, config
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import NullPool, create_engine
from sqlmodel import SQLModel

from runner import InputError
from runner.records.database import MIGRATIONS
from runner.records.lookups import REVISION, REVISION_TABLE
from runner.records.tables import Table
from runner.workflow.values import digest_of
from tests.support import flow, step


def test_the_noted_revision_is_the_latest_migration():
    assert ScriptDirectory(str(MIGRATIONS)).get_heads() == [REVISION]


def test_the_migrations_make_the_tables_of_the_models(connect):
    with connect().reading() as session:
        options = {
            "version_table": REVISION_TABLE,
            "include_name": lambda name, *_: name != "runs_by_error_text",  # It is optional.
        }
        context = MigrationContext.configure(session.connection(), opts=options)
        assert compare_metadata(context, Table.metadata) == []
    assert Table.metadata.tables and not SQLModel.metadata.tables


@pytest.mark.slow
def test_commands_that_meet_a_new_database_at_once_migrate_it_once(site, database_url):
    site.set(database_url=database_url)
    commands = [site.spawn("briefrun", "workflow", "list") for _ in range(3)]
    assert [command.wait(120) for command in commands] == [0] * 3
    assert site.client.migrate() is False


def test_a_database_of_a_later_release_is_refused(connect):
    with connect().writing() as session:
        session.connection().exec_driver_sql(f"UPDATE {REVISION_TABLE} SET version_num = '9999'")
    with pytest.raises(InputError, match="upgrade Briefrun"):
        connect()


@pytest.mark.slow
def test_an_older_database_keeps_each_inputs_last_success_and_its_versions(site, tmp_path):
    """Revision 0004 had one success for a workflow, and digests blind to the order of keys."""
    url = f"sqlite:///{tmp_path / 'old.db'}"
    value = {"z": "{{ run.lastSuccess.id | default(none) }}", "a": 1}
    document = {"format": 1, **flow(step("since", "echo", {"value": value}))}
    with create_engine(url, poolclass=NullPool).begin() as connection:
        alembic = config.Config(attributes={"connection": connection})
        alembic.set_main_option("script_location", str(MIGRATIONS))
        command.upgrade(alembic, "0004")
        row = json.dumps(document), digest_of(document)
        connection.exec_driver_sql(
            "INSERT INTO briefrun_versions (workflow, number, document, digest, origin, status,"
            " tools_fingerprint, promotion, created_at)"
            " VALUES ('job', 1, ?, ?, 'file', 'approved', '', 1, '2020-01-01')",
            row,
        )
        for at, shop in enumerate("AB"):
            header = {"id": shop, "workflow": "job", "result": "since", "createdAt": at}
            connection.exec_driver_sql(
                "INSERT INTO briefrun_runs (id, workflow, version, status, revision, created_at,"
                " finished_at, summary, details, journal)"
                " VALUES (?, 'job', 1, 'done', 1, '2020-01-01', '2020-01-01', ?, '{}', '[]')",
                (shop, json.dumps({"run": json.dumps(header), "input": f'"{shop}"'})),
            )
        pruned = json.dumps({"id": "pruned", "scheduledFor": "2020-01-01", "output": None})
        connection.exec_driver_sql("INSERT INTO briefrun_successes VALUES ('job', 9, ?)", (pruned,))
    site.set(database_url=url)
    assert site.client.add(document).version == 1
    runs = site.client.start_many("job", ["A", "B", "C", None])
    assert [run.wait(60).output["z"] for run in runs] == ["A", "B", None, "pruned"]
