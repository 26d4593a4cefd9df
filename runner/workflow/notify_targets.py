"""What a notice may be about, and where it may go.

Each check returns its value, or raises `ValueError` with the rule that it breaks.
"""

import re
from urllib.parse import urlsplit

from runner.common.wording import choices, quoted
from runner.workflow.templates import TemplateError, parse
from runner.workflow.templates.syntax import is_template

TROUBLES = ("failure", "recovery", "approval", "skipped", "deadline")
OCCASIONS = (*TROUBLES, "success")
CHANNELS = ("webhook", "slack", "email")

_EMAIL = re.compile(r"[^\s@<>,;:\"()\[\]\\]+@[^\s@<>,;:\"()\[\]\\]+")


def check_occasion(name: str) -> str:
    if name not in OCCASIONS:
        raise ValueError(f"no occasion {quoted(name)}.{choices(name, OCCASIONS, 'Occasions')}")
    return name


def check_url(url: str) -> str:
    if _is_secret(url):
        return url
    try:
        parts = urlsplit(url)
        is_sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_sound = False
    if not (is_sound and url.isprintable() and " " not in url):
        raise ValueError("must be an http:// or https:// address, or {{ secrets.NAME }}")
    return url


def check_emails(text: str) -> str:
    if not (_is_secret(text) or all(map(_EMAIL.fullmatch, addresses_in(text)))):
        raise ValueError("must be email addresses with commas between them, or {{ secrets.NAME }}")
    return text


def addresses_in(text: str) -> list[str]:
    return [one.strip(" ") for one in text.split(",")]


def _is_secret(text: str) -> bool:
    if not is_template(text):
        return False
    try:
        references = parse(text).references
    except TemplateError as error:
        raise ValueError(str(error)) from None
    if not all(name == "secrets" and key for name, key in references):
        raise ValueError("may use no name but secrets.NAME")
    return True


def shown(target: str) -> str:
    """A target as it may be shown. The rest of a webhook's URL is as secret as a password."""
    address = re.match(r"(https?://)(?:[^/]*@)?([^/?#]*)", target)
    return f"{address[1]}{address[2]}/…" if address else target
