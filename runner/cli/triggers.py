"""The `trigger` commands."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

from runner.cli.confirming import Yes, confirmed
from runner.cli.options import Json, Pairs, Tools, WholeInput, open_client, read_json_option
from runner.cli.output import note, say, say_json, say_table, table, when
from runner.common.json_output import as_json
from runner.common.wording import counted

if TYPE_CHECKING:
    from runner.triggers.trigger_views import Delivery, Trigger

group = Typer(help="Start workflows on events, webhooks and other runs.", no_args_is_help=True)

Name = Annotated[str, Argument(metavar="NAME")]
Limit = Annotated[int, Option(metavar="N", help="Show at most this many deliveries.")]
Text = str | None
_SHOWN = ("secret", "when", "debounce", "debounceKey", "debounceLimit", "input", "key", "data")


@group.command()
def add(
    name: Name,
    workflow: Annotated[Text, Argument(metavar="[WORKFLOW[@V]]")] = None,
    event: Annotated[
        Text, Option("--event", metavar="EVENT", help="Fire on each event with this name.")
    ] = None,
    after: Annotated[
        Text, Option(metavar="WORKFLOW", help="Fire when a run of this workflow ends.")
    ] = None,
    outcomes: Annotated[
        list[str] | None,
        Option(
            "--outcomes",
            metavar="done,failed,cancelled",
            help="With --after, fire on these endings.  [default: done]",
        ),
    ] = None,
    webhook: Annotated[
        Text,
        Option(
            metavar="standard|github|stripe",
            help="Fire on each webhook at /hooks/NAME that is signed in this way.",
        ),
    ] = None,
    secret: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="Check signatures with BRIEFRUN_SECRET_<NAME>. Repeat it to accept several.",
        ),
    ] = None,
    condition: Annotated[
        Text,
        Option("--when", metavar="CONDITION", help="Fire only if this holds: data.total > 100."),
    ] = None,
    pairs: Pairs = None,
    input: WholeInput = None,
    send: Annotated[
        Text, Option(metavar="EVENT", help="Send this event, instead of starting a workflow.")
    ] = None,
    key: Annotated[
        Text, Option(metavar="TEMPLATE", help="Give that event this key: {{ data.order }}.")
    ] = None,
    data: Annotated[
        Text,
        Option(metavar="JSON|TEMPLATE", help="Give that event this data.  [default: {{ data }}]"),
    ] = None,
    debounce: Annotated[
        Text,
        Option(metavar="DURATION", help="Wait for this much quiet, and take the latest delivery."),
    ] = None,
    debounce_key: Annotated[
        Text, Option(metavar="TEMPLATE", help="Debounce each value of this by itself.")
    ] = None,
    debounce_limit: Annotated[
        Text,
        Option(metavar="DURATION", help="Wait at most this long.  [default: ten debounces]"),
    ] = None,
    yes: Yes = False,
    tools: Tools = None,
    json: Json = False,
) -> None:
    """Create a trigger, or replace the one with this name.

    Give one of --event, --after and --webhook, and either WORKFLOW or --send. Inputs may hold
    templates, as in -i 'order={{ data.id }}'. Without any, they are taken from the data by name.
    """
    from runner.authoring.sources import TypedInput

    with open_client(tools) as client:
        add = partial(
            client.triggers.add,
            name,
            workflow,
            event=event,
            after=after,
            outcomes=outcomes or None,
            webhook=webhook,
            secret=secret or None,
            when=condition,
            input=TypedInput(pairs or [], input, is_local=True),
            send=send,
            key=key,
            data=_read_data(data),
            debounce=debounce,
            debounce_key=debounce_key,
            debounce_limit=debounce_limit,
        )
        trigger = confirmed(lambda guard: add(guard=guard), yes)
    _describe(trigger, json)


@group.command("list")
def list_triggers(json: Json = False) -> None:
    """List the triggers, with the latest delivery of each."""
    with open_client() as client:
        triggers = client.triggers.list()
    if json:
        say_json(triggers)
    else:
        header = ("TRIGGER", "WHAT IT DOES", "STATE", "LAST", "FAILED")
        say_table(
            header, [*map(_row, triggers)], "No triggers. Add one with `briefrun trigger add`."
        )
    _warn(triggers)


@group.command()
def show(name: Name, limit: Limit = 20, json: Json = False) -> None:
    """Show a trigger, and what became of its latest deliveries."""
    with open_client() as client:
        found = [] if json else client.triggers.deliveries(name, limit=limit)
        _describe(trigger := client.triggers.get(name), json)
    if not json:
        written = trigger.model_dump(by_alias=True)
        settings = [(key, written[key]) for key in _SHOWN if written[key] not in (None, [])]
        lines = table((key, as_json(value, None, ascii=False)) for key, value in settings)
        say("\n".join(["", *lines, ""] if lines else []))
        _list_deliveries(found)


@group.command()
def deliveries(
    name: Annotated[
        Text, Argument(metavar="[NAME]", help="Show only the deliveries of this trigger.")
    ] = None,
    outcome: Annotated[
        Text,
        Option(metavar="queued|started|sent|skipped|failed", help="Show only these deliveries."),
    ] = None,
    limit: Limit = 20,
    json: Json = False,
) -> None:
    """List what reached the triggers, and what became of each.

    The newest come first. One that started nothing says why.
    """
    with open_client() as client:
        found = client.triggers.deliveries(name, outcome=outcome, limit=limit)
    say_json(found) if json else _list_deliveries(found)


@group.command()
def pause(name: Name, json: Json = False) -> None:
    """Have a trigger skip its deliveries until it is resumed.

    They are still recorded, and the runs that it has already started continue.
    """
    with open_client() as client:
        _describe(client.triggers.pause(name), json)


@group.command()
def resume(name: Name, json: Json = False) -> None:
    """Let a paused trigger fire again.

    The deliveries that it skipped stay so, unless you use `trigger retry --paused`.
    """
    with open_client() as client:
        _describe(client.triggers.resume(name), json)


@group.command()
def retry(
    name: Name,
    numbers: Annotated[
        list[int] | None,
        Argument(metavar="[NUMBER]...", help="Take just these, whether skipped or failed."),
    ] = None,
    paused: Annotated[
        bool, Option("--paused", help="Take those that were skipped while it was paused.")
    ] = False,
    json: Json = False,
) -> None:
    """Queue a trigger's failed deliveries again.

    They go through the trigger as it is now, so first fix what made them fail.
    """
    with open_client() as client:
        queued = client.triggers.retry(name, numbers or (), paused=paused)
        _warn([client.triggers.get(name)] if queued else [])
    say_json(queued) if json else say(f"Queued {counted(len(queued), 'delivery', 'deliveries')}.")


@group.command()
def remove(name: Name, yes: Yes = False, json: Json = False) -> None:
    """Remove a trigger.

    Its queued deliveries are skipped, and the runs that it has already started continue.
    """
    with open_client() as client:
        confirmed(lambda guard: client.triggers.remove(name, guard=guard), yes)
    say_json({"removed": name}) if json else say(f"Removed {name}.")


def _read_data(text: str | None) -> Any:
    return text if text is None or text.startswith("{{") else read_json_option("--data", text)


def _describe(trigger: "Trigger", json: bool) -> None:
    if json:
        say_json(trigger)
    else:
        say(f"{trigger.name} {trigger.words}." + " It is paused." * trigger.paused)
    _warn([trigger])


def _warn(triggers: Iterable["Trigger"]) -> None:
    for warning in dict.fromkeys(text for one in triggers for text in one.warnings):
        note(f"warning: {warning}")


def _row(trigger: "Trigger") -> tuple[object, ...]:
    last = f"{when(trigger.last.at)} {trigger.last.outcome}" if trigger.last else "never"
    return trigger.name, trigger.words, "paused" if trigger.paused else "on", last, trigger.failed


def _list_deliveries(found: Sequence["Delivery"]) -> None:
    rows = [(one.number, one.trigger, when(one.at), _outcome(one), _detail(one)) for one in found]
    say_table(("NUMBER", "TRIGGER", "CAME", "OUTCOME", "DETAIL"), rows, "No deliveries found.")


def _outcome(delivery: "Delivery") -> str:
    outcome = f"{delivery.outcome}: {delivery.reason}" if delivery.reason else delivery.outcome
    return (
        f"{outcome}, {counted(delivery.repeats, 'repeat')} ignored" if delivery.repeats else outcome
    )


def _detail(delivery: "Delivery") -> str:
    if delivery.run:
        return f"run {delivery.run}, {delivery.run_status}"
    return f"due at {when(delivery.due_at)}" if delivery.due_at else delivery.detail or ""
