import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlmodel import SQLModel

from runner import InputError
from runner.records.database import MIGRATIONS, REVISION, REVISION_TABLE
from runner.records.tables import Table


def test_the_noted_revision_is_the_latest_migration():
    assert ScriptDirectory(str(MIGRATIONS)).get_heads() == [REVISION]


def test_the_migrations_make_the_tables_of_the_models(connect):
    with connect().reading() as session:
        options = {"version_table": REVISION_TABLE}
        context = MigrationContext.configure(session.connection(), opts=options)
        assert compare_metadata(context, Table.metadata) == []
    assert Table.metadata.tables and not SQLModel.metadata.tables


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
