import pytest

from runner.common.errors import InputError
from tests.support import flow, step


@pytest.mark.slow
def test_a_run_does_not_start_if_a_subworkflow_would_get_a_spliced_statement(site):
    query = step("a", "sql_query", {"url": "sqlite://", "sql": "{{ q }}"})
    site.client.add(flow(query, name="execute", inputs={"q": {}}))

    def caller(q):
        return flow({"id": "c", "workflow": "execute", "args": {"q": q}}, name="caller")

    with pytest.raises(InputError, match='step "a" of execute, as caller calls it: argument "sql"'):
        site.start(caller("select '{{ input }}'"), "a")
    site.worker()
    assert site.start(caller("{{ input }}"), "select 1 as n").wait(60).output["rows"] == [{"n": 1}]
