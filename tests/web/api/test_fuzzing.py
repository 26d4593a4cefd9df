"""Requests that schemathesis makes from our own spec. No worker is alive, so none of them runs."""

import os

import pytest
import schemathesis
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance

from tests.support import flow, step
from tests.support.web import TOKEN, Web, bearer

EXAMPLES = int(os.environ.get("TEST_EXAMPLES", 12))

pytestmark = [pytest.mark.slow, pytest.mark.timeout(30 * EXAMPLES)]


def test_no_request_gets_a_5xx_or_a_reply_that_breaks_the_spec(shared_site, database_url):
    site = shared_site
    site.set(database_url=database_url)
    run = site.start(
        flow(step("a", "echo", forEach="{{ [1] }}"), {"id": "ok", "approval": "Well?"})
    )
    site.client.schedules.add("job", "job", "@yearly")
    site.client.triggers.add("job", "job", event="job")
    known = {"run": run.id, "step": "a", "reference": "job@1", "name": "job", "workflow": "job"}
    known |= {"against": "job", "target": run.id, "cron": "@yearly", "tz": "UTC", "mode": "plan"}
    statuses = set()

    def fuzz(operation):
        cases = st.one_of(operation.as_strategy(mode) for mode in schemathesis.GenerationMode)

        @settings(max_examples=EXAMPLES, phases=[Phase.generate])
        @given(cases, st.booleans())
        def check(case, is_random):
            # Random names lead only to 404.
            for part in () if is_random else (case.path_parameters, case.query, case.body):
                if isinstance(part, dict):
                    part |= {name: known[name] for name in known.keys() & part}
            case.query = (case.query or {}) | {"follow": "false", "wait": 0}
            reply = case.call(headers=bearer(TOKEN))
            statuses.add(reply.status_code)
            case.validate_response(reply, checks=[not_a_server_error, response_schema_conformance])

        check()

    with Web(site) as web:
        spec = schemathesis.openapi.from_url(f"{web.url}/openapi.json", headers=bearer(TOKEN))
        for operation in spec.get_all_operations():
            fuzz(operation.ok())
    assert statuses > {200, 201, 400, 404}
