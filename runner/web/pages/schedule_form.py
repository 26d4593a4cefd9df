"""The form of a schedule, and what was changed in it."""

from dataclasses import dataclass
from typing import Any

from starlette.datastructures import ImmutableMultiDict

from runner.common.errors import InputError
from runner.scheduling.schedule_views import Schedule
from runner.web.pages.starter_forms import duration_text, edited_texts, is_edited
from runner.workflow.notify_targets import CHANNELS, OCCASIONS, TROUBLES, shown
from runner.workflow.values import digest_of

NEW_NOTICES = 4
"""How many can be added at one time."""
_BLANK = {"cron": "", "tz": "UTC", "overlap": "skip", "catch_up": "latest", "deadline": ""}


@dataclass(frozen=True)
class NoticeFields:
    key: str
    channel: str = "email"
    target: str = ""
    on: tuple[str, ...] = TROUBLES

    @property
    def text(self) -> str:
        """A webhook's address is a credential, so its field is empty and stands for it."""
        return self.target if shown(self.target) == self.target else ""

    def read(self, form: ImmutableMultiDict[str, str]) -> dict[str, Any] | None:
        channel, on = f"{self.key}.channel", form.getlist(f"{self.key}.on")
        if channel not in form:
            return {self.channel: self.target, "on": self.on} if self.target else None
        to = f"{self.key}.to"
        target = form[to].strip() if is_edited(form, to, self.text) else self.target
        if not target or f"{self.key}.remove" in form:
            return None
        if form[channel] not in CHANNELS:
            raise InputError(f"a notice goes by one of {', '.join(CHANNELS)}")
        if not on:
            raise InputError(f"tick at least one occasion for the notice to {shown(target)}")
        return {form[channel]: target, "on": self.on if set(on) == set(self.on) else on}


@dataclass(frozen=True)
class ScheduleForm:
    schedule: Schedule | None
    occasions = OCCASIONS

    @property
    def texts(self) -> dict[str, str]:
        if self.schedule is None:
            return _BLANK
        texts = self.schedule.model_dump(include=set(_BLANK))
        return texts | {"deadline": duration_text(self.schedule.deadline)}

    @property
    def notices(self) -> list[NoticeFields]:
        """A key names its notice, so that what was typed for one never goes to another."""
        return [
            NoticeFields(f"notify.{n}-{digest_of(one)[:6]}", channel, one[channel], (*one["on"],))
            for n, one in enumerate(self.schedule.notify if self.schedule else [])
            for channel in one.keys() & CHANNELS
        ]

    @property
    def new_notices(self) -> list[NoticeFields]:
        return [NoticeFields(f"notify.new-{n}") for n in range(NEW_NOTICES)]

    def changes(self, form: ImmutableMultiDict[str, str]) -> dict[str, Any]:
        changes = edited_texts(form, self.texts)
        notify = [one.read(form) for one in (*self.notices, *self.new_notices)]
        return changes | {"notify": [*filter(None, notify)]}
