"""Making a tool from one of the user's Celery tasks. Nothing here imports Celery before they do."""

import inspect
import logging
import socket
import threading
import time
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from inspect import Parameter
from typing import Any, NamedTuple, TypeGuard, Unpack

from pydantic_core import to_jsonable_python

from runner.common.errors import InputError, PermanentError, RetryAfter, ToolError
from runner.tools.annotations import signature
from runner.tools.context import ToolContext
from runner.tools.definition import Options, Tool

SHORTEST_PAUSE, LONGEST_PAUSE = 0.2, 30.0
_CONTEXT = "briefrun_context"
_ONLY_FOR_LOCAL = ("isolated", "concurrency", "rate", "limit_key")

logger = logging.getLogger("briefrun.worker")


class TaskFailed(ToolError):
    """A task that was sent has ended without a result."""


class Ending(NamedTuple):
    """How a task that was sent has ended."""

    value: Any = None
    error: Exception | None = None
    traceback: str | None = None
    is_revoked: bool = False


@dataclass(frozen=True)
class RemoteTask:
    """A task that runs on the application's own workers."""

    name: str
    task: Any
    """`None` if only its name is known. That of a `shared_task` finds its app anew at each use."""
    given_app: Any
    options: Mapping[str, Any]
    terminate: bool

    @property
    def app(self) -> Any:
        return self.given_app if self.task is None else self.task.app

    @property
    def runs_here(self) -> bool:
        """Whether the app is set to send nothing, as it often is in tests."""
        return self.task is not None and bool(self.app.conf.task_always_eager)

    def check_backend(self) -> None:
        kinds = {kind.__name__ for kind in type(self._backend).__mro__}
        if "DisabledBackend" in kinds:
            fault = "has no result backend"
        elif "RPCBackend" in kinds:
            fault = "has the rpc:// result backend, which only the sending process can read"
        else:
            return
        raise PermanentError(
            f'task "{self.name}" cannot be awaited, as its Celery app {fault}. '
            "Set the app's result_backend to Redis or a database",
            had_no_effect=True,
        )

    def send(self, id: str, args: tuple[Any, ...], named: dict[str, Any], **options: Any) -> None:
        """The tool's own options, and the task's, take precedence over `options`."""
        options = {name: v for name, v in options.items() if not getattr(self.task, name, None)}
        options |= {**self.options, "task_id": id, "ignore_result": False}
        named = {name: value for name, value in named.items() if name != _CONTEXT}
        named = named if self.task is None else _without_defaults(self.task, named)
        serializer = getattr(self.task, "serializer", self.app.conf.task_serializer)
        if options.get("serializer", serializer) != "pickle":
            args = tuple(map(_sendable, args))
            named = {name: _sendable(value) for name, value in named.items()}
        if self.task is None:
            self.app.send_task(self.name, args, named, **options)
        else:
            self.task.apply_async(args, named, **options)

    def look(self, id: str) -> Ending | bool:
        """How it has ended. Before that, whether a worker has reported on it."""
        about = f'task "{self.name}" ({id})'
        try:
            meta = self._backend.get_task_meta(id, cache=False)
        except Exception as error:  # Each backend raises its own library's errors.
            cause = f"{type(error).__name__}: {error}"
            raise ToolError(
                f"Celery's result backend cannot be asked about {about}: {cause}"
            ) from None
        value = meta.get("result")
        match meta["status"]:
            case "SUCCESS":
                return Ending(value)
            case "REVOKED":
                return Ending(error=TaskFailed(f"{about} was revoked"), is_revoked=True)
            case "FAILURE":
                kind = PermanentError if isinstance(value, PermanentError) else TaskFailed
                raised = kind(f"{about} raised {type(value).__name__}: {value}")
                return Ending(error=raised, traceback=meta.get("traceback"))
        return bool(meta["status"] != "PENDING")

    def revoke(self, id: str) -> bool:
        """False if the broker could not be told."""
        try:
            self.app.control.revoke(id, terminate=self.terminate)
        except Exception as error:
            logger.warning('task "%s" (%s) could not be revoked: %r', self.name, id, error)
            return False
        return True

    def send_and_wait(
        self, args: tuple[Any, ...], named: dict[str, Any], stop: threading.Event
    ) -> Any:
        """For a call outside a run, which has nowhere to record the task, and so waits in place."""
        self.check_backend()
        self.send(id := str(uuid.uuid4()), args, named)
        began = time.monotonic()
        while not isinstance(ending := self.look(id), Ending):
            if stop.wait(pause_after(time.monotonic() - began)):
                self.revoke(id)
                raise ToolError(f'the wait for task "{self.name}" was stopped')
        if ending.error:
            raise ending.error
        return ending.value

    @property
    def _backend(self) -> Any:
        return (self.app if self.task is None else self.task).backend


@dataclass(frozen=True)
class RemoteTool(Tool):
    remote: RemoteTask = field(repr=False)


def is_sent_away(tool: Tool) -> TypeGuard[RemoteTool]:
    """Whether it is a Celery task that goes to the application's own workers."""
    return isinstance(tool, RemoteTool) and not tool.remote.runs_here


def celery_tool(
    task: Any,
    /,
    *,
    remote: bool | None = None,
    app: Any = None,
    name: str | None = None,
    description: str | None = None,
    parameters: dict[str, Any] | None = None,
    send_options: Mapping[str, Any] | None = None,
    terminate: bool = False,
    **options: Unpack[Options],
) -> Tool:
    """Make a tool from a Celery task, or from the name of a task of `app`.

    The task is called in Briefrun's worker. With `remote`, and always if it is given by name, it is
    sent to the application's workers with `send_options`, and the step waits for its result. A
    timeout or a cancel revokes it, and with `terminate` also kills it if it has started.
    `parameters` is a JSON Schema to use in place of the task's signature.
    """
    by_name = isinstance(task, str)
    if not (by_name or hasattr(task, "apply_async")) or isinstance(task, Mapping):
        raise InputError(f"celery_tool takes a Celery task or a task's name, not {task!r}")
    task_name, task = (task, None) if by_name else (task.name, task)
    remote = by_name if remote is None else remote
    given = {"send_options": send_options, "terminate": terminate, **options}
    if fault := _fault(task, app, remote, {name for name, value in given.items() if value}):
        raise InputError(f'Celery task "{task_name}": {fault}')
    sender = RemoteTask(task_name, task, app, send_options or {}, terminate)

    def call(*args: Any, **named: Any) -> Any:
        ctx = named.pop(_CONTEXT)
        if remote and not sender.runs_here:
            return sender.send_and_wait(args, named, ctx.stop)
        return _call_here(task, args, named, ctx)

    _describe(call, task)
    if description is not None or by_name:
        call.__doc__ = description or f"Run the Celery task {task_name}."
    name = name or task_name.rpartition(".")[2]
    if parameters is None:
        made = Tool.from_function(call, name=name, **options)
    else:
        about = inspect.getdoc(call) or ""
        made = Tool.from_schema(name, parameters, call, description=about, **options)
    if remote and made.takes_resources:
        raise InputError(f'Celery task "{task_name}": a resource cannot be sent to other workers')
    return RemoteTool(made.spec, call, made._parameters, sender) if remote else made


def task_id(*parts: object) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_OID, repr(parts)))


def pause_after(waited: float) -> float:
    """Seconds until the next look, so that a result is noticed at most a fifth late."""
    return min(max(waited / 5, SHORTEST_PAUSE), LONGEST_PAUSE)


def _fault(task: Any, app: Any, remote: bool, given: set[str]) -> str | None:
    if task is None and not hasattr(app, "send_task"):
        return "a task that is given by name needs its Celery app, as in app=shop.app"
    if task is None and not remote:
        return "a task that is given by name can only be sent, so leave out remote=False"
    if task is not None and app is not None:
        return "app=… is for a task that is given by name"
    for option in sorted(given):
        if remote and option in _ONLY_FOR_LOCAL:
            return f"{option} cannot apply to the application's own workers. Set it in Celery"
        if not remote and option in ("send_options", "terminate"):
            return f"{option} is for a task that is sent, with remote=True"
    if remote and task is not None and task.ignore_result:
        return (
            "it ignores its result, so nothing could tell when it has ended. "
            "Give it ignore_result=False, or leave out remote=True"
        )
    return None


def _describe(call: Any, task: Any) -> None:
    """Give `call` the task's signature and docstring, and a parameter for the context."""
    written = inspect.Signature([Parameter("arguments", Parameter.VAR_KEYWORD)])
    if task is not None:
        written = signature(function := _function_of(task))
        call.__wrapped__, call.__doc__ = function, function.__doc__
        call.__module__ = function.__module__
    parameters = [
        # An unannotated `ctx` is an argument of the task's, and not our context.
        one.replace(annotation=Any) if one.annotation is Parameter.empty else one
        for one in written.parameters.values()
        if one.kind is not Parameter.VAR_POSITIONAL
    ]
    parameters.append(Parameter(_CONTEXT, Parameter.KEYWORD_ONLY, annotation=ToolContext))
    call.__signature__ = written.replace(parameters=sorted(parameters, key=lambda one: one.kind))


def _function_of(task: Any) -> Callable[..., Any]:
    """`autoretry_for` wraps `run` in a way that would show a bound task's `self`."""
    function: Callable[..., Any] = getattr(task, "_orig_run", task.run)
    return function


def _call_here(task: Any, args: tuple[Any, ...], named: dict[str, Any], ctx: ToolContext) -> Any:
    """Like `task.apply`, except that this one leaves a retry and its countdown to the step."""
    from celery.app.trace import build_tracer

    task, id = task.app.tasks[task.name], task_id(ctx.idempotency_key)
    request = {"id": id, "root_id": id, "task": task.name, "retries": ctx.attempt - 1}
    request |= {"is_eager": True, "hostname": socket.gethostname(), "delivery_info": {}}
    traced = build_tracer(task.name, task, eager=True, app=task.app)(id, args, named, request)
    if traced.info is None:
        return traced.retval
    error = traced.info.retval
    if traced.info.state == "IGNORED":
        return None
    if traced.info.state != "RETRY":
        raise error
    when = error.when or 0
    if isinstance(when, datetime):
        when = (when.astimezone(UTC) - datetime.now(UTC)).total_seconds()
    raise RetryAfter(max(when, 0), str(error), had_no_effect=False)


def _without_defaults(task: Any, named: dict[str, Any]) -> dict[str, Any]:
    declared = signature(_function_of(task)).parameters
    return {
        name: value
        for name, value in named.items()
        if name not in declared or value is not declared[name].default
    }


def _sendable(value: Any) -> Any:
    """Celery's JSON carries dates, decimals and UUIDs. Other converted values go back to JSON."""
    from kombu.utils.json import dumps

    try:
        dumps(value)
    except TypeError:
        return to_jsonable_python(value, by_alias=True)
    return value
