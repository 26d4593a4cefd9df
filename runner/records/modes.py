"""Named sets of options for `ask` and `chat`."""

import json
import re

from sqlmodel import select

from runner.errors import InputError, NotFoundError
from runner.records.database import Database
from runner.records.tables import ModeRow
from runner.workflow.tasks import MODES, AskOptions
from runner.workflow.wording import choices, quoted


class Modes:
    def __init__(self, database: Database) -> None:
        self._database = database

    def save(self, name: str, options: AskOptions) -> None:
        if name in MODES or not re.fullmatch(r"\w[\w.-]{0,63}", name):
            raise InputError(
                f"{quoted(name)} cannot name a mode: use up to 64 letters, digits and _ . -, "
                f"and none of {', '.join(MODES)}"
            )
        with self._database.writing(alone=True) as session:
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
