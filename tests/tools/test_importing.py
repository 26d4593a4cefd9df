import sys
from pathlib import Path

import pytest

from runner.common.errors import InputError
from runner.tools import ToolContext, load_tools

CTX = ToolContext(run_id="r", step_id="s", attempt=1, idempotency_key="k")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    for name in [name for name in sys.modules if name.startswith("shop_")]:
        del sys.modules[name]


def write(file, name="greet", result="'hi'", before=""):
    Path(file).parent.mkdir(exist_ok=True)
    Path(file).write_text(
        f"{before}\nfrom runner.tools import tool\n@tool\ndef {name}():\n    return {result}\n"
    )


def results(setting):
    return {tool.name: tool.call({}, CTX) for tool in load_tools(setting)}


def test_the_default_is_tools_py_if_there_is_one():
    assert results(None) == {}
    write("tools.py")
    assert results(None) == {"greet": "hi"}


def test_files_of_one_name_and_modules_load_side_by_side():
    write("a/tools.py", "one", "1")
    write("b/tools.py", "two", "2")
    write("shop_tools.py", "three", "3")
    assert results("a/tools.py, b/tools.py,shop_tools,") == {"one": 1, "two": 2, "three": 3}


def test_a_file_may_import_its_siblings_and_their_tools():
    write("lib/shop_base.py", "one", "1")
    write("lib/tools.py", "two", "one() + 1", before="from shop_base import one")
    assert results("lib/shop_base.py,lib/tools.py") == {"one": 1, "two": 2}


@pytest.mark.parametrize("name", ["runner", "workers"])
def test_a_users_file_never_stands_in_for_our_packages(name):
    write(f"{name}.py", result=f"{name}.__file__", before=f"import {name}")
    assert Path(results(f"{name}.py")["greet"]).parts[-2:] == (name, "__init__.py")
    with pytest.raises(InputError, match=f"name your file {name}.py"):
        load_tools(name)


def test_postponed_annotations_and_dataclasses_work():
    Path("tools.py").write_text(
        "from __future__ import annotations\n"
        "import dataclasses\n"
        "from runner.tools import tool\n"
        "@dataclasses.dataclass\n"
        "class Box:\n    size: int\n"
        "@tool\n"
        "def measure(box: Box) -> NotImported:\n    return box.size\n"
    )
    assert load_tools(None).get("measure").call({"box": {"size": "3"}}, CTX) == 3


def test_what_a_file_prints_stays_off_stdout(capsys):
    write("tools.py", before="print('loading')")
    load_tools(None)
    assert capsys.readouterr() == ("", "loading\n")


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("def broken(:", "SyntaxError"),
        ("import shop_absent", "No module named 'shop_absent'"),
        ("import json; json.loads('x')", "JSONDecodeError"),
        ("raise SystemExit(3)", "sys.exit(3)"),
        ("from runner.tools import tool; tool(rat=1)(lambda: 0)", "Did you mean"),
    ],
)
def test_a_failed_import_names_the_file_the_line_and_the_cause(code, cause):
    Path("tools.py").write_text(f"\n{code}\n")
    with pytest.raises(InputError, match=r"^tools\.py:2: cannot load the tools: ") as caught:
        load_tools(None)
    assert cause in str(caught.value)


def test_a_missing_file_or_module_is_named():
    with pytest.raises(InputError, match=r"absent\.py: no such tools file"):
        load_tools("absent.py")
    with pytest.raises(InputError, match=r"shop_absent: .*No module named"):
        load_tools("shop_absent")


def test_two_tools_of_one_name_are_refused_with_both_places():
    write("a.py")
    write("b.py")
    with pytest.raises(InputError, match=r'b\.py:3: two tools are named "greet".* a\.py:3'):
        load_tools("a.py,b.py")
