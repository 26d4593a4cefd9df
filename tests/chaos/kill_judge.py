"""The verdict on the ordeal in which Redis loses nothing, from the tools' ledger."""

from collections import defaultdict
from dataclasses import dataclass, field


@dataclass
class Verdict:
    faults: list[str] = field(default_factory=list)
    repeats: int = 0
    late_starts: int = 0
    """Calls that a frozen worker had been about to make, and made when it thawed."""


def judge(states, begins, failures, thaws, length):
    """`thaws` holds (pid, time) for each frozen process."""
    verdict, calls, failed = Verdict(), defaultdict(list), defaultdict(int)
    for entry in begins:
        calls[entry["run"], entry["step"]].append(entry)
    for entry in failures:
        failed[entry["run"], entry["step"]] += 1

    for state in states:
        if state.status != "done" or state.output["count"] != length:
            verdict.faults.append(f"{state.id}: {state.status}, with output {state.output}")
            continue
        for position, step in enumerate(state.steps):
            own, place = calls[state.id, step.id], f"{state.id}/{step.id}"
            following = (
                calls[state.id, state.steps[position + 1].id] if position + 1 < length else []
            )
            # The next step can begin only once this one is recorded done, and shows by whom.
            winners = {entry["before"]["by"] for entry in following} or {state.output["by"]}
            done_by = min((entry["at"] for entry in following), default=float("inf"))
            attempts = [entry["attempt"] for entry in own]

            if winners != {max(attempts, default=None)} or len(set(attempts)) < len(attempts):
                verdict.faults.append(f"{place}: attempts {attempts}, results from {winners}")
            if any(e["before"]["count"] != position for e in own) or (
                {entry["before"]["seed"] for entry in own} != {state.input["seed"]}
            ):
                verdict.faults.append(f"{place}: was given the wrong value")
            for entry in own:
                if entry["at"] < done_by:
                    continue
                if any(pid == entry["pid"] and 0 <= entry["at"] - at < 2 for pid, at in thaws):
                    verdict.late_starts += 1
                else:
                    verdict.faults.append(f"{place}: began again after it was done")
            repeats = len(own) - 1 - min(failed[state.id, step.id], step.retries)
            verdict.repeats += max(repeats, 0)
            if repeats > step.crashes or step.retries > failed[state.id, step.id]:
                verdict.faults.append(
                    f"{place}: {len(own)} calls, {step.retries} retries, {step.crashes} crashes"
                )
    return verdict
