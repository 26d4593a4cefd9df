"""Named sets of options for `ask` and `chat`."""

import json

from sqlmodel import select

from runner.common.errors import InputError, NotFoundError
from runner.common.wording import choices, quoted
from runner.records.database import Database
from runner.records.tables import ModeRow
from runner.workflow.one_off_tasks import MODES, AskOptions, check_name


class Modes:
    def __init__(self, database: Database) -> None:
        self._database = database

    def save(self, name: str, options: AskOptions) -> None:
        if check_name(name, "mode") in MODES:
            raise InputError(f"{quoted(name)} cannot name a mode, as a built-in one has that name")
        with self._database.writing(exclusive=True) as session:
            session.merge(ModeRow(name=name, options=json.dumps(options.model_dump())))

    def all(self) -> dict[str, AskOptions]:
        """The built-in modes, then the saved ones."""
        with self._database.reading() as session:
            rows = session.exec(select(ModeRow).order_by(ModeRow.name)).all()
        saved = {row.name: AskOptions.model_validate(json.loads(row.options)) for row in rows}
        return {name: AskOptions(mode=name) for name in MODES} | saved

    def get(self, name: str) -> AskOptions:
        modes = self.all()
        if name not in modes:
            raise NotFoundError(f"no mode {quoted(name)}.{choices(name, modes, 'Modes')}")
        return modes[name]
