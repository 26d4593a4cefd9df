"""A step with `repeat`: whether a round is its last, and what the step then gives."""

from dataclasses import replace
from typing import Any

from runner.common.errors import InputError
from runner.common.settings import ENV_PREFIX
from runner.common.text import storable
from runner.common.wording import describe
from runner.execution.attempt import Attempt
from runner.execution.secret_data import load
from runner.state.batching import BATCH
from runner.state.claimed import Claim, Outcome
from runner.state.hash_storage import Storage
from runner.state.snapshot import Report, Rounds
from runner.workflow import Repeat, Scope, Step, holds, render
from runner.workflow.values import encode_result


def previous_output(claim: Claim, storage: Storage) -> str:
    """The output of the round before this one, as stored JSON with its secrets sealed."""
    rounds = claim.todo.rounds
    return (storage.read(_field(claim, rounds.done))[0] if rounds else None) or "null"


def after_round(outcome: Outcome, repeat: Repeat, attempt: Attempt[Step]) -> Outcome:
    """Turn the outcome of a round that is done into that of its step."""
    claim, scope, storage = attempt.claim, attempt.scope, attempt.storage
    limits, secrets = attempt.worker.settings, attempt.worker.secrets
    rounds = claim.todo.rounds or Rounds()
    if repeat.collect and rounds.bytes + len(outcome.output) > limits.max_value_bytes:
        raise InputError(
            f"the outputs of its rounds are larger than the limit of {limits.max_value_bytes:,} "
            f"bytes ({ENV_PREFIX}MAX_VALUE_BYTES)"
        )
    scope = {**scope, "output": load(outcome.output, attempt.worker)}
    # This is done in every round, so that a mistake in `collect` shows in the first one.
    part = _part(repeat, scope)
    if holds(repeat.until, scope):
        if not repeat.collect:
            return outcome
        earlier = (
            {**scope, "output": load(one, attempt.worker)}
            for one in _outputs(claim, rounds.done, storage)
        )
        collected = [item for one in earlier for item in _part(repeat, one)] + part
        text = encode_result(collected, limits, "what it has collected")
        return replace(outcome, output=secrets.seal(text))
    outcome = replace(outcome, round="keep" if repeat.collect else "last", due_in=repeat.every)
    if rounds.done + 1 - rounds.forgiven < repeat.limit:
        return outcome
    error = storable(
        f"until {repeat.until} is still false after {repeat.limit:,} rounds, its limit"
    )
    report = Report(error=error, log=outcome.report.log if outcome.report else [])
    return replace(outcome, report=report, reason="round_limit")


def _part(repeat: Repeat, scope: Scope) -> list[Any]:
    if isinstance(repeat.collect, bool):
        return [scope["output"]]
    if not isinstance(part := render(repeat.collect, scope), list):
        raise InputError(f"collect {repeat.collect} must give a list, not {describe(part)}")
    return part


def _outputs(claim: Claim, count: int, storage: Storage) -> list[str]:
    texts: list[str | None] = []
    for first in range(1, count + 1, BATCH):
        texts += storage.read(
            *(_field(claim, n) for n in range(first, min(first + BATCH, count + 1)))
        )
    return [text or "null" for text in texts]


def _field(claim: Claim, number: int) -> str:
    return f"round:{claim.step}:{number}"
