"""One file for each case that has been compiled, and the lines that report them."""

import json
import re
from collections import Counter
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import median

ASKED = "asked a question"
NOT_COMPILED = "not compiled"
WRONG_SCHEDULE = "wrong schedule"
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
    findings: list[str] = field(default_factory=list)
    """What the compiler's second reading left unresolved."""
    questions: list[str] = field(default_factory=list)
    """What the compiler asked, in place of giving a workflow."""
    brief: str | None = None
    """The workflow in the notation of briefs, for a person to read."""
    document: dict | None = None
    """The workflow, from which it can be scored with no model."""

    @property
    def can_be_scored(self):
        return bool(self.document or self.questions)

    def line(self):
        verdict = self.verdict or Verdict()
        word = "later" if self.verdict is None else "wrong" if verdict.cause else "right"
        calls = "?" if self.model_calls is None else self.model_calls
        why = ": ".join(filter(None, [verdict.cause, " ".join(verdict.detail.split())[:300]]))
        why = why or ("with a finding" if self.findings else "")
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
        valid = scored - causes[NOT_COMPILED] - causes[ASKED]
        tools = valid - causes[WRONG_TOOLS] - causes[WRONG_SCHEDULE]
        parts = [f"of {scored}", f"{valid} valid", f"{tools} with right tools"]
        parts.append(f"{right} with right bindings")
        parts += [f"{causes[one]} {one}" for one in (ASKED, WRONG_SCHEDULE) if causes[one]]
    else:
        parts = [f"{right} of {scored} right" + (f" ({right / scored:.0%})" if scored else "")]
        parts += [f"{count} {cause}" for cause, count in causes.most_common() if with_causes]
    left = {"to score": len(tried) - scored, "to compile": len(results) - len(tried)}
    return "; ".join(
        [
            f"{name}: {', '.join(parts)}",
            *(f"{count} still {what}" for what, count in left.items() if count),
            *_findings(tried),
            *_requests(tried),
            f"{sum(result.seconds for result in tried):.0f}s compiling",
        ]
    )


def _findings(results):
    """How often the second reading raised a false alarm, and how often it missed a fault."""
    if workflows := [result for result in results if result.verdict and result.document]:
        kinds = Counter((not one.verdict.cause, bool(one.findings)) for one in workflows)
        yield f"{kinds[True, True]} right, with a finding"
        yield f"{kinds[False, False]} wrong, with no finding"


def _requests(results):
    """A compile that fails does not say how many requests it made, and so is left out."""
    if calls := [result.model_calls for result in results if result.model_calls is not None]:
        yield f"a median of {median(calls):g} requests, {sum(calls)} in all"
