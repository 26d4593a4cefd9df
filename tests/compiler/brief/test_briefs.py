import re

import pytest

from runner.compiler import to_brief

BRIEF = """\
# Publish post

Get a post ready to publish.

## Inputs
- title: The post's headline.
- body
- minimum (integer, default 10): The fewest words worth saving.

## Steps
1. Measure the post. `words = word_count(text=body)`
2. Make a slug. `slug = slugify(title=title, fallback="no title")`
3. Save it. `path = save_draft(slug=slug, body=body)`
   - when: `words >= minimum`
   - retry: 5
"""


def steps(text):
    return f"# Job\n\n## Steps\n{text}\n"


def test_a_brief_compiles_to_its_document_and_prints_as_it_was_written(compiled):
    result = compiled(BRIEF)
    assert (result.origin, result.brief) == ("brief", BRIEF)
    assert to_brief(result.workflow) == BRIEF
    document = result.workflow.to_document()
    assert (document["name"], document["goal"]) == ("publish-post", "Get a post ready to publish.")
    assert document["inputs"]["body"] == {"type": "string"}
    assert document["inputs"]["minimum"] == {
        "type": "integer",
        "default": 10,
        "description": "The fewest words worth saving.",
    }
    assert document["steps"][2] == {
        "id": "path",
        "content": "Save it.",
        "tool": "save_draft",
        "args": {"slug": "{{ slug }}", "body": "{{ body }}"},
        "when": "{{ words >= minimum }}",
        "retry": 5,
    }


def replaced(pattern, replacement):
    return re.sub(pattern, replacement, BRIEF, flags=re.MULTILINE)


FORMS = {
    "bom": BRIEF.encode("utf-8-sig"),
    "utf-16": BRIEF.encode("utf-16"),
    "crlf": replaced("\n", "\r\n"),
    "cr": replaced("\n", "\r"),
    "tab indents": replaced("^   ", "\t"),
    "tabs after markers": replaced(r"^( *(?:-|\d\.|#+)) ", "\\1\t"),
    "stars": replaced(r"^( *)(-|\d\.)", r"\1*"),
    "bullets": replaced(r"^( *)-", "\\1\u2022"),
    "brackets": replaced(r"^(\d)\.", r"\1)"),
    "check boxes": replaced(r"^\d\.", "- [x]").replace("- title", "- [ ] title"),
    "underlined": replaced(r"^## (.*)", r"\1\n---").replace("# Publish post", "Publish post\n==="),
    "front matter": "---\ntitle: Notes\ntags: [a]\n---\n" + BRIEF,
    "curly quotes": BRIEF.replace('"no title"', "\u201cno title\u201d").replace("'", "\u2019"),
    "hard spaces": replaced(" ", "\u00a0"),
    "capitals": replaced("^#.*", lambda match: match[0].upper()),
    "small letters": replaced("^#.*", lambda match: match[0].lower()),
    "bold headings": replaced("^## (.*)", r"**\1:**"),
    "no space after hashes": replaced("^(#+) ", r"\1"),
    "blank lines": replaced("\n", "  \n\n"),
    "shallow sub-items": replaced("^   ", "  "),
    "flush sub-items": replaced("^   ", ""),
    "deep sub-items": replaced("^   ", " " * 12),
    "unmarked sub-items": replaced("^   - ", "   "),
    "wrapped": replaced(r"(\.|slug,) (`|body)", "\\1\n   \\2"),
    "fenced calls": replaced(r"\. `(.*)`", ".\n   ```python\n   \\1\n   ```"),
    "comments": replaced("^2", "<!--\n9. Old. `x = gone()`\n-->\n2") + "\n---\n<!-- end -->",
    "nested yaml": BRIEF.replace("retry: 5", "Retry:\n       limit: 5"),
    "marked names": replaced(r"^- (\w+)", r"- `\1`"),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_brief_as_people_save_it_gives_the_same_workflow(compiled, form):
    assert compiled(FORMS[form]).workflow.to_document() == compiled(BRIEF).workflow.to_document()


@pytest.mark.parametrize(
    ("title", "name"),
    [
        ("Ночной отчёт", "ночной-отчёт"),
        ("发布 文章", "发布-文章"),
        ("हिन्दी लेख", "हिन्दी-लेख"),
        ("Cafe\u0301 **menu** 🚀", "café-menu"),
        ("Ada's [job](notes.md), v2/3", "adas-job-v2-3"),
    ],
)
def test_a_title_in_any_script_is_a_name(compiled, title, name):
    assert compiled(BRIEF.replace("Publish post", title)).workflow.name == name


@pytest.mark.parametrize(
    ("arguments", "args"),
    [
        ("a=-1.5, b=True, c=null, d='x, y)',", {"a": -1.5, "b": True, "c": None, "d": "x, y)"}),
        (
            'from=input.a, "first name"=input',
            {"from": "{{ input.a }}", "first name": "{{ input }}"},
        ),
        ("a=[1, {'k': input}]", {"a": [1, {"k": "{{ input }}"}]}),
        (
            "a=[1, 2] | join(', '), b=input == 1",
            {"a": "{{ [1, 2] | join(', ') }}", "b": "{{ input == 1 }}"},
        ),
        ('a="Hi {{ input }}\\n", b={{input}}', {"a": "Hi {{ input }}\n", "b": "{{ input }}"}),
        (
            'a="say \u201chi\u201d", b=\u2018it\u2019s\u2019',
            {"a": "say \u201chi\u201d", "b": "it\u2019s"},
        ),
    ],
)
def test_arguments_are_literals_or_expressions(compiled, arguments, args):
    assert compiled(steps(f"1. `x = a.b-c({arguments})`")).workflow.steps[0].args == args


def test_a_call_with_no_name_takes_that_of_its_tool(compiled):
    brief = steps("- `slugify()`\n- `slugify()`\n- `slugify()`\n  - id: last\n  - needs: slugify")
    workflow = compiled(brief).workflow
    assert [step.id for step in workflow.steps] == ["slugify", "slugify_2", "last"]
    assert workflow.steps[2].needs == ("slugify",)


@pytest.mark.parametrize(
    ("item", "schema"),
    [
        ("x (default 2.5)", {"type": "number", "default": 2.5}),
        ("x (text, default 10) - Ten.", {"type": "string", "default": "10", "description": "Ten."}),
        ("x (default no)", {"type": "string", "default": "no"}),
        ("x (list, default [a, b])", {"type": "array", "default": ["a", "b"]}),
        ("x (optional)", {"type": "string", "default": None}),
        ("x (any)", {}),
        ("x (int)\n  - schema: {minimum: 1}", {"type": "integer", "minimum": 1}),
    ],
)
def test_an_input_item_is_a_schema(compiled, item, schema):
    assert compiled(steps(f"1. `slugify()`\n## Inputs\n- {item}")).workflow.inputs == {"x": schema}


@pytest.mark.parametrize(
    ("section", "output"),
    [
        ("`x.a`", "{{ x.a }}"),
        ('- a: `x`\n- b: "text"\n- c: 5', {"a": "{{ x }}", "b": "text", "c": 5}),
        ('```yaml\n- "{{ x }}"\n```', ["{{ x }}"]),
    ],
)
def test_the_output_is_an_expression_a_list_of_keys_or_yaml(compiled, section, output):
    assert compiled(steps(f"1. `x = slugify()`\n\n## Output\n{section}")).workflow.output == output


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("1. Think hard.", 4, "Use `briefrun compile`"),
        ("1. `x = slugify()`\n## Notes\nBe brief.", 6, "only a model can act on"),
        ("## Plan\n1. `x = slugify()`", 4, 'no section "Plan"'),
        ("1. `x = slugfy()`", 4, 'step "x": no tool "slugfy". Did you mean "slugify"?'),
        ("1. `x = sleep()`", 4, "takes just its duration"),
        ("1. `x = workflow(name='w')`", 4, "takes a name and then its inputs"),
        ("1. `x = slugify(input)`", 4, "write name=input"),
        ("1. `x = slugify(a=1, a=2)`", 4, "given twice"),
        ("1. `x = slugify(a='b)`", 4, "never closed"),
        ("1. `x = slugify(a=1`", 4, '")" is missing'),
        ("1. `x = slugify() | upper`", 4, "nothing may follow"),
        ("1. `x = slugify()` then `save_draft()`", 4, "more than one call"),
        ("1. `x = slugify()` `retry: 5`", 4, "sub-item of its own"),
        ("1. `x = slugify()` (when: `input`)", 4, "sub-item of its own"),
        ("\x1b[32m1. `x = slugify()`", 4, "control character"),
        ("1. ~~Old. `x = slugify()`~~", 4, "struck out"),
        ("1. `x = slugify()`\n   - when: input > 1", 5, "put the condition in backticks"),
        ("1. `x = slugify()`\n   - wen: `true`", 5, 'Did you mean "when"?'),
        ("1. `x = slugify()`\n   - always: often", 5, "must be true or false"),
        ("1. `x = slugify()`\n   - forEach: input", 5, "put the list in backticks"),
        ("1. `x = approval()`", 4, "takes just its question"),
        ("1. `x = approval(question='Go?')`", 4, "takes just its question"),
        ("1. `x = approval(5)`", 4, "approval: must be text, not 5"),
        ("1. `x = slugify()`\n   - retry: 1\n   - retry: 2", 6, "already set on line 5"),
        ("1. `x = slugify()`\n   - only on Fridays", 5, '"field: value"'),
        ("1. `x = slugify()`\n\nNever on Fridays.", 6, "only a model can act on"),
        ("1. Go. `x = agent()`\n## Tools\n- slugfy", 6, 'Did you mean "slugify"'),
        ("1. Go. `x = agent(a=1)`", 4, "agent() takes no arguments"),
        ("1. `x = agent()`", 4, "a task for a model"),
        ("1. `x = slugify()`\n   - maxTurns: 3", 5, "is for an agent step"),
        ("1. `x = slugify()`\n## Imputs\n- a", 5, 'Did you mean "Inputs"?'),
        ("1. `x = slugify()`\n## Inputs\n- a (integr)", 6, 'Did you mean "integer"?'),
        ("1. `x = slugify()`\n## Inputs\n- The post's title", 6, "write an input as"),
        ("1. `x = slugify()`\n## Output\n- a: x", 6, "put plain text in quotes"),
        ("1. `x = slugify()`\n## Options\n- deadline: soon", 6, "is not a duration"),
        ("1. `x = slugify()`\n<!-- oops", 5, "has no -->"),
        ("", 1, "there are no steps"),
    ],
)
def test_nothing_is_dropped_and_each_fault_has_its_line(refusal, text, line, message):
    [fault] = refusal(steps(text)).splitlines()
    assert fault.startswith(f"job.md:{line}: ") and message in fault


def test_all_faults_come_at_once_in_the_order_of_their_lines(refusal):
    broken = BRIEF.replace("(text=", "(").replace("=title", "=titel").replace(": 5", ": often")
    lines = [fault.split(":")[1] for fault in refusal(broken).splitlines()]
    assert lines == ["11", "12", "15"]


def test_settings_in_front_matter_are_refused_not_ignored(refusal):
    assert "job.md:2: front matter is not read" in refusal(f"---\ntimeout: 5m\n---\n{BRIEF}")


def test_a_brief_needs_a_title(refusal):
    assert "starts with its name" in refusal("## Steps\n1. `slugify()`")


def test_a_brief_holds_agent_steps_with_their_instructions_and_tools(compiled):
    brief = """# Triage

## Steps
1. Say how urgent it is. `verdict = agent()`
   - outputSchema: {type: integer}
   - doneWhen: `output > 0`
   - judge: It is fair: not too high, nor #1 for all.
   - toolNames: slugify, word_count

## Instructions
Be brief,
and be kind.

- No guessing.
- No jargon.

## Tools
- `slugify`
"""
    assert compiled(brief).workflow.to_document() == {
        "format": 1,
        "name": "triage",
        "instructions": "Be brief, and be kind.\n- No guessing.\n- No jargon.",
        "toolNames": ["slugify"],
        "steps": [
            {
                "id": "verdict",
                "content": "Say how urgent it is.",
                "doneWhen": "{{ output > 0 }}",
                "judge": "It is fair: not too high, nor #1 for all.",
                "toolNames": ["slugify", "word_count"],
                "outputSchema": {"type": "integer"},
            }
        ],
    }


def test_control_flow_is_read_and_printed_back(compiled):
    text = """1. `pause = sleep("5m")`
2. `page = workflow("fetch@2", cursor=previous.next | default(none))`
   - repeat: {until: `output.next == null`, every: 1s, collect: `output.rows`}
   - onError: continue
3. `x = slugify()`
   - always: true
   - repeat: `output`"""
    pause, page, last = (workflow := compiled(steps(text)).workflow).steps
    assert (pause.sleep, page.workflow, page.on_error, last.always) == (
        300,
        "fetch@2",
        "continue",
        True,
    )
    assert (page.repeat.collect, last.repeat.until) == ("{{ output.rows }}", "{{ output }}")
    assert compiled(to_brief(workflow)).workflow == workflow


@pytest.mark.parametrize(
    ("item", "value"),
    [
        ('Sum. `a = input|map(attribute="n")|sum`', '{{ input|map(attribute="n")|sum }}'),
        ("Sum them! `a = input | sum`.", "{{ input | sum }}"),
        ("`a = (input + 1) * 2`", "{{ (input + 1) * 2 }}"),
        ("Set it. `a = 5`", 5),
        ('`a = {"b": input}`', {"b": "{{ input }}"}),
        ("`a = null`", "{{ none }}"),
    ],
)
def test_a_step_may_name_a_value(compiled, item, value):
    assert compiled(f"# Job\n1. {item}").workflow.steps[0].value == value


@pytest.mark.parametrize(
    "item",
    ["Fetch with `limit = 100`", "Ask me for `states = [1, 2]`.", "Use `a = b + 1` on them."],
)
def test_code_within_a_sentence_is_prose(refusal, item):
    assert "only a model can act" in refusal(f"# Job\n1. {item}")


@pytest.mark.parametrize("marker", ["- ", "* ", "\u2022 ", ""])
def test_the_keys_of_repeat_are_sub_items(compiled, refusal, marker):
    brief = f"# Job\n1. `slugify()`\n   - repeat:\n     {marker}until: `output`\n     {marker}"
    step = compiled(f"{brief}every: 1m\n   - retry: 1").workflow.steps[0]
    assert (step.repeat.until, step.repeat.every, step.retry.limit) == ("{{ output }}", 60, 1)
    assert "twice" in refusal(f"{brief}until: `true`")
