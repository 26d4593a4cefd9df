import json

import pytest

from runner.common.errors import InputError
from runner.common.settings import Limits
from runner.compiler import load
from runner.workflow import ToolSpec

DOCUMENT = {
    "name": "job",
    "steps": [{"id": "a", "tool": "slugify", "args": {"title": "{{ input }}", "sep": "a b"}}],
}
JSON = json.dumps(DOCUMENT, indent=2)
YAML = """\
name: job
steps:
  - id: a
    tool: slugify
    args:
      title: "{{ input }}"
      sep: 'a b'
"""
FORMS = {
    "plain.json": JSON,
    "bom.json": JSON.encode("utf-8-sig"),
    "utf-16.JSON": JSON.encode("utf-16"),
    "tabs.json": JSON.replace("  ", "\t").replace("\n", "\r\n"),
    "curly.json": JSON.replace('"job"', "\u201cjob\u201d"),
    "hard-spaces.json": JSON.replace("  ", "\u00a0\u00a0"),
    "json.txt": JSON,
    "json.yaml": JSON,
    "plain.yml": YAML,
    "utf-16.yaml": YAML.replace("\n", "\r\n").encode("utf-16"),
    "tabs.yaml": YAML.replace("  ", "\t"),
    "curly.yaml": YAML.replace('"{{ input }}"', "\u201c{{ input }}\u201d"),
    "curly-single.yaml": YAML.replace("'a b'", "\u2018a b\u2019"),
    "hard-spaces.yaml": YAML.replace("  ", "\u00a0\u00a0").replace(": ", ":\u00a0"),
    "markers.yaml": f"---\n{YAML}---\n",
    "fenced.yaml": f"```yaml\n{YAML}```\n",
    "no-suffix": YAML,
    "returns-and-no-suffix": YAML.replace("\n", "\r"),
    "fenced-and-no-suffix": f"```json\n{JSON}\n```\n",
}


@pytest.mark.parametrize("name", FORMS)
def test_a_file_as_people_save_it_gives_the_same_workflow(compiled, name):
    result = compiled(FORMS[name], name)
    assert result.workflow.to_document() == {"format": 1, **DOCUMENT}
    assert (result.origin, result.brief) == ("file", None)


def test_a_dict_and_a_workflow_are_validated_too():
    workflow = load(DOCUMENT, {"slugify": ToolSpec(name="slugify")}, Limits()).workflow
    with pytest.raises(InputError, match='no tool "slugify"'):
        load(workflow, {}, Limits())


def test_yaml_makes_only_null_booleans_and_numbers_of_bare_words(compiled):
    words = "[no, on, 2030-01-02, 12:30, 007, 1_000, true, ~, 0x10, 1e3, !!str 5, {1: y}]"
    output = compiled(f"{YAML}output: {words}", "job.yaml").workflow.output
    assert output[:6] == ["no", "on", "2030-01-02", "12:30", "007", "1_000"]
    assert output[6:] == [True, None, 16, 1000.0, "5", {"1": "y"}]


def test_yaml_aliases_and_merges_are_written_out(compiled):
    text = f"{YAML}output: [&a {{x: 1, y: 1}}, {{y: 2, <<: *a}}]"
    assert compiled(text, "job.yaml").workflow.output[1] == {"x": 1, "y": 2}


DOUBLINGS = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    ("name", "text", "start"),
    [
        ("a.json", JSON.replace("slugify", "slug"), 'a.json:6: step "a": no tool "slug"'),
        ("a.json", JSON.replace("input", "nope"), 'a.json:8: step "a": argument "title": no input'),
        ("a.json", JSON.replace('"sep"', '"title"'), 'a.json:9: the key "title" is given twice'),
        ("a.json", JSON.replace('"a b"', "NaN"), 'a.json:9: step "a": argument "sep": nan'),
        ("a.json", JSON.replace('"job",', '"job"'), "a.json:3: not valid JSON"),
        ("a.json", "[1]", "a.json:1: a workflow must be an object"),
        ("a.json", "[" * 100_000, "a.json: nested deeper"),
        ("a.yaml", YAML.replace("slugify", "slug"), 'a.yaml:4: step "a": no tool "slug"'),
        ("a.yaml", YAML.replace("sep", "title"), 'a.yaml:7: the key "title" is given twice'),
        ("a.yaml", YAML.replace('"', ""), "a.yaml:6: a key must be text. Put a value that starts"),
        ("a.yaml", YAML + "  oops: [", "a.yaml:8: not valid YAML"),
        ("a.yaml", YAML + "goal: !env HOME", "a.yaml:8: the tag !env is not supported"),
        ("a.yaml", YAML + "goal: &a [*a]", "a.yaml:8: *a names no finished anchor"),
        ("a.yaml", f"{YAML}---\n{YAML}", "a.yaml:8: a file may hold only one document"),
        (
            "a.yaml",
            YAML.replace("    tool", "\ttool"),
            "a.yaml:4: this line is indented with a tab",
        ),
        ("a.yaml", DOUBLINGS, "a.yaml:20: with its aliases written out, this is larger"),
        ("a.md", " \n", "a.md: the file is empty"),
        ("a.md", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "a.md: this is not a text file"),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_a_faulty_file_is_refused_with_its_line(refusal, name, text, start):
    assert refusal(text, name).startswith(start)


@pytest.mark.parametrize(
    ("name", "text", "limit"),
    [
        ("a.md", "# Job\n1. `slugify()`", {"max_brief_bytes": 10}),
        ("a.txt", "# Job\n1. `slugify()`", {"max_brief_bytes": 10}),
        ("a.md", "# Job\n1. `slugify()`\n2. `slugify()`", {"max_steps": 1}),
        ("a.md", f"# Job\n1. `slugify(a={'[' * 2000}{']' * 2000})`", {"max_nesting": 64}),
        ("a.json", JSON, {"max_workflow_bytes": 10}),
        ("a.json", JSON, {"max_nesting": 3}),
        ("a.yaml", YAML, {"max_nesting": 3}),
        ("a.yaml", YAML + "  - id: b", {"max_steps": 1}),
    ],
    ids=range(8),
)
def test_each_limit_is_refused_by_the_name_of_its_setting(refusal, name, text, limit):
    assert f"BRIEFRUN_{next(iter(limit)).upper()}" in refusal(text, name, **limit)


def test_a_missing_file_or_a_folder_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"absent\.md: no such file"):
        load(tmp_path / "absent.md", {}, Limits())
    with pytest.raises(InputError, match="cannot be read"):
        load(tmp_path, {}, Limits())
