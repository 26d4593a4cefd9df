"""The HTTP API. Each route is one call of the client."""

from runner.web.api import (
    audit,
    drafts,
    following,
    installation,
    outputs,
    runs,
    schedules,
    sending,
    tasks,
    triggers,
    workflows,
    writing,
)

ROUTERS = [
    module.router
    for module in (
        runs,
        outputs,
        following,
        sending,
        workflows,
        drafts,
        writing,
        tasks,
        schedules,
        triggers,
        audit,
        installation,
    )
]
