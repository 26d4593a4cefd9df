"""No brief, however long or odd, makes its readers crash, run code, read a file or hang."""

from contextlib import suppress
from pathlib import Path

import pytest
import ruamel.yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from runner.common.errors import InputError
from runner.common.settings import Limits
from runner.compiler.brief.sentences import split_sentences
from runner.compiler.freeze import constants, model_decisions
from runner.compiler.generate.replies import read_reply
from tests.support.confinement import cpu_limit, reaching_out

PLACES = [
    "1. {}",
    "1. `a = slugify(x={})`",
    "1. `slugify()`\n   - when: `{}`",
    "1. `slugify()`\n   - retry: {}",
    "1. `slugify()`\n## Inputs\n- a (default {})",
    "1. `slugify()`\n## Output\n{}",
    "1. `slugify()`\n## Options\n```yaml\n{}\n```",
]
CODE = [
    *("__import__('os').getcwd()", "open('private')", "''.__class__", "$CANARY", "${CANARY}"),
    *("!!python/object/apply:os.getcwd []", "!include private", "{% include 'private' %}"),
    *("![a](private)", "&a [*a]", "*a", "9**9**9", "1e999", "<!--", "{{", "a ", "\n", "- ", "> "),
    *"[](){}`'\"*_\\,:",
]
PROSE = [
    *("if ", "unless ", "then ", "otherwise ", "for each a, ", "on a, ", "and ", "but ", "each "),
    *("ask me ", "first", "with approval ", "make sure ", "return ", "stop", "do this ", "don't "),
    *("a ", "that ", "1,000", "May 5 2030", "a@", "(if ", *",.;:()\"'`/ \né。İ"),
]


def texts(pieces, most):
    return st.lists(st.sampled_from(pieces), min_size=1, max_size=most).map("".join)


def read_prose(text):
    assert "".join("".join(split_sentences(text)).split()) == "".join(text.split())
    (
        model_decisions.is_english(text),
        model_decisions.is_rule(text),
        list(model_decisions.reasons_not_to_freeze(text, text, [], "b")),
    )
    constants.marked(text), constants.is_stated(["a", 1], text), read_reply(text, Limits())


@settings(max_examples=100)
@given(st.sampled_from(PLACES), texts(CODE, 3))
def test_a_brief_runs_no_code_and_reads_nothing_but_itself(compiled, monkeypatch, place, text):
    def outcome():
        try:
            return str(compiled(f"# Job\n## Steps\n{place.format(text)}").workflow.to_document())
        except InputError as error:
            return str(error)

    monkeypatch.setenv("CANARY", "not-for-briefs")
    Path("private").write_text("not-for-briefs")
    assert "not-for-briefs" not in outcome()  # It may load a module of ours.
    with reaching_out() as events:
        outcome()
    plug_ins = ("os.scandir", ruamel.yaml.__path__[0])  # The library lists its own folder.
    assert {(event, str(*args)) for event, args in events} - {plug_ins} == {("open", "job.md")}


@settings(max_examples=25)
@given(st.sampled_from(PLACES), texts(CODE, 2))
def test_a_long_brief_is_read_in_bounded_time(compiled, place, unit):
    with cpu_limit(10), suppress(InputError):
        compiled(f"# Job\n## Steps\n{place.format(unit * (20_000 // len(unit)))}")


@settings(max_examples=200)
@given(texts([*PROSE, *"\0\t\u200b\u0301ß😀"], 10))
def test_any_prose_is_cut_into_sentences_with_nothing_lost(text):
    read_prose(text)


@settings(max_examples=25)
@given(texts(PROSE, 3))
def test_long_prose_is_cut_in_bounded_time(unit):
    with cpu_limit(5):
        read_prose(unit * (10_000 // len(unit)) + ", x")


@pytest.mark.parametrize("unit", ["on a, ", "if a, ", "a with approval ", '" ', "```\n", "- [1]"])
def test_a_long_sentence_or_reply_does_not_take_quadratic_time(unit):
    with cpu_limit(5):
        read_prose(unit * (50_000 // len(unit)) + ", x")
