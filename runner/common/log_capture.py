"""Passing what a tool writes with `logging` to its attempt.

Records are taken where they are made, and not by a handler. So it makes no difference how the
application has set up its handlers, or whether its loggers propagate.
"""

import logging
import site
import sysconfig
from collections.abc import Callable, Iterable
from contextlib import suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple


class _Listener(NamedTuple):
    hear: Callable[[str, str], None]
    modules: Callable[[], Iterable[str]]


_listener: ContextVar[_Listener | None] = ContextVar("log_listener", default=None)


def capture_logging(hear: Callable[[str, str], None], modules: Callable[[], Iterable[str]]) -> None:
    """From now on, call `hear` with the level and text of this context's records.

    Only the user's own code counts: what is not installed, and the packages of these `modules`.
    Libraries log whole URLs and requests, with credentials that we cannot know.
    """
    _install()
    if (root := logging.getLogger()).level > logging.INFO:
        _lower_quietly(root)
    _listener.set(_Listener(hear, modules))


@cache
def _install() -> None:
    make_record = logging.getLogRecordFactory()

    def make_and_pass_on(*arguments: Any, **options: Any) -> logging.LogRecord:
        record = make_record(*arguments, **options)
        if (listener := _listener.get()) and _is_the_users(record, listener):
            with suppress(Exception):  # Its arguments may not fit. `logging` reports that itself.
                listener.hear(record.levelname.lower(), _text_of(record))
        return record

    logging.setLogRecordFactory(make_and_pass_on)


def _lower_quietly(root: logging.Logger) -> None:
    """Have records of the level `INFO` made, and keep them from handlers that did not get them."""
    level = root.level

    def was_let_through(record: logging.LogRecord) -> bool:
        logger = logging.getLogger(record.name)
        while logger.parent and not logger.level:
            logger = logger.parent
        return logger is not root or record.levelno >= level or root.level != logging.INFO

    for handler in root.handlers:
        handler.addFilter(was_let_through)
    root.setLevel(logging.INFO)


def _is_the_users(record: logging.LogRecord, listener: _Listener) -> bool:
    if (logger := (record.name or "briefrun").partition(".")[0]) == "briefrun":
        return False
    if not (folder := _installed_in(record.pathname)):
        return True
    package = Path(record.pathname).relative_to(folder).parts[0].removesuffix(".py")
    return any(module.partition(".")[0] in (logger, package) for module in listener.modules())


@cache
def _installed_in(file: str) -> Path | None:
    folders = [*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib")]
    parents = Path(file).parents
    named = (one for one in parents if one.name in ("site-packages", "dist-packages"))
    return next(named, None) or next((one for one in map(Path, folders) if one in parents), None)


def _text_of(record: logging.LogRecord) -> str:
    text = record.getMessage()
    if record.exc_info and record.exc_info[0]:
        return f"{text}\n{logging.Formatter().formatException(record.exc_info)}"
    return text
