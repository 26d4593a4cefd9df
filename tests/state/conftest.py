import pytest

from runner.state.plan import Plan
from runner.workflow import Workflow


@pytest.fixture
def start(stores):
    """Starts runs in the store alone, with no database and no worker."""

    def start(document, count=1):
        batches = stores.todos.start(Plan(Workflow.model_validate(document)), 1, ["null"] * count)
        return [id for started in batches for id in started.ids]

    return start
