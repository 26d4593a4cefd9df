"""The exceptions of the agent loop and of its to-do list."""

from typing import Literal, TypeAlias

from runner.common.errors import BriefrunError, InputError

Reason: TypeAlias = Literal["max_turns", "max_tokens", "repeating", "bad_output"]


class AgentError(BriefrunError):
    """The loop reached a limit before the model gave an acceptable answer."""

    def __init__(self, message: str, reason: Reason) -> None:
        super().__init__(message, reason)
        self.reason = reason

    def __str__(self) -> str:
        return str(self.args[0])


class Interrupt(BaseException):
    """Raised from `Hooks.call` to leave a call without a result, and end the loop for now.

    The turn's other calls finish first, except those that must come after this one.
    """


class TodoError(InputError):
    """A change breaks a rule of the to-do list, which stays as it was."""
