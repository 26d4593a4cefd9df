"""Briefrun's exceptions, and those that a tool raises to control its retries."""

import difflib
import hashlib
import math
from collections.abc import Iterable
from dataclasses import dataclass


class BriefrunError(Exception):
    """The base of Briefrun's errors. The message explains it, so no traceback is shown."""

    exit_status = 1
    http_status = 500


class InputError(BriefrunError):
    """A file, value or setting is wrong. Nothing was stored."""

    exit_status = 2
    http_status = 400


class NotFoundError(InputError):
    """No workflow, version, run, step or tool has that name."""

    http_status = 404


class ForbiddenError(InputError):
    """That is for certain people only, such as those whom an approval names."""

    http_status = 403


class ConflictError(InputError):
    """The request does not fit the present state, such as retrying a run that is still going."""

    http_status = 409


class StaleError(ConflictError):
    """What was to be changed is no longer as it was shown. The message says what differs."""


@dataclass(frozen=True)
class Consequences:
    """What a change would discard or break."""

    question: str
    effects: tuple[str, ...]
    """Whole sentences, with numbers."""
    about: tuple[str, ...] = ()
    """The ids of the things that the sentences only count."""

    @property
    def digest(self) -> str:
        """Stands for exactly these consequences, so that consent to them covers no others."""
        return hashlib.sha256(ascii(self).encode()).hexdigest()[:16]


class UnconfirmedError(ConflictError):
    """A change has `consequences` that nobody has agreed to. Nothing was changed."""

    def __init__(self, consequences: Consequences) -> None:
        self.consequences = consequences
        super().__init__(consequences)

    def __str__(self) -> str:
        return "\n".join([*self.consequences.effects, "Nothing was changed."])


class TooLargeError(InputError):
    """A file or a value is past the limit that the message names."""

    http_status = 413


class SignatureError(InputError):
    """A webhook lacks a signature that holds."""

    http_status = 401


class RateError(InputError):
    """Requests come faster than the limit that the message names."""

    http_status = 429

    def __init__(self, message: str, seconds: float) -> None:
        super().__init__(message)
        self.headers = {"retry-after": str(math.ceil(seconds))}


class UnreachableError(BriefrunError):
    """Redis or the database does not answer, or cannot take writes."""

    exit_status = 3
    http_status = 503


class WaitTimeoutError(BriefrunError, TimeoutError):
    """The time to wait ran out. The run itself goes on."""

    exit_status = 4


@dataclass(frozen=True)
class Fault:
    """A problem that validation found in a workflow, and where it is."""

    message: str
    path: tuple[str | int, ...] = ()
    """Keys and indexes into the document, such as `("steps", 1, "tool")`."""
    file: str | None = None
    line: int | None = None

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part is not None)
        return f"{place}: {self.message}" if place else self.message


class KeyFault(Fault):
    """A fault whose message already names the last key of its path."""


class InvalidWorkflowError(InputError):
    """A brief or workflow document has faults; `faults` holds all of them."""

    def __init__(self, faults: Iterable[Fault]) -> None:
        self.faults = tuple(faults)
        super().__init__(self.faults)

    def __str__(self) -> str:
        return "\n".join(str(fault) for fault in self.faults)


class WorkflowTooLargeError(InvalidWorkflowError, TooLargeError):
    pass


class OpenQuestionsError(InputError):
    """A brief lacks a fact, and the compiler does not guess. Nothing was stored."""

    http_status = 422

    def __init__(self, questions: Iterable[str], model_calls: int = 0) -> None:
        self.questions, self.model_calls = tuple(questions), model_calls
        super().__init__(self.questions, model_calls)

    def __str__(self) -> str:
        listed = "".join(f"- {question}\n" for question in self.questions)
        return (
            f"the job cannot be written down until these are answered:\n{listed}"
            "Nothing was stored. Add the answers to what you wrote, or run this on a terminal."
        )


class CompileError(BriefrunError):
    """The model gave no usable answer. Nothing was stored."""

    http_status = 502


class CallError(Exception):
    """A failed call of a tool.

    `had_no_effect` promises that the call changed nothing, so that even a call that may be made at
    most once can be retried.
    """

    had_no_effect = False

    def __init__(self, *args: object, had_no_effect: bool = False) -> None:
        super().__init__(*args)
        self.had_no_effect = had_no_effect


class ToolError(CallError):
    """A call of a built-in or MCP tool failed for a reason that may be temporary. It is retried."""


class PermanentError(CallError):
    """Raised by a tool when trying again cannot help. The step fails at once."""


class RetryAfter(CallError):
    """Raised by a tool that did nothing and wants its next attempt after `seconds`."""

    def __init__(self, seconds: float, message: str = "", *, had_no_effect: bool = True) -> None:
        if not (math.isfinite(seconds) and seconds >= 0):
            raise ValueError(f"RetryAfter needs a number of seconds from 0 up, not {seconds!r}")
        super().__init__(seconds, message, had_no_effect=had_no_effect)
        self.seconds = seconds
        self.message = message

    def __str__(self) -> str:
        return self.message or f"the tool asked to be tried again in {self.seconds:g}s"


def suggest(name: str, known: Iterable[str]) -> str:
    """Return ` Did you mean "x"?` for the nearest known name, or nothing if none is near."""
    nearest = difflib.get_close_matches(name, list(known), n=1)
    return f' Did you mean "{nearest[0]}"?' if nearest else ""
