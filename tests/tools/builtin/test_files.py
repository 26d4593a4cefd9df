import os
from pathlib import Path

import pytest

from runner.common.errors import PermanentError, ToolError
from runner.tools.builtin.workspace import Workspace


def test_files_are_written_listed_and_read_as_they_are(use):
    assert use("write_file", path="./a/b.txt", content="é\r\n{{ x }}") == "a/b.txt"
    use("write_file", path="c.json", content={"n": 1})
    assert use("read_file", path="a/b.txt") == "é\r\n{{ x }}"
    assert use("read_file", path="c.json") == '{\n  "n": 1\n}\n'
    assert use("list_files") == ["c.json"]
    assert use("list_files", pattern="**") == ["a/b.txt", "c.json"]
    assert use("list_files", folder="a", pattern="*.txt") == ["a/b.txt"]
    for tool, args in [("list_files", {"folder": "slip"}), ("read_file", {"path": "slip"})]:
        with pytest.raises(ToolError, match="No such file"):
            use(tool, **args)


def test_a_file_is_replaced_whole_or_not_at_all(use):
    file = Path("workspace/a")
    file.write_text("old")
    file.chmod(0o600)
    with file.open() as reader:
        use("write_file", path="a", content="new")
        assert (reader.read(), file.stat().st_mode & 0o777) == ("old", 0o600)
    use.ctx.stop.set()
    with pytest.raises(ToolError, match="stopped"):
        use("write_file", path="a", content="late")
    assert (list(file.parent.iterdir()), file.read_text()) == ([file], "new")


@pytest.mark.parametrize(
    "path", ["../out/a", "{}/out/a", "file", "folder/a", "dangling", "loop/../folder/a", "a\0"]
)
def test_nothing_outside_the_workspace_is_reached(use, tmp_path, path):
    (out := tmp_path / "out").mkdir()
    (out / "a").write_text("private")
    links = {"file": out / "a", "folder": out, "dangling": out / "new", "loop": "loop"}
    for name, target in links.items():
        Path("workspace", name).symlink_to(target)
    calls = {"read_file": {}, "read_csv": {}, "write_file": {"content": ""}}
    for tool, args in (calls | {"write_csv": {"rows": []}}).items():
        with pytest.raises(PermanentError, match=r"outside the workspace|cannot name a file"):
            use(tool, path=path.format(tmp_path), **args)
    assert use("list_files", pattern="*/*") == use("list_files", pattern="**/*") == []
    assert [file.read_text() for file in out.iterdir()] == ["private"]


def test_what_is_no_small_text_file_of_the_users_is_refused(use):
    use.set(workspace=".", max_payload_bytes=5, max_value_bytes=5)
    os.mkfifo("pipe")
    Path("large").write_text("123456")
    Path("latin").write_bytes(b"caf\xe9")
    faults = {"pipe": "ordinary", "large": "MAX_VALUE_BYTES", "latin": '"encoding"'}
    for path, message in (faults | {".env": "own files", ".briefrun/x": "own files"}).items():
        with pytest.raises(PermanentError, match=message):
            use("read_file", path=path)
    assert use("read_file", path="latin", encoding="cp1252") == "café"


def test_our_database_is_refused_within_the_workspace_and_by_a_hard_link(use):
    use.set(database_url="sqlite:///workspace/runs.db")
    Path(".briefrun").mkdir()
    Path(".briefrun/token").write_text("private")
    Path("workspace/copy").hardlink_to(".briefrun/token")
    for path in ("runs.db", "runs.db-wal", "copy"):
        for tool, args in {"read_file": {}, "write_file": {"content": ""}}.items():
            with pytest.raises(PermanentError, match="own files"):
                use(tool, path=path, **args)
    assert use("list_files") == []


@pytest.mark.parametrize("tool", ["read_file", "write_file"])
def test_a_link_that_appears_after_the_check_is_not_followed(use, tmp_path, monkeypatch, tool):
    (out := tmp_path / "out").mkdir()
    (out / "a").write_text("private")
    locate = Workspace.locate

    def locate_and_then_link(workspace, path):
        found = locate(workspace, path)
        Path("workspace/folder").symlink_to(out)
        return found

    monkeypatch.setattr(Workspace, "locate", locate_and_then_link)
    with pytest.raises(PermanentError, match="folder/a"):
        use(tool, path="folder/a", **({"content": ""} if tool == "write_file" else {}))
    assert [file.read_text() for file in out.iterdir()] == ["private"]
