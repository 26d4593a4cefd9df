"""One file for each case that has been compiled, and the lines that report them."""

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
    """Why it is wrong, in a few words. Empty if it is right."""
    detail: str = ""


@dataclass(frozen=True)
class Result:
    set: str
    name: str
    seconds: float
    """Of compiling alone."""
    verdict: Verdict | None = None
    """`None` until it is scored."""
    model_calls: int | None = None
    warnings: list[str] = field(default_factory=list)
    brief: str | None = None
    """The workflow in the notation of briefs, for a person to read."""
    document: dict | None = None
    """The workflow, from which it can be scored with no model."""

    def line(self):
        verdict = self.verdict or Verdict()
        word = "later" if self.verdict is None else "wrong" if verdict.cause else "right"
        calls = "?" if self.model_calls is None else self.model_calls
        why = ": ".join(filter(None, [verdict.cause, " ".join(verdict.detail.split())[:300]]))
        name = f"{self.set}/{self.name}"
        return f"{word}  {name:<28}{calls:>3} calls {self.seconds:>5.0f}s  {why}".rstrip()


class Results:
    def __init__(self, root, model):
        self.folder = Path(root).resolve() / re.sub(r"[^\w.-]+|^\.", "_", model)

    def find(self, task):
        if not (path := self._path(task)).exists():
            return None
        fields = json.loads(path.read_text())
        return Result(**fields | {"verdict": fields["verdict"] and Verdict(**fields["verdict"])})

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


def summary(name, results, *, with_causes):
    """The line for a set. A case that has no result yet is `None`."""
    tried = [result for result in results if result]
    causes = Counter(result.verdict.cause for result in tried if result.verdict)
    scored, right = causes.total(), causes.pop("", 0)
    if name == "nestful":
        valid = scored - causes[NOT_COMPILED]
        tools = valid - causes[WRONG_TOOLS]
        parts = [f"of {scored}", f"{valid} valid", f"{tools} with right tools"]
        parts.append(f"{right} with right bindings")
    else:
        parts = [f"{right} of {scored} right" + (f" ({right / scored:.0%})" if scored else "")]
        parts += [f"{count} {cause}" for cause, count in causes.most_common() if with_causes]
    left = {"to score": len(tried) - scored, "to compile": len(results) - len(tried)}
    calls = sum(result.model_calls or 0 for result in tried)
    return "; ".join(
        [
            f"{name}: {', '.join(parts)}",
            *(f"{count} still {what}" for what, count in left.items() if count),
            f"{calls} model calls for those that compiled",
            f"{sum(result.seconds for result in tried):.0f}s compiling",
        ]
    )
