"""A Celery app that does not interfere with the user's own app in the same process."""

from typing import Any

from celery import Celery


class PrivateApp(Celery):  # type: ignore[misc]
    backend_cls = "disabled"  # Otherwise the user's CELERY_RESULT_BACKEND would apply.

    def set_current(self) -> None:
        """Do nothing, or the user's `shared_task` would be sent through this app."""

    def set_default(self) -> None:
        """Do nothing, as the default app is the current one in every thread that has no other."""

    # Use our broker. Celery's own method prefers the user's CELERY_BROKER_… variables.
    def connection_for_read(self, url: str | None = None, **options: Any) -> Any:
        return super().connection_for_read(url or self.conf["broker_read_url"], **options)

    def connection_for_write(self, url: str | None = None, **options: Any) -> Any:
        return super().connection_for_write(url or self.conf["broker_write_url"], **options)
