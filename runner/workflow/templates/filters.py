"""The filters and tests that templates may use. Those of Jinja keep their names and arguments."""

import json
import operator
from collections.abc import Callable
from decimal import ROUND_HALF_UP, Decimal, localcontext
from functools import partial
from itertools import groupby
from typing import Any
from urllib.parse import quote, urlencode

from jinja2 import filters as jinja

from runner.common.wording import choices, describe, quoted
from runner.workflow.templates import dates, labels
from runner.workflow.templates.data import (
    ITEM_COST,
    OPERATION_COST,
    Budget,
    DataError,
    MissingError,
    NoItemError,
    TemplateError,
    as_text,
    is_number,
    items,
    look_up,
    number,
    text,
    too_large_number,
)
from runner.workflow.values import MOST_DIGITS

COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "eq": operator.eq,
    "ne": operator.ne,
    "lt": operator.lt,
    "le": operator.le,
    "gt": operator.gt,
    "ge": operator.ge,
    "in": lambda value, container: value in container,
}

TESTS: dict[str, Callable[..., Any]] = {
    "defined": lambda value: True,
    "undefined": lambda value: False,
    "none": lambda value: value is None,
    "null": lambda value: value is None,
    "true": lambda value: value is True,
    "false": lambda value: value is False,
    "boolean": lambda value: isinstance(value, bool),
    "integer": lambda value: type(value) is int,
    "float": lambda value: isinstance(value, float),
    "number": is_number,
    "string": lambda value: isinstance(value, str),
    "mapping": lambda value: isinstance(value, dict),
    "list": lambda value: isinstance(value, list),
    "odd": lambda value: number(value) % 2 == 1,
    "even": lambda value: number(value) % 2 == 0,
    "divisibleby": lambda value, num: number(value) % number(num) == 0,
    **COMPARISONS,
    "equalto": operator.eq,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def find(kind: str, name: Any) -> Callable[..., Any]:
    """The `filter` or `test` of that name."""
    known = FILTERS if kind == "filter" else TESTS
    if text(name) not in known:
        raise TemplateError(f"no {kind} {quoted(name)}.{choices(name, known, 'Known')}")
    return known[name]


def apply_test(budget: Budget, name: str, value: Any, /, *args: Any, **kwargs: Any) -> bool:
    budget.spend(OPERATION_COST)
    if args or kwargs:
        budget.spend_on(value, *args, *kwargs.values())
    try:
        return bool(find("test", name)(value, *args, **kwargs))
    except TypeError:
        compared = " with ".join(describe(one) for one in (value, *args))
        raise TemplateError(f"cannot compare {compared}") from None
    except ArithmeticError as error:
        raise TemplateError(f'"{name}": {error}') from None


def apply_filter(budget: Budget, name: str, value: Any, /, *args: Any, **kwargs: Any) -> Any:
    function = find("filter", name)
    budget.spend(OPERATION_COST)
    if name not in _CONSTANT_TIME:
        budget.spend_on(value, *args, *kwargs.values())
    try:
        return function(budget, value, *args, **kwargs)
    except (TypeError, ValueError, ArithmeticError) as error:
        given = f" with {', '.join(map(describe, args))}" if args else ""
        kind = DataError if isinstance(error, ValueError) and not args else TemplateError
        raise kind(f'"{name}" cannot be applied to {describe(value)}{given}') from None


def _pick(budget: Budget, item: Any, attribute: Any) -> Any:
    """Follow a path such as `author.name` or `tags.0`; no path gives the item itself."""
    for key in () if attribute is None else as_text(attribute).split("."):
        budget.spend(ITEM_COST + len(key))
        item = look_up(item, int(key) if isinstance(item, list) and key.isdecimal() else key)
    return item


def column(budget: Budget, value: Any, attribute: Any) -> list[Any]:
    return [_pick(budget, item, attribute) for item in items(value)]


def _sort_key(budget: Budget, case_sensitive: bool, attribute: Any) -> Callable[[Any], Any]:
    def key(item: Any) -> Any:
        item = _pick(budget, item, attribute)
        return item.lower() if isinstance(item, str) and not case_sensitive else item

    return key


def _default(_: Budget, value: Any, default_value: Any = "", boolean: bool = False) -> Any:
    return default_value if boolean and not value else value


def _convert(kind: Callable[[Any], Any], _: Budget, value: Any, default: Any = ...) -> Any:
    """Where Jinja would give 0 for what is not a number, this fails unless given a default."""
    for read in (kind, _exact):
        try:
            return number(kind(read(value)))
        except (TypeError, ValueError, ArithmeticError):
            continue
    if default is ...:
        raise ValueError(value)
    return default


def _exact(value: Any) -> Decimal:
    """Read it as a decimal, because a float would change the last digits of a long number."""
    if (exact := Decimal(text(value))).adjusted() >= MOST_DIGITS:
        raise too_large_number()
    return exact


def _round(_: Budget, value: Any, precision: int = 0, method: Any = "common") -> Any:
    if abs(precision) > 100 or method not in ("common", "ceil", "floor"):
        raise ValueError(precision)
    return jinja.do_round(number(value), precision, method)


def _format_number(
    _: Budget, value: Any, decimals: int = 2, thousands: str = ",", point: str = "."
) -> str:
    """A half is rounded up as the number is written, so that 2.675 gives 2.68."""
    if type(decimals) is not int or not 0 <= decimals <= 100 or len(thousands + point) > 8:
        raise TemplateError(
            '"format_number" takes 0 to 100 decimals, then the marks for thousands and the point'
        )
    with localcontext(rounding=ROUND_HALF_UP):
        written = f"{Decimal(str(number(value))):z,.{decimals}f}"
    return written.translate({ord(","): text(thousands), ord("."): text(point)})


def _replace(budget: Budget, value: Any, old: Any, new: Any, count: int = -1) -> str:
    budget.spend((text(value).count(text(old))) * len(as_text(new)))
    return text(value).replace(old, as_text(new), count)


def _split(budget: Budget, value: Any, separator: str | None = None) -> list[str]:
    budget.spend(ITEM_COST * (text(value).count(separator) if separator else len(value) // 4))
    return text(value).split(separator)


def _truncate(
    _: Budget, value: Any, length: int = 255, killwords: bool = False, end: str = "..."
) -> str:
    if len(text(value)) <= length:
        return text(value)
    start = text(value)[: max(0, length - len(end))]
    return (start if killwords else start.rsplit(" ", 1)[0]) + end


def _by_word(function: Callable[[str], Any], budget: Budget, value: Any) -> Any:
    budget.spend(2 * len(text(value)))
    return function(value)


def _urlencode(budget: Budget, value: Any) -> str:
    if isinstance(value, dict):
        value = {key: as_text(item) for key, item in value.items()}
    budget.spend(2 * len(as_text(value)))
    return urlencode(value) if isinstance(value, dict) else quote(as_text(value))


def _sql_name(_: Budget, value: Any) -> str:
    """Put a name in SQL's double quotes. A dot separates a schema from its table."""
    parts = text(value).split(".")
    # Databases differ on what a backslash means, and a colon would begin a parameter.
    if not all(part and part.isprintable() and not {*part} & {*"\\:"} for part in parts):
        raise DataError(f"{describe(value)} cannot name a table or a column")
    return ".".join('"' + part.replace('"', '""') + '"' for part in parts)


def _join(budget: Budget, value: Any, d: str = "", attribute: Any = None) -> str:
    parts = column(budget, value, attribute)
    budget.spend(len(parts) * (len(text(d)) + ITEM_COST))
    return d.join(map(as_text, parts))


def _sort(
    budget: Budget,
    value: Any,
    reverse: bool = False,
    case_sensitive: bool = False,
    attribute: Any = None,
) -> list[Any]:
    return sorted(items(value), key=_sort_key(budget, case_sensitive, attribute), reverse=reverse)


def _extreme(
    choose: Callable[..., Any],
    budget: Budget,
    value: Any,
    case_sensitive: bool = False,
    attribute: Any = None,
) -> Any:
    if not items(value):
        raise NoItemError(f"an empty list has no {choose.__name__}")
    return choose(items(value), key=_sort_key(budget, case_sensitive, attribute))


def _unique(
    budget: Budget, value: Any, case_sensitive: bool = False, attribute: Any = None
) -> list[Any]:
    key = _sort_key(budget, case_sensitive, attribute)
    firsts: dict[str, Any] = {}
    for item in items(value):
        budget.spend(OPERATION_COST)
        firsts.setdefault(json.dumps(key(item), sort_keys=True), item)
    return list(firsts.values())


def _sum(budget: Budget, value: Any, attribute: Any = None, start: Any = 0) -> Any:
    return number(sum(map(number, column(budget, value, attribute)), number(start)))


def _batch(_: Budget, value: Any, linecount: int) -> list[list[Any]]:
    if linecount < 1:
        raise ValueError(linecount)
    whole = items(value)
    return [whole[start : start + linecount] for start in range(0, len(whole), linecount)]


def _zip(
    budget: Budget, value: Any, other: Any, *others: Any, shortest: bool = False
) -> list[list[Any]]:
    lists = [items(one) for one in (value, other, *others)]
    if len(set(map(len, lists))) > 1 and not shortest:  # Items would be dropped silently.
        lengths = " and ".join(f"{len(one):,}" for one in lists)
        raise DataError(f'"zip" needs lists of one length, not {lengths}; or shortest=true')
    budget.spend(ITEM_COST * len(lists[0]))
    return [list(row) for row in zip(*lists, strict=False)]


def _enumerate(budget: Budget, value: Any, start: int = 0) -> list[list[Any]]:
    budget.spend(2 * ITEM_COST * len(items(value)))
    return [[index, item] for index, item in enumerate(items(value), number(start))]


def _groupby(
    budget: Budget, value: Any, attribute: Any, default: Any = ..., case_sensitive: bool = False
) -> list[dict[str, Any]]:
    """The groups are sorted by their keys, with null last."""
    keys = _map(
        budget, value, attribute=attribute, **({} if default is ... else {"default": default})
    )
    folded = _sort_key(budget, case_sensitive, None)

    def order(pair: tuple[Any, Any]) -> tuple[bool, Any]:
        return pair[0] is None, folded(pair[0])

    pairs = sorted(zip(keys, items(value), strict=True), key=order)
    groups = (list(group) for _, group in groupby(pairs, order))
    return [{"grouper": group[0][0], "list": [item for _, item in group]} for group in groups]


def unpacked(item: Any) -> list[Any]:
    """What `{% for a, b in … %}` makes of an item. As in Jinja, a group is also a pair."""
    is_group = isinstance(item, dict) and list(item) == ["grouper", "list"]
    return list(item.values()) if is_group else items(item)


def _flatten(budget: Budget, value: Any, levels: int | None = None) -> list[Any]:
    flat = []
    for item in items(value):
        if isinstance(item, list) and (levels is None or levels > 0):
            flat += _flatten(budget, item, levels and levels - 1)
        else:
            flat.append(item)
    return flat


def _map(budget: Budget, value: Any, *args: Any, **kwargs: Any) -> list[Any]:
    if args:
        return [apply_filter(budget, args[0], item, *args[1:], **kwargs) for item in items(value)]
    if "attribute" not in kwargs or kwargs.keys() - {"attribute", "default"}:
        raise TemplateError('"map" takes the name of a filter, or attribute= and maybe default=')
    found = []
    for item in items(value):
        try:
            found.append(_pick(budget, item, kwargs["attribute"]))
        except MissingError:
            if "default" not in kwargs:
                raise
            budget.spend(OPERATION_COST)
            budget.spend_on(kwargs["default"])
            found.append(kwargs["default"])
    return found


def _select_by(keep: bool, budget: Budget, value: Any, attribute: Any, *test: Any) -> list[Any]:
    def passes(item: Any) -> bool:
        try:
            item = _pick(budget, item, attribute)
        except MissingError:
            if test in (("defined",), ("undefined",)):
                return test == ("undefined",)
            raise
        return apply_test(budget, test[0], item, *test[1:]) if test else bool(item)

    return [item for item in items(value) if passes(item) == keep]


def _select(keep: bool, budget: Budget, value: Any, *test: Any) -> list[Any]:
    return _select_by(keep, budget, value, None, *test)


FILTERS: dict[str, Callable[..., Any]] = {
    "default": _default,
    "length": lambda _, value: len(value),
    "count": lambda _, value: len(value),
    "string": lambda _, value: as_text(value),
    "tojson": lambda _, value: json.dumps(value, ensure_ascii=False),
    "int": partial(_convert, int),
    "float": partial(_convert, float),
    "abs": lambda _, value: abs(number(value)),
    "round": _round,
    "format_number": _format_number,
    "lower": lambda _, value: text(value).lower(),
    "upper": lambda _, value: text(value).upper(),
    "capitalize": lambda _, value: text(value).capitalize(),
    "title": partial(_by_word, jinja.do_title),
    "wordcount": partial(_by_word, jinja.do_wordcount),
    "trim": lambda _, value: text(value).strip(),
    "replace": _replace,
    "split": _split,
    "truncate": _truncate,
    "urlencode": _urlencode,
    "sql_name": _sql_name,
    "field": lambda _, value, label, until=None, to_end=False: labels.field(
        value, label, until, to_end
    ),
    "add_days": lambda _, value, days: dates.add_days(value, days),
    "days_until": lambda _, value, end: dates.days_until(value, end),
    "strftime": lambda _, value, format: dates.strftime(value, format),
    "first": lambda _, value: look_up(value, 0),
    "last": lambda _, value: look_up(value, -1),
    "list": lambda _, value: items(value),
    "items": lambda _, value: [list(pair) for pair in dict.items(value)],
    "reverse": lambda _, value: (value if isinstance(value, str) else items(value))[::-1],
    "join": _join,
    "sort": _sort,
    "unique": _unique,
    "min": partial(_extreme, min),
    "max": partial(_extreme, max),
    "sum": _sum,
    "batch": _batch,
    "zip": _zip,
    "enumerate": _enumerate,
    "groupby": _groupby,
    "flatten": _flatten,
    "map": _map,
    "select": partial(_select, True),
    "reject": partial(_select, False),
    "selectattr": partial(_select_by, True),
    "rejectattr": partial(_select_by, False),
}
_CONSTANT_TIME = frozenset({"length", "count", "first", "last"})
