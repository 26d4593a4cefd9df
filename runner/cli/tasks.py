"""The commands for one-off tasks and chats with a model, and for approvals."""

import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context, Exit, Option, Typer

from runner.cli.following import detach_from, follow, watch
from runner.cli.options import Detach, Json, Key, RunId, Tools, open_client
from runner.cli.output import note, say, say_json, say_table, when
from runner.common.errors import InputError
from runner.common.json_output import as_json
from runner.common.wording import alternatives
from runner.runs.descriptions import decide_command

if TYPE_CHECKING:
    from runner.client.conversation import Conversation
    from runner.runs.handle import Run

app = Typer()

Mode = Annotated[
    str, Option("--mode", metavar="MODE", help="Use direct, plan, plan-direct, or a saved mode.")
]
RequireApproval = Annotated[
    bool, Option("--require-approval", help="Wait for a person to approve the plan.")
]
MaxSteps = Annotated[
    int | None,
    Option(
        min=1,
        max=1000,
        metavar="N",
        help="Allow at most this many steps in the plan.  [default: 20]",
    ),
]
MaxTurns = Annotated[
    int | None,
    Option(min=1, metavar="N", help="Allow the model at most this many replies.  [default: 50]"),
]
System = Annotated[str | None, Option(metavar="TEXT", help="Use this system prompt.")]
PlanningPrompt = Annotated[
    str | None, Option(metavar="TEXT", help="Tell the model how to write the plan.")
]
AllowTools = Annotated[
    list[str] | None, Option(metavar="A,B", help="Offer only these tools or categories.")
]
BlockTools = Annotated[
    list[str] | None, Option(metavar="A,B", help="Offer none of these tools or categories.")
]
NoTools = Annotated[bool, Option("--no-tools", help="Offer none of your tools.")]
NoProgress = Annotated[bool, Option("--no-progress", help="Show only the answer.")]


def _options(given: dict[str, Any]) -> dict[str, Any]:
    """Collect the options that were typed. Those that were not keep the values of the mode."""
    options = {
        name: given[name] for name in ("max_steps", "max_turns", "system", "planning_prompt")
    }
    options |= {name: True for name in ("require_approval", "no_tools") if given[name]}
    for name in ("allow_tools", "block_tools"):
        if given[name]:
            options[name] = [word.strip() for words in given[name] for word in words.split(",")]
    return options | ({"progress": False} if given["no_progress"] else {})


def _values(pairs: list[str] | None) -> dict[str, str] | None:
    values = {name: value for name, _, value in (pair.partition("=") for pair in pairs or ())}
    if pairs and (len(values) < len(pairs) or not all(pair.find("=") > 0 for pair in pairs)):
        raise InputError("write each -i as NAME=VALUE, and each name once")
    return values or None


@app.command()
def ask(
    context: Context,
    task: Annotated[str | None, Argument(metavar="TASK")] = None,
    pairs: Annotated[
        list[str] | None,
        Option(
            "-i",
            metavar="K=V",
            help="Give the model a value to work on. `freeze` makes it an input.",
        ),
    ] = None,
    mode: Mode = "plan",
    require_approval: RequireApproval = False,
    max_steps: MaxSteps = None,
    max_turns: MaxTurns = None,
    system: System = None,
    planning_prompt: PlanningPrompt = None,
    allow_tools: AllowTools = None,
    block_tools: BlockTools = None,
    no_tools: NoTools = False,
    no_progress: NoProgress = False,
    save_mode: Annotated[
        str | None,
        Option(metavar="NAME", help="Save these options as a mode. You can then leave out TASK."),
    ] = None,
    key: Key = None,
    detach: Detach = False,
    tools: Tools = None,
    json: Json = False,
) -> None:
    """Have the model carry out a one-off task with your tools.

    The task is a durable run like any other. The model may call every tool, unless you limit them.
    """
    options = _options(context.params)
    with open_client(tools) as client:
        if save_mode is not None:
            client.save_mode(save_mode, mode, **options)
            note(f"Saved. Use it with `briefrun ask --mode {save_mode} TASK`.")
            if task is None:
                return
        run = client.ask(task or "", mode, values=_values(pairs), key=key, **options)
        if detach:
            detach_from(run, json)
            return
        quiet = not options.get("progress", client.modes()[mode].progress)
        if not quiet:
            note(f"Run {run.id}")
        follow(run, json, print_after=None, answer_only=True, quiet=quiet)


@app.command()
def chat(
    context: Context,
    name: Annotated[str, Argument(metavar="[NAME]")] = "default",
    mode: Mode = "plan",
    require_approval: RequireApproval = False,
    max_steps: MaxSteps = None,
    max_turns: MaxTurns = None,
    system: System = None,
    planning_prompt: PlanningPrompt = None,
    allow_tools: AllowTools = None,
    block_tools: BlockTools = None,
    no_tools: NoTools = False,
    no_progress: NoProgress = False,
    tools: Tools = None,
) -> None:
    """Talk with the model, which can use your tools.

    The conversation and its plan are kept under NAME, so you can come back to them.
    """
    options = _options(context.params)
    with open_client(tools) as client:
        conversation = client.chat(name, mode, **options)
        conversation.check()
        quiet = not options.get("progress", client.modes()[mode].progress)
        answered = True
        if run := conversation.unfinished():
            note(f"Going on with run {run.id}.")
            answered = _answer(run, quiet)
        count = len(conversation.messages())
        note(f'Conversation "{name}", {count} messages so far. Commands: /plan, /clear, /quit.')
        with suppress(EOFError):
            while (line := input("> " if sys.stdin.isatty() else "").strip()) != "/quit":
                try:
                    if run := _handle_line(line, conversation):
                        answered = _answer(run, quiet)
                except InputError as error:
                    note(f"error: {error}")
        conversation.unfinished()
    raise Exit(0 if answered else 1)


def _handle_line(line: str, conversation: "Conversation") -> "Run | None":
    from runner import format_todo_list

    if line == "/plan":
        say(format_todo_list(conversation.plan()))
    elif line == "/clear":
        conversation.clear()
        note("The conversation and its plan are forgotten.")
    elif line.startswith("/") and line[1:].isalpha():
        raise InputError(f"no command {line}. Commands: /plan, /clear, /quit")
    elif line:
        return conversation.send(line)
    return None


def _answer(run: "Run", quiet: bool) -> bool:
    state = watch(run, None if quiet else sys.stderr, print_after=None)
    if state.status == "done":
        say(str(state.output))
    else:
        note(f"Run {run.id} {state.status}" + (f": {state.error}" if state.error else "."))
    return state.status == "done"


@app.command()
def modes(json: Json = False) -> None:
    """List the built-in and saved modes of ask and chat."""
    with open_client() as client:
        found = client.modes()
    if json:
        say_json(
            [{"name": name, **options.model_dump(by_alias=True)} for name, options in found.items()]
        )
        return
    rows = []
    for name, options in found.items():
        changed = options.model_dump(by_alias=True, exclude_defaults=True, exclude={"mode"})
        rows.append((name, options.mode, as_json(changed, None, ascii=False) if changed else ""))
    say_table(("MODE", "BASED ON", "OPTIONS"), rows, "")


@app.command()
def approvals(json: Json = False) -> None:
    """List the steps that are waiting for approval."""
    with open_client() as client:
        waiting = client.approvals()
    if json:
        say_json(waiting)
    elif not waiting:
        note("Nothing waits for approval.")
    else:
        for one in waiting:
            say(f"{one.workflow}, since {when(one.since)}: {one.question}")
            if one.approvers:
                say(f"  Only {alternatives(one.approvers)} may answer.")
            say(f"  {decide_command(one.run, one.step, one.attempt)}\n")


@app.command()
def decide(
    run: RunId,
    step: Annotated[str, Argument(metavar="STEP")],
    approve: Annotated[bool, Option("--approve", help="Let the run continue.")] = False,
    refuse: Annotated[
        bool, Option("--refuse", help="Cancel the steps that depend on this one.")
    ] = False,
    remark: Annotated[
        str | None,
        Option(
            "--note",
            metavar="TEXT",
            help="Record a note. If a plan was approved, the model sees it.",
        ),
    ] = None,
    attempt: Annotated[
        int | None,
        Option("--attempt", metavar="N", help="Answer only the question of this attempt."),
    ] = None,
    json: Json = False,
) -> None:
    """Approve or refuse a step that is waiting for approval."""
    if approve == refuse:
        raise InputError("give either --approve or --refuse")
    with open_client() as client:
        decided = client.get(run).decide(step, approve, remark, attempt=attempt)
        following = f"Approved. Follow the run with `briefrun wait {decided.id}`."
        note(following if approve else "Refused. What depends on it is cancelled.")
        detach_from(decided, json)
