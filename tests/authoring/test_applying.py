import re
from pathlib import Path

import pytest

from runner import InvalidWorkflowError

BRIEF = "# Job\n\n## Inputs\n- day\n\n## Steps\n1. `say = echo(value=day)`\n"
NIGHTLY = "nightly:\n  workflow: job\n  cron: 30 2 * * *\n  input: {day: '{{ run.date }}'}\n"


@pytest.fixture
def apply(shared_site):
    Path("jobs").mkdir()
    Path("jobs/README.md").write_text("Not a brief.")

    def write_and_apply(brief, schedules, **options):
        Path("jobs/job.md").write_text(brief)
        Path("jobs/schedules.yaml").write_text(schedules)
        return {one.name: one.outcome for one in shared_site.client.apply("jobs", **options)}

    return write_and_apply


def test_applying_adds_changes_reverts_and_prunes(shared_site, database_url, apply):
    shared_site.set(database_url=database_url)
    client = shared_site.client
    assert apply(BRIEF, NIGHTLY, dry_run=True) == {"job": "added", "nightly": "added"}
    assert client.workflows() == client.schedules.list() == []
    apply(BRIEF, NIGHTLY)
    client.schedules.add("by-hand", "job", "@daily", input={"day": "x"})
    assert apply(BRIEF, NIGHTLY) == {"job": "unchanged", "nightly": "unchanged"}
    assert set(apply(BRIEF + "   - retry: 9\n", NIGHTLY + "  tz: Asia/Tokyo\n").values()) == {
        "changed"
    }
    assert apply(BRIEF, "{}") == {"job": "changed", "nightly": "kept"}
    assert client.version("job").version == 1
    assert apply(BRIEF, "{}", prune=True, dry_run=True)["nightly"] == "removed"
    assert len(client.schedules.list()) == 2
    apply(BRIEF, "{}", prune=True)
    assert [one.name for one in client.schedules.list()] == ["by-hand"]


@pytest.mark.parametrize(
    ("brief", "schedules", "message"),
    [
        (
            BRIEF.replace("day", "date"),
            NIGHTLY,
            'schedules.yaml:1: schedule "nightly": input "date" is missing',
        ),
        (BRIEF, NIGHTLY + "  catchup: all\n", 'unknown key "catchup". Did you mean "catchUp"?'),
        (BRIEF, "", "schedules.yaml: is empty"),
        (BRIEF, NIGHTLY * 2, "schedules.yaml:5: "),
        (BRIEF + "2. Think hard.\n", NIGHTLY, "job.md:8: only a model can act on"),
    ],
)
def test_one_fault_and_nothing_is_applied(shared_site, apply, brief, schedules, message):
    with pytest.raises(InvalidWorkflowError, match=re.escape(message)):
        apply(brief, schedules)
    assert shared_site.client.workflows() == shared_site.client.schedules.list() == []


def test_applying_breaks_no_other_schedule_and_shows_no_address(shared_site, apply):
    apply(BRIEF, NIGHTLY)
    shared_site.client.schedules.add("by-hand", "job", "@daily", input={"day": "x"})
    with pytest.raises(InvalidWorkflowError, match='schedule "by-hand": input "date" is missing'):
        apply(BRIEF.replace("day", "date"), "{}")
    Path("jobs/job.md").write_text(BRIEF)
    Path("jobs/schedules.yaml").write_text(NIGHTLY + "  notify: {webhook: 'http://u:pw@h/token'}")
    nightly = shared_site.client.apply("jobs")[-1]
    assert nightly.changes[0].after[0]["webhook"] == "http://h/…"
    assert "BRIEFRUN_WEBHOOK_SECRET" in nightly.warnings[0]
