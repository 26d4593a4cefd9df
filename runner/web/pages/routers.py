"""The routes of all the pages."""

from runner.web.pages import (
    approvals,
    audit,
    overview,
    run_detail,
    runs,
    schedules,
    sign_in,
    starting,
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
        approvals,
        audit,
    )
]
