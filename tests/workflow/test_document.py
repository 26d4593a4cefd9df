import json

from runner.workflow import Graph, ToolSpec, Workflow, diff, fingerprint


def workflow(*steps, **fields):
    steps = [{"tool": "echo", **step} for step in steps or [{"id": "a"}]]
    return Workflow.model_validate({"name": "job", "steps": steps, **fields})


def test_two_spellings_give_one_document():
    terse = workflow(
        {"id": "a", "args": {"x": "{{input}}"}, "retry": 5}, {"id": "b", "timeout": 90}
    )
    wordy = workflow(
        {
            "id": "a",
            "args": {"x": "{{  input }}"},
            "retry": {"limit": 5.0, "delay": "1s"},
            "needs": [],
        },
        {"id": "b", "timeout": "1.5m", "needs": ["a", "a"], "queue": "default", "content": ""},
        format=1,
        goal="",
    )
    assert terse.to_document() == wordy.to_document()
    assert terse.digest == wordy.digest


def test_a_stored_document_loads_as_the_same_workflow():
    first = workflow({"id": "a", "when": True, "retry": {"maxDelay": "1h"}}, inputs={}, output=None)
    again = Workflow.model_validate(json.loads(json.dumps(first.to_document())))
    assert again == first
    assert again.has_output and again.inputs == {}
    assert not workflow().has_output and workflow().inputs is None


def test_the_digest_cannot_go_stale():
    first = workflow({"id": "a", "args": {"x": [1]}})
    digest = first.digest
    first.to_document()["steps"][0]["args"]["x"].append(2)
    assert first.steps[0].args == {"x": [1]}
    assert first.model_copy(update={"goal": "Another"}).digest != digest


def test_a_step_needs_the_one_before_and_those_that_it_names():
    graph = Graph(
        workflow(
            {"id": "step-1", "args": {"x": "{{ title }}"}},
            {"id": "b", "needs": [], "args": {"x": ["{{ c.key }}"]}},
            {"id": "c", "needs": []},
            {"id": "d", "when": "{{ steps['step-1'] > c }}", "args": {"x": "{{ run.id }}"}},
            inputs={"title": {}},
            output="{% for c in b %}{{ c }}{% endfor %}",
        )
    )
    assert graph.needs == {"step-1": (), "b": ("c",), "c": (), "d": ("c", "step-1")}
    assert graph.reads == {"step-1": (), "b": ("c",), "c": (), "d": ("step-1", "c")}
    assert graph.dependents == {"step-1": ("d",), "b": (), "c": ("b", "d"), "d": ()}
    assert graph.order == ("step-1", "c", "b", "d")
    assert graph.reads_input == {"step-1"}
    assert graph.output_reads == ("b",)


def test_without_an_output_the_run_reads_its_last_step():
    assert Graph(workflow({"id": "a"}, {"id": "b"})).output_reads == ("b",)


def test_a_diff_goes_by_step_and_field():
    old = workflow({"id": "a"}, {"id": "b", "args": {"x": 1}}, {"id": "c"}, {"id": "d"}, goal="Go")
    new = workflow(
        {"id": "b", "args": {"x": True}}, {"id": "c", "retry": 1}, {"id": "a"}, {"id": "e"}
    )
    assert [str(change) for change in diff(old, new)] == [
        '- goal: "Go"',
        '- step "d": {"id": "d", "tool": "echo"}',
        '~ step "b": args: {"x": 1} -> {"x": true}',
        '+ step "c": retry: 1',
        '~ step "a": moved from position 1 to 3',
        '+ step "e": {"id": "e", "tool": "echo"}',
    ]
    assert diff(old, old) == []


def test_the_fingerprint_follows_only_the_tools_in_use():
    tools = {"echo": ToolSpec(name="echo")}
    changed = {"echo": ToolSpec(name="echo", parameters={"required": ["x"]})}
    mark = fingerprint(workflow(), tools)
    assert fingerprint(workflow(), tools | {"other": ToolSpec(name="other")}) == mark
    assert fingerprint(workflow(), changed) != mark
