"""The values that a step can use, under the plain names by which a model knows them."""

import json
import keyword
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from runner.compiler.shortlist import within
from runner.compiler.stated import unmarked
from runner.compiler.typography import STRING
from runner.compiler.words import singular, terms_of
from runner.workflow.kinds import Kind

_DEEPEST = 3
_DAY = replace(Kind.of("string"), description="date day")
_TIMES = {
    "today": (r"today|tonight|current date|the date|run's date|this morning", "run.date"),
    "yesterday": (r"yesterday|last night|day before|previous day", "run.date | add_days(-1)"),
    "tomorrow": (r"tomorrow|next day", "run.date | add_days(1)"),
}
_DAYS_AGO = re.compile(r"\b(\d{1,4}|a) (day|week)s? ago", re.IGNORECASE)
_SECRET = re.compile(
    r"(?:secrets\.|BRIEFRUN_SECRET_|secret `?)([A-Z][A-Z0-9_]+)|([A-Z][A-Z0-9_]+)`? secret"
)
_COUNTS = re.compile(r"\b(?:how many|number of|count|any|no|none|empty|there)\b", re.IGNORECASE)
_FIRST = re.compile(r"\b(?:first|top)\b", re.IGNORECASE)
_NAME = re.compile(rf"{STRING}|\|\s*\w+|(?P<name>len\([\w.]+\)|(?<![\w.])[^\W\d]\w*(?:\.\w+)*)")


@dataclass(frozen=True)
class Value:
    label: str
    expression: str
    kind: Kind
    loop: str | None = None
    """The list that it is an item of, or a part of an item of."""

    @property
    def template(self) -> str:
        return f"{{{{ {self.expression} }}}}"

    @property
    def terms(self) -> frozenset[str]:
        return terms_of(self.label)

    @property
    def own_terms(self) -> frozenset[str]:
        """Those of its last part: `email` of `customer.email`."""
        return terms_of(self.label.rpartition(".")[2])

    @property
    def told(self) -> frozenset[str]:
        """The terms of its description, or of the tool that gives it."""
        return terms_of(self.kind.description) if self.kind.main != "object" else frozenset()

    def field(self, key: str) -> "Value":
        return Value(
            f"{self.label}.{key}", with_key(self.expression, key), self.kind.at(key), self.loop
        )


def with_key(expression: str, key: str) -> str:
    if key.isidentifier() and key.isascii():
        return f"{expression}.{key}"
    return f"{expression}[{json.dumps(key, ensure_ascii=False)}]"


def expression_for(name: str, holder: str) -> str:
    """How a template names an input, whose holder is `input`, or a result, under `steps`."""
    return name if name.isidentifier() and not keyword.iskeyword(name) else with_key(holder, name)


class Values:
    """`roots` are the inputs and the earlier results, in order. `text` is the step's."""

    def __init__(self, roots: list[Value], text: str, *, with_items: bool) -> None:
        self._text, self._with_items = unmarked(text), with_items
        self._by_label: dict[str, Value] = {}
        for root in [*_of_the_run(text), *roots]:
            for value in self._unfold(root, 0):
                self._by_label.pop(value.label, None)
                self._by_label[value.label] = value

    def __iter__(self) -> Iterator[Value]:
        return iter(self._by_label.values())

    def get(self, label: str) -> Value | None:
        return self._by_label.get(label)

    def drop_items(self) -> None:
        self._by_label = {value.label: value for value in self if not value.loop}

    def find(self, words: str) -> Value | None:
        """The value with this label, or the only one whose label ends so."""
        if value := self.get(words):
            return value
        ending = [value for value in self if value.label.endswith(f".{words}")]
        return ending[0] if len(ending) == 1 else None

    def listed(self, wanted: list[Value], budget: int) -> str:
        """Their labels. If they do not all fit, the latest and those that the step names stay."""
        said = terms_of(self._text)
        ranked = sorted(wanted, key=lambda value: len(value.terms & said))
        kept = set(within(budget, (value.label for value in reversed(ranked))))
        return ", ".join(value.label for value in wanted if value.label in kept) or "none"

    def translate(self, code: str) -> tuple[str, list[Value]]:
        """An expression over labels as one over the names of templates, with the values in it."""
        used = []

        def spelt(match: re.Match[str]) -> str:
            name = match["name"] or ""
            if counted := re.fullmatch(r"len\((.*)\)", name):
                return f"{_NAME.sub(spelt, counted[1])} | length"
            parts = name.split(".")
            for length in range(len(parts), 0, -1):
                if value := self.find(".".join(parts[:length])):
                    used.append(value)
                    return ".".join([value.expression, *parts[length:]])
            return match[0]

        return _NAME.sub(spelt, code), used

    def _unfold(self, value: Value, depth: int) -> Iterator[Value]:
        yield value
        if depth == _DEEPEST:
            return
        for key in value.kind.fields:
            yield from self._unfold(value.field(key), depth + 1)
        if value.kind.main != "array" or value.loop:
            return
        item = value.kind.at(0)
        if _COUNTS.search(self._text):
            yield Value(f"len({value.label})", f"{value.expression} | length", Kind.of("integer"))
        if _FIRST.search(self._text):
            first = Value(f"{value.label}[0]", f"{value.expression}[0]", item)
            yield from self._unfold(first, depth + 1)
        name = value.label.rpartition(".")[2]
        if self._with_items or terms_of(name) & terms_of(self._text):
            label = singular(name) if singular(name) not in self._by_label else f"{name}_item"
            label = f"{name}_item" if label == name else label
            yield from self._unfold(Value(label, "item", item, value.expression), depth + 1)


def _of_the_run(text: str) -> Iterator[Value]:
    """Dates and secrets are offered only where the text speaks of them."""
    for label, (words, expression) in _TIMES.items():
        if re.search(rf"\b(?:{words})\b", text, re.IGNORECASE):
            yield Value(label, expression, _DAY)
    for count, unit in _DAYS_AGO.findall(text):
        days = (int(count) if count.isdigit() else 1) * (7 if unit.lower() == "week" else 1)
        yield Value(f"date_{days}_days_ago", f"run.date | add_days(-{days})", _DAY)
    for name in map("".join, _SECRET.findall(text)):
        yield Value(f"secrets.{name}", f"secrets.{name}", Kind.of("string"))


def roots_of(inputs: Mapping[str, Kind], results: Mapping[str, Kind]) -> list[Value]:
    return [
        Value(name, expression_for(name, holder), kind)
        for holder, kinds in (("input", inputs), ("steps", results))
        for name, kind in kinds.items()
    ]
