"""Reading a template: what it is made of, and which names it uses."""

import inspect
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, NamedTuple

from jinja2 import Environment, TemplateSyntaxError, nodes

from runner.common.wording import Place, shorten
from runner.workflow.templates.data import TemplateError
from runner.workflow.templates.filters import find

_DEEPEST = 100
_LINE_END = re.compile(r"\r\n|\r|\n")
_BARE_NAME = re.compile(r"\{\{ (?!(?i:true|false|none|not) )([A-Za-z_]\w*) \}\}", re.ASCII)
_ALLOWED = (
    *(nodes.Output, nodes.If, nodes.For, nodes.Name, nodes.Literal, nodes.Pair, nodes.Keyword),
    *(nodes.Getattr, nodes.Getitem, nodes.Slice, nodes.Filter, nodes.Test, nodes.CondExpr),
    *(nodes.BinExpr, nodes.UnaryExpr, nodes.Concat, nodes.Compare, nodes.Operand),
)

# Comments are in effect switched off, so that text such as ${#list} stays as it is.
_JINJA = Environment(
    keep_trailing_newline=True, comment_start_string="{#\0", comment_end_string="\0#}"
)


class Reference(NamedTuple):
    """A name that a template uses, with the key that follows it, if that is fixed."""

    name: str
    key: str | None


@dataclass(frozen=True, slots=True)
class Template:
    body: list[nodes.Node]
    expression: nodes.Expr | None
    """Set if the template is exactly one `{{ … }}`, which keeps the type of its value."""
    references: tuple[Reference, ...]


def is_template(text: str) -> bool:
    return "{{" in text or "{%" in text


def as_literal(value: Any) -> Any:
    """Escape a JSON value, so that it renders to itself even if its text contains `{{`."""
    if isinstance(value, dict):
        return {key: as_literal(item) for key, item in value.items()}
    if isinstance(value, list):
        return [as_literal(item) for item in value]
    if isinstance(value, str) and is_template(value):
        return value.replace("{", "{{ '{' }}")
    return value


def is_expression(value: Any) -> bool:
    """Whether a value is a template whose result may have any type."""
    try:
        return isinstance(value, str) and is_template(value) and bool(parse(value).expression)
    except TemplateError:
        return True


def templates_in(value: Any, place: Place = ()) -> Iterator[tuple[Place, str]]:
    """Every template within a JSON value, with its place."""
    if isinstance(value, str):
        if is_template(value):
            yield place, value
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from templates_in(item, (*place, key))


def respace(value: Any) -> Any:
    """Copy a JSON value, with every lone `{{name}}` spelled `{{ name }}`."""
    if isinstance(value, dict):
        return {key: respace(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [respace(item) for item in value]
    if isinstance(value, str) and value.startswith("{{") and value.find("}}") == len(value) - 2:
        inner = value[2:-2]
        if not (inner.startswith(("-", "+")) or inner.endswith("-")):
            return f"{{{{ {inner.strip()} }}}}"
    return value


@lru_cache(maxsize=32_768)
def parse(source: str) -> Template:
    """Read a template, refusing whatever the interpreter would not do."""
    if bare := _BARE_NAME.fullmatch(source):
        body: list[nodes.Node] = [nodes.Output([nodes.Name(bare[1], "load")])]
    else:
        body = _parse_with_jinja(source)
    references = [found for node in body for found in _references(node, frozenset({"null"}), 0)]
    expression = None
    match body:
        case [nodes.Output(nodes=[only])] if not isinstance(only, nodes.TemplateData):
            expression = only if source.startswith("{{") and source.endswith("}}") else None
    return Template(body, expression, tuple(dict.fromkeys(references)))


def _parse_with_jinja(source: str) -> list[nodes.Node]:
    try:
        tree = _JINJA.parse(source)
        if "\r" in source:
            _restore_line_ends(tree, source)
    except TemplateSyntaxError as error:
        cause = (error.message or "").replace("end of print statement", "}}")
        raise TemplateError(f"cannot read {shorten(source)}: {shorten(cause, 200)}") from None
    except (RecursionError, ValueError, SyntaxError):
        raise TemplateError(f"cannot read {shorten(source)}: too long or too deep") from None
    return tree.body


def _restore_line_ends(tree: nodes.Template, source: str) -> None:
    """Jinja turns every line end into a line feed, which would spoil CSV or a mail."""
    ends = _LINE_END.findall(source)
    for node in tree.find_all(nodes.TemplateData):
        *lines, last = node.data.split("\n")
        own_ends = ends[node.lineno - 1 : node.lineno - 1 + len(lines)]
        node.data = "".join(map(str.__add__, lines, own_ends)) + last


def _references(node: nodes.Node, local: frozenset[str], depth: int) -> Iterator[Reference]:
    _check_allowed(node, depth)
    children = list(node.iter_child_nodes())
    match node:
        case (
            nodes.Getattr(node=nodes.Name(name=name), attr=key)
            | nodes.Getitem(node=nodes.Name(name=name), arg=nodes.Const(value=str(key)))
        ):
            if name not in local:
                yield Reference(name, key)
            return
        case nodes.Name(name=name) if name not in local:
            yield Reference(name, None)
        case nodes.For():
            inner = local | {"loop", *loop_names(node)}
            for child in [*node.body, *filter(None, [node.test])]:
                yield from _references(child, inner, depth + 1)
            children = [node.iter, *node.else_]
    for child in children:
        yield from _references(child, local, depth + 1)


def paths_in(source: str) -> Iterator[Place]:
    """Each name that a template uses, with all the fixed keys and indexes that follow it."""
    pending = list(parse(source).body)
    while pending:
        node, keys = pending.pop(), list[Any]()
        while True:
            match node:
                case nodes.Getattr(attr=key) | nodes.Getitem(arg=nodes.Const(value=key)):
                    node, keys = node.node, [key, *keys]
                case _:
                    break
        if isinstance(node, nodes.Name):
            yield node.name, *keys
        pending += node.iter_child_nodes()


def loop_names(loop: nodes.For) -> list[str]:
    targets = loop.target.items if isinstance(loop.target, nodes.Tuple) else [loop.target]
    names = [target.name for target in targets if isinstance(target, nodes.Name)]
    if loop.recursive or len(names) < len(targets):
        raise TemplateError("a loop must be {% for x in list %} or {% for a, b in pairs %}")
    return names


def _check_allowed(node: nodes.Node, depth: int) -> None:
    if depth > _DEEPEST:
        raise TemplateError(f"a template may nest or chain {_DEEPEST} operations at most")
    if isinstance(node, nodes.Call):
        raise TemplateError("a template cannot call functions; use a filter, as in name | upper")
    if not isinstance(node, _ALLOWED):
        raise TemplateError("the only {% … %} tags are if, for and raw")
    if isinstance(node, nodes.Filter | nodes.Test):
        kind = "filter" if isinstance(node, nodes.Filter) else "test"
        if node.dyn_args or node.dyn_kwargs:
            raise TemplateError(f"the arguments of a {kind} cannot be spread with * or **")
        _check_arguments(kind, node.name, len(node.args), *(str(pair.key) for pair in node.kwargs))


@cache
def _check_arguments(kind: str, name: str, count: int, *keywords: str) -> None:
    implied = 2 if kind == "filter" else 1  # The value and, for a filter, the budget.
    try:
        inspect.signature(find(kind, name)).bind(*range(implied + count), **dict.fromkeys(keywords))
    except TypeError as error:
        raise TemplateError(f'the {kind} "{name}": {error}') from None
