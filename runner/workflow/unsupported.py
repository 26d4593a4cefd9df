"""Parts of the workflow format that do not work yet. Each is refused, never ignored."""

NOT_YET: dict[str, frozenset[str]] = {
    "step kind": frozenset({"sleep", "workflow"}),
    "step field": frozenset({"always", "repeat", "onError"}),
    "template name": frozenset({"previous"}),
    "tool option": frozenset({"concurrency", "rate"}),
}


def refusal(name: str, *kinds: str) -> str | None:
    """The message for a name that is one of these kinds and does not work yet, else `None`."""
    for kind in kinds:
        if name in NOT_YET[kind]:
            return f'the {kind} "{name}" is not supported yet'
    return None
