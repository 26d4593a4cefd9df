"""Celery tasks as tools: their schemas, and calling them in our own worker."""

from datetime import date

import pytest
from celery import Celery, signals
from pydantic import BaseModel

from runner import InputError, celery_tool
from runner.tools import load_tools
from tests.support import flow, step
from tests.support.slot import Slot


class Size(BaseModel):
    width: int


def here():
    return "here"


def new_app(**options):
    options = {"backend": "cache+memory://"} | options
    return Celery("shop", broker="memory://", set_as_current=False, **options)


@pytest.fixture
def app():
    return new_app()


def run(site, made, args=None, **fields):
    site.write("tools.py", "from runner import tool\n@tool\ndef echo(**args): ...")
    return Slot(site, made).finish(site.start(flow(step("a", "echo", args, **fields))))


@pytest.mark.parametrize("options", [{}, {"autoretry_for": [OSError]}, {"pydantic": True}], ids=str)
@pytest.mark.parametrize("bind", [False, True])
def test_the_schema_comes_from_the_tasks_signature(shared_site, app, bind, options):
    def resize(size: Size, ctx, sharp: bool = False) -> str:
        """Resize a picture.

        Args:
            ctx: Where it is shown.
        """
        return f"{size.width} {ctx} {sharp}"

    def bound(self, size: Size, ctx, sharp: bool = False) -> str:
        return resize(size, ctx, sharp)

    bound.__doc__, bound.__name__ = resize.__doc__, "resize"
    task = app.task(bound if bind else resize, bind=bind, shared=False, **options)
    spec = celery_tool(task).spec
    assert (spec.name, spec.description) == ("resize", "Resize a picture.")
    assert list(spec.parameters["properties"]) == ["size", "ctx", "sharp"]
    assert spec.parameters["properties"]["ctx"] == {"description": "Where it is shown."}
    assert (spec.parameters["required"], spec.returns) == (["size", "ctx"], {"type": "string"})
    state = run(shared_site, celery_tool(task, name="echo"), {"size": {"width": 3}, "ctx": "web"})
    assert state.output == "3 web False"


def test_a_task_has_its_request_its_class_and_its_signals(shared_site, app):
    events = []

    class InContext(app.Task):
        def __call__(self, *args, **kwargs):
            events.append("context")
            return self.run(*args, **kwargs)

    @app.task(bind=True, base=InContext, shared=False)
    def echo(self, day: date, *rest, **more):
        events.append(self.request.id)
        if self.request.retries < 2:
            raise self.retry(countdown=0.01)
        return [day.year, more]

    signals.task_postrun.connect(
        note := lambda **_: events.append("after"), sender=echo._get_current_object()
    )
    state = run(shared_site, celery_tool(echo), {"day": "2031-01-02", "n": 1}, retry=0)
    signals.task_postrun.disconnect(note)
    assert (state.output, state.steps[0].retries) == ([2031, {"n": 1}], 0)
    assert events == ["context", events[1], "after"] * 3 and events[1]


def test_a_tasks_own_retries_end_at_its_limit(shared_site, app):
    failures = []
    options = {"max_retries": 1, "default_retry_delay": 0.01, "shared": False}

    @app.task(autoretry_for=[OSError], on_failure=lambda *given: failures.append(given), **options)
    def echo():
        raise OSError("disk")

    state = run(shared_site, celery_tool(echo), retry=0)
    assert (len(state.steps[0].attempts), state.error) == (2, 'step "a": OSError: disk')
    assert len(failures) == 1 and 'raise OSError("disk")' in state.steps[0].traceback


def test_an_app_that_sends_nothing_has_its_remote_task_called_here(shared_site, app):
    app.conf.task_always_eager = True
    echo = app.task(here, name="echo", shared=False)
    assert run(shared_site, celery_tool(echo, remote=True)).output == "here"


@pytest.mark.parametrize(("backend", "words"), [(None, "no result backend"), ("rpc://", "rpc://")])
def test_a_task_is_not_sent_if_its_result_could_not_be_read(shared_site, backend, words):
    state = run(shared_site, celery_tool("shop.echo", app=new_app(backend=backend)))
    assert state.steps[0].reason == "permanent"
    assert 'task "shop.echo" cannot be awaited' in state.error and words in state.error


def test_what_cannot_work_is_refused_at_once(app):
    task = app.task(here, name="shop.ship", shared=False)
    silent = app.task(here, name="shop.note", ignore_result=True, shared=False)
    for given, options, words in [
        (print, {}, "takes a Celery task"),
        (task.s(), {}, "takes a Celery task"),
        ("shop.ship", {}, "needs its Celery app"),
        ("shop.ship", {"app": "shop"}, "needs its Celery app"),
        ("shop.ship", {"app": app, "remote": False}, "can only be sent"),
        (task, {"app": app}, "is for a task that is given by name"),
        (silent, {"remote": True}, '"shop.note": it ignores its result'),
        (task, {"remote": True, "concurrency": 2}, "concurrency cannot apply"),
        (task, {"terminate": True}, "remote=True"),
        (task, {"remot": True}, 'no option "remot"'),
    ]:
        with pytest.raises(InputError, match=words):
            celery_tool(given, **options)


def test_a_tools_file_offers_them_under_the_tasks_short_names(empty_site):
    empty_site.write(
        "tools.py",
        "from celery import Celery\n"
        "from runner import celery_tool\n"
        "app = Celery(broker='memory://', backend='cache+memory://', set_as_current=False)\n"
        "a = celery_tool('images.resize', app=app)\n"
        "b = celery_tool('images.crop', app=app, description='Crop.',\n"
        "    parameters={'type': 'object', 'required': ['path']})\n",
    )
    resize, crop = load_tools(None).specs().values()
    assert (resize.name, resize.description) == ("resize", "Run the Celery task images.resize.")
    assert (crop.name, crop.description, crop.parameters["required"]) == ("crop", "Crop.", ["path"])
