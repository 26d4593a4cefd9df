"""The HTTP API. Each route is one call of the client."""

from runner.web.api import (
    drafts,
    following,
    inbox,
    installation,
    runs,
    schedules,
    tasks,
    triggers,
    workflows,
)

ROUTERS = [
    module.router
    for module in (
        runs,
        following,
        inbox,
        workflows,
        drafts,
        tasks,
        schedules,
        triggers,
        installation,
    )
]
