"""Comparing names and sentences by the words that they share."""

import re
from functools import lru_cache

_WORD = re.compile(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*|\d+")
_STOP_WORDS = frozenset(
    """a about all an and any are as at be been by each every for from given has have how in into
    is it its me much my of on one or our s same so such that the their them then there these they
    this those to up us was we what which who with you your""".split()  # noqa: SIM905
)


def words_of(text: str) -> list[str]:
    """The words of a text in lower case. `skyId` and `sky_id` are both two words."""
    return [word.lower() for word in _WORD.findall(text)]


@lru_cache(maxsize=4096)
def terms_of(text: str) -> frozenset[str]:
    """The words that carry meaning, without their endings."""
    return frozenset(stem(word) for word in words_of(text) if word not in _STOP_WORDS)


def stem(word: str) -> str:
    root = re.sub(r"(?<=...)(ing|ed)$", "", singular(word))
    return re.sub(r"(?<=..)(.)\1$", r"\1", re.sub(r"(?<=...)[ey]$", "", root))


def singular(noun: str) -> str:
    return re.sub(r"(?<=ss|sh|ch|.x)es$|(?<=.[^sui])s$", "", re.sub(r"(?<=..)ies$", "y", noun))


def as_name(text: str) -> str:
    """`Order ID` gives `order_id`. Empty if the text has nothing to make a name of."""
    return "_".join(words_of(text)[:6])[:60].lstrip("0123456789_")
