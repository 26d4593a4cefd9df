"""Reading an archived run without SQLAlchemy."""

import sqlite3
from contextlib import closing

import pytest

from runner.records.lookups import REVISION_TABLE, own_file
from runner.runs.archiving import archive_batch
from runner.tools import load_tools
from tests.support import chain
from tests.support.slot import Slot


@pytest.fixture
def run(shared_site):
    run = shared_site.start(chain(2), 0, key="tuesday")
    with closing(load_tools(None)) as tools:
        Slot(shared_site, *tools).finish(run)
    assert archive_batch(shared_site.stores, 0) == 1
    return run


def test_status_loads_sqlalchemy_only_to_search_by_key(shared_site, run):
    for name, is_loaded in {run.id: False, run.id[:6]: False, "tuesday": True}.items():
        shown = shared_site.cli("status", name, env={"PYTHONPROFILEIMPORTTIME": "1"})
        assert f"Run {run.id} of chain@1: done" in shown.stdout
        assert ("sqlalchemy" in shown.stderr) == is_loaded


def test_a_database_of_a_later_release_is_still_refused(shared_site, run):
    with closing(sqlite3.connect(own_file(shared_site.stores.settings))) as database, database:
        database.execute(f"UPDATE {REVISION_TABLE} SET version_num = '9999'")
    assert "upgrade Briefrun" in shared_site.cli("status", run.id, status=2).stderr
