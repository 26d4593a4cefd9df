"""Where the text that a template gives comes from, found without running the template.

The answer is a set of patterns, one for each form that the text can take. In a pattern, the text
that the author wrote is cut down to its outline, and a capital letter stands for each value:

    V  one value, such as an input or a part of a tool's result
    E  a value that has been escaped, by `sql_name` or `urlencode`
    M  a text with a value mixed into it, whose pieces can no longer be told apart
    U  anything at all, even a list or an object, that may contain such a text

So `{{ base }}/carts?id={{ id | urlencode }}` has the pattern `V/a?a=E`. A construct that is not
known to be harmless gives U, so a new filter cannot open a way round the checks.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from jinja2 import nodes

from runner.workflow.templates.syntax import is_template, loop_names, parse

# Past these sizes an origin loses its detail, so that no template makes the check slow.
_MOST_PATTERNS = 128
_LONGEST_PATTERN = 256
_MOST_PARTS = 1000

_PICK_AN_ITEM = ("first", "last", "min", "max")
_PICK_ITEMS = ("list", "sort", "unique", "select", "reject", "selectattr", "rejectattr")
_REGROUP = ("items", "batch", "zip", "enumerate", "groupby", "flatten")
_KEEP_THE_MEANING = ("trim", "lower", "upper", "string")


@dataclass(frozen=True)
class Origin:
    """All that an expression may give."""

    patterns: frozenset[str] = frozenset()
    parts: frozenset[tuple[str | None, "Origin"]] = frozenset()
    """What it contains if it is a list or an object, each part with its key if that is known."""

    def __or__(self, other: "Origin") -> "Origin":
        return Origin(self.patterns | other.patterns, self.parts | other.parts)

    @cached_property
    def size(self) -> int:
        return 1 + sum(part.size for _, part in self.parts)

    def at(self, key: Any = None) -> "Origin":
        """The part under a key, or any part if the key is not text."""
        is_any = not isinstance(key, str)
        found = [part for name, part in self.parts if is_any or name in (key, None)]
        return _either([*found, *(UNKNOWN if one == "U" else VALUE for one in self.patterns)])

    def all_patterns(self) -> frozenset[str]:
        return self.patterns.union(*(part.all_patterns() for _, part in self.parts))


VALUE, UNKNOWN, _EMPTY = (Origin(frozenset([pattern])) for pattern in ("V", "U", ""))


class Language(NamedTuple):
    """What the text is meant to be: a SQL statement, or a URL."""

    escape_filter: str
    is_safe: Callable[[str], object]
    """Whether a text with this pattern can be used as it is."""
    as_one_value: Callable[[str], str]
    """The pattern of a safe text once its pieces are forgotten."""


@dataclass(frozen=True)
class OriginFinder:
    language: Language
    look_up: Callable[[str], Origin]
    """Gives the origin of a name, or of the step that `steps[…]` names."""
    loop_variables: Mapping[str, Origin]

    def find(self, value: Any) -> Origin:
        """The origin of a JSON value that may contain templates."""
        if isinstance(value, dict):
            return self._container((key, self.find(item)) for key, item in value.items())
        if isinstance(value, list):
            return self.list_of(*map(self.find, value))
        if not (isinstance(value, str) and is_template(value)):
            return _written(value)
        template = parse(value)
        return self._node(template.expression) if template.expression else self._body(template.body)

    def stored(self, origin: Origin) -> Origin:
        """The same value when it is read back from a store, which does not keep the pieces."""
        patterns = frozenset(map(self._as_one_value, origin.patterns))
        return Origin(patterns, frozenset((key, self.stored(part)) for key, part in origin.parts))

    def list_of(self, *items: Origin) -> Origin:
        return self._container((None, item) for item in items)

    def regrouped(self, *origins: Origin) -> Origin:
        """Something that contains these values, unchanged, in places that are not known."""
        return (
            VALUE if all(map(self.language.is_safe, _either(origins).all_patterns())) else UNKNOWN
        )

    def _as_one_value(self, pattern: str) -> str:
        if self.language.is_safe(pattern):
            return self.language.as_one_value(pattern)
        return "U" if pattern == "U" else "M"

    def _container(self, parts: Iterable[tuple[str | None, Origin]]) -> Origin:
        whole = Origin(parts=frozenset(parts))
        return whole if 1 < whole.size <= _MOST_PARTS else self.regrouped(whole)

    def _body(self, body: Iterable[nodes.Node]) -> Origin:
        return _concatenated(map(self._node, body))

    def _node(self, node: nodes.Node | None) -> Origin:
        match node:
            case None:
                return _EMPTY
            case nodes.TemplateData(data=value) | nodes.Const(value=value):
                return _written(value)
            case (
                nodes.Getattr(node=nodes.Name(name="steps"), attr=name)
                | nodes.Getitem(node=nodes.Name(name="steps"), arg=nodes.Const(value=str(name)))
            ) if "steps" not in self.loop_variables:
                return self.look_up(name)
            case nodes.Name(name=name):
                return self.loop_variables.get(name) or self.look_up(name)
            case nodes.Getitem(arg=nodes.Slice()):
                return self._reordered(self._node(node.node))
            case nodes.Getattr():
                return self._node(node.node).at(node.attr)
            case nodes.Getitem():
                return self._node(node.node).at(_constant(node.arg))
            case nodes.Output() | nodes.Concat():
                return self._body(node.nodes)
            case nodes.Add():
                return self._sum(self._node(node.left), self._node(node.right))
            case nodes.If():
                bodies = [node.body, *(branch.body for branch in node.elif_), node.else_]
                return _either(map(self._body, bodies))
            case nodes.For():
                return self._loop(node)
            case nodes.CondExpr():
                return self._node(node.expr1) | self._node(node.expr2)
            case nodes.And() | nodes.Or():
                return self._node(node.left) | self._node(node.right)
            case nodes.List() | nodes.Tuple():
                return self.list_of(*map(self._node, node.items))
            case nodes.Dict():
                return self._object(node.items)
            case nodes.Filter(name="join", node=nodes.List(items=items), args=[] | [_], kwargs=[]):
                separator = [self._node(one) for one in node.args]
                parts = [part for item in items for part in (*separator, self._node(item))]
                return _concatenated(parts[len(separator) :])
            case nodes.Filter():
                keywords = {str(pair.key): pair.value for pair in node.kwargs}
                return self._filter(node.name, self._node(node.node), node.args, keywords)
            case nodes.BinExpr() | nodes.UnaryExpr() | nodes.Compare() | nodes.Test():
                return VALUE  # A number or a boolean.
        return UNKNOWN

    def _sum(self, left: Origin, right: Origin) -> Origin:
        """`+` joins two texts or two lists."""
        text = _concatenated([Origin(left.patterns), Origin(right.patterns)])
        return text | Origin(parts=left.parts | right.parts) | _unknown_among(left, right)

    def _object(self, pairs: list[nodes.Pair]) -> Origin:
        # A loop over an object gives its keys, so a computed key counts as a part too.
        keys = [(None, self._node(one.key)) for one in pairs if _constant(one.key) is None]
        return self._container([*keys, *((_constant(p.key), self._node(p.value)) for p in pairs)])

    def _loop(self, node: nodes.For) -> Origin:
        item = self._node(node.iter).at()
        each = item.at() if isinstance(node.target, nodes.Tuple) else item
        variables = {**self.loop_variables, **dict.fromkeys(loop_names(node), each), "loop": VALUE}
        body = replace(self, loop_variables=variables)._body(node.body)
        return _repeated(body, _EMPTY) | self._body(node.else_)

    def _filter(
        self, name: Any, value: Origin, args: list[nodes.Expr], keywords: dict[str, nodes.Expr]
    ) -> Origin:
        def argument(position: int, keyword: str) -> nodes.Expr | None:
            return args[position] if position < len(args) else keywords.get(keyword)

        if name == self.language.escape_filter:
            return Origin(frozenset("E"))
        if name == "default":
            return value | self._node(argument(0, "default_value"))
        if name == "join":
            item = _attribute(value.at(), argument(1, "attribute"))
            return _repeated(item, self._node(argument(0, "d"))) | _EMPTY
        if name == "map" and args:
            return self.list_of(self._filter(_constant(args[0]), value.at(), args[1:], keywords))
        if name == "map":
            item = _attribute(value.at(), keywords.get("attribute"))
            return self.list_of(
                item, *(self._node(keywords[one]) for one in keywords.keys() & {"default"})
            )
        if name in _PICK_AN_ITEM:
            return value.at()
        if name in _PICK_ITEMS:
            return self.list_of(value.at())
        if name == "reverse":
            return self._reordered(value)
        if name in _KEEP_THE_MEANING:
            return self.stored(_as_text(value))
        given = [self._node(one) for one in (*args, *keywords.values())]
        if name in _REGROUP:
            return self.regrouped(value.at(), *given)
        if name is None or any(map(_marks, _either(given).all_patterns())):
            return UNKNOWN  # The filter may put its argument into the text, as `replace` does.
        return VALUE if all(map(_is_unmixed, _as_text(value).patterns)) else UNKNOWN

    def _reordered(self, value: Origin) -> Origin:
        """A list keeps its items, but a text that is cut or reversed may lose its escapes."""
        patterns = (
            "V" if _is_unmixed(one) else "U" if one == "U" else "M" for one in value.patterns
        )
        return Origin(frozenset(patterns), value.parts)


def _written(value: Any) -> Origin:
    """Letters and digits become `a`, and punctuation that means nothing in a URL becomes `-`."""
    outline = re.sub(r"[^a\s:/?&=]", "-", re.sub(r"[^\W_]+", "a", str(value)))
    return _limited({re.sub(r"\s", " ", outline)})


def _constant(node: nodes.Node | None) -> Any:
    return node.value if isinstance(node, nodes.Const) else None


def _attribute(item: Origin, path: nodes.Node | None) -> Origin:
    """What `attribute='author.name'` picks from an item."""
    if path is None:
        return item
    if (keys := _constant(path)) is None:
        return VALUE if item.all_patterns() == {"V"} else UNKNOWN
    for key in str(keys).split("."):
        item = item.at(key)
    return item


def _either(origins: Iterable[Origin]) -> Origin:
    listed = list(origins)
    return Origin(
        frozenset(pattern for one in listed for pattern in one.patterns),
        frozenset(part for one in listed for part in one.parts),
    )


def _unknown_among(*origins: Origin) -> Origin:
    return Origin(_either(origins).patterns & {"U"})


def _marks(pattern: str) -> str:
    return re.sub("[^A-Z]", "", pattern)


def _is_unmixed(pattern: str) -> bool:
    return pattern == "V" or not _marks(pattern)


def _as_text(origin: Origin) -> Origin:
    """A list or an object becomes JSON."""
    if not origin.parts:
        return origin
    inside = Origin(parts=origin.parts).all_patterns()
    is_unmixed = inside == {"V"} or not any(map(_marks, inside))
    return Origin(origin.patterns | {"V" if is_unmixed else "M"})


def _concatenated(origins: Iterable[Origin]) -> Origin:
    whole = _EMPTY
    for origin in origins:
        ends = _limited(_as_text(origin).patterns).patterns
        whole = _limited({start + end for start in whole.patterns for end in ends})
    return whole


def _repeated(item: Origin, separator: Origin) -> Origin:
    """Two rounds are enough to show each piece beside each other piece."""
    return _concatenated([item]) | _concatenated([item, separator, item])


def _limited(patterns: Iterable[str]) -> Origin:
    short = frozenset(re.sub(r"([a -])\1+", r"\1", one) for one in patterns)
    if len(short) <= _MOST_PATTERNS and all(len(one) <= _LONGEST_PATTERN for one in short):
        return Origin(short)
    # Every kind of value that was there is kept, in a place where no check trusts it.
    return Origin(frozenset(["&" + "".join(sorted(set(_marks("".join(short))))) + "a"]))
