"""What a form sends: its fields, what its page showed, and what the person has agreed to."""

import json
import re
from typing import Annotated

from fastapi import Depends, Request
from starlette.datastructures import ImmutableMultiDict

from runner.common.errors import InputError
from runner.common.guards import Guard


async def _form(request: Request) -> ImmutableMultiDict[str, str]:
    form: ImmutableMultiDict[str, str] = request.state.form
    return form


Form = Annotated[ImmutableMultiDict[str, str], Depends(_form)]


def guard_of(form: Form, field: str = "expect") -> Guard:
    """`expect` comes from `ui.form`, and `confirmed` from the page that asked."""
    try:
        expect = dict(json.loads(form.get(field, "{}")))
    except (ValueError, TypeError, RecursionError):
        raise InputError("this form is damaged; load its page anew") from None
    return Guard(expect, form.getlist("confirmed"))


async def _guard(form: Form) -> Guard:
    """A form's own `question` needs a yes before anything else is looked at."""
    guard, (question, mark, rest) = guard_of(form), form.get("question", "").partition("?")
    if question:
        guard.ask(question + mark, [rest.strip()])
    return guard


FormGuard = Annotated[Guard, Depends(_guard)]


def number_in(form: Form, field: str) -> int | None:
    if not (text := form.get(field, "").strip()):
        return None
    if not re.fullmatch("[0-9]{1,9}", text):
        raise InputError(f"{field} must be a whole number")
    return int(text)
