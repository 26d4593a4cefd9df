"""The routes of all the pages."""

from runner.web.pages import (
    overview,
    run_detail,
    runs,
    schedules,
    sign_in,
    starting,
    workflows,
    writing,
)

PAGE_ROUTERS = [
    module.router
    for module in (
        sign_in,
        overview,
        runs,
        run_detail,
        starting,
        writing,  # Before `workflows`, which would take `@new` for a name.
        workflows,
        schedules,
    )
]
