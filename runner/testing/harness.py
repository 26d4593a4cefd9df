"""`Harness`, through which a test supplies what a workflow needs, and runs it."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any, Self

from runner import compiler
from runner.common.errors import InputError, NotFoundError
from runner.common.references import decode
from runner.common.settings import ENV_PREFIX, Settings, parse_duration
from runner.common.wording import choices, quoted
from runner.records.version_view import Version
from runner.runs import version_pins
from runner.runs.inbox import new_event
from runner.runs.last_success import last_success as find_last_success
from runner.runs.starting import encode_input
from runner.sandbox.private_stores import PrivateStores
from runner.sandbox.simulated_worker import SimulatedWorker, scheduled_for
from runner.state.plan import Plan
from runner.state.snapshot import input_scope
from runner.state.todo_store import StartOptions
from runner.testing.harness_run import Driver, HarnessRun
from runner.testing.outside_world import Decision, OutsideWorld, SuppliedEvent
from runner.testing.own_tools import ToolSource, default_tools, tools_of
from runner.testing.stand_ins import Failure, InTurn, NotSuppliedError, StandIns, ToolCall
from runner.testing.step_names import KnownSteps
from runner.testing.watching_executor import WatchingExecutor
from runner.tools import Tool, ToolRegistry
from runner.tools.builtin import BuiltInTools
from runner.workflow import Workflow, encode_value

__all__ = ["Harness", "HarnessRun", "NotSuppliedError", "ToolCall"]
__tracebackhide__ = True  # pytest then shows a failure at the test's own line.

WorkflowSource = str | os.PathLike[str] | Mapping[str, Any] | Workflow
Delay = timedelta | float | str

_NOT_GIVEN: Any = object()
_OF_THE_INSTALLATION = ("send_email", "ask_model")


class Harness:
    """Runs workflows on the real engine, in this process, and skips the time that they wait.

    It has empty stores of its own. While it is open, the environment names those stores, and no
    model or mail server. So a `Client` that a tool makes cannot reach your installation. Use it in
    a `with` block, or as the pytest fixture `briefrun`.

    A `step` is named by its id. Within a block or a sub-workflow, `each.pay` also works, and
    `each.3.pay` or `sent.3` names one item. `pay.undo` names an undo.
    """

    def __init__(self) -> None:
        outer = Settings.load()
        with ExitStack() as opened:
            self._stores = stores = PrivateStores(outer)
            opened.callback(stores.close)
            _set_environment(_naming(stores.settings), opened)
            self._tools_setting, self._added_tools = outer.tools, dict[str, Tool]()
            self._registry: ToolRegistry | None = None
            self._stand_ins, self._steps = StandIns(), KnownSteps()
            self._executor = WatchingExecutor(stores, self._stand_ins, self._tools)
            self._worker = SimulatedWorker(stores, self._executor)
            self._world = OutsideWorld(stores, self._worker, self._executor.lineage)
            self._opened = opened.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Delete its runs and its workspace, and put the environment back."""
        self._opened.close()

    @property
    def workspace(self) -> Path:
        """The temporary folder in which the built-in tools read and write files."""
        self._stores.settings.workspace.mkdir(parents=True, exist_ok=True)
        return self._stores.settings.workspace

    # Tools.

    def use(self, *tools: ToolSource) -> None:
        """Add tools to those of `tools.py` or `BRIEFRUN_TOOLS`, in place of any of the same name.

        Each is a function, a `Tool`, a module, or the name of a module or a `.py` file.
        """
        self._added_tools |= {tool.name: tool for source in tools for tool in tools_of(source)}
        self._registry = None

    def replace(
        self,
        tool: str,
        function: Callable[..., Any] | None = None,
        *,
        returns: Any = _NOT_GIVEN,
        in_turn: Sequence[Any] | None = None,
        step: str | None = None,
    ) -> None:
        """Stand in for a tool, in all steps or in one. Its arguments are still checked.

        Give the value that it `returns`, or a list of values to return `in_turn`, or a `function`.
        That gets those of the tool's arguments that it names, and `ctx` if it names that.
        """
        self._tools().get(tool)
        if [function is not None, returns is not _NOT_GIVEN, bool(in_turn)].count(True) != 1:
            raise InputError(
                f"replace({quoted(tool)}) takes one of a function, returns and in_turn"
            )
        if function is not None and not callable(function):
            raise InputError(f"to replace {tool} with a value, write returns={function!r:.60}")
        stand_in = function or InTurn(in_turn or [returns])
        self._stand_ins.replacements.setdefault(tool, {})[step or ""] = stand_in

    def fail(
        self,
        tool: str,
        error: BaseException | type[BaseException] | str = "the test made it fail",
        *,
        times: int | None = None,
        step: str | None = None,
    ) -> None:
        """Have a tool raise an error, always or the first few `times`, in all steps or in one.

        Text becomes a `RuntimeError`, which is retried. `times=0` ends the earlier failures.
        """
        self._tools().get(tool)
        error = RuntimeError(error) if isinstance(error, str) else error
        if not issubclass(error if isinstance(error, type) else type(error), BaseException):
            raise InputError(f"fail({quoted(tool)}) takes an exception or text, not {error!r:.60}")
        if times is not None and not (type(times) is int and times >= 0):
            raise InputError(f"times is a whole number from 0 up, not {times!r}")
        failures = self._stand_ins.failures.setdefault(tool, [])
        if times == 0:
            failures[:] = [one for one in failures if step not in (None, one.step)]
        failures.append(Failure(error, step, times))

    def allow(self, tool: str) -> None:
        """Let `http_request`, `sql_query` or `run_command` make real calls."""
        if self._tools().get(tool).spec.is_built_in and tool in _OF_THE_INSTALLATION:
            raise InputError(f"{tool} needs the installation's settings, so a test must replace it")
        self._stand_ins.allowed.add(tool)

    def secret(self, name: str, value: str | None) -> None:
        """Give a secret a value, or none. Otherwise `secrets.TOKEN` is the text `SECRET_TOKEN`."""
        self._executor.secrets.given[name.upper()] = value

    # People, events and the model.

    def approve(self, step: str, note: str | None = None, *, after: Delay = 0) -> None:
        """Approve a step whenever it asks, at once or `after` some time."""
        self._world.decisions[step] = Decision(True, note, _seconds(after))

    def refuse(self, step: str, note: str | None = None, *, after: Delay = 0) -> None:
        """Refuse a step whenever it asks, at once or `after` some time."""
        self._world.decisions[step] = Decision(False, note, _seconds(after))

    def send(
        self, event: str, *, key: str | int | None = None, data: Any = None, after: Delay = 0
    ) -> None:
        """Supply one event, when the run next starts or goes on, or `after` some time from then.

        Without a `key`, it gets that of the first step that waits for an event of this name.
        """
        row = new_event(event, key, data, None, self._stores.settings)
        self._world.events.append(SuppliedEvent(row.name, row.key, data, _seconds(after)))

    def answer(self, step: str, answer: Any, *later: Any) -> None:
        """Supply the answer of an agent step. With several, each attempt gets the next."""
        for one in (answer, *later):
            encode_value(one, self._stores.settings, f"the answer for step {quoted(step)}")
        self._stand_ins.answers[step] = InTurn([answer, *later])

    def judge(self, step: str, met: bool, *later: bool) -> None:
        """Supply the verdict of a step's `judge`. With several, each new result gets the next."""
        self._stand_ins.verdicts[step] = InTurn([*map(bool, (met, *later))])

    # Workflows and runs.

    def add(self, workflow: WorkflowSource) -> Version:
        """Store a workflow, so that others can run it as a sub-workflow, and `run` by its name."""
        source = Path(workflow) if isinstance(workflow, os.PathLike) else workflow
        tools = self._tools()
        compiled = compiler.load(source, tools.with_built_in(tools.specs()), self._stores.settings)
        self._steps.learn(compiled.workflow, {})
        return self._stores.versions.add(
            compiled.workflow, brief=compiled.brief, origin="file", fingerprint="", promote=True
        )

    def run(
        self,
        workflow: WorkflowSource,
        input: Any = None,
        *,
        at: datetime | str | None = None,
        last_success: Mapping[str, Any] | None = None,
    ) -> HarnessRun:
        """Run a workflow to its end, and return the run, whether it is done or has failed.

        `workflow` is the path of a brief or of a JSON or YAML workflow, a dict, a `Workflow`, or
        the name of one that was added. `at` sets `run.scheduledFor` and `run.date`, and
        `last_success` sets `run.lastSuccess`.

        If the run needs something that was not supplied, this raises `NotSuppliedError`. A wait
        that has a timeout times out instead.
        """
        return self._begin(workflow, input, at, last_success).finish()

    def start(
        self,
        workflow: WorkflowSource,
        input: Any = None,
        *,
        at: datetime | str | None = None,
        last_success: Mapping[str, Any] | None = None,
    ) -> HarnessRun:
        """Like `run`, but return as soon as it waits for a decision or an event that is missing."""
        run = self._begin(workflow, input, at, last_success)
        self._advance(run.id, may_pause=True)
        return run

    def _begin(
        self,
        source: WorkflowSource,
        input: Any,
        at: datetime | str | None,
        last_success: Mapping[str, Any] | None,
    ) -> HarnessRun:
        stores = self._stores
        is_name = isinstance(source, str) and not (Path(source).suffix or Path(source).is_file())
        version = self._added(str(source)) if is_name else self.add(source)
        plan = Plan(workflow := stores.versions.workflow(version.name, version.version))
        pins = version_pins.pin_versions(workflow, stores)
        children = {one: version_pins.pinned_workflow(one, pins[one], stores) for one in pins}
        self._steps.learn(workflow, children)
        self._check_supplies()
        text, last = (
            encode_input(workflow, decode(self._stored(input, "the input")), stores.settings),
            None,
        )
        if plan.reads_last and last_success is None:
            last = find_last_success(stores, input_scope(workflow.name, text))
        elif plan.reads_last:
            last = self._stored(_last_success(last_success or {}), "last_success")
        options = StartOptions(last, pins, header={} if at is None else scheduled_for(_time(at)))
        id = next(stores.todos.start(plan, version.version, [text], options)).ids[0]
        driver = Driver(stores, partial(self._advance, may_pause=False), self._check_names)
        return HarnessRun(id, self._executor.calls[id], driver)

    def _stored(self, value: Any, what: str) -> str:
        """As JSON, with its files in the blob store, where an earlier run would have put them."""
        return self._executor.worker.blobs_of("supplied").encode(value, what)

    def _added(self, reference: str) -> Version:
        names = [one.name for one in self._stores.versions.workflows()]
        if (name := reference.partition("@")[0]) not in names:
            raise NotFoundError(
                f"the test has added no workflow {quoted(name)}. Give the path of its file."
                + choices(name, names, "Added")
            )
        return self._stores.versions.find(reference)

    def _advance(self, run: str, *, may_pause: bool) -> None:
        self._check_supplies()
        self._worker.keep_limits_of(self._tools().specs().values())
        try:
            self._world.advance(run, may_pause=may_pause)
        except NotSuppliedError as error:  # Its message says it all, and the engine's frames don't.
            raise error.with_traceback(None) from None

    def _tools(self) -> ToolRegistry:
        if self._registry is None:
            found = {tool.name: tool for tool in default_tools(self._tools_setting)}
            settings = self._stores.settings.model_copy(update={"allow_commands": True})
            tools = (found | self._added_tools).values()
            self._registry = ToolRegistry(tools, built_in=BuiltInTools(settings))
        return self._registry

    def _check_names(self, tool: str, step: str | None) -> None:
        self._tools().get(tool)
        if step:
            self._steps.check(step, f"a call of {tool}", lambda one: one.tool == tool)

    def _check_supplies(self) -> None:
        steps, given = self._steps, self._stand_ins
        for tool, names in given.replacements.items():
            for name in names:
                self._check_names(tool, name)
        for tool, failures in given.failures.items():
            for failure in failures:
                self._check_names(tool, failure.step)
        for name in self._world.decisions:
            steps.check(name, "an approval", lambda step: step.waits_for == "approval")
        for name in given.answers:
            steps.check(name, "an agent step", lambda step: step.worked_by_model)
        for name in given.verdicts:
            steps.check(name, "one with a judge", lambda step: step.judge)
        awaited = {step.arguments["event"] for step in steps if step.waits_for == "event"}
        for name in (event.name for event in self._world.events if event.name not in awaited):
            hint = choices(name, sorted(awaited), "Events")
            raise NotFoundError(f"the test sends {quoted(name)}, and no step waits for it.{hint}")


def _naming(settings: Settings) -> dict[str, str]:
    """The variables that lead to these stores. They win over `.env`, unless they are empty."""
    names = ("home", "workspace", "redis_url", "redis_prefix", "database_url")
    variables = {ENV_PREFIX + name.upper(): str(getattr(settings, name)) for name in names}
    variables[f"{ENV_PREFIX}BLOB_URL"] = str(settings.home / "blobs")
    variables[f"{ENV_PREFIX}SMTP_URL"] = "smtp://no-mail-in-a-test.invalid"
    return variables | {"LLM_BASE_URL": "there is no model in a test"}


def _set_environment(variables: Mapping[str, str], until: ExitStack) -> None:
    for name, value in variables.items():
        if name in os.environ:
            until.callback(os.environ.__setitem__, name, os.environ[name])
        else:
            until.callback(os.environ.pop, name, None)
        os.environ[name] = value


def _time(at: datetime | str) -> datetime:
    try:
        time = at if isinstance(at, datetime) else datetime.fromisoformat(str(at))
    except ValueError:
        raise InputError(f"at: {at!r} is not a time, such as 2030-01-31T02:00+01:00") from None
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def _seconds(delay: Delay) -> float:
    try:
        return parse_duration(delay.total_seconds() if isinstance(delay, timedelta) else delay)
    except ValueError as error:
        raise InputError(f"after: {error}") from None


def _last_success(given: Mapping[str, Any]) -> dict[str, Any]:
    whole = {"id": "0" * 20, "scheduledFor": None, "output": None}
    for name in given.keys() - whole.keys():
        raise InputError(f"last_success has no key {quoted(name)}.{choices(name, whole, 'Keys')}")
    return whole | dict(given)
