import pytest

from runner.state.plan import Plan
from runner.workflow import Workflow


@pytest.fixture
def start(stores):
    """Starts runs in the store alone, with no database and no worker."""

    def start(document, count=1):
        return stores.todos.start(Plan(Workflow.model_validate(document)), 1, ["null"] * count).ids

    return start
