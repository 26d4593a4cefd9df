"""Making the stored workflows, schedules and triggers match a folder, all or nothing."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from runner.authoring import releasing
from runner.authoring.sources import Checked, Sources
from runner.common.errors import Fault, InputError, InvalidWorkflowError, NotFoundError
from runner.common.masking import Secrets
from runner.common.wording import quoted
from runner.compiler import read_text
from runner.compiler.formats.parsed import NotationError, Parsed
from runner.compiler.formats.yaml_reader import read_yaml
from runner.records.schedule_store import ScheduleTables
from runner.records.trigger_store import TriggerTables
from runner.records.versions import find_version, workflow_in
from runner.runs.stores import Stores
from runner.scheduling import editing
from runner.scheduling.spec import ScheduleSpec
from runner.state.run_views import View
from runner.triggers import trigger_editing
from runner.triggers.trigger_spec import TriggerSpec
from runner.workflow import Change, diff
from runner.workflow.changes import field_changes
from runner.workflow.notify_targets import shown
from runner.workflow.starter_spec import StarterSpec

_NEEDED = {"schedule": "a workflow and a cron", "trigger": "a source, and a workflow or an event"}
_SUFFIXES = (".md", ".markdown", ".json", ".yaml", ".yml")
_NOT_WORKFLOWS = ("README", "Readme", "readme", "CHANGELOG", "LICENSE", "CONTRIBUTING")

S = TypeVar("S", bound=StarterSpec)
Specs = dict[str, tuple[S, int | None]]
"""The schedules or the triggers of a file by their names, each with its line."""


class Applied(View):
    kind: str
    """`workflow`, `schedule` or `trigger`."""
    name: str
    outcome: str
    """`added`, `changed`, `unchanged` or `removed`; or `kept`, if only `--prune` would remove it.
    """
    version: int | None = None
    changes: Sequence[Change] = ()
    warnings: Sequence[str] = ()


class Applier:
    def __init__(self, stores: Stores, sources: Sources, folder: Path) -> None:
        self._stores, self._sources, self._folder = stores, sources, folder
        self._faults: list[Fault] = []

    def apply(self, *, dry_run: bool, prune: bool) -> list[Applied]:
        if not self._folder.is_dir():
            raise InputError(f"{self._folder} is not a folder")
        schedule_file, trigger_file = self._file_of("schedule"), self._file_of("trigger")
        if trigger_file and self._is_workflow(trigger_file):
            trigger_file = None
        workflows = self._workflows(but=(schedule_file, trigger_file))
        schedules = self._specs(schedule_file, ScheduleSpec)
        triggers = self._specs(trigger_file, TriggerSpec)
        if not (schedule_file or trigger_file or workflows or self._faults):
            raise InputError(
                f"{self._folder} has no workflow, no schedules.yaml and no triggers.yaml"
            )
        if prune and not (schedule_file or trigger_file):
            raise InputError(
                f"{self._folder} has no schedules.yaml or triggers.yaml; "
                "to remove them all, write {} in one"
            )
        self._raise_faults()
        self._stores.bind_database()
        now = self._stores.monitor.now()
        with self._stores.schedules.editing() as tables:
            applied = [self._store(tables, *pair) for pair in workflows.items()]
            changed = {one.name for one in applied if one.outcome == "changed"}
            applied += self._apply_schedules(tables, schedule_file, schedules, prune, now)
            trigger_tables = TriggerTables(tables.session)
            applied += self._apply_triggers(trigger_tables, trigger_file, triggers, prune, now)
            self._check_schedules(tables, changed, schedules, now)
            self._check_triggers(trigger_tables, changed, triggers)
            self._raise_faults()
            if dry_run:
                tables.session.rollback()
        return applied

    def _apply_schedules(
        self,
        tables: ScheduleTables,
        file: Path | None,
        specs: Specs[ScheduleSpec],
        prune: bool,
        now: int,
    ) -> Iterator[Applied]:
        for name, (spec, line) in specs.items():
            with self._collecting_faults(file, line, f"schedule {quoted(name)}"):
                yield self._save_schedule(tables, name, spec, now)
        for row in (row for row in tables.all() if row.applied and row.name not in specs):
            if is_removed := prune and file is not None:
                tables.remove(row)
            yield Applied(
                kind="schedule", name=row.name, outcome="removed" if is_removed else "kept"
            )

    def _apply_triggers(
        self,
        tables: TriggerTables,
        file: Path | None,
        specs: Specs[TriggerSpec],
        prune: bool,
        now: int,
    ) -> Iterator[Applied]:
        for name, (spec, line) in specs.items():
            with self._collecting_faults(file, line, f"trigger {quoted(name)}"):
                yield self._save_trigger(tables, name, spec, now)
        for row in (row for row in tables.all() if row.applied and row.name not in specs):
            if is_removed := prune and file is not None:
                trigger_editing.remove(tables, row)
            yield Applied(
                kind="trigger", name=row.name, outcome="removed" if is_removed else "kept"
            )

    def _check_schedules(
        self, tables: ScheduleTables, changed: set[str], checked: Specs[ScheduleSpec], now: int
    ) -> None:
        """A changed workflow must still fit the schedules that are not in the file."""
        for row in (row for row in tables.all() if row.name not in checked):
            if (spec := ScheduleSpec.from_json(row.spec)).workflow in changed:
                with self._collecting_faults(self._folder, None, f"schedule {quoted(row.name)}"):
                    editing.check(self._stores, tables, row.name, spec, now)

    def _check_triggers(
        self, tables: TriggerTables, changed: set[str], checked: Specs[TriggerSpec]
    ) -> None:
        for row in (row for row in tables.all() if row.name not in checked):
            if (spec := TriggerSpec.from_json(row.spec)).workflow in changed:
                with self._collecting_faults(self._folder, None, f"trigger {quoted(row.name)}"):
                    trigger_editing.check(tables, spec, self._stores.settings)

    @contextmanager
    def _collecting_faults(
        self, file: Path | None, line: int | None = None, subject: str = ""
    ) -> Iterator[None]:
        """Collect a fault and continue, so that all faults are reported together."""
        try:
            yield
        except InvalidWorkflowError as error:
            self._faults += error.faults
        except NotationError as error:
            self._faults.append(Fault(str(error), file=str(file), line=error.line))
        except InputError as error:
            message = (subject and f"{subject}: ") + str(error).removeprefix(f"{file}: ")
            self._faults.append(Fault(message, file=str(file), line=line))

    def _raise_faults(self) -> None:
        if self._faults:
            raise InvalidWorkflowError([*self._faults, Fault("Nothing was applied.")])

    def _file_of(self, noun: str) -> Path | None:
        names = f"{noun}s.yaml", f"{noun}s.yml"
        files = [file for name in names if (file := self._folder / name).is_file()]
        if files[1:]:
            raise InputError(f"{self._folder} has both {' and '.join(names)}; keep one")
        return next(iter(files), None)

    def _is_workflow(self, file: Path) -> bool:
        """A workflow may have the file name that triggers go by."""
        with suppress(InputError, NotationError):
            document = self._read(file).document
            return isinstance(document, dict) and isinstance(document.get("steps"), list)
        return False

    def _workflows(self, but: Sequence[Path | None]) -> dict[Path, Checked]:
        found: dict[Path, Checked] = {}
        files: dict[str, Path] = {}
        for file in sorted(self._folder.rglob("*")):
            parts = file.relative_to(self._folder).parts
            is_other = file.stem in _NOT_WORKFLOWS or file in but
            if (
                is_other
                or file.suffix.lower() not in _SUFFIXES
                or any(one[0] in "._" for one in parts)
            ):
                continue
            with self._collecting_faults(file):
                found[file] = self._sources.compile(file)
                name = found[file].compiled.workflow.name
                if files.setdefault(name, file) != file:
                    raise InputError(f"{files[name]} is also the workflow {quoted(name)}")
        return found

    def _read(self, file: Path) -> Parsed:
        settings = self._stores.settings
        text = read_text(file, settings.max_workflow_bytes, "BRIEFRUN_MAX_WORKFLOW_BYTES")
        return read_yaml(text, settings)

    def _specs(self, file: Path | None, kind: type[S]) -> Specs[S]:
        specs: Specs[S] = {}
        if file is None:
            return specs
        with self._collecting_faults(file):
            parsed = self._read(file)
            for place, name, written in _entries(parsed.document, kind.noun):
                line = parsed.lines.get(place)
                with self._collecting_faults(file, line, f"{kind.noun} {quoted(name)}"):
                    if name in specs:
                        raise InputError("is listed twice")
                    specs[name] = kind.read(written, self._stores.settings), line
        return specs

    def _store(self, tables: ScheduleTables, file: Path, checked: Checked) -> Applied:
        workflow, before = checked.compiled.workflow, None
        with suppress(NotFoundError):
            if (was := find_version(tables.session, workflow.name)).current:
                before = workflow_in(tables.session, was)
        changes = _without_webhook_addresses(diff(before, workflow) if before else [])
        with (
            self._collecting_faults(file),
            releasing.syncing_schedule(self._stores, tables, workflow.name),
        ):
            version = releasing.store(tables, checked, promote=True)
        if not version.current:
            message = f"this is the draft {version}; first `briefrun workflow approve {version}`"
            self._faults.append(Fault(message, file=str(file)))
        outcome = "added" if before is None else "changed" if changes else "unchanged"
        return Applied(
            kind="workflow",
            name=version.name,
            outcome=outcome,
            version=version.version,
            changes=changes,
        )

    def _save_schedule(
        self, tables: ScheduleTables, name: str, spec: ScheduleSpec, now: int
    ) -> Applied:
        before = (old := tables.find(name)) and ScheduleSpec.from_json(old.spec)
        row, outcome = editing.save(self._stores, tables, name, spec, now)
        row.applied = True
        sides = [one.model_dump(mode="json", by_alias=True) for one in (before or spec, spec)]
        workflow = workflow_in(tables.session, find_version(tables.session, spec.workflow))
        return Applied(
            kind="schedule",
            name=name,
            outcome=outcome,
            changes=_without_webhook_addresses(field_changes(None, *sides)),
            warnings=list(editing.setting_warnings(spec, workflow, self._stores.settings)),
        )

    def _save_trigger(
        self, tables: TriggerTables, name: str, spec: TriggerSpec, now: int
    ) -> Applied:
        before = (old := tables.find(name)) and TriggerSpec.from_json(old.spec)
        row, outcome = trigger_editing.save(self._stores, tables, name, spec, now)
        row.applied = True
        sides = [one.model_dump(mode="json", by_alias=True) for one in (before or spec, spec)]
        return Applied(
            kind="trigger",
            name=name,
            outcome=outcome,
            changes=list(field_changes(None, *sides)),
            warnings=list(trigger_editing.secret_warnings(spec, Secrets())),
        )


def _without_webhook_addresses(changes: Iterable[Change]) -> list[Change]:
    """Shorten the targets of notices, because this output often ends up in a CI log."""

    def short(entries: Any) -> Any:
        return entries and [
            {key: shown(to) if isinstance(to, str) else to for key, to in one.items() if to}
            for one in entries
        ]

    return [
        one.model_copy(update={"before": short(one.before), "after": short(one.after)})
        if (one.step, one.field) == (None, "notify")
        else one
        for one in changes
    ]


def _entries(
    document: Any, noun: str
) -> Iterator[tuple[tuple[str | int, ...], str, Mapping[str, Any]]]:
    """They may be a mapping by name or a list, at the top level or under the file's own name."""
    place: tuple[str, ...] = ()
    if document is None:
        raise InputError(f"is empty. For no {noun}s, write {{}} in it")
    if isinstance(document, dict) and list(document) == [f"{noun}s"]:
        document, place = document[f"{noun}s"], (f"{noun}s",)
    if not isinstance(document, dict | list | None):
        raise InputError(f"must hold {noun}s, each under its name")
    for key, entry in (
        enumerate(document) if isinstance(document, list) else (document or {}).items()
    ):
        if not isinstance(entry, dict) or (isinstance(key, int) and not entry.get("name")):
            which = key + 1 if isinstance(key, int) else quoted(key)
            raise InputError(f"{noun} {which} needs a name, {_NEEDED[noun]}")
        written = {
            "input" if one == "inputs" and "input" not in entry else one: v
            for one, v in entry.items()
        }
        yield (*place, key), str(written.pop("name") if isinstance(key, int) else key), written
