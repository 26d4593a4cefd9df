"""Loading and validating a workflow from any source, without a model."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from runner.common.errors import Fault, InputError, InvalidWorkflowError, TooLargeError
from runner.common.settings import ENV_PREFIX, Limits
from runner.common.wording import Place, shorten
from runner.compiler.formats.json_reader import read_json
from runner.compiler.formats.parsed import NotationError, Parsed, Passage
from runner.compiler.source_files import File, Upload, read_text
from runner.workflow import ToolSpec, Workflow, validate
from runner.workflow.graph import references_in
from runner.workflow.names import RESERVED_NAMES
from runner.workflow.validation import MOST_FAULTS
from runner.workflow.values import too_large

_NOTATIONS = {
    ".json": "json",
    ".yaml": "yaml",
    ".yml": "yaml",
    ".md": "brief",
    ".markdown": "brief",
}
# A whole file within one code fence, as it comes when copied from a chat or a web page.
_FENCED = re.compile(r"(?P<blank_lines>\s*+)(`{3,}+)\w*+(?P<inside>.*)\2", re.DOTALL)
_BRIEF_LIMIT = f"{ENV_PREFIX}MAX_BRIEF_BYTES"


@dataclass(frozen=True)
class Compiled:
    workflow: Workflow
    brief: str | None
    """The text that it was compiled from, if that was a brief."""
    origin: Literal["file", "brief", "editor", "model", "freeze", "repair", "revision"]
    warnings: tuple[str, ...] = ()
    """What the compiler left out or assumed, which the workflow itself does not show."""


@dataclass(frozen=True)
class SourceFile:
    path: File
    brief: str | None
    parsed: Parsed


def load(
    source: str | File | Mapping[str, Any] | Workflow, tools: Mapping[str, ToolSpec], limits: Limits
) -> Compiled:
    """Read and validate a brief without prose, a JSON or YAML file, a document or a `Workflow`."""
    if not isinstance(source, str | Path | Upload):
        document = source.to_document() if isinstance(source, Workflow) else source
        return Compiled(validate(document, tools, limits), None, "file")
    file = read_source(Path(source) if isinstance(source, str) else source, limits)
    parsed = file.parsed
    if parsed.prose:
        parsed = with_placeholder_steps(parsed)
        parsed.faults += map(_needs_compiling, file.parsed.prose[:1])
    workflow = validate_parsed(parsed, file.path, tools, limits)
    return Compiled(workflow, file.brief, "file" if file.brief is None else "brief")


def read_source(path: File, limits: Limits) -> SourceFile:
    text, notation = _read(path, limits)
    try:
        parsed = _parse(text, notation, limits)
    except NotationError as error:
        raise InvalidWorkflowError([Fault(str(error), (), str(path), error.line)]) from None
    return SourceFile(path, text if notation == "brief" else None, parsed)


def _undefined_names(document: dict[str, Any]) -> list[str]:
    """The names that a document uses but does not define. Its prose may define them."""
    steps, inputs = document["steps"], document.get("inputs")
    references = references_in([steps, document.get("output")])
    used = [key if name == "steps" else name for name, key in references]
    lists = (step.get("needs") for step in steps)
    used += [name for names in lists if isinstance(names, list) for name in names]
    defined = [*RESERVED_NAMES, *_ids_in(steps)]
    defined += inputs if isinstance(inputs, dict) else ()
    return list(
        dict.fromkeys(name for name in used if isinstance(name, str) and name not in defined)
    )


def _ids_in(steps: Any) -> Iterator[Any]:
    for step in steps if isinstance(steps, list) else ():
        if isinstance(step, dict):
            yield from (step.get("id"), *_ids_in(step.get("steps")))


def with_placeholder_steps(parsed: Parsed) -> Parsed:
    """The brief with placeholder steps for its prose, so the rest can be checked with no model."""
    steps, lines = list(parsed.document["steps"]), dict(parsed.lines)

    def placeholder(passage: Passage, place: Place) -> dict[str, Any]:
        lines[place] = passage.line
        lines.update({(*place, key): lines["prose", passage.line, key] for key in passage.fields})
        kind = {"workflow": "any"} if "undo" in passage.fields else {}  # An agent has no undo.
        return {"id": f"line-{passage.line}", "content": "…", "needs": [], **kind, **passage.fields}

    for passage in parsed.prose:
        steps.append(placeholder(passage, ("steps", len(steps))))
        for one in passage.inner:
            inner = placeholder(one, ("steps", len(steps), "steps", 0))
            inner["needs"] = []
            block = {"id": f"around-line-{one.line}", "forEach": "{{ [] }}", "needs": []}
            steps.append(block | {"steps": [_as_plain_step(inner)]})
    document = parsed.document | {"steps": [*map(_as_plain_step, steps)]}
    document["steps"] += [
        {"id": name, "content": "…", "needs": []} for name in _undefined_names(document)
    ]
    is_open = "inputs" not in document or any(one.section == "Inputs" for one in parsed.prose)
    if is_open and isinstance(turns := document.get("concurrency"), dict):
        # Its key may use an input that the prose defines.
        document["concurrency"] = {name: one for name, one in turns.items() if name != "key"}
    return Parsed(document, lines, list(parsed.faults))


def _as_plain_step(step: dict[str, Any]) -> dict[str, Any]:
    """What has ended by the time of a failure is known only once the prose has its steps."""
    if not isinstance(step.get("onFailure"), list):
        return step
    rest = {key: value for key, value in step.items() if key not in ("onFailure", "recovers")}
    return {"needs": []} | rest


def _needs_compiling(passage: Passage) -> Fault:
    message = (
        f'only a model can act on "{shorten(passage.text, 40)}". Use `briefrun compile`, or end '
        "each step with its call in backticks and put notes between <!-- and -->."
    )
    return Fault(message, line=passage.line)


def _read(path: File, limits: Limits) -> tuple[str, str]:
    """The text of a file and its notation, which is found from the suffix or the content."""
    notation = _NOTATIONS.get(path.suffix.lower())
    if notation == "brief":
        text = read_text(path, limits.max_brief_bytes, _BRIEF_LIMIT)
    else:
        text = read_text(path, limits.max_workflow_bytes, f"{ENV_PREFIX}MAX_WORKFLOW_BYTES")
    if not text.strip():
        raise InputError(f"{path}: the file is empty")
    if notation:
        return text, notation
    if _unfenced(text).lstrip().startswith("{"):
        return text, "json"
    if all(re.search(rf"(^|\r){key}:", text, re.MULTILINE) for key in ("name", "steps")):
        return text, "yaml"
    if len(text.encode()) > limits.max_brief_bytes:
        raise TooLargeError(f"{path}: {too_large(limits.max_brief_bytes, _BRIEF_LIMIT)}")
    return text, "brief"


def _unfenced(text: str) -> str:
    fenced = _FENCED.fullmatch(text.rstrip())
    return fenced["blank_lines"] + fenced["inside"] if fenced else text


def _parse(text: str, notation: str, limits: Limits) -> Parsed:
    text = _unfenced(text)
    # The Markdown and YAML libraries are slow to import, and most commands read neither.
    if notation == "brief":
        from runner.compiler.brief.reader import read_brief

        return read_brief(text, limits)
    if notation == "yaml":
        from runner.compiler.formats.yaml_reader import read_yaml

        return read_yaml(text, limits)
    return read_json(text, limits)


def validate_parsed(
    parsed: Parsed, path: File | None, tools: Mapping[str, ToolSpec], limits: Limits
) -> Workflow:
    faults = parsed.faults[:MOST_FAULTS]
    try:
        workflow = validate(parsed.document, tools, limits)
    except InvalidWorkflowError as error:
        # A part that could not be read is absent, and that needs no second fault.
        explained = {fault.path for fault in parsed.faults if fault.path}
        faults += [parsed.locate(one) for one in error.faults if one.path not in explained]
    if faults:
        faults.sort(key=lambda fault: fault.line or float("inf"))
        file = None if path is None else str(path)
        raise InvalidWorkflowError(replace(fault, file=file) for fault in faults)
    return workflow
