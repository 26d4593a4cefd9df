"""Checking a brief as it is typed. Nothing is stored, and no model is called."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal

from runner.common.errors import InputError, InvalidWorkflowError
from runner.common.settings import Limits
from runner.common.wording import Place, shorten
from runner.compiler import Upload, warnings
from runner.compiler.formats.parsed import Parsed
from runner.compiler.loading import read_source, validate_parsed, with_placeholder_steps
from runner.state.run_views import View
from runner.workflow import ToolSpec, Workflow


class LineNote(View):
    kind: Literal["fault", "warning", "prose"]
    """`prose` marks words that a model will have to turn into steps."""
    line: int | None
    message: str


class BriefCheck(View):
    name: str | None
    """That of the workflow, unless the brief has faults."""
    notes: list[LineNote]

    @property
    def has_prose(self) -> bool:
        return any(note.kind == "prose" for note in self.notes)


def as_brief(text: str) -> Upload:
    return Upload(text, "brief.md")


def check_brief(text: str, tools: Mapping[str, ToolSpec], limits: Limits) -> BriefCheck:
    name, notes = None, list[LineNote]()
    try:
        parsed = read_source(as_brief(text), limits).parsed
        notes += _prose(parsed)
        whole = with_placeholder_steps(parsed) if parsed.prose else parsed
        workflow = validate_parsed(whole, None, tools, limits)
        name = workflow.name
        notes += _warnings(workflow, parsed, tools)
    except InvalidWorkflowError as error:
        notes += (LineNote(kind="fault", line=f.line, message=f.message) for f in error.faults)
    except InputError as error:
        message = str(error) if text.strip() else "the brief is empty. Begin it with: # Its name"
        notes.append(LineNote(kind="fault", line=None, message=message))
    notes.sort(key=lambda note: (note.kind != "fault", note.line or 0))
    return BriefCheck(name=name, notes=notes)


def _prose(parsed: Parsed) -> Iterator[LineNote]:
    for passage in parsed.prose:
        message = f'A model will read "{shorten(passage.text, 40)}".'
        yield LineNote(kind="prose", line=passage.line, message=message)


def _warnings(
    workflow: Workflow, parsed: Parsed, tools: Mapping[str, ToolSpec]
) -> Iterator[LineNote]:
    places: dict[str, Place] = {name: ("inputs", name) for name in workflow.inputs or ()}
    places |= _places_of_steps(parsed.document, ())
    remarks = [] if parsed.prose else [*warnings.on_the_whole(workflow, tools)]
    for about, text in (*remarks, *warnings.on_steps(workflow, tools)):
        if place := places.get(about):  # What stands in for prose has none.
            line = parsed.lines.get(place) or parsed.lines.get(place[:2])
            yield LineNote(kind="warning", line=line, message=text)


def _places_of_steps(holder: Mapping[str, Any], place: Place) -> Iterator[tuple[str, Place]]:
    for index, step in enumerate(holder.get("steps", ())):
        own = (*place, "steps", index)
        yield from ((step["id"], own), (f"{step['id']}.undo", (*own, "undo")))
        yield from _places_of_steps(step, own)
