"""The tables. A change here needs a migration in `migrations/versions/`.

JSON is kept as ASCII text: PostgreSQL's JSON types would refuse NUL and reorder keys. Times that
are integers are milliseconds on Redis's clock.
"""

from datetime import datetime

from sqlalchemy import (
    BigInteger,
    CheckConstraint,
    Column,
    Double,
    Index,
    Integer,
    Text,
    UniqueConstraint,
    false,
    text,
)
from sqlalchemy.orm import registry
from sqlmodel import Field, SQLModel


class Table(SQLModel, registry=registry()):
    """Has a registry of its own, so that a user's SQLModel tables and ours never meet."""


class VersionRow(Table, table=True):
    """Only `status`, `promotion` and `is_retired` ever change."""

    __tablename__ = "briefrun_versions"
    __table_args__ = (
        UniqueConstraint("workflow", "digest", name="one_version_per_content"),
        UniqueConstraint("workflow", "promotion", name="one_version_per_promotion"),
        CheckConstraint("promotion IS NULL OR status = 'approved'", name="current_is_approved"),
    )

    workflow: str = Field(primary_key=True)
    number: int = Field(primary_key=True, sa_column_kwargs={"autoincrement": False})
    digest: str
    document: str = Field(sa_type=Text)
    brief: str | None = Field(sa_type=Text)
    origin: str
    tools_fingerprint: str
    status: str
    promotion: int | None
    """Rises each time a version is made current, so the highest is the current one."""
    created_at: datetime
    is_retired: bool = Field(default=False, sa_column_kwargs={"server_default": false()})


class CompilationRow(Table, table=True):
    """A model's work on a draft, in the background. Its times are seconds since 1970."""

    __tablename__ = "briefrun_compilations"

    id: str = Field(primary_key=True)
    digest: str
    """Of the request, by which one that is sent twice is known."""
    request: str = Field(sa_type=Text)
    progress: str = Field(sa_type=Text)
    started_at: float = Field(sa_type=Double)
    seen_at: float = Field(sa_type=Double)
    """When the process that works on it last wrote."""
    is_closed: bool


class RunRow(Table, table=True):
    """If PostgreSQL has pg_trgm, the index `runs_by_error_text` has the trigrams of `error`."""

    __tablename__ = "briefrun_runs"
    __table_args__ = (
        Index("runs_by_age", "created_at", "id"),
        Index("runs_by_workflow", "workflow", "created_at", "id"),
        Index("runs_by_status", "status", "created_at", "id"),
        Index("runs_by_outcome", "workflow", "status", "created_at", "id"),
        Index("runs_by_version", "workflow", "version", "created_at", "id"),
        Index("runs_by_key", "key", "workflow"),
        Index("runs_by_end", "finished_at"),
        Index("runs_with_times", "workflow", "created_at", "status", "finished_at"),
        Index(
            "runs_by_error",
            *("created_at", "id", "error"),
            postgresql_where=text("error IS NOT NULL"),
            sqlite_where=text("error IS NOT NULL"),
        ),
        Index(
            "runs_by_cause",
            *("cause", "created_at", "id", "workflow", "version", "finished_at"),
            postgresql_where=text("cause IS NOT NULL"),
            sqlite_where=text("cause IS NOT NULL"),
        ),
    )

    id: str = Field(primary_key=True)
    workflow: str
    version: int
    key: str | None
    status: str
    revision: int
    created_at: datetime
    finished_at: datetime
    summary: str = Field(sa_type=Text)
    """The fields of its snapshot that a list of runs shows."""
    details: str = Field(sa_type=Text)
    """The other fields."""
    journal: str = Field(sa_type=Text)
    error: str | None = Field(default=None, sa_type=Text)
    """As `search_terms.searchable` gives it."""
    cause: str | None = None
    """`search_terms.cause_of` its error, if it has failed and is no part of another run."""


class TermRow(Table, table=True):
    """That an archived run has a label, or a field in its input; see `search_terms.py`."""

    __tablename__ = "briefrun_run_terms"
    __table_args__ = (Index("terms_by_age", "created_at"), {"sqlite_with_rowid": False})

    term: int = Field(
        primary_key=True, sa_type=BigInteger, sa_column_kwargs={"autoincrement": False}
    )
    created_at: datetime = Field(primary_key=True)
    run: str = Field(primary_key=True)


class CheckpointRow(Table, table=True):
    """The latest copy of a run that is in Redis, and is not in the archive as it stands."""

    __tablename__ = "briefrun_checkpoints"

    run: str = Field(primary_key=True)
    revision: int
    header: str = Field(sa_type=Text)


class CheckpointFieldRow(Table, table=True):
    """That run's other fields as first copied, under the name `*`, or one that has changed.

    A field that was erased is `null`. `journal:<index>` is the piece of the journal from there on.
    """

    __tablename__ = "briefrun_checkpoint_fields"

    run: str = Field(primary_key=True)
    name: str = Field(primary_key=True)
    value: str = Field(sa_type=Text)


class RedisRow(Table, table=True):
    """Its one row is what the database knows of the Redis that belongs with it."""

    __tablename__ = "briefrun_redis"

    id: int = Field(primary_key=True, sa_column_kwargs={"autoincrement": False})
    counter: int = Field(sa_type=BigInteger)
    """The checkpoint counter. A Redis with a lower one has lost writes."""
    address: str | None
    worker_seen_at: int = Field(sa_type=BigInteger)
    """When a worker last used it at that address."""
    pruned_before: int = Field(sa_type=BigInteger)
    """An older run that SQL lacks may have been pruned, and must not come back."""
    restored_at: int | None = Field(sa_type=BigInteger)
    restored_runs: int | None


class EventRow(Table, table=True):
    """An event from outside. Its number is never used again, even after it is pruned."""

    __tablename__ = "briefrun_events"
    __table_args__ = (
        UniqueConstraint("name", "id", name="one_event_per_id"),
        Index("events_by_topic", "name", "key", "number"),
        Index("events_by_age", "is_announced", "at"),
        {"sqlite_autoincrement": True},
    )

    number: int = Field(
        default=None,
        sa_column=Column(BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    )
    name: str
    key: str | None
    id: str
    data: str = Field(sa_type=Text)
    at: int = Field(sa_type=BigInteger)
    is_announced: bool = False
    """The steps that waited for it have been woken, and SQL knows that."""
    hops: int = Field(default=0, sa_column_kwargs={"server_default": "0"})
    """How many triggers in a row have led to it."""


class TakerRow(Table, table=True):
    """A step that has taken an event. It is written with the checkpoint of its run."""

    __tablename__ = "briefrun_event_takers"

    event: int = Field(primary_key=True, sa_type=BigInteger)
    run: str = Field(primary_key=True)
    step: str


class AuditRow(Table, table=True):
    """A change that someone has made; see `state/audit_entries.py`. Nothing prunes these."""

    __tablename__ = "briefrun_audit"
    __table_args__ = (
        Index("audit_by_who", "who", "id"),
        Index("audit_by_action", "action", "id"),
        {"sqlite_with_rowid": False},
    )

    id: str = Field(primary_key=True)
    at: int = Field(sa_type=BigInteger)
    """On the clock of the client that made it, since a change to SQL needs no Redis."""
    who: str
    via: str | None
    face: str
    action: str
    subject: str | None
    details: str = Field(sa_type=Text)
    note: str | None = Field(sa_type=Text)
    confirmed: bool


class AuditSubjectRow(Table, table=True):
    """That an entry is a part of a subject's history. It may be of many."""

    __tablename__ = "briefrun_audit_subjects"
    __table_args__ = ({"sqlite_with_rowid": False},)

    subject: str = Field(primary_key=True)
    entry: str = Field(primary_key=True)


class SessionFieldRow(Table, table=True):
    __tablename__ = "briefrun_session_fields"

    session: str = Field(primary_key=True)
    name: str = Field(primary_key=True)
    value: str = Field(sa_type=Text)


class ModeRow(Table, table=True):
    __tablename__ = "briefrun_modes"

    name: str = Field(primary_key=True)
    options: str = Field(sa_type=Text)


class IdentityRow(Table, table=True):
    """Its one row holds a random id, which identifies this database under any address."""

    __tablename__ = "briefrun_identity"

    id: str = Field(primary_key=True)


class NotesRow(Table, table=True):
    """What the compiler worked out for a brief. Losing it only costs another call of a model."""

    __tablename__ = "briefrun_notes"

    workflow: str = Field(primary_key=True)
    version: int = Field(primary_key=True, sa_column_kwargs={"autoincrement": False})
    brief_digest: str = Field(primary_key=True)
    notes: str = Field(sa_type=Text)
    written_at: datetime


class SuccessRow(Table, table=True):
    """A success of a schedule, or of a workflow on one input. Pruning leaves the latest."""

    __tablename__ = "briefrun_successes"

    scope: str = Field(primary_key=True)
    at: int = Field(primary_key=True, sa_type=BigInteger, sa_column_kwargs={"autoincrement": False})
    value: str = Field(sa_type=Text)


class ScheduleRow(Table, table=True):
    __tablename__ = "briefrun_schedules"
    __table_args__ = (Index("schedules_by_due", "due_at"),)

    name: str = Field(primary_key=True)
    spec: str = Field(sa_type=Text)
    paused: bool = False
    applied: bool = False
    """It came from a `schedules.yaml`."""
    next_at: int | None = Field(sa_type=BigInteger)
    """Its first tick that has no record yet."""
    due_at: int | None = Field(sa_type=BigInteger)
    """When a worker must next look at it."""


class TickRow(Table, table=True):
    """`due` → `queued` → `starting` → `started`; or, from the first two, `skipped`.

    From `started` it goes back to `queued` to be run anew, or by `to_retry` to `starting`.
    """

    __tablename__ = "briefrun_ticks"
    __table_args__ = (
        Index("ticks_by_state", "schedule", "state", "kind", "at"),
        Index("ticks_by_time", "state", "at"),
    )

    schedule: str = Field(primary_key=True)
    at: int = Field(primary_key=True, sa_type=BigInteger)
    kind: str = "cron"
    state: str = "due"
    reason: str | None = None
    since: int | None = Field(default=None, sa_type=BigInteger)
    """If set, this tick also stands for all ticks since that time, which were too many to record.
    """
    run: str | None = None
    concurrency: int | None = None
    spec: str | None = Field(default=None, sa_type=Text)
    """While the tick is `starting`, a copy of the schedule as it was when the tick was admitted."""
    held_until: int | None = Field(default=None, sa_type=BigInteger)
    earlier_runs: str | None = Field(default=None, sa_type=Text)
    """The ids of the runs that a backfill has replaced, oldest first, with spaces between them."""
    retry: str | None = Field(default=None, sa_type=Text)
    """The last retry that was queued for its run, as JSON."""

    @property
    def replaced(self) -> list[str]:
        return (self.earlier_runs or "").split()

    @property
    def is_repeat(self) -> bool:
        """Whether it has had a run before this start."""
        return bool(self.earlier_runs or self.retry)


class TriggerRow(Table, table=True):
    __tablename__ = "briefrun_triggers"
    __table_args__ = (Index("triggers_by_source", "source"),)

    name: str = Field(primary_key=True)
    spec: str = Field(sa_type=Text)
    source: str
    """`event <name>`, `end <workflow>` or `webhook`."""
    since: int = Field(sa_type=BigInteger)
    """It ignores what happened before this time."""
    paused: bool = False
    applied: bool = False
    """It came from a `triggers.yaml`."""
    rate_used_until: float = Field(default=0, sa_type=Double)
    """When its webhooks so far would have ended, had they come at exactly the highest rate."""


class DeliveryRow(Table, table=True):
    """`new` → `waiting` → `sent`, or `starting` → `started`; or `skipped` or `failed`."""

    __tablename__ = "briefrun_deliveries"
    __table_args__ = (
        Index("deliveries_by_due", "due_at"),
        Index("deliveries_in_order", "trigger", "due_at", "number"),
        Index("deliveries_by_hold", "held_until"),
        Index("deliveries_by_trigger", "trigger", "number"),
        Index("deliveries_by_cause", "trigger", "cause"),
        Index("deliveries_by_debounce", "trigger", "debounce_key", "due_at"),
        Index("deliveries_by_state", "state", "at"),
        {"sqlite_autoincrement": True},
    )

    number: int = Field(
        default=None,
        sa_column=Column(BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    )
    trigger: str
    cause: str
    """The id of the event or of the webhook; or the run's, with the time of its ending."""
    at: int = Field(sa_type=BigInteger)
    hops: int
    """How many triggers in a row have led to it, its own included."""
    state: str = "new"
    reason: str | None = None
    detail: str | None = Field(default=None, sa_type=Text)
    repeats: int = 0
    due_at: int | None = Field(sa_type=BigInteger)
    """When a worker must next look at it."""
    held_until: int | None = Field(default=None, sa_type=BigInteger)
    debounce_key: str | None = None
    debounced_since: int | None = Field(default=None, sa_type=BigInteger)
    """When the first of the deliveries that it has replaced came."""
    run: str | None = None
    spec: str = Field(sa_type=Text)
    """A copy of the trigger as it was then."""
    scope: str = Field(sa_type=Text)
    """What the trigger's templates see, as sealed JSON."""

    def close(self, state: str, reason: str | None = None, detail: str | None = None) -> None:
        self.state, self.reason, self.detail = state, reason, detail
        self.due_at = self.held_until = None


class WebhookIdRow(Table, table=True):
    """A webhook that has come. This outlives its delivery, so that a late repeat is known."""

    __tablename__ = "briefrun_webhook_ids"
    __table_args__ = (Index("webhook_ids_by_expiry", "expires_at"),)

    trigger: str = Field(primary_key=True)
    id: str = Field(primary_key=True)
    expires_at: int | None = Field(sa_type=BigInteger)


class LastOutcomeRow(Table, table=True):
    """Whether the latest run of a workflow or a schedule failed, so that a recovery is known."""

    __tablename__ = "briefrun_standings"

    scope: str = Field(primary_key=True)
    failing: bool
    at: int = Field(sa_type=BigInteger)


class NoticeRow(Table, table=True):
    __tablename__ = "briefrun_notices"
    __table_args__ = (Index("notices_by_due", "due_at"), Index("notices_by_state", "state", "at"))

    id: str = Field(primary_key=True)
    at: int = Field(sa_type=BigInteger)
    channel: str
    target: str = Field(sa_type=Text)
    body: str = Field(sa_type=Text)
    state: str = "pending"
    """Or `delivered`, or `abandoned`."""
    attempts: int = 0
    due_at: int | None = Field(sa_type=BigInteger)
    error: str | None = Field(default=None, sa_type=Text)


class TokenRow(Table, table=True):
    __tablename__ = "briefrun_tokens"
    __table_args__ = (UniqueConstraint("digest", name="one_token_per_digest"),)

    name: str = Field(primary_key=True)
    digest: str
    role: str
    created_at: datetime


class FormerAddressRow(Table, table=True):
    """A webhook's address that a schedule once had. It may still work, and runs may hold it."""

    __tablename__ = "briefrun_former_addresses"

    digest: str = Field(primary_key=True)
    address: str = Field(sa_type=Text)
    """As JSON."""


class SignInRow(Table, table=True):
    """A browser's session, or a link that begins one. `token_store.Grounds` explains the proof."""

    __tablename__ = "briefrun_sign_ins"
    __table_args__ = (Index("sign_ins_by_expiry", "expires_at"),)

    digest: str = Field(primary_key=True)
    is_link: bool
    kind: str
    proof: str = Field(sa_type=Text)
    expires_at: datetime
