"""Reading a brief into a workflow document, with the line of each part."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from difflib import get_close_matches
from itertools import chain, count
from typing import Any

from runner.common.errors import Fault
from runner.common.settings import Limits
from runner.common.wording import Place, choices, nearest, quoted, shorten
from runner.compiler.brief import fields
from runner.compiler.brief.expressions import (
    is_named,
    read_arguments,
    read_call,
    read_value,
    split_brackets,
)
from runner.compiler.brief.field_words import is_note
from runner.compiler.brief.input_items import INPUT_FORM, has_form_of_input, read_input
from runner.compiler.brief.nested_steps import field_key, split_sub_items
from runner.compiler.brief.outline import Block, read_outline
from runner.compiler.brief.prose import (
    SECTIONS,
    section_named,
    slugify,
    sole_code,
    split_call,
    split_value,
)
from runner.compiler.brief.typography import plain_prose
from runner.compiler.formats.parsed import NotationError, Parsed, Passage, Section
from runner.compiler.formats.yaml_reader import read_yaml
from runner.workflow import Workflow
from runner.workflow.field_types import keys_of
from runner.workflow.kinds import KIND_KEYS, STEP_KEYS, kind_of, kind_of_call
from runner.workflow.names import RESERVED_NAMES
from runner.workflow.step import Step, WrittenCall
from runner.workflow.validation import too_many_steps

_WORKFLOW_KEYS = keys_of(Workflow)
_COMMON_IN_FRONT_MATTER = ("id", "content", "value", "where", "schedule", "priority", "undo")
# Under prose, `Where: the Berlin office` is more prose. With code in it, it sets the field.
_ALSO_WORDS = ("when", "where", "unless", "value", "recovers", "onfailure")
_PHRASE = re.compile(r"[^\W\d][^\s,]*(?: \S+)+")  # As in `Needs: the VPN`.
_COMMENT_HINT = "If it is only a note, put it between <!-- and -->."


def read_brief(text: str, limits: Limits) -> Parsed:
    return _Reader(limits).read(text)


def _sets_field(text: str) -> bool:
    """Whether a sub-item of prose sets a field. A typo such as `wen:` counts, so it is caught."""
    key, value = fields.split_field(text) or ("", "")
    near = get_close_matches(key.lower(), [one.lower() for one in STEP_KEYS], n=1, cutoff=0.8)
    if near and is_note(near[0], value):
        return False
    if not near or "`" in value or "{{" in value:
        return bool(near)
    is_phrase = near[0] not in ("judge", "content") and _PHRASE.fullmatch(value.strip())
    return not (near[0] in _ALSO_WORDS or is_phrase)


def _is_prose(item: Block) -> bool:
    """A block is prose if its list is named only in words, or if any of its steps is prose."""
    with suppress(NotationError):
        own, steps = split_sub_items(item)
        if steps and not split_call(item.text)[1]:
            return "foreach" not in map(field_key, own) or any(map(_is_prose, steps))
        texts = (child.text for child in own if _sets_field(child.text))
        keys = {field[0] for field in map(fields.split_field, texts) if field}
        return bool(item.text) and not (split_call(item.text)[1] or keys & KIND_KEYS.keys())
    return False


class _Reader:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._document: dict[str, Any] = {}
        self._parsed = Parsed(self._document)
        self._steps: list[dict[str, Any]] = []
        self._all_steps: list[dict[str, Any]] = []
        """Those within blocks too."""
        self._output_items: dict[str, Any] = {}
        self._instructions: list[Block] = []
        self._ambiguous: list[tuple[Fault | None, Block | None, Section]] = []
        """Blocks that are faults if the brief has only calls, but prose if it has other prose."""

    def read(self, text: str) -> Parsed:
        outline = read_outline(text)
        self._check_front_matter(outline.front_matter)
        title = next((block for block in outline.blocks if block.kind == "heading"), None)
        if title is None or (title.depth > 1 and section_named(title.text)):
            title = None
            self._fault("a brief starts with its name as a heading: # Publish post", 1, ("name",))

        read_block: Callable[[Block], None] = self._before_sections
        for block in outline.blocks:
            if block.kind != "heading":
                read_block(block)
            elif block is not title:
                read_block = self._section(block)

        if title and "name" not in self._document:
            self._name(title)
        if not (self._steps or self._parsed.prose):
            self._goal_as_steps(outline.blocks)
            self._instructions_as_steps()
        self._resolve_ambiguous()
        if not (self._steps or self._parsed.prose):
            message = "there are no steps. List them under a heading: ## Steps"
            self._fault(message, title.line if title else 1, ("steps",))
        self._name_unnamed_steps()
        self._document["steps"] = self._steps
        return self._parsed

    def _instructions_as_steps(self) -> None:
        """With no other steps, take the Instructions section as the steps, as in a runbook."""
        if not self._parsed.prose or any(block.is_numbered for block in self._instructions):
            self._document.pop("instructions", None)
            for block in self._instructions:
                self._prose(block, "Steps")

    def _resolve_ambiguous(self) -> None:
        is_prose = bool(self._parsed.prose) or not self._steps
        for fault, block, section in self._ambiguous:
            if is_prose and block:
                self._prose(block, section)
            elif fault and not is_prose:
                self._parsed.faults.append(fault)

    def _goal_as_steps(self, blocks: list[Block]) -> None:
        """A brief of one paragraph has its steps in that paragraph."""
        line = self._parsed.lines.get(("goal",))
        for block in blocks:
            if block.line == line and block.kind == "paragraph":
                self._prose(block, "Steps")

    def _fault(self, message: str, line: int, path: Place = ()) -> None:
        self._parsed.faults.append(Fault(message, path, line=line))

    @contextmanager
    def _reading(self, block: Block, subject: str, path: Place = ()) -> Iterator[None]:
        """Turn what cannot be read into a fault, and go on. `path` is the part left out."""
        try:
            yield
        except NotationError as error:
            self._fault(f"{subject}: {error}", block.line, path)

    def _set(self, holder: dict[str, Any], path: Place, value: Any, block: Block) -> None:
        key = str(path[-1])
        if key in holder and holder[key] != value:
            raise NotationError(f"{quoted(key)} is already set on line {self._parsed.lines[path]}")
        holder[key] = value
        self._parsed.lines[path] = block.line

    def _check_front_matter(self, lines: list[tuple[int, str]]) -> None:
        for number, line in lines:
            key = re.split(r"\s*[:=]", line)[0]
            if key in (*_WORKFLOW_KEYS, *STEP_KEYS) and key not in _COMMON_IN_FRONT_MATTER:
                self._fault(f'front matter is not read, so set "{key}" in the brief itself', number)

    def _name(self, title: Block) -> None:
        self._set(self._document, ("name",), slugify(title.text), title)
        if not self._document["name"]:
            self._fault("the heading needs a letter or digit to make a name", title.line, ("name",))

    def _section(self, heading: Block) -> Callable[[Block], None]:
        """The method that reads the blocks under a heading."""
        name = section_named(heading.text)
        if name == "Inputs":
            with self._reading(heading, name):
                if not isinstance(self._document.setdefault("inputs", {}), dict):
                    raise NotationError("the inputs are already set under Options")
                return self._input
            return lambda block: None
        readers = {
            "Steps": self._step,
            "Output": self._output,
            "Instructions": self._instruction,
            "Tools": self._tool_names,
            "Options": self._option,
        }
        if name in readers:
            return readers[name]
        words = plain_prose(heading.text)
        unknown = f"no section {quoted(words)}.{choices(words, SECTIONS, 'Sections')}"
        faults = [Fault(f"{unknown} {_COMMENT_HINT}", line=heading.line)]
        is_typo = bool(nearest(words, SECTIONS)) and words.lower() != "notes"
        entry: tuple[Fault, None, Section] = (faults[0], None, "other")
        if is_typo:
            self._ambiguous.append(entry)

        def read(block: Block) -> None:
            if block.kind == "item" and re.search(r"`[^`=]+=[^`=]+\(", block.text):
                self._parsed.faults += faults
                self._ambiguous = [one for one in self._ambiguous if one is not entry]
                faults.clear()
                self._step(block)  # So that later steps find its result.
            elif is_typo:
                self._ambiguous.append((None, block, "other"))
            else:
                self._prose(block, "other")

        return read

    def _prose(self, block: Block, section: Section) -> None:
        """Set a block aside for the model. Of its sub-items, those that set a field are read."""
        details, numbered, set_on = [], list[Block](), defaultdict[int, dict[str, Any]](dict)
        for child in block.children:
            above = (one for one in reversed(numbered) if child.depth >= one.depth + 2)
            owner = next(above, block)
            with self._reading(child, f'"{shorten(plain_prose(block.text), 40)}"'):
                if section == "Steps" and _sets_field(child.text):
                    self._field(set_on[owner.line], ("prose", owner.line), child, STEP_KEYS)
                    continue
                if child.is_numbered:  # It may be a step of a block.
                    numbered.append(child)
                elif owner is block and split_call(child.text)[1]:
                    raise NotationError("a call cannot be a sub-item; make it a step of its own")
                details.append(plain_prose(child.text))
        inner = tuple(
            Passage(plain_prose(one.text), one.line, section, True, fields=set_on[one.line])
            for one in numbered
            if set_on[one.line]
        )
        text, is_item, own = plain_prose(block.text), block.kind == "item", set_on[block.line]
        passage = Passage(text, block.line, section, is_item, tuple(details), own, inner)
        self._parsed.prose.append(passage)

    def _before_sections(self, block: Block) -> None:
        """Before any section, the first paragraph is the goal and a list is of steps."""
        if block.kind == "paragraph" and "goal" not in self._document and not self._steps:
            self._set(self._document, ("goal",), plain_prose(block.text), block)
        else:
            self._step(block)

    def _input(self, block: Block) -> None:
        if block.kind != "item":
            if slugify(block.text) != "none":
                self._prose(block, "Inputs")
            return
        name = ""
        with self._reading(block, "Inputs"):
            name, _ = fields.split_name(block.text) or ("", "")
        inputs, path = self._document["inputs"], ("inputs", name)
        if not has_form_of_input(block.text):
            fault = Fault(f"input {quoted(name)}: {INPUT_FORM}", path, line=block.line)
            self._ambiguous.append((fault, block, "Inputs"))
            return
        with self._reading(block, f"input {quoted(name)}", path):
            if name in inputs:
                raise NotationError("is listed twice")
            self._set(inputs, path, {}, block)
            inputs[name] = read_input(block.text, self._extra_schema(block), self._limits)

    def _extra_schema(self, block: Block) -> dict[str, Any] | None:
        if not block.children:
            return None
        key, text = fields.split_field(block.children[0].text) or ("", "")
        if key.lower() == "schema" and len(block.children) == 1:
            schema = fields.read_field("schema", text, self._limits)
            if isinstance(schema, dict):
                return schema
        raise NotationError("its one sub-item is a JSON Schema, such as: - schema: {minimum: 1}")

    def _step(self, block: Block) -> None:
        if block.kind != "item" or _is_prose(block):
            self._prose(block, "other" if block.kind == "code" else "Steps")
            return
        self._add_step(self._steps, ("steps", len(self._steps)), block)

    def _add_step(self, steps: list[dict[str, Any]], path: Place, block: Block) -> None:
        if len(self._all_steps) == self._limits.max_steps:
            raise NotationError(too_many_steps(self._limits), block.line)
        step: dict[str, Any] = {}
        steps.append(step)
        self._all_steps.append(step)
        self._parsed.lines[path] = block.line

        def subject() -> str:
            name = step.get("id")
            return f"step {quoted(name) if isinstance(name, str) else len(steps)}"

        try:
            own, inner = split_sub_items(block)
            self._call(step, path, block, is_block=bool(inner))
        except NotationError as error:
            self._fault(f"{subject()}: {error}", error.line or block.line, path)
            return
        for index, child in enumerate(inner):
            if _is_prose(child):
                advice = "To leave it to a model, take `block()` out"
                problem = f"each step of a block ends with its call. {advice}"
                self._fault(f"{subject()}: {problem}", child.line)
            self._add_step(step.setdefault("steps", []), (*path, "steps", index), child)
        for child in own:
            with self._reading(child, subject()):
                self._field(step, path, child, STEP_KEYS)

    def _call(self, step: dict[str, Any], path: Place, block: Block, *, is_block: bool) -> None:
        """Read an item's text, and its call if it has one."""
        content, code = split_call(block.text)
        if content:
            self._set(step, (*path, "content"), content, block)
        if code is None:
            return
        if named := split_value(code):
            self._set(step, (*path, "id"), named[0], block)
            kind = kind_of_call(None, is_first_unnamed=True)
            call = WrittenCall(None, read_value(named[1], self._limits.max_nesting))
        else:
            written = read_call(code)
            if written.id:
                self._set(step, (*path, "id"), written.id, block)
            kind, call = self._arguments(written.tool, written.arguments)
        if is_block and call != WrittenCall("block", None, {}):
            raise NotationError(
                "a call cannot be a sub-item. To take each item through several steps, end this "
                "step with `name = block()`"
            )
        try:
            given = {} if is_block else kind.fields_of_call(call)
        except ValueError as error:
            raise NotationError(str(error)) from None
        for key, value in given.items():
            self._set(step, (*path, key), value, block)

    def _arguments(self, name: str, text: str) -> tuple[type[Step], WrittenCall]:
        (parts, rest), first, nesting = split_brackets(text), None, self._limits.max_nesting
        is_first_unnamed = bool(parts) and not is_named(parts[0])
        kind = kind_of_call(name, is_first_unnamed=is_first_unnamed)
        if kind.usage:
            has_too_many = parts[1:] and not ("args" in kind.options or kind.named_arguments)
            if has_too_many or not is_first_unnamed:
                raise NotationError(f"{name} takes {kind.usage}")
            first, text = read_value(parts[0], nesting), f"({', '.join(parts[1:])}){rest}"
        return kind, WrittenCall(name, first, read_arguments(text, nesting))

    def _field(
        self, holder: dict[str, Any], path: Place, block: Block, keys: Collection[str]
    ) -> None:
        field = fields.split_field(block.text)
        if field is None:
            raise NotationError(
                f'"{shorten(plain_prose(block.text), 40)}" is not of the form "field: value". '
                + _COMMENT_HINT
            )
        key = next((key for key in keys if key.lower() == field[0].lower()), field[0])
        try:
            # An unknown key is the validator's to refuse, whatever its value is.
            value = fields.read_field(key, field[1], self._limits) if key in keys else None
        except NotationError as error:
            raise NotationError(f"{key}: {error}") from None
        self._set(holder, (*path, key), value, block)

    def _name_unnamed_steps(self) -> None:
        """A call whose result is not named takes the name of its tool."""
        inputs = self._document.get("inputs")
        taken = {*RESERVED_NAMES, *(inputs if isinstance(inputs, dict) else ())}
        taken |= {str(step["id"]) for step in self._all_steps if "id" in step}
        numbers: dict[str, Iterator[int]] = {}
        for position, step in enumerate(self._all_steps, 1):
            if "id" not in step:
                kind = kind_of(step)
                stem = str(step.get("tool", kind.kind if kind.usage else f"step-{position}"))
                stem = "each" if "steps" in step else stem.replace(".", "_")
                numbered = (f"{stem}_{n}" for n in numbers.setdefault(stem, count(2)))
                step["id"] = next(name for name in chain([stem], numbered) if name not in taken)
                taken.add(step["id"])

    def _instruction(self, block: Block) -> None:
        """Everything under Instructions is for the model, so it is kept whatever its form."""
        self._instructions.append(block)
        lines = [f"- {plain_prose(one.text)}" for one in (block, *block.children)]
        text = {"item": "\n  ".join(lines), "code": block.lines[0].rstrip()}.get(block.kind)
        earlier = self._document.get("instructions", "")
        gap = "\n" if block.kind == "item" else "\n\n"
        self._document["instructions"] = f"{earlier}{gap}{text or plain_prose(block.text)}".lstrip()
        self._parsed.lines.setdefault(("instructions",), block.line)

    def _tool_names(self, block: Block) -> None:
        """Names, as a list or with commas between them."""
        for one in (block, *block.children):
            names = [name.strip("` \n") for name in one.text.split(",")]
            if any(len(name.split()) > 1 for name in names):
                message = f"Tools: list the names of tools. {_COMMENT_HINT}"
                self._ambiguous.append((Fault(message, line=one.line), one, "other"))
                continue
            earlier = self._document.get("toolNames", [])
            earlier = earlier if isinstance(earlier, list) else [earlier]
            self._document["toolNames"] = [*earlier, *filter(None, names)]
            self._parsed.lines.setdefault(("toolNames",), one.line)

    def _option(self, block: Block) -> None:
        if block.kind != "item" or not fields.split_field(block.text):
            message = f"an option is a list item: - key: value. {_COMMENT_HINT}"
            self._ambiguous.append((Fault(message, line=block.line), block, "other"))
            return
        for item in (block, *block.children):
            with self._reading(item, "Options"):
                self._field(self._document, (), item, _WORKFLOW_KEYS)
                if "steps" in self._document:
                    del self._document["steps"]
                    raise NotationError("steps go under their own heading: ## Steps")

    def _output(self, block: Block) -> None:
        with self._reading(block, "Output"):
            if block.children:
                raise NotationError("an item here takes no sub-items")
            if block.kind == "code":
                value = read_yaml(block.lines[0], self._limits).document
            elif sole_code(block.text) is not None:
                value = fields.read_templated(block.text, self._limits)
            elif block.kind == "item":
                if not self._output_item(block):
                    return
                value = self._output_items
            else:
                self._prose(block, "Output")
                return
            self._set(self._document, ("output",), value, block)

    def _output_item(self, block: Block) -> bool:
        key, text = fields.split_field(block.text) or ("", "")
        value = fields.read_templated(text, self._limits)
        # Bare words may be a name, a description or the text itself, so they are not guessed at.
        if not text.strip() or (value == text.strip() and "{{" not in text):
            message = "Output: write - key: `expression`, or put plain text in quotes"
            self._ambiguous.append((Fault(message, line=block.line), block, "Output"))
            return False
        self._set(self._output_items, ("output", key), value, block)
        return True
