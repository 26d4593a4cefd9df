"""The routes of all the pages."""

from runner.web.pages import (
    event_pages,
    overview,
    run_detail,
    runs,
    schedules,
    sign_in,
    starting,
    triggers,
    workflows,
)

PAGE_ROUTERS = [
    module.router
    for module in (
        sign_in,
        overview,
        runs,
        run_detail,
        starting,
        workflows,
        schedules,
        triggers,
        event_pages,
    )
]
