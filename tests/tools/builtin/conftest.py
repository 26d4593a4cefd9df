import pytest

from tests.support.calling import Caller


@pytest.fixture
def use(tmp_path, monkeypatch):
    """Call a built-in tool in this process, with `tmp_path / "workspace"` as its workspace."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "workspace").mkdir()
    return Caller()
