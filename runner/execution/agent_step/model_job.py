"""Work with a model. It has the interface of a tool call, so it is timed and stopped like one."""

from collections.abc import Callable
from urllib.parse import unquote, urlsplit

from runner.agent_loop import AgentError, Interrupt
from runner.common.errors import InputError
from runner.common.settings import LONGEST_DURATION
from runner.common.text import storable
from runner.execution.calls.call import Call, Result, failure
from runner.llm import ModelError, ModelSettings, OpenAICompatibleModel
from runner.state.hash_storage import LeaseLost
from runner.tools import ToolContext

_SHORTEST_CREDENTIAL = 16


class EndAttempt(Interrupt):
    """Ends the attempt with this result, from anywhere in the agent loop."""

    def __init__(self, result: Result) -> None:
        self.result = result


class ModelJob:
    def __init__(self, ctx: ToolContext, work: Callable[["ModelJob"], Result]) -> None:
        self.ctx = ctx
        self.calls: set[Call] = set()
        """The tool calls that are under way."""
        self._work = work

    def may_begin(self) -> bool:
        return not self.ctx.cancelled  # Its first write is fenced, and comes before any call.

    def interrupt(self) -> None:
        for call in list(self.calls):
            call.interrupt()

    def abandon(self) -> None:
        self.ctx.stop.set()
        for call in list(self.calls):
            call.abandon()

    def run(self) -> Result | None:
        try:
            return self._work(self)
        except EndAttempt as ending:
            return ending.result
        except LeaseLost:
            return None
        except AgentError as error:
            return Result("failed", error=storable(str(error)), permanent=True, reason=error.reason)
        except ModelError as error:
            delay = error.retry_after and min(error.retry_after, LONGEST_DURATION)
            text = storable(str(error))
            return Result("failed", error=text, permanent=error.permanent, retry_after=delay)
        except InputError as error:
            return Result("failed", error=storable(str(error)), permanent=True)
        except Exception as error:
            return failure(error)


def model_credentials() -> dict[str, str]:
    """The secrets to mask. A short key is left out, as it is a placeholder such as `lm-studio`."""
    settings = ModelSettings.load()
    key = settings.api_key.get_secret_value() if settings.api_key else ""
    address = urlsplit(settings.base_url or "")
    login = unquote(address.password or address.username or "")
    found = {"LLM_API_KEY": key, "LLM_BASE_URL": login}
    return {name: value for name, value in found.items() if len(value) >= _SHORTEST_CREDENTIAL}


def configured_model() -> tuple[OpenAICompatibleModel | None, str]:
    """The model that the settings describe, or `None` and what is wrong with the settings."""
    try:
        settings = ModelSettings.load()
    except InputError as error:
        return None, str(error)
    if settings.missing:
        return None, f"set {' and '.join(settings.missing)}"
    return OpenAICompatibleModel(settings=settings), ""
