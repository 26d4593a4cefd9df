"""Working out a call's arguments, so that a value in an address or a statement stays a value."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any
from urllib.parse import quote

from jinja2 import nodes

from runner.common.wording import describe, quoted, shorten
from runner.workflow.graph import references_in
from runner.workflow.step import Step
from runner.workflow.templates import Scope, TemplateError, parse, render, templates_in
from runner.workflow.templates.evaluation import render_pieces
from runner.workflow.templates.syntax import is_template
from runner.workflow.templates.text_parts import Piece, ends_in, is_written, readings

_ADDRESS = ("http_request", "url")
_STATEMENT = ("sql_query", "sql")
_SPLICED_SQL = (
    "a value that is put into a statement could change what it does. Write :name in the statement "
    'and give the value in params, as in sql="DELETE FROM t WHERE id = :id", params={"id": id}. '
    "For the name of a table or a column, use {{ name | sql_name }}"
)
_SPLICED_ADDRESS = (
    "a value that is put into an address could change its route. Join the pieces in the "
    "argument itself, with no filter over the whole, and each is encoded; or add | urlencode"
)
_ORIGIN = re.compile(r"[^/?#]*(?://[^/?#]*)?")


def render_arguments(step: Step, scope: Scope, args: Mapping[str, Any] | None = None) -> Any:
    """All of a step's, or else `args`, which are some of them."""
    args = step.args if args is None else args
    if step.tool not in (_ADDRESS[0], _STATEMENT[0]):
        return render(args, scope)
    return {name: _argument((step.tool, name), source, scope) for name, source in args.items()}


def splices(step: Step, steps: Mapping[str, Step]) -> Iterator[tuple[str, str]]:
    """Each argument that a value could steer, with what to do. Named values are looked through."""
    for tool, name in (_STATEMENT, _ADDRESS):
        if step.tool == tool and isinstance(source := step.args.get(name), str):
            is_sql = (tool, name) == _STATEMENT
            sources = [*_named_values_in(source, step, steps, set()), *[source] * is_sql]
            if any(map(_splices_sql if is_sql else _splices_address, sources)):
                yield name, _SPLICED_SQL if is_sql else _SPLICED_ADDRESS


def _argument(place: tuple[str | None, str], source: Any, scope: Scope) -> Any:
    if not (isinstance(source, str) and is_template(source)):
        return render(source, scope)
    if place == _STATEMENT and _splices_sql(source):  # A version may be older than this check.
        raise TemplateError(f"{shorten(source, 80)}: {_SPLICED_SQL}")
    value = render(source, scope)
    if place == _ADDRESS and isinstance(value, str):
        pieces = render_pieces(source, scope)
        if any(map(_hides_pieces, pieces[:1])):
            raise TemplateError(f"{shorten(source, 80)}: {_SPLICED_ADDRESS}")
        return _address(pieces)
    return value


def _address(pieces: list[Piece]) -> str:
    address, values = "", list[range]()
    is_base = True
    for piece, after in zip(pieces, [*(one.text for one in pieces[1:]), ""], strict=False):
        text = piece.text
        is_link = not piece.is_written and _is_link(text, address, after, is_base)
        is_base = is_link or _origin(address + text) == len(address + text)
        if not (piece.is_written or is_link):
            text = (
                text if ends_in(piece.node, "urlencode") else quote(text, safe="", errors="replace")
            )
            values.append(range(len(address), len(address) + len(text) + 1))
        address += text
    path = re.split("[?#]", address)[0]
    for segment in re.compile(r"(?<=/)(?:\.|%2e){0,2}(?=/|\Z)", re.I).finditer(path, _origin(path)):
        if any(segment.start() in value and segment.end() in value for value in values):
            raise TemplateError(
                f"{describe(segment[0])} cannot stand in the path of {quoted(path)}: "
                "it would change the route"
            )
    return address


def _hides_pieces(first: Piece) -> bool:
    """A filter over the whole address, as in `(base ~ id) | lower`, leaves no value to encode."""
    return _has_loose_value([first.node])


def _is_link(text: str, before: str, after: str, is_base: bool) -> bool:
    """A whole link, a base address, or a link such as `/orders?page=2` right after one."""
    if not before.strip():
        return True
    if before.endswith("://"):
        is_host = re.fullmatch(r"[\w.:\[\]-]+(/[^?#]*)?", text) is not None
        return is_host and after[:1] in ("", "/", "?")
    return is_base and text.startswith(("/", "?")) and not re.search(r"[?#]|/\Z", before)


def _origin(address: str) -> int:
    """Where its path begins."""
    return found.end() if (found := _ORIGIN.match(address)) else 0


@lru_cache(maxsize=1024)
def _splices_sql(source: str) -> bool:
    return any(
        is_beside and not (is_written(node) or _is_quoted_name(node))
        for node, is_beside in readings(parse(source).body)
    )


def _is_quoted_name(node: nodes.Node) -> bool:
    match node:
        case nodes.Filter(name="join", node=nodes.Filter(name="map", args=[nodes.Const() as each])):
            return each.value == "sql_name" and all(map(is_written, node.args)) and not node.kwargs
    return ends_in(node, "sql_name")


def _splices_address(source: str) -> bool:
    return _has_loose_value(parse(source).body)


def _has_loose_value(body: list[nodes.Node]) -> bool:
    """The first piece is the base address, which stays as it is."""
    return any(
        is_beside and not (is_written(node) or ends_in(node, "urlencode"))
        for node, is_beside in list(readings(body))[1:]
    )


def _named_values_in(
    source: str, step: Step, steps: Mapping[str, Step], seen: set[str]
) -> Iterator[str]:
    """The templates of the named values that a text begins with."""
    for node, is_beside in readings(parse(source).body):
        names = [node, *node.find_all(nodes.Name)]
        key = node.attr if isinstance(node, nodes.Getattr) else None
        found = [one.name for one in names if isinstance(one, nodes.Name)]
        found += [name for name, _ in references_in(step.for_each)] if "item" in found else ()
        for named in (steps[name] for name in found if name in steps and name not in seen):
            value = (
                named.result_template.get(key, named.result_template)
                if isinstance(named.result_template, dict)
                else named.result_template
            )
            for _, template in templates_in(value):
                yield template
                yield from _named_values_in(template, named, steps, seen | {named.id})
        if is_beside:
            return
