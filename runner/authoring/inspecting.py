"""What a person needs of a stored version, in order to judge it or to edit it."""

from contextlib import suppress
from dataclasses import dataclass

from runner.common.errors import UnreachableError
from runner.compiler import to_brief, warnings
from runner.compiler.brief.reader import read_brief
from runner.compiler.formats.parsed import NotationError
from runner.compiler.linking import LinkedBrief, link
from runner.compiler.review import Review
from runner.records.compiler_notes import CompilerNotes
from runner.records.version_view import Version
from runner.runs.stores import Stores
from runner.runs.tool_catalog import ToolCatalog
from runner.scheduling.spec import ScheduleSpec
from runner.state.run_views import View
from runner.triggers.trigger_spec import TriggerSpec


class Editable(View):
    """The text from which to go on with a version."""

    text: str
    has_prose: bool
    amendments: list[str]
    """The answers and revisions that a model will be given along with the text."""


@dataclass(frozen=True)
class Inspection:
    """A version, as its page shows it."""

    review: Review | None
    brief: LinkedBrief
    written: str | None
    """The brief as it was typed, if there was one."""
    warnings: list[str]
    schedules: list[str]
    """The names of those that start its workflow."""
    triggers: list[str]


class Inspector:
    def __init__(self, stores: Stores, tools: ToolCatalog, version: Version) -> None:
        self._stores, self._tools, self._version = stores, tools, version
        self._workflow = stores.versions.workflow(version.name, version.version)
        stored = CompilerNotes(stores.database).for_version(version)
        self._notes = stored.notes if stored else {}
        self._written: str | None = self._notes.get("brief") or stores.versions.brief(version)

    def editable(self) -> Editable:
        """Once a model has changed steps that a brief spells out, that brief is out of date."""
        text = self._written
        with suppress(NotationError):
            if text and self._has_prose(text) and self._notes.get("brief"):
                later = [one["text"] for one in self._notes.get("amendments", ())]
                return Editable(text=text, has_prose=True, amendments=later)
            if text and not (self._has_prose(text) or "review" in self._notes):
                return Editable(text=text, has_prose=False, amendments=[])
        return Editable(text=to_brief(self._workflow), has_prose=False, amendments=[])

    def inspection(self, review: Review | None) -> Inspection:
        notable = [*review.warnings] if review else []
        with suppress(UnreachableError):
            notable += warnings.for_workflow(self._workflow, self._tools.all())
        with self._stores.schedules.reading() as tables:
            schedules = {one.name: ScheduleSpec.from_json(one.spec) for one in tables.all()}
        with self._stores.triggers.reading() as others:
            triggers = {one.name: TriggerSpec.from_json(one.spec) for one in others.all()}
        return Inspection(
            review,
            self._linked(review),
            self._written,
            [*dict.fromkeys(notable)],
            [name for name, spec in schedules.items() if self._is_started_by(spec.workflow)],
            [name for name, spec in triggers.items() if self._is_started_by(spec.workflow)],
        )

    def _linked(self, review: Review | None) -> LinkedBrief:
        try:
            return link(self._written or to_brief(self._workflow), review, self._stores.settings)
        except NotationError:  # It was stored under higher limits.
            return LinkedBrief([], [], {})

    def _has_prose(self, text: str) -> bool:
        return bool(read_brief(text, self._stores.settings).prose)

    def _is_started_by(self, reference: str | None) -> bool:
        return reference in (self._version.name, str(self._version))
