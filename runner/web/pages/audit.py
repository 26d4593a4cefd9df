"""The page of the audit log, and the history that other pages show of their own subject."""

from dataclasses import dataclass

from fastapi import APIRouter, Request, Response

from runner.client.client import Client
from runner.runs import audit_words
from runner.state.audit_entries import AuditEntry
from runner.web.pages.rendering import render, url
from runner.web.routing import Briefrun

router = APIRouter()
PAGE = 50
MOST_IN_HISTORY = 10
ACTIONS = {
    "": "anything",
    "run": "Runs: anything",
    "run.start": "Runs: started",
    "run.decide": "Runs: approved or refused",
    "run.retry": "Runs: retried",
    "run.retry_many": "Runs: retried in bulk",
    "run.skip": "Runs: skipped a step",
    "run.cancel": "Runs: cancelled",
    "run.undo": "Runs: undone",
    "workflow": "Workflows",
    "schedule": "Schedules",
    "trigger": "Triggers",
    "event": "Events",
    "token": "Tokens",
}


@dataclass(frozen=True)
class Line:
    """An entry as `audit_parts.html` shows it."""

    entry: AuditEntry
    face: str
    deed: str
    lead: str
    name: str
    link: str | None
    particulars: dict[str, str]


@dataclass(frozen=True)
class History:
    subject: str
    lines: list[Line]
    has_more: bool


def history_of(client: Client, kind: str, name: str) -> History:
    """What the macro `history` shows of a run, a workflow, a schedule or a trigger."""
    found = client.audit(subject=(subject := f"{kind}:{name}"), limit=MOST_IN_HISTORY + 1)
    return History(subject, [*map(_line, found[:MOST_IN_HISTORY])], len(found) > MOST_IN_HISTORY)


@router.get("/audit")
def audit(
    request: Request,
    client: Briefrun,
    subject: str = "",
    run: str = "",
    who: str = "",
    action: str = "",
    since: str = "",
    cursor: str = "",
) -> Response:
    filters = {"subject": subject or run, "who": who, "action": action, "since": since}
    given = {name: text.strip() or None for name, text in filters.items()}
    found = client.audit(**given, limit=PAGE + 1, before=cursor or None)
    return render(
        request,
        "audit",
        lines=[*map(_line, found[:PAGE])],
        filters=filters,
        actions=ACTIONS,
        cursor=cursor,
        older=found[PAGE - 1].id if found[PAGE:] else None,
    )


def _line(entry: AuditEntry) -> Line:
    (lead, name), kind = audit_words.target(entry), (entry.subject or "").partition(":")[0]
    particulars, link = audit_words.particulars(entry), None
    if kind == "run":
        link, name = url("runs", name), f"{particulars.pop('workflow', '')} {name[:8]}"
    elif kind == "runs":
        link = url("runs", workflow=name)
    elif kind in ("workflow", "schedule", "trigger") and not entry.action.endswith(".remove"):
        link = url(f"{kind}s", name)
    face = audit_words.FACES[entry.face]
    return Line(entry, face, audit_words.deed(entry), lead, name, link, particulars)
