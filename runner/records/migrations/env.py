"""Alembic's entry point. `Database.migrate` passes it a connection that holds the write lock."""

from alembic import context

from runner.records.lookups import REVISION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=REVISION_TABLE)
context.run_migrations()
