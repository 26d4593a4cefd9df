"""One file for each finished case, and the lines that report them."""

import json
import re
from collections import Counter
from dataclasses import asdict, dataclass, field
from pathlib import Path

NOT_COMPILED = "not compiled"
WRONG_TOOLS = "wrong tools"


@dataclass(frozen=True)
class Verdict:
    cause: str = ""
    """Why it is wrong, in a few words that give nothing of the brief away. Empty if it is right."""
    detail: str = ""


@dataclass(frozen=True)
class Result:
    set: str
    name: str
    cause: str
    detail: str
    seconds: float
    """Of compiling alone."""
    model_calls: int | None = None
    warnings: list[str] = field(default_factory=list)
    workflow: str | None = None

    def __str__(self):
        calls = "?" if self.model_calls is None else self.model_calls
        # The detail would show an unseen brief to whoever is tuning; it is in the file.
        detail = "" if self.set == "unseen" else " ".join(self.detail.split())[:300]
        return (
            f"{'wrong' if self.cause else 'right'}  {f'{self.set}/{self.name}':<28}"
            f"{calls:>3} calls {self.seconds:>5.0f}s  "
            + ": ".join(filter(None, [self.cause, detail]))
        ).rstrip()


class Results:
    def __init__(self, root, model):
        self.folder = Path(root).resolve() / re.sub(r"[^\w.-]+|^\.", "_", model)

    def find(self, task):
        path = self._path(task)
        return Result(**json.loads(path.read_text())) if path.exists() else None

    def save(self, result):
        path = self._path(result)
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial")
        partial.write_text(json.dumps(asdict(result), indent=1) + "\n")
        partial.replace(path)

    def forget(self, task):
        self._path(task).unlink(missing_ok=True)

    def _path(self, case):
        return self.folder / case.set / f"{case.name}.json"


def summary(name, results):
    causes, total = Counter(result.cause for result in results), len(results)
    right = causes.pop("", 0)
    if name == "nestful":
        valid = total - causes[NOT_COMPILED]
        tools = valid - causes[WRONG_TOOLS]
        score = f"of {total}, {valid} valid, {tools} with right tools, {right} with right bindings"
    else:
        why = "".join(f", {count} {cause}" for cause, count in causes.most_common())
        score = f"{right} of {total} right ({right / total:.0%}){why}"
    calls = sum(result.model_calls or 0 for result in results)
    return f"{name}: {score}; {calls} model calls, {sum(r.seconds for r in results):.0f}s"
