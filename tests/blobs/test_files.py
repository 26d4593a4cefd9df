"""Tools pass files and bytes through the blob store."""

import gzip
import io
import os
import tempfile
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runner import File, InputError
from runner.blobs.blob_store import BlobStore
from runner.blobs.run_blobs import RunBlobs
from runner.blobs.sealed_files import _FLAG, Sealing, unsealed
from runner.common.masking import Secrets
from tests.support import flow, step
from tests.support.api import Api
from tests.support.model_server import ScriptedModel, call
from tests.support.receivers import MailReceiver

EXPORT = step("file", "export", {"text": "a,b\n1,2\n"})


def test_a_file_keeps_its_bytes_through_values_lists_and_sub_workflows(any_store):
    any_store.client.add(flow(step("t", "text_of", {"file": "{{ input.f }}"}), name="inner"))
    run = any_store.finish(
        flow(
            EXPORT,
            step("more", "report"),
            {"id": "all", "value": "{{ [file] + more.files }}"},
            step("texts", "text_of", {"file": "{{ item }}"}, forEach="{{ all }}"),
            {"id": "sub", "workflow": "inner", "args": {"f": "{{ all[1] }}"}},
            step("table", "read_csv", {"path": "{{ file }}"}),
            output=["{{ texts }}", "{{ sub }}", "{{ table }}", "{{ file.name }} {{ file.size }}"],
        )
    )
    assert run.output() == [["a,b\n1,2\n", "ab", ""], "ab", [{"a": "1", "b": "2"}], "export.csv 8"]
    assert run.output("more", part="files.0").save("copy").read_bytes() == b"ab"
    assert run.state().steps[0].output.read() == b"a,b\n1,2\n"
    assert run.state().model_dump(mode="json")["steps"][0]["output"].keys() == {*run.output("file")}


def test_a_file_of_several_parts_comes_back_whole(any_store):
    run = any_store.finish(flow(step("file", "export", {"text": "0123456", "times": 3_000_000})))
    assert run.output().read() == b"0123456" * 3_000_000


def test_bytes_come_back_as_bytes(data_site):
    run = data_site.finish(
        flow(
            step("a", "raw"),
            step("kind", "kind_of", {"value": "{{ a.data }}"}),
            step("saved", "write_file", {"path": "a.bin", "content": "{{ a.data }}"}),
            step("file", "echo", {"value": "{{ a.data }}"}),
            step("n", "length", {"data": "{{ file }}"}),
        )
    )
    assert (run.output("kind"), run.output()) == ("bytes", 256)
    assert run.state().steps[0].output == {"data": bytes(range(256))}
    assert (data_site.folder / "workspace/a.bin").read_bytes() == bytes(range(256))


@pytest.mark.slow
def test_an_isolated_tool_takes_and_gives_files(any_store):
    run = any_store.finish(flow(EXPORT, step("loud", "shouted", {"file": "{{ file }}"})))
    assert (run.output().name, run.output().read()) == ("loud-export.csv", b"A,B\n1,2\n")


def test_only_a_file_itself_opens_a_blob(data_site):
    file = data_site.finish(flow(EXPORT)).output()
    reading = flow(step("t", "text_of", {"file": "{{ input }}"}))
    run = data_site.start(reading, dict(file))
    data_site.work()
    assert "must be a file that a step has given" in run.summary().error
    assert data_site.finish(reading, file).output() == "a,b\n1,2\n"
    with pytest.raises(InputError, match="only a tool can return that"):
        data_site.start(reading, File(b"new"))


def test_a_model_passes_on_the_files_of_its_own_run_only(data_site):
    foreign = dict(data_site.finish(flow(step("f", "export", {"text": "private"}))).output())
    own = dict(data_site.finish(flow(EXPORT)).output())
    agent = {"id": "a", "content": "Read it.", "toolNames": ["export", "text_of"]}
    with ScriptedModel() as model:
        os.environ.update(model.env)
        calls = [call("export", text="a,b\n1,2\n"), call("text_of", file=own)]
        model.play([*calls, call("text_of", file=foreign), "Done."])
        data_site.finish(flow(agent))
    given, read, refused = (one["messages"][-1]["content"] for one in model.requests[1:])
    assert own["digest"] in given and "blob" not in given and read == "a,b\n1,2\n"
    assert "must be a file that a step has given" in refused


def test_a_secret_in_a_file_is_not_stored_and_only_a_worker_that_has_it_gets_it(data_site):
    data_site.set(secret_db="hunter2-secret")
    export = step("file", "export", {"text": "key={{ secrets.DB }};"})
    saving = step("w", "write_file", {"path": "out", "content": "{{ file }}"})
    run = data_site.start(flow(export, {"id": "ok", "approval": "Go on?"}, saving))
    data_site.work()
    assert b"hunter2" not in data_site.blobs()[0].read_bytes()
    assert run.output("file").read() == b"key=***;"
    del os.environ["BRIEFRUN_SECRET_DB"]
    run.decide("ok", True)
    data_site.work()
    assert "Give this worker that value" in run.summary().error
    data_site.set(secret_other="hunter2-secret")
    run.retry()
    data_site.work()
    assert (data_site.folder / "workspace/out").read_text() == "key=hunter2-secret;"


PIECES = st.sampled_from([b"hunter2", b"hunt", b"er2", b"pin", b" ", _FLAG, _FLAG[:5], b"-" * 12])


@given(st.lists(st.lists(PIECES).map(b"".join)), st.integers(1, 50))
def test_sealing_loses_nothing_wherever_the_chunks_end(chunks, size):
    secrets = Secrets()
    secrets.include({"A": "hunter2", "B": "pin"})
    stored = b"".join(Sealing(chunks, secrets))
    again = [stored[at : at + size] for at in range(0, len(stored), size)]
    assert b"hunter2" not in stored
    assert b"".join(unsealed(again, "f", secrets)) == b"".join(chunks)


def test_a_file_past_the_limit_fails_its_step(data_site):
    run = data_site.start(flow(EXPORT))
    data_site.work(max_file_bytes=7)
    assert "BRIEFRUN_MAX_FILE_BYTES" in run.summary().error and not data_site.blobs()


def test_a_file_is_made_of_all_that_its_source_holds(tmp_path):
    with tempfile.NamedTemporaryFile() as named, tempfile.TemporaryFile() as nameless:
        named.write(b"abc"), nameless.write(b"abc")
        files = [File(named), File(nameless), File(io.BytesIO(b"abc")), File(bytearray(b"abc"))]
    (tmp_path / "a.gz").write_bytes(gzip.compress(b"abc"))
    with gzip.open(tmp_path / "a.gz") as packed:
        files.append(File(packed))
    assert [(file.read(), file.size) for file in files] == [(b"abc", 3)] * 5
    assert len([File(tmp_path / "a.gz") for _ in range(5000)]) == 5000
    with pytest.raises(TypeError, match='"rb"'):
        File(io.StringIO("abc"))
    with pytest.raises(ValueError, match="not an ordinary file"):
        File(tmp_path)


def test_a_download_is_attached_to_an_email_whose_values_stay_text(data_site):
    with Api() as api, closing(MailReceiver()) as mail:
        mail.start()
        data_site.set(smtp_url=mail.url)
        api.answers = [(200, {}, b"\0\xff")]
        joined = "{% for name in input %}<li title='{{ name }}'>{{ name }}</li>{% endfor %}"
        args = {"to": "a@x.test", "subject": "Hi", "body": "", "attachments": ["{{ got.body }}"]}
        data_site.finish(
            flow(
                step("got", "http_request", {"url": f"{api.url}/a.bin", "download": True}),
                step("joined", "send_email", {**args, "html": joined}),
                step("whole", "send_email", {**args, "html": "{{ input[0] }}\n"}),
            ),
            ["<b>'"],
        )
    bodies = [message.get_body().get_content().strip() for message in mail.messages]
    assert bodies == ["<li title='&lt;b&gt;&#x27;'>&lt;b&gt;&#x27;</li>", "<b>'"]
    [attached] = mail.messages[0].iter_attachments()
    assert (attached.get_filename(), attached.get_content()) == ("a.bin", b"\0\xff")


def test_a_file_has_what_was_flushed_later_and_is_never_taken_for_an_earlier_one(data_site):
    store = RunBlobs(BlobStore(data_site.stores.settings), Secrets(), lambda: "installation/run")
    with tempfile.NamedTemporaryFile("w") as written:
        written.write("a,b\n" * 5000)
        unflushed = File(written.name)
    stored = store.store.whole(store.encode(unflushed, "it"))
    assert (stored.size, stored.read()) == (20_000, b"a,b\n" * 5000)

    files = [File(data_site.write("page.txt", text)) for text in ("aaa", "bbb")]
    with pytest.raises(InputError, match=r'"page.txt" cannot be read: it was overwritten'):
        store.encode(files, "it")
