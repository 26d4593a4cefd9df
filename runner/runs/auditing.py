"""Recording the changes that are made through a client, so that none is made without its entry.

A method says with one decorator how its entry is stored:

| Decorator           | For a change    | Its entry is stored                                   |
|---------------------|-----------------|-------------------------------------------------------|
| `audited`           | of any kind     | before it, and then confirmed or withdrawn            |
| `audited_in_sql`    | only to SQL     | in its exclusive transaction, if that changes a row   |
| `audited_by_method` | such as a start | by the method, which takes it from `current_change()` |

Each takes the action, as `KIND.VERB`, and the arguments to keep as details. No others are kept,
since they may hold data or credentials. The subject is the method's run, or else the name that is
its first argument. A method that returns `False`, or has `dry_run` set, has changed nothing.
"""

import inspect
import json
import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import partial, wraps
from typing import TYPE_CHECKING, Any, TypeVar, cast

from pydantic.alias_generators import to_camel

from runner.common.actors import attribution, check_note
from runner.common.errors import InputError, NotFoundError, UnreachableError
from runner.common.masking import MASK, Secrets
from runner.common.text import storable
from runner.common.url_credentials import mask_credentials
from runner.runs.history import History
from runner.runs.stores import Stores
from runner.state.audit_entries import new_stamp
from runner.state.snapshot import Header

if TYPE_CHECKING:
    from sqlmodel import Session  # A worker starts without SQL.

    from runner.records.version_view import Version

Method = TypeVar("Method", bound=Callable[..., Any])
Keeping = Callable[["Change", Callable[[], Any]], Any]

LONGEST_DETAIL = 500
_NAMING_ARGUMENTS = ("name", "reference", "event")
_WEBHOOK = re.compile(r"(?i)\b(?=https?://\S{0,200}?hook)(https?://[^\s/]+/)\S+")

_current = ContextVar["Change | None"]("change", default=None)


class Change:
    """The entry of a call that is under way."""

    def __init__(self, stores: Stores, action: str, note: str | None) -> None:
        self.stores, self.action, self.by = stores, action, attribution(stores.settings.user)
        self.note = check_note(note) or self.by.note
        self.details: dict[str, Any] = {}
        self.subject: str | None = None
        self.also_under: set[str] = set()
        self.run: Header | None = None
        """The run that it is made to, as that stood before."""
        self.is_made = True
        self._stamp: dict[str, Any] | None = None
        self._stored: tuple[dict[str, Any], set[str]] | None = None

    def row(self, *, confirmed: bool = True) -> dict[str, Any]:
        self._stamp = self._stamp or new_stamp()
        return self._stamp | {
            "who": self.by.who,
            "via": self.by.via,
            "face": self.by.face,
            "action": self.action,
            "subject": self.subject,
            "details": json.dumps(self.details),
            "note": _harmless(self.note) if self.note and self.note.strip() else None,
            "confirmed": confirmed,
        }

    def add_details(self, **details: object) -> None:
        given = {name: one for name, one in details.items() if one not in (None, (), [], "")}
        self.details |= {to_camel(name): _detail(one) for name, one in given.items()}

    def set_run(self, run: Header) -> None:
        self.run, above = run, filter(None, [run.parent, run.place and run.place.run])
        self.also_under |= {f"runs:{run.workflow.partition('/')[0]}", *map("run:{}".format, above)}
        self.details["workflow"] = run.workflow

    def store_in(self, session: "Session", stores: Stores, *, confirmed: bool = True) -> None:
        self._stored = self.row(confirmed=confirmed), self._subjects
        stores.audit.put(session, [self._stored])

    def settle(self) -> None:
        """Bring the stored entry into line with what has become known of the change."""
        if self._stored is None:
            return
        with suppress(UnreachableError):  # The entry is there, and the caller must hear the result.
            if not self.is_made:
                self.stores.audit.withdraw(self._stored[0]["id"], self._stored[1])
            elif self._stored != (self.row(), self._subjects):
                with self.stores.database.writing() as session:
                    self.store_in(session, self.stores)

    @property
    def _subjects(self) -> set[str]:
        return self.also_under | ({self.subject} if self.subject else set())


def current_change() -> Change | None:
    return _current.get()


def entry_of_start(version: "Version", runs: int) -> str | None:
    """What the new runs carry, if it is a client that starts them."""
    if not ((change := _current.get()) and change.action in ("run.start", "run.start_many")):
        return None
    change.details |= {"workflow": version.name, "version": version.version}
    if change.action == "run.start_many":
        change.subject, change.details["inputs"] = f"runs:{version.name}", runs
    return json.dumps(change.row())


def _ahead(change: Change, call: Callable[[], Any]) -> Any:
    """Redis and SQL share no transaction. After a crash, the entry stays as unconfirmed."""
    with change.stores.database.writing() as session:
        change.store_in(session, change.stores, confirmed=False)
    try:
        return call()
    except InputError:
        change.is_made = False
        change.settle()
        raise


def _in_sql(change: Change, call: Callable[[], Any]) -> Any:
    from runner.records.audit_store import Edits
    from runner.records.database import Database, around_edits

    @contextmanager
    def recording(database: Database, session: "Session") -> Iterator[None]:
        # Opening the database may migrate it, and a replay has a database of its own.
        is_own = change.stores.has_database_open and database is change.stores.database
        edits = Edits(session) if is_own else None
        yield
        session.flush()
        if edits and edits.are_any:
            kind = change.action.partition(".")[0]
            for subject in (one for one in edits.subjects if one.startswith(f"{kind}:")):
                change.subject = subject
                change.details |= edits.subjects[subject]
            change.also_under |= edits.subjects.keys()
            change.add_details(changed=sorted(change.also_under - {change.subject}))
            change.store_in(session, change.stores)

    earlier = around_edits.set(recording)
    try:
        return call()
    finally:
        around_edits.reset(earlier)


def _decorator(keeping: Keeping, action: str, *kept: str) -> Callable[[Method], Method]:
    def decorate(method: Method) -> Method:
        signature = inspect.signature(method)

        @wraps(method)
        def record(owner: Any, /, *args: Any, **options: Any) -> Any:
            arguments = signature.bind(owner, *args, **options).arguments
            if arguments.get("dry_run"):
                return method(owner, *args, **options)
            change = _change_by(owner, action, arguments)
            change.add_details(**{name: arguments.get(name) for name in kept})
            earlier = _current.set(change)
            try:
                result = keeping(change, partial(method, owner, *args, **options))
            finally:
                _current.reset(earlier)
            change.is_made = result is not False
            if learn := _LEARN_FROM_RESULT.get(action):
                with suppress(NotFoundError, UnreachableError):
                    learn(change, result)
            change.settle()
            return result

        vars(record)["audited_as"] = action
        return cast(Method, record)

    return decorate


def audited(action: str, *kept: str) -> Callable[[Method], Method]:
    return _decorator(_ahead, action, *kept)


def audited_in_sql(action: str, *kept: str) -> Callable[[Method], Method]:
    return _decorator(_in_sql, action, *kept)


def audited_by_method(action: str, *kept: str) -> Callable[[Method], Method]:
    return _decorator(lambda _, call: call(), action, *kept)


def _change_by(owner: Any, action: str, arguments: Mapping[str, Any]) -> Change:
    stores = vars(owner).get("_stores") or owner._services.stores
    change, kind = Change(stores, action, arguments.get("note")), action.partition(".")[0]
    names = (*map(arguments.get, _NAMING_ARGUMENTS), vars(owner).get("name"))
    if run := vars(owner).get("id"):
        change.subject = f"run:{run}"
        with suppress(NotFoundError):  # That is for the method to say.
            change.set_run(History(stores).header(run))
    elif name := next((one for one in names if isinstance(one, str)), None):
        change.subject = f"{kind}:{_detail(name.partition('@')[0] if kind == 'workflow' else name)}"
    return change


def _detail(value: object) -> Any:
    match value:
        case bool() | int():
            return value
        case list() | tuple():
            return [*map(_detail, value[:100])]
    text = os.fspath(value) if isinstance(value, os.PathLike) else str(value)
    return storable(_harmless(text[: 20 * LONGEST_DETAIL]), LONGEST_DETAIL)


def _harmless(text: str) -> str:
    """Without secrets or webhooks' addresses, and fit for any database."""
    masked = _WEBHOOK.sub(rf"\1{MASK}", mask_credentials(Secrets().mask(text)))
    return storable(masked).replace("\0", "\ufffd")


def _runs_retried(change: Change, retries: list[Any]) -> None:
    taken = [one for one in retries if one.outcome in ("retried", "queued")]
    change.is_made, change.details["runs"] = bool(taken), len(taken)
    for one in taken:
        change.also_under |= {f"run:{one.run}", f"runs:{one.workflow}"}
        change.also_under |= {f"schedule:{one.schedule}"} if one.schedule else set()


def _run_undone(change: Change, run: Any) -> None:
    """There may have been nothing left to undo, and then the run still has its ending."""
    before, after = change.run, History(change.stores).header(run.id)
    if before and (before.finished_at or before.revision) == (after.finished_at or after.revision):
        change.is_made = False


def _tick_triggered(change: Change, run: Any) -> None:
    change.also_under.add(f"run:{run.id}")
    change.details["run"] = run.id


def _deliveries_retried(change: Change, numbers: list[int]) -> None:
    change.is_made, change.details["deliveries"] = bool(numbers), len(numbers)


def _event_sent(change: Change, event: Any) -> None:
    change.is_made, change.subject = not event.is_repeat, f"event:{_detail(event.event)}"
    change.also_under |= {f"run:{change.details['run']}"} if "run" in change.details else set()


def _runs_pruned(change: Change, count: int) -> None:
    change.details["runs"] = count


_LEARN_FROM_RESULT: dict[str, Callable[[Change, Any], None]] = {
    "run.retry_many": _runs_retried,
    "run.undo": _run_undone,
    "run.prune": _runs_pruned,
    "schedule.trigger": _tick_triggered,
    "trigger.retry": _deliveries_retried,
    "event.send": _event_sent,
}
