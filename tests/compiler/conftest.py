import os
from pathlib import Path

import pytest

from runner.common.errors import InputError
from runner.common.settings import Limits
from runner.compiler import load
from runner.workflow import ToolSpec
from tests.support.model_server import ScriptedModel
from tests.support.site import Site

TOOLS = {name: ToolSpec(name=name) for name in ("word_count", "slugify", "save_draft", "a.b-c")}
WITH_LOOKALIKES = TOOLS | {name: ToolSpec(name=name) for name in ("wait_for", "block")}
"""A user's tools may have the names of these two kinds of step."""


@pytest.fixture
def compiled(tmp_path, monkeypatch):
    """Save text or bytes under a name, and load that file."""
    monkeypatch.chdir(tmp_path)

    def compile_file(content, name="job.md", tools=TOOLS, **limits):
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return load(name, tools, Limits(**limits))

    return compile_file


@pytest.fixture
def refusal(compiled):
    """The message that a file is refused with."""

    def refuse(*args, **limits):
        with pytest.raises(InputError) as caught:
            compiled(*args, **limits)
        return str(caught.value)

    return refuse


@pytest.fixture
def library(tmp_path):
    """A site with the library's tools, whose `model` is scripted."""
    with Site(tmp_path, Path(__file__).with_name("library.py")) as site, ScriptedModel() as model:
        os.environ.update(model.env)
        site.model = model
        yield site


@pytest.fixture
def propose(library):
    """Compile a brief, with the model saying these things."""

    def compile_brief(text, *script, **options):
        library.model.play(list(script))
        library.model.requests.clear()
        return library.client.compile(library.write("job.md", text), **options)

    return compile_brief
