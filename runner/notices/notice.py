"""What a notice says."""

import json
from collections.abc import Iterable, Iterator
from datetime import datetime
from urllib.parse import quote

from runner.common.wording import counted
from runner.records.tables import DeliveryRow, NoticeRow
from runner.state.plan import OUTPUT, START
from runner.state.run_monitor import NoticeCause
from runner.state.run_views import View, describe_failure, milliseconds, moment
from runner.workflow import Notify
from runner.workflow.notify_targets import addresses_in
from runner.workflow.values import digest_of

SKIP_REASONS = {
    "overlap": "the run before it was still going",
    "missed": "no worker was there at its time",
    "queue_full": "too many ticks were waiting already",
    "paused": "the schedule was paused",
}
_SENT_ON = {"restored": "failure", "not_started": "failure"}
"""The events that go to the targets of another occasion."""


class Notice(View):
    """The body of a webhook is this model as JSON."""

    event: str
    """Its occasion, under the name that webhooks get."""
    at: datetime
    summary: str
    workflow: str
    version: int | None = None
    schedule: str | None = None
    scheduled_for: str | None = None
    run: str | None = None
    step: str | None = None
    error: str | None = None
    question: str | None = None
    reason: str | None = None
    command: str | None = None
    url: str | None = None
    """The page on which to answer its question."""

    def lines(self) -> list[str]:
        """The facts other than the summary, as lines for a person to read."""
        facts = {
            "Workflow": self.workflow + (f"@{self.version}" if self.version else ""),
            "Scheduled for": self.scheduled_for,
            "Run": self.run,
            "Step": self.step,
            "Error": self.error,
            "Question": self.question,
            "Answer at": self.url,
            "Time": self.at.isoformat(timespec="seconds"),
            "Next": self.command,
        }
        return [f"{label}: {fact}" for label, fact in facts.items() if fact]

    def outbox_rows(self, notify: Iterable[Notify], cause: object) -> list[NoticeRow]:
        """A row for each target that wants this notice. The same `cause` gives the same ids."""
        body = json.dumps(self.model_dump(by_alias=True) | {"at": self.at.isoformat()})
        at, occasion = milliseconds(self.at), _SENT_ON.get(self.event, self.event)
        return [
            NoticeRow(
                id=digest_of([self.event, cause, channel, target])[:32],
                at=at,
                channel=channel,
                target=target,
                body=body,
                due_at=at,
            )
            for channel, target in dict.fromkeys(_each_target(notify, occasion))
        ]


def _each_target(notify: Iterable[Notify], occasion: str) -> Iterator[tuple[str, str]]:
    """Each email address is its own target, so retrying a refused one does not mail the others."""
    for channel, target in (one.target for one in notify if occasion in one.on):
        is_list = channel == "email" and "{{" not in target
        yield from ((channel, one) for one in (addresses_in(target) if is_list else [target]))


def run_notice(occasion: str, cause: NoticeCause, dashboard: str) -> Notice:
    """`dashboard` is the address at which people reach that."""
    subject, run = cause.schedule or cause.workflow, cause.run
    asked = f" --attempt {cause.attempt}" if cause.attempt else ""
    summary, command = {
        "failure": (f"failed: {describe_failure(cause.step, cause.error)}", f"retry {run}"),
        "recovery": ("works again", None),
        "success": ("is done", None),
        "approval": (
            "waits for approval",
            f"decide {cause.asker or run} {cause.step}{asked} --approve",
        ),
        "restored": (
            f"had {counted(cause.runs or 0, 'run')} restored from the database, as Redis lost data",
            "doctor",
        ),
        "deadline": (
            f"has run past its deadline of {(cause.deadline or 0) / 1000:g}s",
            f"status {run}",
        ),
    }[occasion]
    return Notice(
        event=occasion,
        at=moment(cause.at),
        summary=" ".join(f"{subject} {summary}".split())[:200],
        step=None if cause.step in (START, OUTPUT) else cause.step,
        command=command and f"briefrun {command}",
        url=_page_of_question(cause, dashboard) if occasion == "approval" else None,
        **cause.model_dump(
            include={"workflow", "version", "schedule", "scheduled_for", "run", "error", "question"}
        ),
    )


def _page_of_question(cause: NoticeCause, dashboard: str) -> str:
    page = f"{dashboard}/approvals/{cause.asker or cause.run}/{quote(str(cause.step))}"
    return f"{page}?attempt={cause.attempt}" if cause.attempt else page


def skip_notice(schedule: str, workflow: str, times: list[str], reason: str, now: int) -> Notice:
    which = (
        f"its tick of {times[0]}"
        if len(times) == 1
        else f"its ticks from {times[0]} to {times[-1]}"
    )
    return Notice(
        event="skipped",
        at=moment(now),
        summary=f"{schedule} skipped {which}: {SKIP_REASONS[reason]}",
        workflow=workflow,
        schedule=schedule,
        scheduled_for=times[-1],
        reason=reason,
        command=f"briefrun schedule backfill {schedule} --from {times[0]} --to {times[-1]}",
    )


def delivery_notice(delivery: DeliveryRow, workflow: str, now: int) -> Notice:
    summary = f"the trigger {delivery.trigger} could not start {workflow}: {delivery.detail}"
    return Notice(
        event="not_started",
        at=moment(now),
        summary=" ".join(summary.split())[:200],
        workflow=workflow,
        error=delivery.detail,
        reason=delivery.reason,
        command=f"briefrun trigger deliveries {delivery.trigger} --outcome failed",
    )
