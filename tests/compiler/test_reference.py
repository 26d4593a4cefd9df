"""The reference of the notation is true, whole and short."""

import re

import pytest

from runner.compiler import Upload
from runner.compiler.brief.sentences import split_sentences
from runner.compiler.generate.sample_values import sample_faults
from runner.compiler.reference import prompt, reference
from runner.workflow import Repeat, Retry
from runner.workflow.field_types import keys_of
from runner.workflow.kinds import KIND_KEYS, KINDS, STEP_KEYS
from runner.workflow.templates.filters import FILTERS

# The call in backticks sets these, or else only `ask` does.
NOT_SUB_ITEMS = {"id", "content", "args", "planning", *KIND_KEYS}


def test_its_examples_compile_and_between_them_have_every_kind_of_step(empty_site):
    example, block = re.findall(r"```markdown\n(.*?)```", reference(), re.DOTALL)
    forms = re.findall(r"^- `(id = .*?)` ", reference(), re.MULTILINE)
    filled = {"tool(name=value)": "list_files()", "expression": "1 + 1", "=value": "=1"}
    items = [re.sub("|".join(map(re.escape, filled)), lambda m: filled[m[0]], one) for one in forms]
    items.remove("id = block()")  # It needs its steps, which the second example has.
    kinds, tools = set(), {spec.name: spec for spec in empty_site.client.tools()}
    block = f"# Job\n## Inputs\n- api\n- flats (array)\n## Steps\n{block}"
    for text in (example, block, *(f"# Job\n1. Do it. `{item}`" for item in items)):
        workflow = empty_site.client.validate(Upload(text, "job.md"))
        assert sample_faults(workflow, tools, {}) == []
        kinds |= {step.kind for step in workflow.steps}
    assert kinds == {kind.kind for kind in KINDS}


def test_it_names_every_field_and_filter():
    fields, expressions = reference().partition("## Fields")[2].split("## Expressions")
    keys = {*STEP_KEYS, *keys_of(Repeat), *keys_of(Retry)} - NOT_SUB_ITEMS
    assert keys - set(re.findall(r"\w+", fields)) == set()
    assert FILTERS.keys() - set(re.findall(r"\w+", expressions.partition("\n- ")[2])) == set()


def test_the_options_that_it_spells_out_compile(empty_site):
    options = re.findall(r"`(\w+: .*?)`", reference().partition("## Kinds")[0].rpartition("```")[2])
    listed = "".join(f"- {one}\n".replace("ADDRESS", "a@example.com") for one in options)
    text = f"# Job\n## Inputs\n- tenant\n## Steps\n1. `a = 1`\n## Options\n{listed}"
    document = empty_site.client.validate(Upload(text, "job.md")).to_document()
    assert document.keys() >= {"deadline", "notify", "priority", "concurrency"}


@pytest.mark.parametrize("task", ["writing", "reading"])
def test_the_fixed_part_of_a_request_is_under_3000_tokens(task):
    assert len(prompt(task)) < 3000 * 3.3  # This text takes a token for 3.4 characters or more.


@pytest.mark.parametrize(
    "sentences",
    [
        ["Pay 1.50 to a.b@example.com, e.g. by card.", "Then stop!"],
        ['Say "Hi. Pay now." to them.', 'Say "Bye."', "Run `a. B`."],
        ["Zahle 1.234,50 Euro.", "¿Y luego?", "Fertig"],
    ],
)
def test_sentences_end_at_punctuation_outside_quotes(sentences):
    assert split_sentences(" ".join(sentences)) == sentences


def test_sentences_need_no_space_between_them_in_every_script():
    assert split_sentences("查找会员。发送短信。") == ["查找会员。", "发送短信。"]
