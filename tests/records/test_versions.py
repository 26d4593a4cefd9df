from concurrent.futures import ThreadPoolExecutor

import pytest

from runner import InputError, NotFoundError, Workflow
from runner.records.versions import Versions, approve_version, reject_version
from tests.support import flow, step


def add(versions, value, name="job", promote=True):
    workflow = Workflow.model_validate(flow(step("a", "echo", {"value": value}), name=name))
    return versions.add(workflow, brief=None, origin="file", fingerprint="f", promote=promote)


@pytest.fixture
def versions(connect):
    return Versions(connect())


def test_people_who_add_at_once_get_a_number_each(connect):
    people = [Versions(connect()) for _ in range(8)]
    with ThreadPoolExecutor(8) as pool:
        added = list(pool.map(add, people, range(8)))
        same = list(pool.map(add, people, ["same"] * 8))
    assert sorted(version.version for version in added) == list(range(1, 9))
    assert {version.version for version in same} == {9}


def test_adding_stored_content_makes_no_version_but_makes_it_current(versions):
    assert [add(versions, value).version for value in ("old", "new", "old")] == [1, 2, 1]
    assert [version.current for version in versions.history("job")] == [True, False]
    assert versions.find("job").version == 1


def test_a_tried_file_never_becomes_current(versions):
    assert not add(versions, "tried", promote=False).current
    with pytest.raises(NotFoundError, match="no current version"):
        versions.find("job")
    add(versions, "added")
    add(versions, "tried", promote=False)
    assert [str(version) for version in versions.workflows()] == ["job@2"]


def test_approving_rolls_back_and_rejecting_falls_back(versions, connect):
    for value in range(3):
        add(versions, value)
    with connect().writing(exclusive=True) as session:
        assert approve_version(session, "job@1").current
        assert reject_version(session, "job@1").status == "rejected"
    assert versions.find("job").version == 3


def test_a_version_comes_back_exactly(versions, connect):
    value = {"z": "\0\ud800", "a": [10**30, 0.1, [], {}]}
    add(versions, value, name="отчёт")
    stored = Versions(connect()).workflow("отчёт", 1).steps[0].args["value"]
    assert list(stored.items()) == list(value.items())


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        ("jb", 'Did you mean "job"'),
        ("job@7", "no version 7; its latest is 1"),
        ("job@latest", "with a number for V"),
        ("job@99999999999999999999", "with a number for V"),
        ("a\0b", "not a workflow's name"),
    ],
)
def test_a_bad_reference_is_explained(versions, reference, message):
    add(versions, 1)
    with pytest.raises(InputError, match=message):
        versions.find(reference)
