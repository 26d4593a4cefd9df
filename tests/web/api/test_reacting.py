"""Events, undos, blocks and delayed starts, over HTTP and on the pages."""

import pytest

from tests.support import flow, step, until

pytestmark = pytest.mark.slow
MARKUP = "<b>&</b>"


def test_an_item_gets_its_event_and_the_run_is_undone(web, shared_site):
    shared_site.worker()
    steps = [
        step("book", "note", {"value": "{{ item }}"}, undo={"tool": "note"}),
        {"id": "paid", "waitFor": {"event": "payment", "key": "{{ item }}"}},
    ]
    document = flow({"id": "each", "forEach": "{{ input }}", "steps": steps})
    id = web.api("POST", "runs", {"workflow": document, "input": [MARKUP, 7], "priority": 3}, 201)[
        "id"
    ]
    until(lambda: web.get(f"/api/runs/{id}/steps/each.0.paid").json().get("waitsFor"))
    page = web.get(f"/runs/{id}/steps/each.0.paid", follow_redirects=True)
    item_page = web.get(page.url.path.partition("/steps/")[0]).text
    assert "waits for payment with the key &lt;b&gt;&amp;" in item_page and MARKUP not in item_page

    for key in (MARKUP, 7):
        sent = web.api(
            "POST", "events", {"event": "payment", "key": key, "data": key, "id": key}, 202
        )
    again = web.api("POST", "events", {"event": "payment", "id": "7"}, 202)
    assert again == sent | {"isRepeat": True}
    assert web.api("POST", "events", {"event": "a b"}, 400)["error"]["code"] == "bad_input"
    state = web.api("GET", f"runs/{id}?wait=60")
    assert (state["output"], state["priority"]) == ([MARKUP, 7], 3)
    assert [one["takenBy"] for one in web.all_of("events", limit=1)] == [
        [{"run": id, "step": f"each.{index}.paid"}] for index in (1, 0)
    ]

    web.api("POST", f"runs/{id}/undo")
    assert web.api("GET", f"runs/{id}?wait=60")["undone"]
    assert web.api("GET", f"runs/{id}/steps/each.1.book")["undo"]["status"] == "done"
    assert "Its steps were undone" in web.get(f"/runs/{id}").text

    later = web.api("POST", "runs", {"workflow": document, "input": [], "delay": "1h"}, 201)
    assert later["heldFor"] == "start" and "It begins at" in web.get(f"/runs/{later['id']}").text
