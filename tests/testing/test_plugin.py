"""The fixture, in a pytest run of a user's, with the examples of the manual."""

import pytest

from tests.support.manual import examples

PAGE = "docs/topics/testing.md"
PATCHING = """
import tools

def test_a_patch_of_the_tools_module_applies(briefrun, monkeypatch):
    class payments:
        charge = staticmethod(lambda order, cents: {"id": order})

    monkeypatch.setattr(tools, "payments", payments, raising=False)
    assert briefrun.start("order.md", {"order": "A7", "cents": 5}).step("pay").output["id"] == "A7"
"""


def pytest_in(site, *arguments):
    (temporary := site.folder / "tmp").mkdir(exist_ok=True)
    env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "TMPDIR": str(temporary)}
    return site.cli("-q", "-p", "runner.testing.plugin", *arguments, program="pytest", env=env)


@pytest.mark.slow
def test_the_examples_pass_and_leave_nothing_behind(empty_site):
    site, (tools, *tests) = empty_site, examples(PAGE, "python")
    site.write("order.md", examples(PAGE, "markdown")[0])
    site.write("tools.py", tools)
    site.write("test_order.py", "\n\n".join(tests))
    site.write("test_patching.py", PATCHING)
    assert "3 passed" in pytest_in(site, "test_order.py").stdout
    assert "1 passed" in pytest_in(site, "test_patching.py", "-W", "error").stdout
    assert not (site.folder / ".briefrun").exists()
    assert [*(site.folder / "tmp").glob("briefrun-*")] == []


@pytest.mark.slow
def test_the_plugin_imports_nothing_until_its_fixture_is_used(empty_site):
    empty_site.write(
        "test_other.py",
        "import sys\n"
        "def test_modules():\n"
        "    ours = {name for name in sys.modules if name.startswith(('runner', 'pydantic'))}\n"
        "    assert ours == {'runner', 'runner.testing', 'runner.testing.plugin'}\n",
    )
    assert "1 passed" in pytest_in(empty_site).stdout
