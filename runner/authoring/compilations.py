"""Having a model write a draft in the background, with its progress in SQL.

The work is done by a thread of the process that was asked. It writes to its row every few
seconds, so any other process can show it, and can tell when it has died.
"""

import contextvars
import json
import logging
import secrets
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from datetime import UTC, datetime
from typing import Literal

from pydantic import Field

from runner.authoring.drafting import OnQuestion
from runner.common.actors import current_actor
from runner.common.errors import (
    BriefrunError,
    NotFoundError,
    OpenQuestionsError,
    UnreachableError,
)
from runner.common.guards import Guard
from runner.common.masking import mask
from runner.common.wording import quoted
from runner.records.compilation_store import CompilationRecords, CompilationTable
from runner.records.tables import CompilationRow
from runner.records.version_view import Version
from runner.runs.stores import Stores
from runner.state.run_views import View
from runner.workflow.values import digest_of

logger = logging.getLogger(__name__)
MOST_LISTED = 20
REPEAT_SECONDS = 60
"""For this long after a compilation has ended, the same request counts as sent twice."""
_LOST = "the server that was working on this stopped before it had finished. Try again"


class Task(View):
    """What a model is asked to do."""

    kind: Literal["compile", "revise", "repair"]
    name: str
    """The workflow's."""
    text: str = ""
    """The brief to compile, or the change that is wanted."""
    opened: str | None = None
    """The version that it starts from, as `NAME@V`."""
    run: str | None = None
    """The failed run to repair."""
    fresh: bool = False
    answers: dict[str, str] = Field(default_factory=dict)


class Progress(View):
    status: Literal["running", "asking", "failed", "done"] = "running"
    by: str | None = None
    """Who asked for it."""
    asked: list[str] = Field(default_factory=list)
    """A few words about each request to the model so far."""
    questions: list[str] = Field(default_factory=list)
    """What a person must answer, while it is `asking`."""
    error: str | None = None
    version: str | None = None
    """What it has stored, as `NAME@V`."""


class Compilation(Progress):
    """A model's work on a draft."""

    id: str
    task: Task
    started_at: datetime
    seconds: float
    """How long it has taken so far."""
    is_closed: bool
    """It is done, discarded, or taken over by a later one."""


Work = Callable[[Task, OnQuestion], Version]


class Compilations:
    def __init__(self, stores: Stores, work: Work) -> None:
        self._stores, self._work, self._lease = stores, work, stores.settings.lease

    def get(self, id: str) -> Compilation:
        with self._records.reading() as table:
            return self._get(table, id)

    def unfinished(self) -> list[Compilation]:
        with self._records.reading() as table:
            return [self._view(row, table.now) for row in table.open(MOST_LISTED)]

    def close(self, id: str, guard: Guard) -> None:
        with self._records.writing(exclusive=True) as table:
            guard.check("this compilation", self._get(table, id))
            table.change(id, is_closed=True)

    def start(self, task: Task, follows: str | None, check: Callable[[], None]) -> Compilation:
        """`check` may refuse it. It is not called for a request that is only sent again."""
        digest = digest_of(task.model_dump())
        with self._records.writing(exclusive=True) as table:
            for row in table.seen_lately(digest, max(REPEAT_SECONDS, self._lease)):
                same = self._view(row, table.now)
                if same.status == "done" or not (same.is_closed or same.status == "failed"):
                    return same
            check()
            if follows:
                table.change(follows, is_closed=True)
            actor = current_actor()
            progress = Progress(by=actor.name if actor else None)
            row = CompilationRow(
                id=secrets.token_hex(10),
                digest=digest,
                request=_as_json(task),
                progress=_as_json(progress),
                started_at=table.now,
                seen_at=table.now,
                is_closed=False,
            )
            table.add(row)
        _in_thread(lambda: self._carry_out(row.id, task, progress))
        return self._view(row, table.now)

    def _carry_out(self, id: str, task: Task, progress: Progress) -> None:
        asked, outcome = list[str](), Future[dict[str, object]]()
        _in_thread(lambda: outcome.set_result(self._outcome(task, asked.append)))
        while True:
            has_ended = bool(wait([outcome], min(1, self._lease / 4)).done)
            news = {"asked": [*asked], **(outcome.result() if has_ended else {})}
            progress = progress.model_copy(update=news)
            closing = {"is_closed": True} if progress.status == "done" else {}
            with suppress(UnreachableError):
                with self._records.writing() as table:
                    table.change(id, progress=_as_json(progress), seen_at=table.now, **closing)
                if has_ended:
                    return
            if has_ended:
                time.sleep(1)

    def _outcome(self, task: Task, on_question: OnQuestion) -> dict[str, object]:
        try:
            return {"status": "done", "version": str(self._work(task, on_question))}
        except OpenQuestionsError as error:
            return {"status": "asking", "questions": [*dict.fromkeys(error.questions)]}
        except BriefrunError as error:
            return {"status": "failed", "error": mask(str(error))}
        except BaseException:  # Whatever ends this thread, the page must not wait for ever.
            logger.exception("the compilation of %s failed", task.name)
            message = "Briefrun met a fault of its own; the server's log has it"
            return {"status": "failed", "error": message}

    @property
    def _records(self) -> CompilationRecords:
        return CompilationRecords(self._stores.database)

    def _get(self, table: CompilationTable, id: str) -> Compilation:
        if not (row := table.find(id)):
            raise NotFoundError(f"no compilation {quoted(id)}; each is kept for 30 days")
        return self._view(row, table.now)

    def _view(self, row: CompilationRow, now: float) -> Compilation:
        progress = Progress.model_validate(json.loads(row.progress))
        if progress.status == "running" and now - row.seen_at > self._lease:
            progress = progress.model_copy(update={"status": "failed", "error": _LOST})
        return Compilation(
            **dict(progress),
            id=row.id,
            task=Task.model_validate(json.loads(row.request)),
            started_at=datetime.fromtimestamp(row.started_at, UTC),
            seconds=(now if progress.status == "running" else row.seen_at) - row.started_at,
            is_closed=row.is_closed,
        )


def _as_json(view: View) -> str:
    return json.dumps(view.model_dump())


def _in_thread(function: Callable[[], object]) -> None:
    """In the name of the same actor. It does not hold up a shutdown."""
    threading.Thread(target=contextvars.copy_context().run, args=[function], daemon=True).start()
