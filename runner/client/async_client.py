"""`AsyncClient` and what it returns. Each method is the blocking one, called in a thread.

Only waiting for runs is done in another way, so that a wait holds no thread.
"""

import os
from collections.abc import AsyncGenerator, Callable, Iterable
from contextlib import aclosing
from typing import Any, Self

from runner.client.awaitable import Counterpart, awaitable, iterable, notify
from runner.client.client import Client
from runner.client.conversation import Conversation
from runner.client.editor import Editor
from runner.client.schedules import Schedules
from runner.client.tokens import Tokens
from runner.client.triggers import Triggers
from runner.runs.async_waiting import AsyncWaiter, Threads
from runner.runs.event_todos import TodosSoFar
from runner.runs.handle import Run, RunServices, deadline_in
from runner.state.events import Cursor, Event
from runner.state.run_views import LogLine, RunState


class AsyncClient(Counterpart[Client]):
    """A `Client` for async code, which never blocks the event loop.

    It takes the same arguments, and has the same methods, to be awaited. So have its `schedules`
    and `triggers`, and the runs and conversations that it returns. A method that gives an iterator
    is used with `async for`. Callbacks such as `on_event` are called on the loop, and may be async.

    Use it in an `async with` block, or await `close` when you are done.
    """

    def __init__(
        self,
        *,
        home: str | os.PathLike[str] | None = None,
        redis_url: str | None = None,
        database_url: str | None = None,
        tools: str | os.PathLike[str] | None = None,
    ) -> None:
        client = Client(home=home, redis_url=redis_url, database_url=database_url, tools=tools)
        super().__init__(self, lambda: client)
        self._threads = Threads()
        self._waiter: tuple[RunServices, AsyncWaiter] | None = None
        self.schedules = AsyncSchedules(self, lambda: client.schedules)
        self.triggers = AsyncTriggers(self, lambda: client.triggers)
        self.tokens = AsyncTokens(self, lambda: client.tokens)
        self.editor = AsyncEditor(self, lambda: client.editor)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def wait_all(
        self, runs: Iterable["AsyncRun"], timeout: float | None = None
    ) -> list[RunState]:
        return await self._waiting().wait_all([run.id for run in runs], deadline_in(timeout))

    close = awaitable(Client.close)
    validate = awaitable(Client.validate)
    add = awaitable(Client.add)
    remove = awaitable(Client.remove)
    workflows = awaitable(Client.workflows)
    versions = awaitable(Client.versions)
    drafts = awaitable(Client.drafts)
    version = awaitable(Client.version)
    workflow = awaitable(Client.workflow)
    written_brief = awaitable(Client.written_brief)
    brief = awaitable(Client.brief)
    diff = awaitable(Client.diff)
    approve = awaitable(Client.approve)
    reject = awaitable(Client.reject)
    compile = awaitable(Client.compile)
    revise = awaitable(Client.revise)
    review = awaitable(Client.review)
    replay = awaitable(Client.replay)
    propose = awaitable(Client.propose)
    rehearse = awaitable(Client.rehearse)
    freeze = awaitable(Client.freeze)
    repair = awaitable(Client.repair)
    preview = awaitable(Client.preview)
    start = awaitable(Client.start)
    start_many = awaitable(Client.start_many)
    get = awaitable(Client.get)
    runs = awaitable(Client.runs)
    failures = awaitable(Client.failures)
    retry_many = awaitable(Client.retry_many)
    wait_for_retries = awaitable(Client.wait_for_retries)
    approvals = awaitable(Client.approvals)
    send = awaitable(Client.send)
    send_to = awaitable(Client.send_to)
    inbox = awaitable(Client.inbox)
    apply = awaitable(Client.apply)
    report = awaitable(Client.report)
    trend = awaitable(Client.trend)
    undelivered = awaitable(Client.undelivered)
    ask = awaitable(Client.ask)
    chat = awaitable(Client.chat)
    session = awaitable(Client.session)
    save_mode = awaitable(Client.save_mode)
    modes = awaitable(Client.modes)
    audit = awaitable(Client.audit)
    tools = awaitable(Client.tools)
    workers = awaitable(Client.workers)
    queues = awaitable(Client.queues)
    metrics = awaitable(Client.metrics)
    doctor = awaitable(Client.doctor)
    migrate = awaitable(Client.migrate)
    prune = awaitable(Client.prune)
    backup = awaitable(Client.backup)
    restore = awaitable(Client.restore)

    def _waiting(self) -> AsyncWaiter:
        services = self._blocking()._services  # A restore replaces them.
        if not (self._waiter and self._waiter[0] is services):
            self._waiter = services, AsyncWaiter(services, self._threads)
        return self._waiter[1]

    def _async_form(self, found: Any) -> Any:
        match found:
            case Run():
                return AsyncRun(self, found)
            case [Run(), *_]:
                return [AsyncRun(self, run) for run in found]
            case Conversation():
                return AsyncConversation(self, found)
        return found


class AsyncRun(Counterpart[Run]):
    """A `Run` whose methods are awaited, as `AsyncClient` returns it."""

    def __init__(self, client: AsyncClient, run: Run) -> None:
        super().__init__(client, lambda: run)
        self.id = run.id

    def __repr__(self) -> str:
        return f"<AsyncRun {self.id}>"

    async def wait(
        self, timeout: float | None = None, *, on_event: Callable[[Event], object] | None = None
    ) -> RunState:
        waiter, deadline, todos = self._client._waiting(), deadline_in(timeout), TodosSoFar()
        if on_event:
            async with aclosing(waiter.follow(self.id, Cursor(), deadline)) as events:
                async for event in events:
                    await notify(on_event, todos.add_to(event))
        return await waiter.wait(self.id, deadline)

    def events(
        self, after: str | None = None, *, follow: bool = False, timeout: float | None = None
    ) -> AsyncGenerator[Event]:
        if not follow:
            return self._stored_events(after)
        cursor = Cursor() if after is None else Cursor.parse(after)
        return self._client._waiting().follow(self.id, cursor, deadline_in(timeout))

    async def logs(
        self,
        step: str | None = None,
        *,
        after: int = 0,
        follow: bool = False,
        timeout: float | None = None,
    ) -> AsyncGenerator[LogLine]:
        threads, deadline = self._client._threads, deadline_in(timeout)
        reader = await threads.call(self._blocking()._log_reader, step, after)
        if follow:
            async for line in self._client._waiting().follow_log(reader, deadline):
                yield line
        else:
            for line in await threads.call(reader.read):
                yield line

    def stream(self, after: str | None = None) -> AsyncGenerator[Event]:
        return self._blocking().stream(after)

    _stored_events = iterable(Run.events)
    summary = awaitable(Run.summary)
    state = awaitable(Run.state)
    step = awaitable(Run.step)
    output = awaitable(Run.output)
    arguments = awaitable(Run.arguments)
    retry = awaitable(Run.retry)
    try_now = awaitable(Run.try_now)
    skip = awaitable(Run.skip)
    cancel = awaitable(Run.cancel)
    undo = awaitable(Run.undo)
    decide = awaitable(Run.decide)
    child = awaitable(Run.child)
    transcript = awaitable(Run.transcript)


class AsyncConversation(Counterpart[Conversation]):
    def __init__(self, client: AsyncClient, conversation: Conversation) -> None:
        super().__init__(client, lambda: conversation)
        self.name = conversation.name

    async def check(self) -> None:
        await self._call("check")

    send = awaitable(Conversation.send)
    unfinished = awaitable(Conversation.unfinished)
    messages = awaitable(Conversation.messages)
    plan = awaitable(Conversation.plan)
    clear = awaitable(Conversation.clear)


class AsyncSchedules(Counterpart[Schedules]):
    follow = iterable(Schedules.follow)
    add = awaitable(Schedules.add)
    edit = awaitable(Schedules.edit)
    get = awaitable(Schedules.get)
    remove = awaitable(Schedules.remove)
    pause = awaitable(Schedules.pause)
    resume = awaitable(Schedules.resume)
    next = awaitable(Schedules.next)
    ticks = awaitable(Schedules.ticks)
    explain = awaitable(Schedules.explain)
    days = awaitable(Schedules.days)
    trigger = awaitable(Schedules.trigger)
    backfill = awaitable(Schedules.backfill)
    list = awaitable(Schedules.list)


class AsyncTokens(Counterpart[Tokens]):
    add = awaitable(Tokens.add)
    revoke = awaitable(Tokens.revoke)
    link = awaitable(Tokens.link)
    list = awaitable(Tokens.list)


class AsyncEditor(Counterpart[Editor]):
    check = awaitable(Editor.check)
    tools = awaitable(Editor.tools)
    missing_for_model = awaitable(Editor.missing_for_model)
    open = awaitable(Editor.open)
    inspect = awaitable(Editor.inspect)
    save = awaitable(Editor.save)
    revise = awaitable(Editor.revise)
    repair = awaitable(Editor.repair)
    answer = awaitable(Editor.answer)
    compilation = awaitable(Editor.compilation)
    unfinished = awaitable(Editor.unfinished)
    discard = awaitable(Editor.discard)


class AsyncTriggers(Counterpart[Triggers]):
    add = awaitable(Triggers.add)
    edit = awaitable(Triggers.edit)
    get = awaitable(Triggers.get)
    remove = awaitable(Triggers.remove)
    pause = awaitable(Triggers.pause)
    resume = awaitable(Triggers.resume)
    deliveries = awaitable(Triggers.deliveries)
    retry = awaitable(Triggers.retry)
    receive = awaitable(Triggers.receive)
    list = awaitable(Triggers.list)
