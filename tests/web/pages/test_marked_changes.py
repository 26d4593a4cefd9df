"""Marking what differs between the two sides of a change."""

import json

from hypothesis import given
from hypothesis import strategies as st

from runner.web.pages.marked_changes import marked
from runner.workflow import Change
from runner.workflow.changes import stretches


def changed(before, after):
    return [pair for pair in stretches(before, after) if pair[0] != pair[1]]


@given(st.text("ab .\n"), st.text("ab .\n"))
def test_the_stretches_are_the_whole_of_both_texts(before, after):
    pairs = stretches(before, after)
    assert ("".join(old for old, _ in pairs), "".join(new for _, new in pairs)) == (before, after)


def test_only_the_words_that_differ_are_marked():
    assert changed("pay 100 now", "pay 1000 now") == [("100", "1000")]
    before = " ".join(f"Clause {n} holds." for n in range(2000))
    after = before.replace(" 7 ", " seven ").replace("1990 holds", "1990 fails")
    assert changed(before, after) == [("7 ", "seven "), ("holds", "fails")]


def test_texts_that_are_too_repetitive_to_match_are_marked_between_their_differences():
    middle = "a, " * 100_000
    assert changed(f"go x {middle}x end", f"go y {middle}y end") == [
        (f"x {middle}x", f"y {middle}y")
    ]


def test_a_long_value_is_folded_and_never_cut():
    before = "word " * 2000 + "ten" + " word" * 2000
    sides = marked(Change(kind="changed", before=before, after=before.replace("ten", "two")))
    assert "".join(text for _, text in sides.before) == json.dumps(before)
    assert [text for kind, text in sides.after if kind == "changed"] == ["two"]
    assert sum(len(text) for kind, text in sides.after if kind != "folded") < 500
