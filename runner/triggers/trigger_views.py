"""Triggers and deliveries as people and programs see them."""

from datetime import datetime
from typing import Any, Literal

from runner.state.run_views import View


class Delivery(View):
    """One event, ending or webhook that reached a trigger, and what became of it."""

    number: int
    trigger: str
    at: datetime
    source: str
    """What it came from: `event`, `after` or `webhook`."""
    cause: str
    """The id of the event or of the webhook; or the run's, with the time of its ending."""
    outcome: str
    """`queued`, `started`, `sent`, `skipped` or `failed`."""
    reason: str | None
    """If it was skipped: `condition`, `paused`, `debounced` or `removed`. If it failed:
    `bad_condition`, `bad_mapping`, `input_refused`, `workflow_unfit`, `loop` or `internal`."""
    detail: str | None
    """The reason in words, or the event that it sent."""
    run: str | None
    run_status: str | None
    due_at: datetime | None
    """While it is queued, the time from which a worker takes it."""
    repeats: int
    """How often the same event or webhook came again and was ignored, counted up to 1,000."""
    hops: int
    """How many triggers in a row have led to it, its own included."""
    data: Any


class Receipt(View):
    """The answer to a webhook. Its sender learns nothing of the workflow."""

    delivery: int | None
    """The delivery's number, unless this repeats one that is no longer kept."""
    is_repeat: bool


class Trigger(View):
    name: str
    words: str
    """What it does, as in `starts welcome on the event signed_up`."""
    event: str | None
    after: str | None
    outcomes: list[str] | None
    webhook: str | None
    secret: list[str]
    """The names of its secrets, and never their values."""
    secret_faults: dict[str, str]
    """For each of them that this process cannot use, the reason."""
    path: str | None
    """The address of its webhook on the web server."""
    when: str | None
    debounce: float | None
    debounce_key: str | None
    debounce_limit: float | None
    workflow: str | None
    input: Any
    send: str | None
    key: str | None
    data: Any
    definition: str
    """A digest of all its settings, for a guard to expect."""
    paused: bool
    declared_by: Literal["apply"] | None
    """Whether a `triggers.yaml` states it."""
    last: Delivery | None
    failed: int
    """How many of its deliveries have failed, and have not been retried."""
    warnings: list[str]
