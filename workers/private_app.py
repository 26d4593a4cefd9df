"""A Celery app that keeps apart from the user's own, with which it may share a process."""

from typing import Any

from celery import Celery


class PrivateApp(Celery):  # type: ignore[misc]
    backend_cls = "disabled"  # Or CELERY_RESULT_BACKEND would give it the user's.

    def set_current(self) -> None:
        """Never: a `shared_task` is sent through the current app, and a worker asks to be that."""

    def set_default(self) -> None:
        """Never: the default app is the current one of every thread that has no other."""

    # Celery's own methods put the CELERY_BROKER_… variables, which are the user's, first.
    def connection_for_read(self, url: str | None = None, **options: Any) -> Any:
        return super().connection_for_read(url or self.conf["broker_read_url"], **options)

    def connection_for_write(self, url: str | None = None, **options: Any) -> Any:
        return super().connection_for_write(url or self.conf["broker_write_url"], **options)
