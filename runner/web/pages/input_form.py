"""A form for a workflow's inputs, and what was typed into it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from runner.authoring.sources import TypedInput
from runner.common.masking import MASK
from runner.common.wording import quoted, shorten
from runner.state.run_views import RunSummary
from runner.web.pages.rendering import as_text
from runner.workflow import Workflow

WHOLE = "input"


@dataclass(frozen=True)
class InputField:
    name: str
    schema: Mapping[str, Any]
    earlier: str | None = None
    """The value that another run had, as text."""

    @property
    def key(self) -> str:
        return f"{WHOLE}.{self.name}"

    @property
    def is_required(self) -> bool:
        return "default" not in self.schema

    @property
    def kind(self) -> str:
        kind = self.schema.get("type", "")
        return " or ".join(kind) if isinstance(kind, list) else str(kind)

    @property
    def default(self) -> str:
        return _text_of(self.schema.get("default"))

    @property
    def text(self) -> str:
        return self.default if self.earlier is None else self.earlier

    @property
    def choices(self) -> list[str]:
        values = self.schema.get("enum", [True, False] if self.kind == "boolean" else [])
        return [as_text(value, None) for value in values]

    @property
    def may_be_empty(self) -> bool:
        """Whether an empty box is a value. Otherwise it stands for the default."""
        return "" in self.choices if self.choices else not self.kind or "string" in self.kind

    @property
    def empty_means(self) -> str:
        """Its default, unless an empty box is a value, or is the earlier run's null."""
        return "" if self.may_be_empty or self.earlier == "" else self.default

    def is_given(self, text: str) -> bool:
        """Whether it was changed. An unchanged default keeps its type, which its text hides."""
        return bool(text or self.may_be_empty) and (self.is_required or text != self.default)


class InputForm:
    """With `like`, it shows that run's input, and what is left unchanged keeps its very value."""

    def __init__(self, workflow: Workflow, like: RunSummary | None = None) -> None:
        self.like, self.is_whole = like, workflow.inputs is None
        shown = like and like.shown_input
        self.whole = _text_of(shown)
        earlier = {k: _text_of(v) for k, v in shown.items()} if isinstance(shown, dict) else {}
        self.fields = [
            InputField(name, schema, earlier.get(name))
            for name, schema in (workflow.inputs or {}).items()
        ]
        self._dropped = [] if self.is_whole else sorted(earlier.keys() - (workflow.inputs or {}))

    def read(self, form: Mapping[str, str]) -> Any:
        if self.like and self.is_whole and form.get(WHOLE) == self.whole:
            return self.like.input
        sent = [one for one in self.fields if one.key in form]
        kept = [one.name for one in sent if form[one.key] == one.earlier]
        given = [one for one in sent if one.name not in kept and one.is_given(form[one.key])]
        return TypedInput(
            [f"{one.name}={form[one.key]}" for one in given],
            form.get(WHOLE) or None,
            kept={name: self.like.input[name] for name in kept} if self.like else {},
        )

    def surprises(self, form: Mapping[str, str]) -> Iterator[str]:
        """Where the run would get something other than what the form seems to say."""
        for one in self.fields:
            if form.get(one.key) == "" and one.empty_means:
                default = shorten(one.empty_means)
                yield f"{quoted(one.name)} is empty, so it gets its default, {default}."
        for name in self._dropped:
            yield f"This version has no input {quoted(name)}, so the earlier value is left out."
        if self.like and any(MASK in text for name, text in form.items() if name.startswith(WHOLE)):
            yield f"{MASK} may hide a secret of the earlier run. The new run gets just {MASK}."


def _text_of(value: Any) -> str:
    """As a browser would send it back."""
    text = "" if value is None else as_text(value, None)
    text = text.encode(errors="backslashreplace").decode().replace("\0", "\ufffd")
    return text.replace("\r\n", "\n").replace("\r", "\n")
