import pytest

from runner.common.settings import Settings
from runner.records.database import Database


@pytest.fixture
def connect(database_url):
    """Opens the same database again and again, as separate processes would."""
    opened = []

    def connect():
        opened.append(database := Database(Settings(database_url=database_url)))
        database.migrate()
        return database

    yield connect
    for database in opened:
        database.close()
