"""A result past the limits goes to the blob store, and is whole wherever it is read."""

import asyncio
import json
import socket
import threading

import pytest

from runner import AsyncClient, ConflictError, InputError, NotFoundError
from runner.blobs.blob_store import BlobStore
from runner.common.errors import TooLargeError
from runner.common.settings import Limits
from runner.state.worker_registry import WorkerProfile
from runner.workflow.values import encode_result
from tests.support import flow, step, until
from tests.support.servers import free_port

ROWS = [{"id": n, "note": "x" * 40} for n in range(200)]
LOAD = step("load", "rows", {"count": 200})


def fields(site, run):
    return site.client._services.history.snapshot(run.id).fields


def test_redis_holds_a_reference_and_the_next_step_gets_the_value(any_store):
    run = any_store.finish(flow(LOAD, step("copy", "echo", {"value": "{{ load }}"})))
    state = run.state()
    assert state.output == state.steps[0].output == run.output("load") == run.output() == ROWS
    assert any_store.client.runs()[0].output == run.step("copy").output == ROWS
    assert all(len(fields(any_store, run)[f"output:{id}"]) < 1500 for id in ("load", "copy"))
    text = json.dumps(ROWS, separators=(",", ":"))
    shown = {"largeValue": True, "size": len(text), "start": text[:500]}
    assert state.model_dump()["output"] == state.shown_output == shown
    assert run.arguments("copy") == {"value": "{{ load }}"}
    assert run.output("load", part="199.id") == 199


def test_what_fits_the_limits_needs_no_store(data_site):
    each = step("each", "rows", {"count": 25}, forEach="{{ [1, 2, 3] }}")
    wide = step("wide", "rows", {"count": 1, "note": "é" * 900})
    run = data_site.finish(flow(each, wide, {"id": "same", "value": "{{ each }}"}))
    assert len(run.output()) == 3 and not data_site.blobs()


def test_every_way_of_making_a_result_may_make_a_large_one(data_site):
    inner = flow(step("a", "echo", {"value": "{{ input.rows }}"}), name="inner")
    data_site.client.add(inner)
    rounds = {"until": "{{ previous is not none }}", "collect": "{{ output }}"}
    count = step("n", "echo", {"value": "{{ (load | length) + item }}"})
    run = data_site.finish(
        flow(
            LOAD,
            {"id": "kept", "value": "{{ load | selectattr('id', 'ge', 50) | list }}"},
            step("each", "echo", {"value": "{{ item }}"}, forEach="{{ load }}"),
            step("halves", "echo", {"value": "{{ item }}"}, forEach="{{ [load[:99], load[99:]] }}"),
            step("pages", "rows", {"count": 200}, repeat=rounds),
            {"id": "sub", "workflow": "inner", "args": {"rows": "{{ load }}"}},
            {"id": "block", "forEach": "{{ [1, 2] }}", "steps": [count]},
            output={"all": "{{ halves[0] + halves[1] }}", "sub": "{{ sub }}"},
        )
    )
    assert run.output() == {"all": ROWS, "sub": ROWS}
    outputs = {one.id: one.output for one in run.state().steps}
    assert (outputs["kept"], outputs["each"], outputs["pages"]) == (ROWS[50:], ROWS, ROWS * 2)
    assert outputs["block"] == [201, 202] and run.output("halves.1") == ROWS[99:]
    assert run.child(run.step("sub").child).summary().input == {"rows": ROWS}
    assert max(map(len, fields(data_site, run).values())) < 2500


def test_the_items_of_a_list_take_no_more_of_redis_than_the_limit_and_their_references(data_site):
    run = data_site.finish(
        flow(step("each", "rows", {"count": 30}, forEach="{{ input }}")), [0] * 9
    )
    inline = [t for name, t in fields(data_site, run).items() if "output:each." in name]
    assert sum("\t" not in text for text in inline) == 2 and run.output() == [ROWS[:30]] * 9


def test_an_undo_and_a_clean_up_see_the_whole_result(data_site):
    undo = {"tool": "record", "args": {"name": "undone", "value": "{{ output | length }}"}}
    tidy = step("tidy", "record", {"name": "tidied", "value": "{{ load | length }}"}, always=True)
    run = data_site.start(flow({**LOAD, "undo": undo}, step("b", "fail", onError="undo"), tidy))
    until(lambda: data_site.work() or run.summary().finished_at)
    assert run.summary().undone
    assert [(data_site.folder / name).read_text() for name in ("undone", "tidied")] == ["200"] * 2


@pytest.mark.slow
def test_a_template_may_work_through_fifty_thousand_rows(data_site):
    ids = "{{ load | selectattr('id', 'ge', 1) | rejectattr('id', 'eq', 5) | list | length }}"
    load = step("load", "rows", {"count": 50_000, "note": "x" * 400})
    assert data_site.finish(flow(load, {"id": "n", "value": ids})).output() == 49_998


def test_data_that_looks_like_a_reference_stays_data(data_site):
    stored = fields(data_site, data_site.finish(flow(LOAD)))["output:load"]
    for forged in (json.loads(stored), stored, {"largeValue": True, "size": 1, "start": "["}):
        run = data_site.finish(flow(step("a", "echo", {"value": "{{ input }}"})), forged)
        assert run.output() == run.summary().output == forged


def test_a_secret_is_sealed_in_the_blob_and_restored_for_the_next_step(data_site):
    data_site.set(secret_db="hunter2-secret", secret_odd="blob", secret_kind="value")
    load = step("load", "rows", {"count": 200, "note": "{{ secrets.DB }}"})
    run = data_site.finish(flow(load, {"id": "n", "value": "{{ load[199].note | length }}"}))
    assert run.output() == len("hunter2-secret") and run.output("load", part="0.note") == "***"
    [blob] = data_site.blobs()
    assert "hunter2" not in blob.read_text() + json.dumps(fields(data_site, run))
    assert '"note":"***"' in run.step("load").shown_output["start"]


def test_a_worker_with_another_store_says_so_and_a_retry_finishes_the_run(data_site):
    wait = {"id": "ok", "approval": "Go on?"}
    run = data_site.start(flow(LOAD, wait, {"id": "n", "value": "{{ load | length }}"}))
    data_site.work()
    run.decide("ok", True)
    data_site.work(blob_url=str(data_site.folder / "elsewhere"))
    error = run.summary().error
    assert f"on the machine {socket.gethostname()}" in error and "BRIEFRUN_BLOB_URL" in error
    run.retry()
    data_site.work()
    assert run.output() == 200


def test_with_workers_on_several_machines_nothing_goes_into_one_machines_folder(data_site):
    profile = WorkerProfile(host="far", queues=["other"], slots=1, temporary=False, tools=[])
    registry = data_site.stores.worker_registry
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(type(registry), "serving", lambda _: [profile])
        run = data_site.start(flow(step("small", "rows", {"count": 2}), LOAD))
        data_site.work()
    assert 'step "load"' in (error := run.summary().error) and not data_site.blobs()
    assert "the workers on far cannot read" in error and "BRIEFRUN_BLOB_URL" in error


def test_a_damaged_blob_is_never_taken_for_the_result(data_site):
    run = data_site.finish(flow(LOAD))
    [blob] = data_site.blobs()
    blob.write_text(blob.read_text().replace("199", "991"))
    with pytest.raises(InputError, match="damaged"):
        run.output()
    blob.unlink()
    with pytest.raises(NotFoundError, match="restore it from a backup"):
        run.output()
    assert run.state().shown_output["start"].startswith('[{"id":0,')


@pytest.mark.slow
def test_a_step_waits_for_a_store_that_is_down_and_spends_no_retry(data_site, s3):
    data_site.set(blob_url=s3.url("outage"))
    wait = {"id": "ok", "approval": "Go on?"}
    run = data_site.start(flow(LOAD, wait, {"id": "n", "value": "{{ load | length }}"}))
    data_site.work()
    run.decide("ok", True)
    data_site.work(blob_url=f"s3://a:b@blobs/outage?endpoint=http://127.0.0.1:{free_port()}")
    waiting = run.step("n")
    assert (waiting.status, waiting.retries) == ("pending", 0)
    assert "blob store at s3://blobs/outage" in waiting.attempts[0].error
    data_site.worker()
    assert run.wait(60).output == 200


@pytest.mark.slow
def test_a_wrong_key_fails_the_step_and_is_not_shown(data_site, s3):
    run = data_site.start(flow(LOAD))
    data_site.work(blob_url=s3.url("refused", secret="not-the-secret"))
    error = run.summary().error
    assert "BRIEFRUN_BLOB_URL and the credentials" in error and "not-the-secret" not in error


def test_there_is_a_limit_and_it_is_found_without_copying_what_repeats():
    value = ["x"]
    for _ in range(60):
        value = [value, value]
    with pytest.raises(TooLargeError, match="BRIEFRUN_MAX_VALUE_BYTES"):
        encode_result(value, Limits(), "it")


def test_an_output_that_is_not_there_is_explained(data_site):
    run = data_site.start(flow(LOAD))
    with pytest.raises(ConflictError, match=r'step "load" .* no output, as its status is pending'):
        run.output("load")
    with pytest.raises(NotFoundError, match='Did you mean "load"'):
        run.output("lod")
    data_site.work()
    with pytest.raises(NotFoundError, match=r'has no "0\.nope"'):
        run.output(part="0.nope")


@pytest.mark.slow
def test_a_run_keeps_its_large_result_through_the_loss_of_redis(data_site):
    redis = data_site.own_redis()
    wait = {"id": "ok", "approval": "Go on?"}
    run = data_site.start(flow(LOAD, wait, {"id": "n", "value": "{{ load | length }}"}))
    data_site.work()
    data_site.stores.checkpointer.save_all()
    redis.redis.flushall()
    redis.restart()
    data_site.worker()
    assert run.decide("ok", True).wait(60).output == 200
    assert len(run.step("load").attempts) == 1


def test_an_async_client_fetches_a_large_output_off_the_event_loop(data_site, monkeypatch):
    id = data_site.finish(flow(step("load", "rows", {"count": 200}))).id
    threads, whole = [], BlobStore.whole

    def noting(store, text):
        threads.append(threading.current_thread())
        return whole(store, text)

    async def outputs():
        async with AsyncClient() as client:
            run = await client.get(id)
            views = [await run.wait(), await run.state(), await run.step("load")]
            views += await client.wait_all([run, run])
            return [*(view.output for view in views), await run.output("load")]

    monkeypatch.setattr(BlobStore, "whole", noting)
    assert [len(output) for output in asyncio.run(outputs())] == [200] * 6
    assert threads and threading.current_thread() not in threads
