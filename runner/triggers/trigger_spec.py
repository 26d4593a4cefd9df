"""The definition of a trigger, as a user writes it."""

import re
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from runner.common.errors import InputError
from runner.common.masking import SECRET_PREFIX
from runner.common.wording import choices, quoted, shorten
from runner.records.trigger_store import ending_source, event_source
from runner.triggers.signatures import SCHEMES
from runner.workflow.document import Deadline
from runner.workflow.field_types import KeyTemplate, one_or_many, tidy_condition, without_repeats
from runner.workflow.names import check_event_name, check_reference, check_workflow_name
from runner.workflow.starter_spec import StarterSpec, one_of
from runner.workflow.templates import (
    Reference,
    TemplateError,
    is_expression,
    parse,
    templates_in,
)
from runner.workflow.templates.syntax import is_template

DEBOUNCE_LIMIT = 10
"""Unless a trigger says otherwise, a start is put off by at most this many times its debounce."""

_NAMES: dict[str, dict[str, tuple[str, ...] | None]] = {
    "event": {"data": None, "event": ("name", "key", "id", "at")},
    "after": {
        "data": None,
        "run": ("id", "workflow", "version", "key", "status", "input", "error", "scheduledFor"),
    },
    "webhook": {"data": None, "webhook": ("id", "at"), "headers": None},
}
"""For each source, what templates may use: the names, and their keys where those are fixed."""
_NEEDS = {
    "outcomes": "after",
    "secret": "webhook",
    "input": "workflow",
    "key": "send",
    "data": "send",
    "debounceKey": "debounce",
    "debounceLimit": "debounce",
}
_SECRET = re.compile(
    rf"(?:{SECRET_PREFIX})?([A-Z][A-Z0-9_]{{0,63}})|\{{\{{ *secrets\.(\w+) *\}}\}}"
)
_BARE_PATH = re.compile(r"(data|event|run|webhook|headers)(\.\w+|\[.+\])+")
_CREDENTIALS = re.compile("authorization|cookie|signature")


def _secret_names(written: Any) -> list[str]:
    """The message never quotes what was written, since that may be the secret itself."""
    names = []
    for one in written if isinstance(written, list | tuple) else [written]:
        if not (match := isinstance(one, str) and _SECRET.fullmatch(one)):
            raise ValueError(
                "give the secret's name in capitals, and not its value: "
                f"SHOP stands for the setting {SECRET_PREFIX}SHOP"
            )
        names.append((match[1] or match[2]).upper())
    return names


def _as_condition(written: Any) -> Any:
    """The braces may be left out, since a condition is never plain text."""
    is_bare = isinstance(written, str) and not is_template(written)
    return tidy_condition(f"{{{{ {written} }}}}" if is_bare else written)


def _split_at_commas(written: Any) -> Any:
    given = one_or_many(written)
    if not (isinstance(given, list | tuple) and all(isinstance(one, str) for one in given)):
        return given
    return [word.strip() for one in given for word in one.split(",")]


def _event_or_template(text: str) -> str:
    return text if is_template(text) else check_event_name(text)


Outcome = Annotated[str, one_of("done", "failed", "cancelled")]


class TriggerSpec(StarterSpec):
    noun = "trigger"

    event: Annotated[str, AfterValidator(check_event_name)] | None = None
    after: Annotated[str, AfterValidator(check_workflow_name)] | None = None
    outcomes: Annotated[
        tuple[Outcome, ...], BeforeValidator(_split_at_commas), AfterValidator(without_repeats)
    ] = Field(("done",), min_length=1)
    webhook: Annotated[str, one_of(*SCHEMES)] | None = None
    secret: Annotated[tuple[str, ...], BeforeValidator(_secret_names)] = ()
    """The names of secrets. There are several while one replaces another."""

    when: Annotated[str | None, BeforeValidator(_as_condition)] = None
    debounce: Deadline | None = None
    debounce_key: KeyTemplate | None = None
    debounce_limit: Deadline | None = None

    workflow: Annotated[str, AfterValidator(check_reference)] | None = None
    """`NAME` follows the current version, and `NAME@V` pins one."""
    input: Any = None
    send: Annotated[str, AfterValidator(_event_or_template)] | None = None
    key: KeyTemplate | None = None
    data: Any = None

    def check(self) -> None:
        given = self.model_dump(by_alias=True, exclude_defaults=True)
        if len(given.keys() & _NAMES.keys()) != 1:
            raise InputError("a trigger needs exactly one source: event, after or webhook")
        if len(given.keys() & {"workflow", "send"}) != 1:
            raise InputError("a trigger needs either a workflow to start, or an event to send")
        for key, needed in _NEEDS.items():
            if key in given and needed not in given:
                raise InputError(f'"{key}" goes only with "{needed}"')
        if self.webhook and not self.secret:
            raise InputError(
                f'a webhook needs a "secret", such as SHOP for the setting {SECRET_PREFIX}SHOP'
            )
        if self.longest_debounce < (self.debounce or 0):
            raise InputError("debounceLimit: must not be shorter than the debounce")
        if self.when and not is_expression(self.when):
            raise InputError("when: must be one {{ … }} that gives true or false")
        for key in given.keys() & {"key", "debounceKey", "data"}:
            if isinstance(text := given[key], str) and _BARE_PATH.fullmatch(text):
                raise InputError(f"{key}: write it as {{{{ {shorten(text)} }}}}")
        for key, reference in self._references():
            if fault := self._fault_of(reference):
                raise InputError(f"{key}: {fault}")

    @property
    def source(self) -> str:
        if self.event:
            return event_source(self.event)
        return ending_source(self.after) if self.after else "webhook"

    @property
    def workflow_name(self) -> str:
        return (self.workflow or "").partition("@")[0]

    @property
    def longest_debounce(self) -> float:
        return self.debounce_limit or (self.debounce or 0) * DEBOUNCE_LIMIT

    def headers_read(self) -> set[str]:
        return {key for _, (name, key) in self._references() if name == "headers" and key}

    def _references(self) -> Iterator[tuple[str, Reference]]:
        """What each of its keys uses."""
        for (key, *_), template in templates_in(self.model_dump(by_alias=True)):
            try:
                yield from ((str(key), one) for one in parse(template).references)
            except TemplateError as error:
                raise InputError(f"{key}: {error}") from None

    def _fault_of(self, reference: Reference) -> str | None:
        name, key = reference
        names = _NAMES["event" if self.event else "after" if self.after else "webhook"]
        if name not in names:
            return f"this trigger has no {quoted(name)}.{choices(name, names, 'It has')}"
        if (name, key) == ("run", "output"):
            return 'the output of the run is called "data"'
        if key and (keys := names[name]) and key not in keys:
            return f"{name} has no {quoted(key)}.{choices(key, keys, 'It has')}"
        if name == "headers" and not key:
            return "name one header, as in headers['X-GitHub-Event']"
        if name == "headers" and _CREDENTIALS.search(str(key).lower()):
            return f"the header {quoted(str(key))} holds credentials, and is not stored"
        return None
