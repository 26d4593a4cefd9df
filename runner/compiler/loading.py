"""One way in for every source of a workflow."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from runner.compiler.files import read_text
from runner.compiler.json_reader import read_json
from runner.compiler.parsed import NotationError, Parsed
from runner.errors import Fault, InputError, InvalidWorkflowError
from runner.settings import ENV_PREFIX, Limits
from runner.workflow import ToolSpec, Workflow, validate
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
    origin: Literal["file", "brief"]


def load(
    source: str | Path | Mapping[str, Any] | Workflow, tools: Mapping[str, ToolSpec], limits: Limits
) -> Compiled:
    """Read and validate a brief, a JSON or YAML file, a document or a `Workflow`."""
    if not isinstance(source, str | Path):
        document = source.to_document() if isinstance(source, Workflow) else source
        return Compiled(validate(document, tools, limits), None, "file")
    path = Path(source)
    text, notation = _read(path, limits)
    try:
        workflow = _validate(_parse(text, notation, limits), tools, limits)
    except NotationError as error:
        raise InvalidWorkflowError([Fault(str(error), (), str(path), error.line)]) from None
    except InvalidWorkflowError as error:
        raise InvalidWorkflowError(replace(one, file=str(path)) for one in error.faults) from None
    if notation == "brief":
        return Compiled(workflow, text, "brief")
    return Compiled(workflow, None, "file")


def _read(path: Path, limits: Limits) -> tuple[str, str]:
    """The text of a file, and its notation: by its suffix, or else by its look."""
    notation = _NOTATIONS.get(path.suffix.lower())
    if notation == "brief":
        text = read_text(path, limits.max_brief_bytes, _BRIEF_LIMIT)
    else:
        text = read_text(path, limits.max_workflow_bytes, f"{ENV_PREFIX}MAX_WORKFLOW_BYTES")
    if not text.strip():
        raise InputError(f"{path}: the file is empty")
    if notation:
        return text, notation
    if text.lstrip().startswith("{"):
        return text, "json"
    if all(re.search(rf"^{key}:", text, re.MULTILINE) for key in ("name", "steps")):
        return text, "yaml"
    if len(text.encode()) > limits.max_brief_bytes:
        raise InputError(f"{path}: {too_large(limits.max_brief_bytes, _BRIEF_LIMIT)}")
    return text, "brief"


def _parse(text: str, notation: str, limits: Limits) -> Parsed:
    if fenced := _FENCED.fullmatch(text.rstrip()):
        text = fenced["blank_lines"] + fenced["inside"]
    # The Markdown and YAML libraries are slow to import, and most commands read neither.
    if notation == "brief":
        from runner.compiler.brief.reader import read_brief

        return read_brief(text, limits)
    if notation == "yaml":
        from runner.compiler.yaml_reader import read_yaml

        return read_yaml(text, limits)
    return read_json(text, limits)


def _validate(parsed: Parsed, tools: Mapping[str, ToolSpec], limits: Limits) -> Workflow:
    faults = parsed.faults[:MOST_FAULTS]
    try:
        workflow = validate(parsed.document, tools, limits)
    except InvalidWorkflowError as error:
        # A part that could not be read is absent, and that needs no second fault.
        explained = {fault.path for fault in parsed.faults if fault.path}
        faults += [parsed.locate(one) for one in error.faults if one.path not in explained]
    if faults:
        raise InvalidWorkflowError(sorted(faults, key=lambda fault: fault.line or float("inf")))
    return workflow
