"""The definition of a schedule, as a user writes it."""

from functools import cached_property
from typing import Annotated, Any

from pydantic import AfterValidator

from runner.scheduling.cron import Cron
from runner.workflow.document import Deadline, NotifyList
from runner.workflow.scope import check_tick_templates
from runner.workflow.starter_spec import StarterSpec, one_of


class ScheduleSpec(StarterSpec):
    noun = "schedule"

    workflow: str
    """`NAME` follows the current version, and `NAME@V` pins one."""
    cron: Annotated[str, AfterValidator(lambda text: " ".join(text.split()))]
    tz: str = "UTC"
    input: Any = None
    overlap: Annotated[str, one_of("skip", "queue", "allow")] = "skip"
    catch_up: Annotated[str, one_of("latest", "all", "none")] = "latest"
    deadline: Deadline | None = None
    notify: NotifyList = ()

    def check(self) -> None:
        Cron(self.cron, self.tz)
        check_tick_templates(self.input)

    @cached_property
    def times(self) -> Cron:
        return Cron(self.cron, self.tz)

    @property
    def workflow_name(self) -> str:
        return self.workflow.partition("@")[0]
