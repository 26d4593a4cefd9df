"""The runs that stand failed, grouped by their cause."""

from runner.runs.archived_runs import from_columns
from runner.runs.run_filter import RunFilter
from runner.runs.stores import Stores
from runner.state.run_views import FailureGroup, describe_failure, moment


def failure_groups(stores: Stores, wanted: RunFilter, most: int) -> list[FailureGroup]:
    """SQL does the counting, so it is first given the failures of the last second."""
    stores.server.wait_until_checked()
    ended = stores.todos.ended_newest_first()
    if unsaved := [run.id for run in ended if run.is_unsaved and run.status == "failed"]:
        stores.checkpointer.save(*unsaved)
    return [
        FailureGroup(
            cause=one.cause,
            workflow=newest.workflow,
            count=one.runs,
            oldest_version=one.oldest_version,
            first_at=one.first_at,
            last_at=one.last_at,
            run=newest.id,
            error=describe_failure(newest.failed_step, newest.error) or "",
            until=moment(newest.created_at + 1),
        )
        for one in stores.archive.causes(wanted.workflow, wanted.since, most)
        for newest in [from_columns(one.summary).header]
    ]
