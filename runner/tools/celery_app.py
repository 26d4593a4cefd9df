"""Making the user's Celery app the one that their `shared_task` finds inside a tool.

Celery keeps a current app for each thread, and a new app is current only in the thread that made
it. Any other thread gets the default app, which at first has none of the user's settings.
Nothing here imports Celery for a user who has not.
"""

import sys
from collections.abc import Callable
from typing import Any


def share_celery_app() -> None:
    """Give every thread of this process the app that the tools have made, or make later."""
    if celery := sys.modules.get("celery"):
        _make_default(celery._state.get_current_app())
        # A tool may import its app only when it is first called, on a thread of its own.
        celery.Celery.on_init = _make_default


def with_celery_app(work: Callable[[], None]) -> Callable[[], None]:
    """Wrap `work`, so that the thread that runs it has the same Celery app as this one."""
    celery = sys.modules.get("celery")
    if celery is None or _is_placeholder(app := celery._state.get_current_app()):
        return work

    def run() -> None:
        app.set_current()
        work()

    return run


def _make_default(app: Any) -> None:
    if app.set_as_current and _is_placeholder(sys.modules["celery"]._state.default_app):
        app.set_default()


def _is_placeholder(app: Any) -> bool:
    """Whether it is the app that Celery makes for itself when there is no other."""
    return app is None or (app.main == "default" and not app.set_as_current)
