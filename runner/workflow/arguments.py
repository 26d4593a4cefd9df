"""Rendering a call's arguments, so that a value in a URL, a SQL statement or HTML stays a value.

A statement is checked before it runs: it must be written out, or be one value. A URL is encoded
as it is rendered. That works only for the pieces that are joined in the argument itself, so a
text that was joined anywhere else is checked in the same way as a statement.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, lru_cache, partial, reduce
from typing import TYPE_CHECKING, Any, NamedTuple

from runner.common.wording import shorten
from runner.workflow.graph import references_in
from runner.workflow.step import UNDO, Step
from runner.workflow.templates import Scope, TemplateError, render
from runner.workflow.templates.origins import UNKNOWN, VALUE, Language, Origin, OriginFinder
from runner.workflow.templates.pieces import PiecedText, render_pieces
from runner.workflow.templates.syntax import is_template
from runner.workflow.url_encoding import join_url

if TYPE_CHECKING:
    from runner.workflow.document import Workflow


class _Rule(NamedTuple):
    """What one argument of one tool may be made of. `origins.py` explains the patterns."""

    argument: str
    language: Language
    allows: Callable[[str], object]
    refusal: str


_SAFE_STATEMENT = re.compile(r"[^VMU]*| ?V ?")
_SAFE_LINK = re.compile(
    r"""
      [ ]? (?: [VE] | [aV]://V (?::a)? (?![^/?]) )?  # A base address, or a host.
      [^A-Z?]* (?: \? [^VMU]* )?  # A written path. `urlencode` keeps "/", so it suits only a query.
    | &? [a-]+ = [^VMU]*          # A query on its own.
    """,
    re.VERBOSE,
)
# The places in which `join_url` may leave a value unencoded.
_MIXED_TEXT_AS_LINK = re.compile(
    r"""
      ^ [^/?]* [MU]                              # The base address, or a link after it.
    | ^ [^/?]* // [^/?]* (?! (?<=[/-]) [MU] -a ) [MU]  # The same, except for a subdomain.
    | ^ [^?]* a [VE]* [MU] [A-Z]* (?: & | $ )    # A query at the end of the path.
    | [?&] [VE]* [MU]                            # Whole parameters.
    """,
    re.VERBOSE,
)

_STATEMENT = _Rule(
    "sql",
    Language(
        "sql_name",
        _SAFE_STATEMENT.fullmatch,
        lambda text: max(re.findall("[A-Z]", text), default="a"),
    ),
    _SAFE_STATEMENT.fullmatch,
    "a value that is put into a statement could change what it does. Write :name in the statement "
    'and give the value in params, as in sql="DELETE FROM t WHERE id = :id", params={"id": id}. '
    "For the name of a table or a column, use {{ name | sql_name }}",
)
_URL = _Rule(
    "url",
    Language("urlencode", _SAFE_LINK.fullmatch, lambda _: "V"),
    lambda pattern: not _MIXED_TEXT_AS_LINK.search(pattern),
    "a value that is put into an address could change its route. Values are encoded only where "
    "they are joined in the url argument itself, with no filter over the whole. Pass the value on "
    'by itself, and write url="{{ base }}/carts/{{ id }}"',
)
# `html_escaping.py` escapes what is joined in the argument. One whole value stays as it is.
_HTML = _Rule(
    "html",
    _STATEMENT.language._replace(escape_filter=""),
    lambda pattern: pattern.strip() not in ("M", "U"),
    "a value that is put into HTML could change the message. Values are escaped only where they "
    "are joined in the html argument itself, with no filter over the whole. Pass the value on by "
    'itself, and write html="<p>Dear {{ name }}</p>"',
)
_RULES: dict[str | None, _Rule] = {"sql_query": _STATEMENT, "http_request": _URL}


def render_arguments(step: Step, scope: Scope, args: Mapping[str, Any] | None = None) -> Any:
    """Render all the arguments of a step, or only those in `args`."""
    args = step.args if args is None else args
    if (rule := _RULES.get(step.tool)) is None:
        return render(args, scope)
    return {
        name: _render_checked(rule, source, scope)
        if name == rule.argument
        else render(source, scope)
        for name, source in args.items()
    }


def splices(
    step: Step, steps: Mapping[str, Step], blocks: Sequence[Step] = (), *, is_built_in: bool = False
) -> Iterator[tuple[str, str]]:
    """Each argument whose meaning a value could change, with advice.

    It follows the value through a workflow's `steps`, and the `blocks` that the step is within.
    """
    rule = _HTML if is_built_in and step.tool == "send_email" else _RULES.get(step.tool)
    if rule and not reduce(_Names.within, blocks, _Names(rule, steps)).allows(step):
        yield rule.argument, rule.refusal


def splices_across(
    workflow: "Workflow", subworkflows: Mapping[str, "Workflow"], max_depth: int
) -> list[tuple["Workflow", Step, str, str]]:
    """Like `splices`, for every step, and through the inputs and outputs of sub-workflows."""
    found: list[tuple[Workflow, Step, str, str]] = []

    @cache
    def follow(rule: _Rule, reference: str | None, input: Origin, *, depth: int) -> Origin:
        """Check one call of a workflow, and return the origin of its output."""
        if depth > max_depth:  # Such a call fails before it starts.
            return VALUE
        called = workflow if reference is None else subworkflows[reference]
        steps = {step.id: step for step in called.steps}
        names = _Names(rule, steps, input, partial(follow, rule, depth=depth + 1))
        for step in names.refused(called.steps):
            found.append((called, step, rule.argument, rule.refusal))
        return VALUE if reference is None else names.output_of(called)

    tools = {step.tool for one in (workflow, *subworkflows.values()) for step in one.all_steps()}
    for tool, rule in _RULES.items():
        if tool in tools:
            follow(rule, None, VALUE, depth=0)
    return found


def _render_checked(rule: _Rule, source: Any, scope: Scope) -> Any:
    if not (isinstance(source, str) and is_template(source)):
        return render(source, scope)
    if not _allows_alone(rule, source):  # A stored version may be older than the check.
        raise TemplateError(f"{shorten(source, 80)}: {rule.refusal}")
    if rule is _STATEMENT:
        return render(source, scope)
    value = render_pieces(source, scope)
    try:
        return join_url(value.pieces) if isinstance(value, PiecedText) else value
    except TemplateError as error:
        raise TemplateError(f"{shorten(source, 80)}: {error}") from None


@lru_cache(maxsize=1024)
def _allows_alone(rule: _Rule, source: str) -> bool:
    origin = OriginFinder(rule.language, lambda _: VALUE, {}).find(source)
    return all(map(rule.allows, origin.patterns))


class _Names:
    """The origin of each name that the templates of one workflow can use."""

    def __init__(
        self,
        rule: _Rule,
        steps: Mapping[str, Step],
        input: Origin = VALUE,
        call: Callable[[str, Origin], Origin] = lambda reference, input: VALUE,
        item: Origin = VALUE,
    ) -> None:
        """`item` is that of the block that the steps are within."""
        self._rule, self._steps, self._input, self._call = rule, steps, input, call
        self._item, self._results = item, dict[str, Origin]()

    def within(self, block: Step) -> "_Names":
        """Only the outer steps see the outer `item`, so their results are worked out there."""
        steps = {**self._steps, **{step.id: step for step in block.inner_steps}}
        inner = _Names(self._rule, steps, self._input, self._call, self._look_up(block, "item"))
        names = (name for name, _ in references_in(block.own_templates) if name in self._steps)
        inner._results = {name: self._result(self._steps[name]) for name in names}
        return inner

    def allows(self, call: Step) -> bool:
        """An undo sees the `item` and the `output` of its step."""
        step = self._steps.get(call.id.removesuffix(UNDO), call) if "." in call.id else call
        origin = self._find(call.args.get(self._rule.argument), step)
        return all(map(self._rule.allows, origin.patterns))

    def refused(self, steps: Sequence[Step]) -> Iterator[Step]:
        """The calls among these steps that break the rule. It follows their sub-workflows too."""
        for step in steps:
            if step.sub_workflow is not None:
                self.output_of_call(step)
            for call in filter(None, [step, step.undo_step]):
                if _RULES.get(call.tool) is self._rule and not self.allows(call):
                    yield call
            yield from self.within(step).refused(step.inner_steps) if step.inner_steps else ()

    def output_of(self, workflow: "Workflow") -> Origin:
        if workflow.has_output:
            return self._find(workflow.output, None)
        return self._result(workflow.steps[-1])

    def output_of_call(self, step: Step) -> Origin:
        """What one call gives. The result of a tool or a model is one value."""
        if step.inner_steps:
            return self.within(step)._result(step.inner_steps[-1])
        if step.sub_workflow is None:
            return VALUE
        return self._call(step.sub_workflow, self._finder(step).stored(self._find(step.args, step)))

    def _finder(self, step: Step | None) -> OriginFinder:
        return OriginFinder(self._rule.language, partial(self._look_up, step), {})

    def _find(self, value: Any, step: Step | None) -> Origin:
        return self._finder(step).find(value)

    def _look_up(self, step: Step | None, name: str) -> Origin:
        if name in self._steps:
            origin = self._result(self._steps[name])
        elif step and name == "item" and step.for_each:
            # In its own `forEach`, the name still means the item of the block around it.
            origin = self._once(f"{step.id} item", lambda: self._find(step.for_each, None).at())
        elif name == "item":
            origin = self._item
        elif step and name in ("output", "previous"):
            origin = self._once(f"{step.id} call", lambda: self.output_of_call(step))
        elif name == "steps":
            origin = UNKNOWN
        else:
            origin = self._input if name == "input" else self._input.at(name)
        # Any name may be a plain value: that is all that a worker knows when it checks again.
        return self._finder(step).stored(origin) | VALUE

    def _result(self, step: Step) -> Origin:
        def find() -> Origin:
            finder, template = self._finder(step), step.result_template
            one = self.output_of_call(step) if template is None else self._find(template, step)
            if step.repeat and (collect := step.repeat.collect):
                one = finder.list_of(one if collect is True else self._find(collect, step).at())
            return one if step.for_each is None else finder.list_of(one)

        return self._once(step.id, find)

    def _once(self, key: str, find: Callable[[], Origin]) -> Origin:
        if key not in self._results:
            self._results[key] = VALUE  # This ends a cycle, such as `previous` makes.
            try:
                self._results[key] = find()
            except RecursionError:  # The chain of named values is too long to follow.
                self._results[key] = UNKNOWN
        return self._results[key]
