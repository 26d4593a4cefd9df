"""Blocks, waits, undos and failure handlers in briefs: as typed, as printed, and when wrong."""

import re

import pytest

from runner.common.settings import Limits
from runner.compiler import to_brief
from runner.compiler.brief.reader import read_brief
from runner.compiler.loading import validate_parsed, with_placeholder_steps
from runner.workflow import ToolSpec
from tests.compiler.conftest import TOOLS, WITH_LOOKALIKES

BRIEF = """\
# Publish posts

## Inputs
- author
- posts (array)

## Steps
1. Each post. `each = block()`
   - forEach: `posts`
   - where: `item.ready`
   1. Save it. `path = save_draft(body=item.body)`
      - undo: `slugify(title=output)`
   2. Await the editor. `seen = wait_for("reviewed", key=path)`
      - timeout: 2d
      - onError: undo
   3. Each tag. `tags = block()`
      - forEach: `item.tags`
      1. Make a slug. `slug = slugify(title=item)`
         - retry: 5
2. Report. `told = word_count(text=error)`
   - onFailure: [each]
   - recovers: false

## Options
- concurrency: {"key": "{{ author }}", "limit": 2}
- priority: 5
"""
EACH = "1. `each = block()`\n   - forEach: `input`\n"


def replaced(pattern, replacement):
    return re.sub(pattern, replacement, BRIEF, flags=re.MULTILINE)


def indented(unit):
    return replaced("^(?:   )+", lambda spaces: unit * (len(spaces[0]) // 3))


def steps(text):
    return f"# Job\n\n## Steps\n{text}\n"


FORMS = {
    "tabs": indented("\t"),
    "two spaces": indented("  "),
    "four spaces": indented("    "),
    "bullets for inner steps": replaced(r"^( +)\d\.", r"\1-"),
    "bullets for all": replaced(r"^( *)(\d\.|-)", r"\1*"),
    "round bullets": replaced(r"^( +)(\d\.|-)", "\\1\u2022"),
    "brackets": replaced(r"^( *\d)\.", r"\1)"),
    "all ones": replaced(r"^( *)\d\.", r"\g<1>1."),
    "letters": replaced(r"^( +)(\d)\.", lambda one: f"{one[1]}{' abc'[int(one[2])]}."),
    "outline numbers": replaced(r"^   (\d)\.", r"   1.\1."),
    "blank lines": replaced("\n", "\n\n"),
    "crlf": replaced("\n", "\r\n"),
    "under forEach": replaced(r"^(   \d|      )", r"  \1").replace(
        "   - forEach: `posts`\n   - where: `item.ready`",
        "   - where: `item.ready`\n   - forEach: `posts`",
    ),
    "under steps": replaced(r"^(   \d|      )", r"  \1").replace("ready`", "ready`\n   - steps:"),
    "after a label": BRIEF.replace("ready`", "ready`\n   Steps:"),
    "forEach last": BRIEF.replace("   - forEach: `posts`\n", "").replace(
        "2. Report", "   - forEach: `posts`\n2. Report"
    ),
    "fields without bullets": replaced(r"^( +)- ", r"\1"),
    "lower case": replaced("forEach|onFailure|onError", lambda key: key[0].lower()),
    "bare name": BRIEF.replace("[each]", "each"),
    "name in backticks": BRIEF.replace("[each]", "`each`"),
    "options as sub-items": replaced(r' \{"key.*', "\n  - key: `author`\n  - limit: 2"),
}


def test_it_prints_as_it_was_written(compiled):
    workflow = compiled(BRIEF).workflow
    assert to_brief(workflow) == BRIEF
    each, told = workflow.to_document()["steps"]
    path, seen, tags = each["steps"]
    assert path["undo"] == {"tool": "slugify", "args": {"title": "{{ output }}"}}
    assert (seen["waitFor"], seen["timeout"]) == (
        {"event": "reviewed", "key": "{{ path }}"},
        172800,
    )
    assert (tags["steps"][0]["retry"], told["onFailure"], told["recovers"]) == (5, ["each"], False)


@pytest.mark.parametrize("form", FORMS)
def test_it_means_the_same_as_people_type_it(compiled, form):
    assert FORMS[form] != BRIEF
    assert to_brief(compiled(FORMS[form]).workflow) == BRIEF


def test_a_block_needs_no_call_and_its_steps_need_no_names(compiled):
    text = "1. For each:\n   - forEach: `input`\n   - Slug: `a = slugify()`\n   - `slugify()`"
    [block] = compiled(steps(text)).workflow.steps
    assert [one.id for one in block.with_inner_steps()] == ["each", "a", "slugify"]


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("1. `each = block()`\n   1. `a = 1`", 4, 'step "each": a block needs "forEach"'),
        (EACH, 4, "For a block, put its steps in a numbered list under this one"),
        (f"{EACH}   1. Save it.", 6, "each step of a block ends with its call"),
        (f"{EACH}   1. `a = 1`\n   2. Save it.", 7, "each step of a block ends with its call"),
        (f"{EACH}   1. `a = 1`\n   - when: `a`", 7, "for the step above it, or for the whole"),
        (f"{EACH}   - retry: 2\n   1. `a = 1`", 6, "a block"),
        (f"{EACH}   1. `a = slugfy()`", 6, 'step "each": step "a": no tool "slugfy"'),
        (f"{EACH}   1. `a = 1`\n      - wen: `a`", 7, 'Did you mean "when"'),
        (f"{EACH}   1. `a = b`", 6, 'no input or step "b"'),
        (f"{EACH}   1. `a = 1`\n2. `b = a`", 7, 'step "a" is within the block "each"'),
        (f"{EACH}   1. `a = 1`\n2. `b = 1`\n   - onFailure: a", 8, 'within the block "each"'),
        (f"{EACH}   1. `a = 1`\n2. `a = 2`", 6, "a step outside its block has the same id"),
        (f"{EACH}   1. `undo = 1`", 6, 'neither a number nor "undo"'),
        (f"{EACH}   1. `a = each`", 4, "needs itself"),
        (f"0. `b = 1`\n{EACH}   1. `a = 1`\n      - needs: [b]", 8, '"b" is outside this block'),
        ("1. `a = slugify()`\n   1. `b = slugify()`", 4, "end this step with `name = block()`"),
        ("1. `a = wait_for()`", 4, "To wait for an event, give its name first"),
        ('1. `a = wait_for("paid", "A-1")`', 4, "name"),
        ('1. `a = wait_for("paid", timeout="1d")`', 4, "A timeout is a sub-item"),
        ('1. `a = wait_for("two words")`', 4, "waitFor.event"),
        ('1. `a = wait_for("paid", key=order)`', 4, 'no input or step "order"'),
        ('1. `a = wait_for("paid", key=secrets.K)`', 4, "an event's key is stored"),
        ('1. `a = wait_for("paid")`\n   - outputSchema: {type: rows}', 5, "outputSchema"),
        ('1. `a = wait_for("paid")`\n   - undo: `slugify()`', 5, "a wait for an event"),
        ("1. `a = slugify()`\n   - undo: `slugfy()`", 5, 'undo: no tool "slugfy"'),
        ("1. `a = slugify()`\n   - undo: `slugify(1)`", 5, "undo: "),
        ("1. `a = slugify()`\n   - undo: `slugify(x=b)`", 5, 'undo: argument "x": no input or'),
        ("1. `a = slugify()`\n   - undo: `slugify(x=a)`", 5, 'its own result is "output"'),
        ("1. `a = slugify()`\n   - undo: take it back", 5, "undo: write its call in backticks"),
        ("1. `a = slugify()`\n   - undo: `slugify()`\n   - always: true", 5, "after the undos"),
        ("1. `a = slugify()`\n   - undo: `slugify()`\n   - repeat: `output`", 5, "each round"),
        ("1. `a = slugify()`\n   - onError: revert", 5, '"fail", "continue" or "undo"'),
        ("1. `a = slugify()`\n   - recovers: false", 5, 'is for a step with "onFailure"'),
        ("1. `a = slugify(x=error)`", 4, 'known only in a step with "onFailure"'),
        ("1. `a = slugify()`\n   - onFailure: [b]", 5, 'onFailure: no step "b"'),
        ("1. `a = slugify()`\n   - onFailure: [a]", 4, "needs itself"),
        ("1. `a = 1`\n2. `b = 1`\n   - onFailure: a\n   - always: true", 6, "runs in any case"),
        ("1. `a = 1`\n2. `b = 1`\n3. `c = b`\n   - onFailure: a", 7, 'ended when "a" fails'),
        ("1. `a = 1`\n## Options\n- priority: 101", 6, "priority: "),
        ("1. `a = 1`\n## Options\n- concurrency: 0", 6, "concurrency.limit: "),
        ("1. `a = 1`\n## Options\n- concurrency: {key: `a`}", 6, "may use only the inputs"),
        ("1. `a = 1`\n## Options\n- concurrency: {key: who}", 6, "a template over the inputs"),
    ],
)
def test_a_fault_has_its_line_and_says_what_to_do(refusal, text, line, message):
    said = refusal(steps(text))
    assert re.search(rf"^job.md:{line}: .*{re.escape(message)}", said, re.MULTILINE), said


def test_a_users_tools_named_wait_for_and_block_still_win(compiled):
    text = steps(
        '1. `a = wait_for(event="paid", key=1)`\n2. `b = block()`\n   - forEach: `input`\n'
        '3. `c = wait_for("paid")`\n4. `d = block()`\n   - forEach: `input`\n   1. `e = block()`'
    )
    workflow = compiled(text, tools=WITH_LOOKALIKES).workflow
    assert [one.tool or one.noun for one in workflow.all_steps()] == [
        *("wait_for", "block", "a wait for an event", "a block", "block")
    ]
    assert compiled(to_brief(workflow), tools=WITH_LOOKALIKES).workflow == workflow


@pytest.mark.parametrize(
    "words", ["undo: be careful", "Steps: all of them", "recovers: slowly", "waitFor: a good while"]
)
def test_a_wrapped_line_that_begins_like_a_field_is_still_a_description(compiled, words):
    [step] = compiled(steps(f"1. Mind this\n   {words}. `a = slugify()`")).workflow.steps
    assert step.content == f"Mind this {words}."


@pytest.mark.parametrize(
    "note",
    ["Undo: ask the desk", "undo: `git revert`", "Steps: see `notes`", "onFailure: tell `x`"],
)
def test_a_note_under_prose_stays_a_note(note):
    [passage] = read_brief(steps(f"1. Save it.\n   - {note}"), Limits()).prose
    assert (passage.details, passage.fields) == ((note,), {})
    assert len(read_brief(steps(f"1. Save it.\n- {note}"), Limits()).prose) == 2


def test_fields_under_prose_are_read_at_any_depth_and_with_any_marker():
    text = "1. Each:\n  1. timeout: 5m\n  2. Save.\n    - retry: 1\n  3. Tell.\n    - retry: 2"
    [passage] = read_brief(steps(text), Limits()).prose
    assert [one.fields for one in (passage, *passage.inner)] == [
        *({"timeout": "5m"}, {"retry": 1}, {"retry": 2})
    ]


@pytest.mark.parametrize(
    "text",
    [
        "1. Save it.\n   - undo: `slugify(title=output)`\n   - onError: undo",
        "1. Find the post.\n2. Save it.\n3. `slugify(title=post ~ error)`\n   - onFailure: saved",
        "1. For each post:\n   1. Save it.\n      - when: `item.ready`\n      - undo: `slugify()`",
        "1. Save the author's post.\n## Options\n- concurrency: {key: `author`}",
    ],
)
def test_what_is_written_beside_prose_may_use_what_the_prose_will_define(text):
    parsed = with_placeholder_steps(read_brief(steps(text), Limits()))
    assert validate_parsed(parsed, None, TOOLS, Limits()).name == "job"


BUILT_IN = TOOLS | {name: ToolSpec(name=name) for name in ("sql_query", "http_request")}
JOINED = {
    "sql_query(sql=%s)": '"DELETE FROM " ~ input',
    "http_request(url=%s)": '"https://a.example/" ~ input',
}
ROUTES = {
    "from outside": f"0. `v = JOINED`\n{EACH}   1. `USE<v>`",
    "as the item": "1. `block()`\n   - forEach: `[JOINED]`\n   1. `USE<item>`",
    "as an outer item": "1. `block()`\n   - forEach: `[[JOINED]]`\n   1. `block()`\n"
    "      - forEach: `item`\n      1. `USE<item>`",
    "within": f"{EACH}   1. `v = JOINED`\n   2. `USE<v>`",
    "as the result": f"{EACH}   1. `v = JOINED`\n2. `USE<each[0]>`",
    "to an undo": "1. `v = JOINED`\n2. `slugify()`\n   - undo: `USE<v>`",
    "as an undo's item": "1. `slugify()`\n   - forEach: `[JOINED]`\n   - undo: `USE<item>`",
    "to an undo within": f"{EACH}   1. `v = JOINED`\n   2. `slugify()`\n      - undo: `USE<v>`",
}


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("call", JOINED)
def test_a_value_cannot_be_spliced_by_way_of_a_block_or_an_undo(compiled, refusal, call, route):
    text = steps(re.sub("USE<(.*?)>", lambda used: call % used[1], ROUTES[route]))
    assert "a value that is put into" in refusal(
        text.replace("JOINED", JOINED[call]), tools=BUILT_IN
    )
    assert compiled(text.replace("JOINED", '"written out"'), tools=BUILT_IN).workflow.steps
