"""Finding the constants that a text states. Only those may be frozen as constants."""

import re
from contextlib import suppress
from datetime import datetime
from typing import Any

QUOTE = re.compile(r""""([^"]*)"|`([^`]*)`|(?<!\w)'([^']+)'(?!\w)""")
_ADDRESS = re.compile(r"""(?<![^\s(])(?:[\w.+-]*+[@#/]|https?:)[^\s"'`,;()]*[\w/]""")
_NUMBER = re.compile(r"(?<![\w.,/-])-?\d{1,18}(?:,\d{3}(?!\d)){0,5}(?:\.\d{1,18})?(?![.,/-]?\d|\w)")
_NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve"
_DATE = re.compile(r"(?:[A-Z][a-z]{2,8} \d\d?(?:\w\w)?|\d\d?(?:\w\w)? [A-Z][a-z]{2,8}),? \d{4}")


def quotations(text: str) -> list[str]:
    return ["".join(parts) for parts in QUOTE.findall(text)]


def marked(text: str) -> list[Any]:
    """What can only be meant as a constant: quotations, addresses, dates and numbers."""
    rest = QUOTE.sub(" ", text)
    addresses = [one for one in _ADDRESS.findall(rest) if not re.fullmatch("[a-z]+/[a-z]+", one)]
    numbers = _NUMBER.findall(_DATE.sub(" ", _ADDRESS.sub(" ", rest)))
    return [*quotations(text), *addresses, *_dates(rest), *map(_number, numbers)]


def unmarked(text: str) -> str:
    """A text without its quotations and addresses, whose words say nothing of the step."""
    return _ADDRESS.sub(" ", QUOTE.sub(" ", text))


def spelling(value: str, text: str) -> str | None:
    """A value as the text spells it, if the text holds it as whole words."""
    if value in _dates(text):
        return value
    pattern = rf"(?<![\w@#])(?<!\w[.-]){re.escape(value)}(?![\w@]|[.-]\w)"
    found = re.search(pattern, text) or re.search(pattern, text, re.IGNORECASE)
    return found[0] if found and value.strip() else None


def is_stated(value: Any, text: str) -> bool:
    match value:
        case None | bool():
            return True
        case str():
            return not value or spelling(value, text) is not None
        case dict():
            return all(is_stated(part, text) for part in value.values())
        case list():
            return all(is_stated(part, text) for part in value)
    spelt = (n for n, word in enumerate(_NUMBER_WORDS.split()) if spelling(word, text))
    return value in [*map(_number, _NUMBER.findall(text)), *spelt]


def _number(text: str) -> float:
    return (float if "." in text else int)(text.replace(",", ""))


def _dates(text: str) -> list[str]:
    """The dates that are written with the name of their month, converted to ISO form."""
    dates = []
    for written in _DATE.findall(text):
        plain = re.sub(r"(?<=\d)(st|nd|rd|th)|,", "", written)
        for form in ("%B %d %Y", "%d %B %Y"):
            with suppress(ValueError):
                dates.append(datetime.strptime(plain, form).date().isoformat())
    return dates
