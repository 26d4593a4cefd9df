"""The routes for one-off tasks, conversations and their modes."""

from typing import Any

from runner.agent_loop.todo_list import TodoItem
from runner.state.run_views import RunState, View
from runner.web.permissions import needs
from runner.web.routing import (
    Body,
    Briefrun,
    new_router,
)
from runner.workflow.one_off_tasks import AskOptions

router = new_router("tasks")


class Options(Body):
    """An option that is given here overrides that of the mode."""

    mode: str = "plan"
    require_approval: bool | None = None
    max_steps: int | None = None
    max_turns: int | None = None
    system: str | None = None
    planning_prompt: str | None = None
    allow_tools: list[str] | None = None
    block_tools: list[str] | None = None
    no_tools: bool | None = None
    progress: bool | None = None


class Ask(Options):
    task: str
    values: dict[str, Any] | None = None
    key: str | None = None


class Say(Options):
    text: str


class Chat(View):
    messages: list[dict[str, Any]]
    plan: list[TodoItem]
    unfinished: str | None
    """The run of the latest message, until it has ended."""


@router.post("/ask", status_code=201)
@needs("author")
def ask(client: Briefrun, body: Ask) -> RunState:
    """Start a run in which a model works a task with the tools."""
    return client.ask(**dict(body)).state()


@router.get("/chats/{name}")
@needs("viewer")
def chat(client: Briefrun, name: str) -> Chat:
    found = client.chat(name)
    run = found.unfinished()
    return Chat.model_construct(
        messages=found.messages(), plan=found.plan(), unfinished=run.id if run else None
    )


@router.post("/chats/{name}", status_code=201)
@needs("author")
def send(client: Briefrun, name: str, body: Say) -> RunState:
    """Start the run that answers a message."""
    return client.chat(name, **body.model_dump(exclude={"text"})).send(body.text).state()


@router.delete("/chats/{name}", status_code=204)
@needs("author")
def clear_chat(client: Briefrun, name: str) -> None:
    client.chat(name).clear()


@router.get("/modes")
@needs("viewer")
def modes(client: Briefrun) -> dict[str, AskOptions]:
    return client.modes()


@router.put("/modes/{name}")
@needs("author")
def save_mode(client: Briefrun, name: str, body: Options) -> AskOptions:
    client.save_mode(name, **dict(body))
    return client.modes()[name]
