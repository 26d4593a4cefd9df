import time

import pytest

from runner.common.errors import InvalidWorkflowError
from runner.common.settings import Limits
from runner.workflow import Graph, ToolSpec, validate

SEND = {
    "type": "object",
    "properties": {
        "to": {"type": "string"},
        "copies": {"type": "integer", "minimum": 1},
        "tags": {"anyOf": [{"type": "array", "items": {"type": "string"}}, {"type": "null"}]},
        "mode": {"enum": ["fast", "slow"]},
    },
    "required": ["to"],
    "additionalProperties": False,
}
TOOLS = {"echo": ToolSpec(name="echo"), "send": ToolSpec(name="send", parameters=SEND)}


def document(step=None, **fields):
    return {"name": "job", "steps": [{"id": "a", "tool": "echo", **(step or {})}], **fields}


def send(**args):
    return {"tool": "send", "args": {"to": "me", **args}}


def faults(written, **limits):
    with pytest.raises(InvalidWorkflowError) as caught:
        validate(written, TOOLS, Limits(**limits))
    return [fault.message for fault in caught.value.faults]


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (
            {"tool": "sned"},
            'step "a": no tool "sned". Did you mean "send"? Registered: echo, send.',
        ),
        ({"tool": "send"}, 'step "a": argument "to": is missing'),
        (send(copys=1), 'argument "copys": is unknown. Did you mean "copies"?'),
        (send(copies="2"), 'argument "copies": must be an integer, not the text "2"'),
        (send(copies="n{{ input }}"), "must be an integer, not the text"),
        (send(copies=0), "0 is less than the minimum of 1"),
        (send(tags="x"), "must be a list or null"),
        (send(tags=["{{ input }}", 5]), 'argument "tags" at [1]: must be text, not 5'),
        (send(mode="quick"), 'must be one of "fast", "slow"'),
        (send(to="{{ inptu }}"), 'no input or step "inptu". Did you mean "input"?'),
        (send(to="{{ steps.b }}"), 'no step "b"'),
        (send(to="{{ steps[input] }}"), "must be followed by a step's id"),
        (send(to="{{ run.day }}"), '"run" has no key "day"'),
        (send(to="{{ input"), "cannot read {{ input"),
        (send(to="{{ a }}"), 'step "a": needs itself'),
        ({"args": {"x": {"{{ input }}": 1}}}, "a key cannot be a template"),
        ({"args": {"x": float("nan")}}, 'argument "x": nan is not a JSON number'),
        ({"needs": ["b"]}, 'needs: no step "b"'),
        ({"when": "{{ input }} >= 10"}, "when: must be exactly one {{ … }}"),
        ({"when": 1}, "when: must be text, not 1"),
        ({"id": "a.b"}, "may hold only letters, digits"),
        ({"id": "run"}, '"run" is reserved'),
        ({"id": "x" * 200}, "must have 1 to 128 characters"),
        ({"id": 1}, "step 1: id: must be text, not 1"),
        ({"retyr": 1}, 'unknown key "retyr". Did you mean "retry"?'),
        ({"retry": -1}, "retry.limit: must be at least 0, not -1"),
        ({"retry": True}, "retry: must be a number or an object"),
        ({"retry": {"maxdelay": 1}}, 'Did you mean "maxDelay"?'),
        ({"retry": {"delay": 9, "maxDelay": 1}}, "maxDelay is shorter than delay"),
        ({"timeout": 0}, "timeout: must be more than 0"),
        ({"timeout": "soon"}, "is not a duration"),
        ({"queue": "a b"}, "only ASCII letters"),
        ({"forEach": "input"}, "forEach: must be exactly one {{ … }}, such as {{ rows }}"),
        ({"forEach": [1]}, "forEach: must be one {{ … }} that gives a list"),
        ({"forEach": "{{ item }}"}, "the list that the items come from"),
        ({"forEach": "{{ input }}", "when": "{{ item.due }}"}, 'in "where"'),
        ({"forEach": "{{ input }}", "concurrency": 0}, "concurrency: must be at least 1"),
        ({"forEach": "{{ [secrets.KEY] }}"}, "a secret cannot be used here"),
        ({"concurrency": 2}, 'concurrency: is for a step with "forEach"'),
        (send(to="{{ item }}"), 'only in a step with "forEach"'),
        (send(to="{{ secrets }}"), "must be followed by a name"),
        (send(to="{{ secrets['a b'] }}"), "must be followed by a name"),
        ({"approval": "Go?"}, "tool: is not for an approval"),
    ],
)
def test_a_faulty_step_gets_one_message_with_its_place(step, message):
    [fault] = faults(document(step))
    assert message in fault


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"name": "a@1"}, 'name: "a@1" may not hold'),
        ({"format": 2}, "reads format 1, not 2"),
        ({"steps": []}, "steps: there must be at least one"),
        ({"steps": {}}, "steps: must be a list"),
        ({"steps": ["Do it"]}, "step 1: must be an object"),
        ({"steps": [{"id": "a"}]}, 'needs a "tool" to call, or "content"'),
        ({"steps": [{"id": "a", "content": "Go.", "args": {}}]}, '"tool" is missing'),
        ({"steps": [{"id": "a", "content": "Go.", "toolNames": ["x"]}]}, 'no tool "x"'),
        ({"steps": [{"id": "a", "content": "Go.", "outputSchema": {"type": "x"}}]}, 'no type "x"'),
        ({"steps": [{"id": "a", "content": "Go.", "planning": {}}]}, "that `ask` makes"),
        ({"steps": [{"id": "a", "content": "Go.", "when": "{{ output }}"}]}, "only in doneWhen"),
        ({"steps": [{"id": "a", "content": "Go.", "doneWhen": "{{ output }} > 1"}]}, "exactly one"),
        ({"steps": [{"id": "a", "approval": " "}]}, "approval: must not be empty"),
        (
            {"steps": [{"id": "a", "approval": None, "content": "Go."}]},
            "approval: must not be null",
        ),
        ({"steps": [{"id": "a", "approval": "{{ b }}?"}]}, 'no input or step "b"'),
        ({"steps": [{"id": "a", "approval": "{{ secrets.K }}?"}]}, "because a question is stored"),
        ({"steps": [{"id": "a", "approval": "Go?", "retry": 1}]}, "not for an approval"),
        ({"output": {"key": "{{ secrets.K }}"}}, "a run's output is stored"),
        ({"toolNames": ["x"]}, 'toolNames: no tool "x"'),
        ({"inputs": {"a": {}}}, "an input has the same name"),
        ({"inputs": {"n": "string"}}, 'input "n": must be a JSON Schema'),
        ({"inputs": {"n": {"type": "int"}}}, 'no type "int"'),
        ({"inputs": {"n": {"minimun": 1}}}, 'Did you mean "minimum"?'),
        ({"inputs": {"n": {"required": False}}}, "not valid JSON Schema"),
        ({"inputs": {"n": {"type": "integer", "default": "1"}}}, "default: must be an integer"),
        ({"inputs": {"n": {"items": {"$ref": "other.json"}}}}, "none is fetched"),
        ({"inputs": {"n": {}}, "output": "{{ input.m }}"}, 'output: no input "m"'),
    ],
)
def test_a_faulty_workflow_gets_one_message_with_its_place(fields, message):
    [fault] = faults(document(**fields))
    assert message in fault


def test_templates_pass_where_their_results_might():
    args = send(copies="{{ input }}", tags=["{{ input }}"], mode="f{{ input }}")
    assert validate(document(args), TOOLS, Limits()).steps[0].args == args["args"]


def test_a_sleep_may_state_the_default_timeout():
    document = {"name": "a", "steps": [{"id": "a", "sleep": 1, "timeout": "1h"}]}
    assert validate(document, {}, Limits()).steps[0].to_document() == {"id": "a", "sleep": 1}


def test_a_step_needs_those_that_its_list_or_its_question_names():
    steps = [
        {"id": "a", "tool": "echo", "timeout": "1h"},
        {"id": "b", "tool": "echo", "needs": [], "forEach": "{{ a }}"},
        {"id": "c", "approval": "{{ b }}?", "needs": [], "timeout": "1h"},
    ]
    workflow = validate(document(steps=steps, toolNames=["echo"]), TOOLS, Limits())
    assert Graph(workflow).needs == Graph(workflow).reads == {"a": (), "b": ("a",), "c": ("b",)}
    assert [step.timeout for step in workflow.steps] == [None, None, 3600]
    assert not workflow.steps[2].worked_by_model
    assert workflow.steps[2].tools_in(workflow) == ()


def test_faults_of_shape_and_of_meaning_come_together():
    steps = [
        {"id": "a", "tool": "nope", "timeout": "x", "needs": "c"},
        {"id": "a", "tool": "echo"},
        {"id": "c", "tool": "echo", "args": {"x": "{{ b }}"}},
    ]
    found = "\n".join(faults({"steps": steps}))
    for part in ('"name" is missing', "duration", "no tool", "same id", '"b"', "through c"):
        assert part in found


def test_a_dashed_id_in_a_template_gets_its_proper_spelling():
    [fault] = faults(document({"id": "step-1"}, output="{{ step-1 }}"))
    assert "write steps['step-1']" in fault


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ({"sleep": "soon"}, "is not a duration"),
        ({"sleep": 1, "retry": 1}, "retry: is not for a sleep"),
        ({"sleep": None}, "sleep: must not be null"),
        ({"workflow": "{{ input }}"}, "must be NAME or NAME@V"),
        ({"workflow": "w", "args": {"a": "{{ secrets.A }}"}}, "because a run's input is stored"),
        ({"workflow": "w", "args": {"a": "{{ previous }}"}}, '"previous" is known only'),
        ({"workflow": "w", "repeat": {"every": 1}}, '"until" is missing'),
        ({"workflow": "w", "repeat": {"until": "done"}}, "repeat.until: must be exactly one"),
        ({"workflow": "w", "repeat": {"until": True, "evry": 1}}, 'Did you mean "every"'),
        ({"workflow": "w", "onError": "ignore"}, 'must be "fail", "continue" or "undo"'),
    ],
)
def test_a_mistake_in_control_flow_is_refused(step, message):
    [fault] = faults({"name": "w", "steps": [{"id": "a", **step}]})
    assert message in fault


def test_each_limit_is_refused_by_the_name_of_its_setting():
    assert "BRIEFRUN_MAX_STEPS" in faults(document(steps=[{}] * 3), max_steps=2)[0]
    assert "BRIEFRUN_MAX_NESTING" in faults(document(output=[[[[1]]]]), max_nesting=4)[0]
    assert "BRIEFRUN_MAX_WORKFLOW_BYTES" in faults(document(), max_workflow_bytes=20)[0]


def test_the_longest_workflow_is_judged_in_seconds_whether_sound_or_not():
    steps = [{"id": f"s{n}", **send(to=f"{{{{ s{n - 1} }}}}")} for n in range(10_000)]
    started = time.process_time()
    sound = validate(document(steps=[{"id": "s0", **send()}, *steps[1:]]), TOOLS, Limits())
    broken = faults(document(steps=[step | {"id": f"t{step['id']}"} for step in steps]))
    assert time.process_time() - started < 10
    assert len(sound.steps) == 10_000
    assert broken[-1] == "there are more faults than these 100"
