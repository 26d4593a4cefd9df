"""Templates over sample values: what must be a fault, and what must not."""

import pytest

from runner.common.settings import Limits
from runner.compiler import Upload, load
from runner.compiler.generate.sample_values import sample_faults
from runner.workflow import ToolSpec
from tests.support.plans import plan


def record(**fields):
    return {"type": "object", "properties": fields}


TEXT, NUMBER = {"type": "string"}, {"type": "number"}
ROWS = {"type": "array", "items": record(name=TEXT, cents=NUMBER, extra={})}
TOOLS = {
    "page": ToolSpec(name="page", returns=record(rows=ROWS, next={"type": ["string", "null"]})),
    "anything": ToolSpec(name="anything"),
    "say": ToolSpec(name="say", parameters=record(text=TEXT)),
}
MAYBE = "`b = page()`\n- when: `a.rows | length > 1`"


def faults(*steps):
    brief = Upload(f"# Job\n{plan('`a = page()`', *steps)}", "job.md")
    return [one.message for one in sample_faults(load(brief, TOOLS, Limits()).workflow, TOOLS, {})]


@pytest.mark.parametrize(
    ("steps", "fault"),
    [
        (["`x = a.rows | map(attribute='cent') | sum`"], 'Did you mean "cents"?'),
        (["`x = a.rows | sum(attribute='name')`"], "expected a number"),
        (["`x = a.rows[0].name + 1`"], "cannot work out"),
        (["`x = a.rows | selectattr('cents', 'gt', '5')`"], "cannot compare"),
        (["`x = item`\n- forEach: `a`"], "must give a list"),
        (["`x = item`\n- forEach: `a.rows`\n- where: `item.cents`"], "true or false"),
        (["`say(text=item.nam)`\n- forEach: `a.rows | selectattr('name', 'eq', 'z')`"], '"nam"'),
        (["`x = {'n': item.name}`\n- forEach: `a.rows`", "`y = x[0].name`"], 'no key "name"'),
        (["`x = a.rows | groupby('name') | map(attribute='key')`"], "grouper, list"),
        (["`x = page(at=previous.next)`\n- repeat: `output.next is none`"], "in null"),
        (["`x = page()`\n- repeat: {until: `true`, collect: `output.next`}"], "must give a list"),
        (["`x = page()`\n- repeat: {until: `true`, collect: `output.rows`}", "`y = x.a`"], "list"),
        (['`ok = approval("Go?")`\n- unless: `a.total > 5`'], 'no key "total"'),
        ([MAYBE, "`x = b.rows`"], 'If step "b" is skipped'),
        (["`b = page()`\n- onError: continue", "`x = b.rows`"], 'If step "b" is skipped or fails'),
        (["`say(text=a.rows | length)`"], "must be text"),
    ],
)
def test_what_no_values_could_pass_is_a_fault(steps, fault):
    [message] = faults(*steps)
    assert fault in message


@pytest.mark.parametrize(
    "steps",
    [
        ["`x = a.rows[7].name | int`", "`y = a.next | split(',') | last | float`"],
        ["`x = a.rows | selectattr('name', 'eq', 'z') | first`", "`y = x.name`"],
        ["`x = 1 / (a.rows[0].cents - a.rows[1].cents)`", "`y = a.next | field('Title')`"],
        ["`x = a.rows[0].extra.deep[3]`", "`y = a.rows | map(attribute='extra') | sum`"],
        ["`b = anything()`", "`say(text=item.name)`\n- forEach: `b.rows`"],
        ["`x = run.lastSuccess.output.n + input.m`", "`y = a.next | days_until(run.date) > 1`"],
        ["`x = a.rows | zip([1, 2, 3])`", "`y = a.absent | default(0)`"],
        [MAYBE, "`say(text=b.next if a.rows | length > 1 else 'none')`"],
        ["`say(text=a.rows | map(attribute='name') | select('eq', 'z') | first | default(none))`"],
        ["`x = {'a': 1}[a.next]`", "`y = a.rows[0][a.next]`"],
        [MAYBE, "`x = b.rows`\n- when: `b is not none`", "`y = (b or a).rows`"],
        [MAYBE, '`ok = approval("Go?")`\n- when: `a.rows | length > 1`', "`x = b.rows`"],
        ["`x = page(at=previous.next | default(none))`\n- repeat: `output.next is none`"],
    ],
)
def test_what_depends_on_the_values_or_on_an_unknown_shape_is_none(steps):
    assert faults(*steps) == []
