"""An entry of the audit log in words, for the command line and the dashboard."""

import re

from runner.common.wording import counted
from runner.state.audit_entries import AuditEntry

FACES = {
    "dashboard": "dashboard",
    "api": "HTTP API",
    "cli": "command line",
    "mcp": "MCP",
    "python": "Python",
}
_VERBS = {
    "run.start_many": "started",
    "run.retry_many": "retried",
    "run.prune": "pruned",
    "folder.apply": "applied a folder",
    "installation.restore": "restored a backup",
    "workflow.freeze": "froze a run into",
    "token.link": "made a sign-in link",
    "trigger.retry": "retried deliveries of",
}
_PAST = {
    "retry": "retried",
    "skip": "skipped",
    "cancel": "cancelled",
    "undo": "undid",
    "send": "sent",
    "try": "tried",
}
_IN_OTHER_WORDS = ("approve", "step", "attempt", "runs", "inputs")


def deed(entry: AuditEntry) -> str:
    """What was done, such as `refused step "ok"`. The subject's name may follow, after `of`."""
    details = entry.details
    verb, *more = entry.action.partition(".")[2].split("_")
    past = _PAST.get(verb) or f"{verb.removesuffix('e')}ed"
    if entry.action == "run.decide":
        past = "approved" if details.get("approve") else "refused"
    words = _VERBS.get(entry.action) or " ".join([past, *more])
    if (count := details.get("runs", details.get("inputs"))) is not None:
        return f"{words} {counted(count, 'run')}"
    if entry.action in ("run.retry_many", "run.prune"):
        return f"{words} runs"
    return f'{words} step "{details["step"]}"' if "step" in details else words


def target(entry: AuditEntry) -> tuple[str, str]:
    """The words that lead from the deed to its subject, and that subject's name."""
    kind, _, name = (entry.subject or "").partition(":")
    if kind == "workflow" and "version" in entry.details:
        name += f"@{entry.details['version']}"
    return "of" if kind == "runs" else f"of {kind}" if "step" in entry.details else kind, name


def particulars(entry: AuditEntry) -> dict[str, str]:
    """The details that `deed` and `target` leave out."""
    kind = (entry.subject or "").partition(":")[0]
    said = (*_IN_OTHER_WORDS, *{"workflow": ["version"], "runs": ["workflow"]}.get(kind, []))
    return {
        re.sub("[A-Z]", lambda letter: f" {letter[0].lower()}", name): _spelt(value)
        for name, value in entry.details.items()
        if name not in said and value is not False
    }


def _spelt(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(str, value))
    return "yes" if value is True else str(value)
