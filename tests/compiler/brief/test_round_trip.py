"""What `to_brief` prints compiles back to the same workflow, and no edit crashes a reader."""

import json
import random

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from runner.common.errors import InputError
from runner.common.settings import Limits
from runner.compiler import load, to_brief
from tests.compiler.conftest import WITH_LOOKALIKES as TOOLS

PIECES = [
    *"\n\r\t `\"'\\#*_-:,=()[]}<>|&!~.\0\x85\u00a0\u200b\u2028\u201c\u201d\u2019\u0301é😀",
    *("Word", "a", "1", "1. ", "- ", "[x] ", "```", "<!--", "-->", "~~", "---", ": ", "{ "),
    *("Steps", "Steps:", "when: ", "null", "None", "default ", "`f()`", "`code`", "\ud800"),
]
TEMPLATES = [
    *("{{ input }}", "{{input}}", "{{ 5 }}", "{{ 'a' }}", "{{ [input] }}", "{{ input, 1 }}"),
    *("{{ {'a': {'b': 1}} }}", "{{- input -}}", "{{ input ~ '`\u201c' }}", "{{ input\n| upper }}"),
    *("{{ input }} {{ run.id }}", "{{ input == ')' }}", "{% if input %}a{% endif %}", "{{ null }}"),
]
TEXT = st.lists(st.sampled_from(PIECES), max_size=5).map("".join)
SCALARS = st.none() | st.booleans() | st.integers() | st.floats(-1e30, 1e30) | TEXT


def nested(leaves):
    return st.recursive(
        leaves,
        lambda inner: st.lists(inner, max_size=2) | st.dictionaries(TEXT, inner, max_size=2),
        max_leaves=3,
    )


VALUES = nested(SCALARS | st.sampled_from(TEMPLATES))
SCHEMAS = st.one_of(
    st.fixed_dictionaries(
        {},
        optional={
            "default": st.just(2),
            "minimum": st.just(1),
            "enum": st.just([2, "all"]),
            "anyOf": st.sampled_from([[{"maximum": 5}], [{"type": "integer"}]]),
        },
    ),
    st.fixed_dictionaries({}, optional={"description": TEXT, "default": nested(SCALARS)}),
    st.fixed_dictionaries(
        {"type": st.sampled_from(["string", ["string", "null"]])},
        optional={"description": TEXT, "default": st.none() | TEXT, "maxLength": st.just(99)},
    ),
)
INPUT_NAMES = st.sampled_from(["title", "first name", "a:b", "*x*", "_x", "(é)", "`", "1.", "when"])
STEP_IDS = ["a", "step-1", "1", "-", "_", "if", "हिन्दी", "TRUE", "e\u0301", "1e3", "sleep", "queue"]
STEP_FIELDS = {
    "content": TEXT,
    "args": st.dictionaries(TEXT, VALUES, max_size=2),
    "when": st.sampled_from(TEMPLATES[:10]),
    "retry": st.sampled_from([0, {"delay": 0.25, "factor": 1.5}, {"limit": 9, "maxDelay": "1d"}]),
    "timeout": st.sampled_from([1e-7, 0.5, 90, "2h"]),
    "queue": st.sampled_from(["gpu", "1", "null", "a-", "1.0"]),
    "doneWhen": st.sampled_from(["{{ output }}", "{{ output.n > input }}"]),
    "judge": TEXT.filter(str.strip),
    "repeat": st.fixed_dictionaries(
        {"until": st.sampled_from([*TEMPLATES[:10], "{{ output == '😀: #' }}"])},
        optional={
            "every": st.sampled_from([0.5, 90]),
            "limit": st.just(5),
            "collect": st.sampled_from([True, "{{ output.rows }}"]),
        },
    ),
}
TOOL_NAMES = st.sampled_from([[], ["a.b-c"]])
TOOL_STEPS = st.fixed_dictionaries({"tool": st.just("a.b-c")}, optional=STEP_FIELDS)
AGENT_STEPS = st.fixed_dictionaries(
    {"content": TEXT.filter(str.strip)},
    optional={
        "toolNames": TOOL_NAMES,
        "outputSchema": st.sampled_from([{}, {"type": "array", "items": {"enum": ["`", 1]}}]),
        "maxTurns": st.just(3),
    },
)
FAN_OUTS = st.builds(
    dict.__or__,
    TOOL_STEPS | AGENT_STEPS,
    st.fixed_dictionaries(
        {"forEach": st.sampled_from(TEMPLATES[:10])},
        optional={
            "concurrency": st.just(2),
            "where": st.just("{{ item.paid < item.due }}"),
            "doneWhen": st.just("{{ item != secrets.KEY }}"),
        },
    ),
)
APPROVALS = st.fixed_dictionaries(
    {"approval": TEXT.filter(str.strip) | st.sampled_from(TEMPLATES)},
    optional={
        "content": TEXT,
        "when": STEP_FIELDS["when"],
        "unless": STEP_FIELDS["when"],
        "timeout": st.just("1h"),
    },
)
LIKE_CALLS = ["{{ not(input) }}", "{{ input|map(attribute='a') }}", "{{ input or (1) }}", "f(x)"]
NAMED_VALUES = st.fixed_dictionaries(
    {"value": (VALUES | st.sampled_from(LIKE_CALLS)).filter(lambda value: value is not None)},
    optional={"content": TEXT, "forEach": st.sampled_from(TEMPLATES[:10])},
)
KEYS = st.sampled_from(["A-1", "`", "a, b=(", *TEMPLATES[:2], "{{ input }} {{ run.id }}"])
EVENT_WAITS = st.fixed_dictionaries(
    {
        "waitFor": st.fixed_dictionaries(
            {"event": st.sampled_from(["paid", "a.b-c", "1", "null"])}, optional={"key": KEYS}
        )
    },
    optional={
        "content": TEXT,
        "timeout": st.sampled_from(["1h", "2d"]),
        "outputSchema": st.just({"type": "object", "required": ["`"]}),
        "forEach": st.sampled_from(TEMPLATES[:10]),
        "onError": st.sampled_from(["undo", "continue"]),
    },
)
UNDOS = st.fixed_dictionaries(
    {"tool": st.sampled_from(["a.b-c", "wait_for", "block"])},
    optional={
        "args": st.dictionaries(TEXT, VALUES | st.just("{{ output.id }}"), max_size=2),
        "retry": STEP_FIELDS["retry"],
        "timeout": STEP_FIELDS["timeout"],
    },
)
REVERSIBLE = st.fixed_dictionaries(
    {"tool": st.sampled_from(["a.b-c", "wait_for", "block"]), "undo": UNDOS},
    optional={"content": TEXT, "args": STEP_FIELDS["args"], "onError": st.just("undo")},
)
PLAIN_STEPS = (
    TOOL_STEPS | AGENT_STEPS | FAN_OUTS | APPROVALS | NAMED_VALUES | EVENT_WAITS | REVERSIBLE
)


def blocks_of(steps):
    return st.fixed_dictionaries(
        {
            "forEach": st.sampled_from(TEMPLATES[:10]),
            "steps": st.lists(steps, min_size=1, max_size=2),
        },
        optional={
            "content": TEXT,
            "where": st.just("{{ item.paid }}"),
            "concurrency": st.sampled_from([1, 16]),
            "timeout": st.just("1h"),
        },
    )


STEPS = st.one_of(PLAIN_STEPS, blocks_of(PLAIN_STEPS), blocks_of(blocks_of(PLAIN_STEPS)))
WORKFLOWS = st.fixed_dictionaries(
    {
        "name": st.sampled_from(
            ["job", "My_Job.v2", "steps", "#", "ß", "ǆ-\u0131", "`<!--", "a--b"]
        ),
        "steps": st.lists(STEPS, min_size=1, max_size=3),
    },
    optional={
        "goal": TEXT,
        "instructions": st.lists(TEXT, max_size=2).map("\n\n".join),
        "toolNames": TOOL_NAMES,
        "inputs": st.dictionaries(INPUT_NAMES, SCHEMAS, max_size=2),
        "output": VALUES,
        "deadline": st.just(60),
        "priority": st.sampled_from([-100, 5]),
        "concurrency": st.sampled_from([3, {"key": "{{ input }}"}, {"key": "`{{ input }}: #"}]),
    },
)


def has_undo(step):
    return "undo" in step or any(map(has_undo, step.get("steps", ())))


def wired(steps, names, wiring):
    """Give steps their ids. The first few need all before them, or are for their failures."""
    ids, made = [next(names) for _ in steps], []
    for n, step in enumerate(steps):
        links = {"needs": ids[:n]} if n < wiring else {}
        if wiring > 3 and n:
            links = {"onFailure": ids[:n], "recovers": wiring == 4 or has_undo(step)}
        inner = {"steps": wired(step["steps"], names, wiring)} if "steps" in step else {}
        made.append({"id": ids[n], **step, **links, **inner})
    return made


@settings(
    max_examples=200,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
@given(WORKFLOWS, st.permutations(STEP_IDS), st.integers(0, 5))
@pytest.mark.slow
def test_every_workflow_prints_as_a_brief_that_compiles_back(compiled, document, ids, wiring):
    outer = len(document["steps"])  # Within a block, an id cannot be a number.
    names = [*ids[:outer], *(one for one in ids[outer:] if one != "1"), *"bcdefghijklmnop"]
    steps = wired(document["steps"], iter(names), wiring)
    workflow = load(document | {"steps": steps}, TOOLS, Limits()).workflow
    again = compiled(to_brief(workflow), tools=TOOLS).workflow
    assert again.to_document() == workflow.to_document()
    assert again.digest == workflow.digest


SOUND = {
    "name": "job",
    "inputs": {"n": {"type": "integer", "default": 1, "minimum": 0}},
    "steps": [
        {"id": "a", "content": "Go.", "tool": "a.b-c", "args": {"x": ["{{ n }}", {"k": "v"}]}},
        {"id": "b", "tool": "a.b-c", "needs": [], "when": "{{ a > 1 }}", "retry": {"delay": 2}},
        {
            "id": "c",
            "forEach": "{{ a }}",
            "steps": [
                {"id": "d", "tool": "a.b-c", "undo": {"tool": "a.b-c", "args": {"x": "{{ n }}"}}},
                {"id": "e", "waitFor": {"event": "paid", "key": "{{ d }}"}, "onError": "undo"},
                {"id": "f", "value": "{{ error }}", "onFailure": ["e"], "recovers": False},
            ],
        },
    ],
    "output": {"b": "{{ b }}"},
}


@pytest.mark.slow
@pytest.mark.parametrize("name", ["job.md", "job.json", "job.yaml"])
def test_a_damaged_file_loads_or_is_refused_by_name(compiled, name):
    brief = to_brief(load(SOUND, TOOLS, Limits()).workflow)
    sound = brief if name == "job.md" else json.dumps(SOUND, indent=1)
    chance = random.Random(0)
    for _ in range(200):
        text = sound
        for _ in range(chance.randint(1, 3)):
            start = chance.randrange(len(text))
            text = text[:start] + chance.choice(PIECES) + text[start + chance.randrange(4) :]
        try:
            assert compiled(text.encode(errors="replace"), name).workflow.steps
        except InputError as error:
            assert str(error).startswith(name)
