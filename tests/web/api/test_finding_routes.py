import pytest

from tests.support import flow, step


@pytest.mark.slow
def test_runs_are_labelled_found_and_read_and_their_workflow_is_retired(shared_site, web):
    shared_site.client.add(flow(step("a", "flaky", {"failures": 1}, retry={"delay": 0})))
    batch = {"workflow": "job", "inputs": [{"n": 1}, {"n": 2}], "keys": ["x", "y"]}
    ids = web.api("POST", "batches", batch | {"labels": {"team": "<b>"}}, 201)["ids"]
    assert web.api("POST", "batches", batch, 201)["ids"] == ids
    other = web.api("POST", "runs", {"workflow": "job", "labels": {"id": 7}}, 201)
    assert other["labels"] == {"id": "7"}

    def found(**query):
        return {run["id"] for run in web.all_of("runs", limit=1, **query)}

    assert found(label="team=<b>") == set(ids) and found(error="%") == set()
    assert found(label="team=<b>", input="n=2") == found(key="y") == {ids[1]}
    assert "K=V" in web.get("/api/runs?label=team").text
    assert "team=&lt;b&gt;" in web.get(f"/runs/{ids[0]}").text

    shared_site.client.schedules.add("s", workflow="job", cron="0 2 1 1 *")
    web.api("DELETE", "workflows/job", status=409)
    shared_site.client.schedules.remove("s")
    web.api("DELETE", "workflows/job", status=204)
    assert web.all_of("workflows") == [] and web.all_of("workflows", retired=True)[0]["retired"]
    web.api("POST", "runs", {"workflow": "job"}, 409)

    shared_site.launch()
    assert web.api("GET", "runs/x", params={"wait": 50})["status"] == "done"
    lines = web.all_of("runs/x/logs", limit=1, step="a")
    assert [(line["attempt"], line["text"]) for line in lines] == [(1, "try 1"), (2, "try 2")]
    for page in ("/workflows/job", f"/runs/{ids[0]}/steps/a"):
        assert web.get(page).status_code == 200
