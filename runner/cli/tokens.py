"""The `token` commands."""

from typing import TYPE_CHECKING, Annotated, cast

from typer import Argument, Option, Typer

from runner.cli.options import Json, open_client
from runner.cli.output import note, say, say_json, say_table, when

if TYPE_CHECKING:
    from runner.common.actors import Role

group = Typer(help="Let people and programs into the dashboard and the API.", no_args_is_help=True)

Name = Annotated[str, Argument(metavar="NAME")]


@group.command()
def add(
    name: Name,
    role: Annotated[
        str,
        Option("--role", metavar="ROLE", help="Give it viewer, approver, operator or author."),
    ],
    json: Json = False,
) -> None:
    """Make a token, and print it once.

    Only a hash of it is stored. A viewer reads. An approver also answers approvals. An operator
    also starts and controls runs. An author also writes workflows, schedules and triggers.
    """
    with open_client() as client:
        made = client.tokens.add(name, cast("Role", role))
    say_json(made) if json else say(made.token)
    note(f"Added {name}, with the role {role}. Copy the token now: it cannot be shown again.")


@group.command("list")
def list_tokens(json: Json = False) -> None:
    """List the named tokens, with their roles."""
    with open_client() as client:
        tokens = client.tokens.list()
    if json:
        return say_json(tokens)
    rows = [(one.name, one.role, when(one.created_at)) for one in tokens]
    advice = "There are no named tokens. Make one with `briefrun token add NAME --role ROLE`."
    return say_table(("NAME", "ROLE", "CREATED"), rows, advice)


@group.command()
def revoke(name: Name, json: Json = False) -> None:
    """Revoke a token at once.

    The browsers that signed in with it are signed out, and its event streams end, on every server.
    """
    with open_client() as client:
        client.tokens.revoke(name)
    say_json({"revoked": name}) if json else say(f"Revoked {name}.")


@group.command()
def link(
    name: Annotated[str | None, Argument(metavar="[NAME]")] = None,
    url: Annotated[
        str | None,
        Option("--url", metavar="URL", help="Lead to this address, not to BRIEFRUN_PUBLIC_URL."),
    ] = None,
    json: Json = False,
) -> None:
    """Print a link that signs a browser in.

    It works once, within an hour. It signs in as the token NAME, or else as the full token.
    """
    with open_client() as client:
        made = client.tokens.link(name, url=url)
    say_json({"link": made}) if json else say(made)
