from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from runner.common.errors import PermanentError, ToolError
from tests.support import until
from tests.support.site import is_running


@pytest.fixture
def run(use):
    use.set(allow_commands=True, max_payload_bytes=100_000, max_results_bytes=100_000)
    return lambda *args, **more: use("run_command", args=list(args), **more)


def test_commands_are_off_until_a_setting_allows_them(use):
    with pytest.raises(PermanentError, match="BRIEFRUN_ALLOW_COMMANDS"):
        use("run_command", args=["touch", "made"])
    assert use("list_files") == []


def test_a_program_gets_its_arguments_as_they_are_and_none_of_our_settings(run, monkeypatch):
    monkeypatch.setenv("BRIEFRUN_SECRET_A", "hidden")
    assert run("echo", "$HOME; *", 5) == {"stdout": "$HOME; * 5\n", "stderr": "", "path": None}
    Path("workspace/sub").mkdir()
    done = run("sh", "-c", "echo $A$BRIEFRUN_SECRET_A; pwd >&2", env={"A": 1}, cwd="sub")
    assert (done["stdout"], Path(done["stderr"].strip()).name) == ("1\n", "sub")


def test_output_reaches_its_file_only_on_success(run, use):
    assert run("echo", "good", stdout_to="out/a")["path"] == "out/a"
    with pytest.raises(ToolError, match='"sh" exited with status 3: why'):
        run("sh", "-c", "echo half; echo why >&2; exit 3", stdout_to="out/a")
    assert [file.read_text() for file in Path("workspace/out").iterdir()] == ["good\n"]


def test_what_cannot_work_fails_for_good(run):
    for args, more, message in [
        (["echo hi"], {}, "no shell"),
        (["yes"], {}, "stdout_to"),
        (["true"], {"cwd": ".."}, "outside the workspace"),
        (["true"], {"stdout_to": "../a"}, "outside the workspace"),
    ]:
        with pytest.raises(PermanentError, match=message):
            run(*args, **more)


def test_its_whole_process_group_ends_with_it_or_with_its_attempt(run, use):
    left = int(run("sh", "-c", "sleep 600 & echo $!")["stdout"])
    until(lambda: not is_running(left))
    file = Path("workspace/pids")
    with ThreadPoolExecutor() as pool:
        call = pool.submit(run, "sh", "-c", "sleep 600 & echo $$ $! > pids; wait")
        pids = until(lambda: file.exists() and file.read_text().split())
        use.ctx.stop.set()
        with pytest.raises(ToolError, match="stopped"):
            call.result()
    until(lambda: not any(is_running(int(pid)) for pid in pids))


def test_output_is_exact_or_asks_for_its_encoding(run):
    with pytest.raises(PermanentError, match=r'0xE9 is not UTF-8.*"encoding"'):
        run("printf", r"caf\351")
    assert run("printf", r"caf\351", encoding="cp1252")["stdout"] == "café"
    assert run("printf", r"a\0b")["stdout"] == "a\0b"
    assert run("sh", "-c", r"printf 'caf\351' >&2")["stderr"] == r"caf\xe9"
    with pytest.raises(PermanentError, match='not an "encoding"'):
        run("touch", "made", encoding="slip")
    assert not Path("workspace/made").exists()
