"""Loading what a release stored."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from runner.common.json_output import as_json

FOLDER = Path(__file__).parent


def holds(found, recorded):
    """Whether all that was recorded is still there; later releases may add keys."""
    if isinstance(recorded, dict) and isinstance(found, dict):
        return all(key in found and holds(found[key], value) for key, value in recorded.items())
    if isinstance(recorded, list) and isinstance(found, list):
        return len(found) == len(recorded) and all(map(holds, found, recorded))
    return found == recorded


def put_in_place(site, name):
    """Returns the Redis server. Nothing of Briefrun has used it yet."""
    site.set(database_url="sqlite:///old.db")
    with closing(sqlite3.connect("old.db")) as database:
        database.executescript((FOLDER / name / "sqlite.sql").read_text())
    if (blobs := FOLDER / name / "blobs").exists():
        shutil.copytree(blobs, ".briefrun/blobs")
    server = site.own_redis()
    with server.redis.pipeline(transaction=False) as each:
        for line in (FOLDER / name / "redis.jsonl").read_text().splitlines():
            each.execute_command(*json.loads(line))
        each.execute()
    return server


def open_runs(site, data_set, moved_on=()):
    """Check that each run reads as it did, and return the runs by name."""
    recorded = json.loads((FOLDER / data_set / "runs.json").read_text())
    runs = {name: site.client.get(state["id"]) for name, state in recorded.items()}
    assert len(site.client.runs(limit=None)) == len(runs)
    for name, run in runs.items():
        del recorded[name]["notice"]
        if name not in ("half cancelled", *moved_on):  # Whoever comes next finishes the cancel.
            assert holds(json.loads(as_json(run.state())), recorded[name]), name
        assert next(run.events()).type == "plan_created"
    return runs
