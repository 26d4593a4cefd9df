"""Making the stored workflows and schedules match a folder, all or nothing."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from runner.authoring import releasing
from runner.authoring.sources import Checked, Sources
from runner.common.errors import Fault, InputError, InvalidWorkflowError, NotFoundError
from runner.common.wording import quoted
from runner.compiler import read_text
from runner.compiler.formats.parsed import NotationError
from runner.compiler.formats.yaml_reader import read_yaml
from runner.records.schedule_store import ScheduleTables
from runner.records.versions import find_version, workflow_in
from runner.runs.stores import Stores
from runner.scheduling import editing
from runner.scheduling.spec import ScheduleSpec
from runner.state.run_views import View
from runner.workflow import Change, diff
from runner.workflow.changes import field_changes
from runner.workflow.notify_targets import shown

SCHEDULE_FILES = ("schedules.yaml", "schedules.yml")
_SUFFIXES = (".md", ".markdown", ".json", ".yaml", ".yml")
_NOT_WORKFLOWS = ("README", "Readme", "readme", "CHANGELOG", "LICENSE", "CONTRIBUTING")


class Applied(View):
    kind: str
    """`workflow` or `schedule`."""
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
        schedule_files = [
            file for name in SCHEDULE_FILES if (file := self._folder / name).is_file()
        ]
        if schedule_files[1:]:
            raise InputError(f"{self._folder} has both {' and '.join(SCHEDULE_FILES)}; keep one")
        schedule_file = next(iter(schedule_files), None)
        workflows, specs = (
            self._workflows(),
            self._schedules(schedule_file) if schedule_file else {},
        )
        if not (schedule_file or workflows or self._faults):
            raise InputError(f"{self._folder} has no workflow and no schedules.yaml")
        if prune and not schedule_file:
            raise InputError(
                f"{self._folder} has no schedules.yaml; to remove them all, write {{}} in one"
            )
        self._raise_faults()
        self._stores.bind_database()
        now = self._stores.monitor.now()
        with self._stores.schedules.editing() as tables:
            applied = [self._store(tables, *pair) for pair in workflows.items()]
            for name, (spec, line) in specs.items():
                with self._collecting_faults(schedule_file, line, name):
                    applied.append(self._save(tables, name, spec, now))
            for row in (row for row in tables.all() if row.applied and row.name not in specs):
                applied.append(
                    Applied(kind="schedule", name=row.name, outcome="removed" if prune else "kept")
                )
                if prune:
                    tables.remove(row)
            changed = {
                one.name for one in applied if (one.kind, one.outcome) == ("workflow", "changed")
            }
            for row in (row for row in tables.all() if row.name not in specs):
                if (spec := ScheduleSpec.from_json(row.spec)).workflow in changed:
                    with self._collecting_faults(self._folder, None, row.name):
                        editing.check(self._stores, tables, row.name, spec, now)
            self._raise_faults()
            if dry_run:
                tables.session.rollback()
        return applied

    @contextmanager
    def _collecting_faults(
        self, file: Path | None, line: int | None = None, schedule: str = ""
    ) -> Iterator[None]:
        """Collect a fault and continue, so that all faults are reported together."""
        try:
            yield
        except InvalidWorkflowError as error:
            self._faults += error.faults
        except NotationError as error:
            self._faults.append(Fault(str(error), file=str(file), line=error.line))
        except InputError as error:
            subject = f"schedule {quoted(schedule)}: " if schedule else ""
            message = subject + str(error).removeprefix(f"{file}: ")
            self._faults.append(Fault(message, file=str(file), line=line))

    def _raise_faults(self) -> None:
        if self._faults:
            raise InvalidWorkflowError([*self._faults, Fault("Nothing was applied.")])

    def _workflows(self) -> dict[Path, Checked]:
        found: dict[Path, Checked] = {}
        files: dict[str, Path] = {}
        for file in sorted(self._folder.rglob("*")):
            parts = file.relative_to(self._folder).parts
            is_other = file.stem in _NOT_WORKFLOWS or parts[0] in SCHEDULE_FILES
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

    def _schedules(self, file: Path) -> dict[str, tuple[ScheduleSpec, int | None]]:
        settings, specs = self._stores.settings, {}
        with self._collecting_faults(file):
            text = read_text(file, settings.max_workflow_bytes, "BRIEFRUN_MAX_WORKFLOW_BYTES")
            parsed = read_yaml(text, settings)
            for place, name, written in _entries(parsed.document):
                with self._collecting_faults(file, line := parsed.lines.get(place), name):
                    if name in specs:
                        raise InputError("is listed twice")
                    specs[name] = ScheduleSpec.read(written, settings), line
        return specs

    def _store(self, tables: ScheduleTables, file: Path, checked: Checked) -> Applied:
        workflow, before = checked.compiled.workflow, None
        with suppress(NotFoundError):
            before = workflow_in(tables.session, find_version(tables.session, workflow.name))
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

    def _save(self, tables: ScheduleTables, name: str, spec: ScheduleSpec, now: int) -> Applied:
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


def _entries(document: Any) -> Iterator[tuple[tuple[str | int, ...], str, Mapping[str, Any]]]:
    """Schedules may be a mapping by name or a list, at the top level or under `schedules`."""
    place: tuple[str, ...] = ()
    if document is None:
        raise InputError("is empty. For no schedules, write {} in it")
    if isinstance(document, dict) and list(document) == ["schedules"]:
        document, place = document["schedules"], ("schedules",)
    if not isinstance(document, dict | list | None):
        raise InputError("must hold schedules, each under its name")
    for key, entry in (
        enumerate(document) if isinstance(document, list) else (document or {}).items()
    ):
        if not isinstance(entry, dict) or (isinstance(key, int) and not entry.get("name")):
            which = key + 1 if isinstance(key, int) else quoted(key)
            raise InputError(f"schedule {which} needs a name, a workflow and a cron")
        written = {
            "input" if one == "inputs" and "input" not in entry else one: v
            for one, v in entry.items()
        }
        yield (*place, key), str(written.pop("name") if isinstance(key, int) else key), written
