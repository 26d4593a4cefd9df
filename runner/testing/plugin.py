"""The pytest plugin, which offers the fixture `briefrun`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from runner.testing.harness import Harness


@pytest.fixture
def briefrun() -> Iterator["Harness"]:
    """Runs workflows in this process, with tools replaced and waits skipped.

    It is a `runner.testing.Harness`.
    """
    from runner.testing.harness import Harness

    with Harness() as harness:
        yield harness
