"""The routes of all the pages."""

from runner.web.pages import (
    approvals,
    audit,
    event_pages,
    failures,
    overview,
    run_actions,
    run_detail,
    runs,
    schedules,
    sign_in,
    start_and_release,
    triggers,
    workflows,
    writing,
)

PAGE_ROUTERS = [
    module.router
    for module in (
        sign_in,
        overview,
        runs,
        failures,
        run_detail,
        run_actions,
        start_and_release,
        writing,  # Before `workflows`, which would take `@new` for a name.
        workflows,
        schedules,
        triggers,
        event_pages,
        approvals,
        audit,
    )
]
