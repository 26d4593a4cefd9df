"""The source keeps to the conventions of CONTRIBUTING.md."""

import re
from collections import defaultdict

import pytest

from runner.execution.kinds import EXECUTE
from runner.workflow.kinds import KINDS
from tests.support.site import ROOT

MODULES = [
    path.relative_to(ROOT)
    for package in ("runner", "workers")
    for path in (ROOT / package).rglob("[!_]*.py")
]
SAME_JOBS = [
    {"runner/cli", "runner/client", "runner/web/api", "runner/web/pages"},
    {"runner/workflow/kinds", "runner/execution/kinds"},
]


def test_modules_share_a_name_only_if_they_do_the_same_job():
    folders = defaultdict(set)
    for module in MODULES:
        folders[module.name].add(module.parent.as_posix())
    shared = {name: found for name, found in folders.items() if len(found) > 1}
    assert {n: f for n, f in shared.items() if not any(f <= same for same in SAME_JOBS)} == {}


def test_both_tables_have_the_same_kinds_of_step():
    assert {kind.kind for kind in KINDS} == EXECUTE.keys()


def test_only_the_kinds_own_code_knows_their_classes():
    classes = re.compile(rf"\b({'|'.join(kind.__name__ for kind in KINDS)})\b")
    others = (path for path in MODULES if path.parent.name not in ("kinds", "agent_step"))
    assert [path for path in others if classes.search((ROOT / path).read_text())] == []


@pytest.mark.parametrize("page", ["docs/architecture.md", "CONTRIBUTING.md"])
def test_the_paths_that_a_page_names_exist(page):
    paths = re.findall(r"`((?:runner|workers|tests)/[\w/.]*)`", (ROOT / page).read_text())
    assert paths
    assert [path for path in paths if not (ROOT / path).exists() and "check.py" not in path] == []


def test_each_package_has_a_folder_of_tests():
    packages = {path.parts[1] for path in MODULES if path.parts[0] == "runner"}
    assert {name for name in packages if not any((ROOT / "tests" / name).glob("test_*"))} == set()
