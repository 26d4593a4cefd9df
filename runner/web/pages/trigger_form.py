"""The form of a trigger, and what was changed in it."""

from dataclasses import dataclass
from typing import Any

from starlette.datastructures import ImmutableMultiDict

from runner.client.client import Client
from runner.common.errors import InputError
from runner.triggers.trigger_views import Trigger
from runner.web.pages.starter_forms import (
    duration_text,
    edited_texts,
    json_or_text,
    reference_in,
    target_of,
    text_of,
)

_CHOICES = {
    "source": {
        "event": ["event"],
        "after": ["after", "outcomes"],
        "webhook": ["webhook", "secret"],
    },
    "does": {"workflow": ["workflow", "input"], "send": ["send", "key", "data"]},
}
"""For each group of radio buttons, the settings that belong to each of its choices."""
_PLAIN = ("event", "after", "webhook", "when", "debounce_key", "send", "key", "data")
_MISSING = {
    "event": "give the name of the event that it fires on",
    "after": "choose the workflow whose runs it follows",
    "webhook": "choose how the webhook is signed",
    "send": "give the name of the event to send",
}


@dataclass(frozen=True)
class TriggerForm:
    trigger: Trigger | None

    def setting(self, name: str) -> Any:
        return self.trigger and getattr(self.trigger, name)

    def chosen(self, group: str) -> str:
        return next(filter(self.setting, _CHOICES[group]), next(iter(_CHOICES[group])))

    @property
    def texts(self) -> dict[str, str]:
        texts = {name: text_of(self.setting(name)) for name in _PLAIN}
        texts |= {
            name: duration_text(self.setting(name)) for name in ("debounce", "debounce_limit")
        }
        return texts | {"secret": ", ".join(self.setting("secret") or ())}

    @property
    def outcomes(self) -> list[str]:
        return self.setting("outcomes") or ["done"]

    def changes(self, client: Client, form: ImmutableMultiDict[str, str]) -> dict[str, Any]:
        changes, chosen = edited_texts(form, self.texts), set()
        for group, choices in _CHOICES.items():
            if (choice := form.get(group, self.chosen(group))) not in choices:
                raise InputError(f"{group} must be one of {', '.join(choices)}")
            chosen.add(choice)
            changes |= {name: None for one in choices if one != choice for name in choices[one]}
        for name in sorted(chosen & _MISSING.keys()):
            if not changes.get(name, self.setting(name)):
                raise InputError(_MISSING[name])
        if changes.get("secret"):
            changes["secret"] = changes["secret"].replace(",", " ").split()
        if changes.get("data"):
            changes["data"] = json_or_text("the event's data", changes["data"])
        outcomes = form.getlist("outcomes")
        if "after" in chosen and "after" in form and set(outcomes) != set(self.outcomes):
            if not outcomes:
                raise InputError("tick at least one way for the run to end")
            changes["outcomes"] = outcomes
        if "workflow" in chosen and ("workflow" in form or not self.setting("workflow")):
            changes["workflow"] = reference = reference_in(form)
            changes |= target_of(client, reference, self.setting("input")).changes(form)
        return changes
