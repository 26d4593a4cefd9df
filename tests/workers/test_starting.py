import pytest


@pytest.mark.parametrize(
    ("module", "spared"),
    [
        ("workers.celery", "sqlalchemy httpx fastapi"),
        ("runner.cli", "pydantic redis sqlalchemy"),
        ("runner.client.client", "runner.agent_loop runner.authoring.drafting httpx fastapi"),
        ("runner.client.client", "runner.compiler runner.llm runner.tools sqlalchemy"),
    ],
)
def test_a_start_imports_nothing_large_that_it_can_do_without(site, module, spared):
    listing = f"import sys, {module}; print(*sys.modules)"
    loaded = site.cli("-P", "-c", listing, program="python").stdout.split()
    assert module in loaded and not {*spared.split()} & {*loaded}
