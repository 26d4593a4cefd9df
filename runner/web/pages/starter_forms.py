"""What the forms of schedules and of triggers share: the workflow, its input, and what changed."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from runner.authoring.sources import TypedInput
from runner.client.client import Client
from runner.common.errors import InputError
from runner.common.guards import Guard
from runner.common.json_output import as_json
from runner.common.settings import Settings
from runner.compiler.formats.json_reader import read_json
from runner.compiler.formats.parsed import NotationError
from runner.web.pages.input_form import WHOLE, InputField, InputForm
from runner.web.pages.rendering import as_text
from runner.workflow import Workflow
from runner.workflow.field_types import spell_duration
from runner.workflow.names import parse_reference

_BEGINS_AS_JSON = re.compile(r'\s*(\[|\{\s*")')


@dataclass(frozen=True)
class Target:
    """The workflow that a form starts, and the fields for its input."""

    names: list[str]
    """The workflows to choose from."""
    name: str
    version: int | None
    versions: list[int]
    """Those that it could keep to."""
    workflow: Workflow | None
    input: Any

    @property
    def fields(self) -> list[InputField]:
        """A value that the workflow does not take is listed too, so that it can be taken out."""
        if not (self.workflow and self.workflow.inputs):
            return []
        strays = [name for name in self.values if name not in self.workflow.inputs]
        note = {"description": f"{self.name} has no such input, so empty this", "default": None}
        return [*InputForm(self.workflow).fields, *(InputField(name, note) for name in strays)]

    @property
    def values(self) -> dict[str, Any]:
        has_fields = self.workflow and self.workflow.inputs and isinstance(self.input, dict)
        return self.input if has_fields else {}

    def text(self, field: InputField) -> str:
        return as_text(self.values[field.name], None) if field.name in self.values else ""

    @property
    def whole(self) -> str:
        return "" if self.values else text_of(self.input)

    def changes(self, form: Mapping[str, str]) -> dict[str, Any]:
        """`input`, if it was changed. Untouched values keep the types that their text hides."""
        typed = {one.name: form[one.key] for one in self.fields if one.key in form}
        edited = {one.name for one in self.fields if is_edited(form, one.key, self.text(one))}
        if not (edited or is_edited(form, WHOLE, self.whole)):
            return {}
        if whole := form.get(WHOLE, "").strip():
            if any(typed.values()):
                raise InputError("give the input either field by field or as a whole, not both")
            return {"input": json_or_text("the input", whole)}
        kept = {name: value for name, value in self.values.items() if name not in edited}
        pairs = [f"{name}={text}" for name, text in typed.items() if name in edited and text]
        return {"input": TypedInput(pairs, as_json(kept)) if pairs else kept or None}


def target_of(client: Client, reference: str, input: Any = None) -> Target:
    names = [one.name for one in client.workflows() if one.current]
    if not reference:
        return Target(names, "", None, [], None, input)
    name, version = parse_reference(reference)
    versions = client.versions(name)
    try:
        workflow = client.workflow(reference)
    except InputError:  # It has no current version, and its form must still open.
        workflow = client.workflow(str(versions[-1]))
    numbers = {one.version for one in versions if one.status == "approved"} | {version or 0}
    return Target(
        sorted({*names, name}), name, version, sorted(numbers - {0})[::-1], workflow, input
    )


def reference_in(form: Mapping[str, str]) -> str:
    if not (name := form.get("workflow", "")):
        raise InputError("choose the workflow to start")
    return f"{name}@{form['version']}" if form.get("version") else name


def is_edited(form: Mapping[str, str], field: str, shown: str) -> bool:
    """A browser cannot send back every character as it was given."""
    sent_back = re.sub("\r\n?", "\n", shown).replace("\0", "\ufffd")
    return field in form and form[field] != sent_back.encode(errors="backslashreplace").decode()


def edited_texts(form: Mapping[str, str], shown: Mapping[str, str]) -> dict[str, Any]:
    """The fields that differ from what was shown, with `None` for those that were emptied."""
    edited = (field for field, text in shown.items() if is_edited(form, field, text))
    return {field: form[field].strip() or None for field in edited}


def text_of(value: Any) -> str:
    return "" if value is None else as_text(value)


def duration_text(seconds: float | None) -> str:
    return spell_duration(seconds) if seconds else ""


def json_in(what: str, text: str) -> Any:
    try:
        return read_json(text, Settings.load()).document
    except NotationError as error:
        raise InputError(f"{what} is not JSON ({error}); text goes in double quotes") from None


def json_or_text(what: str, text: str) -> Any:
    try:
        return json_in(what, text)
    except InputError:
        if _BEGINS_AS_JSON.match(text):
            raise
        return text


@dataclass(frozen=True)
class AlwaysAsking(Guard):
    """What cannot be taken back is asked about even if it has no other consequences."""

    effect: str = ""

    def ask(self, question: str, effects: Iterable[str], about: Iterable[str] = ()) -> None:
        super().ask(question, [*effects, self.effect], about)
