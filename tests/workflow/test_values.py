import dataclasses
import enum
import json
import re
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import PurePosixPath
from uuid import UUID

import pydantic
import pytest

from runner.common.errors import InputError
from runner.common.settings import Limits
from runner.common.text import decode_text
from runner.workflow import encode_value


def test_awkward_values_come_back_exactly():
    value = {"": ["\0", "\ud800", "é😀", 10**4299, -(2**63) - 1, 0.1, 1.0, [], {}, None, True]}
    text = encode_value(value, Limits(), "the output")
    assert text.isascii()
    assert repr(json.loads(text)) == repr(value)


def test_common_python_types_take_their_json_form():
    class Colour(enum.Enum):
        RED = "red"

    class Post(pydantic.BaseModel):
        day: date

    @dataclasses.dataclass
    class Point:
        x: tuple

    value = [Colour.RED, Post(day=date(2030, 1, 2)), Point((1, 2)), PurePosixPath("a/b")]
    value += [Decimal("1.10"), UUID(int=0), datetime(2030, 1, 2, tzinfo=UTC)]
    assert json.loads(encode_value(value, Limits(), "the output")) == [
        *("red", {"day": "2030-01-02"}, {"x": [1, 2]}, "a/b"),
        *("1.10", str(UUID(int=0)), "2030-01-02T00:00:00Z"),
    ]


def looped():
    value = []
    value.append({"again": value})
    return value


def doubled(times):
    value = ["x" * 1000]
    for _ in range(times):
        value = [value, value]
    return value


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: {"rows": [0, {"a b": float("nan")}]}, 'the output at rows[1]["a b"]: nan is not'),
        (lambda: [b"x"], "at [0]: bytes are not JSON"),
        (lambda: {1}, "a set is not JSON"),
        (lambda: {"a": {1: 2}}, "at a: keys must be text, not int"),
        (lambda: 10**4300, "over 4,300 digits"),
        (object, "type object is not JSON"),
        (looped, "the output: it contains itself"),
        (lambda: doubled(64), "BRIEFRUN_MAX_NESTING"),
        (lambda: doubled(50), "BRIEFRUN_MAX_PAYLOAD_BYTES"),
        (lambda: "x" * 100_000_000, "BRIEFRUN_MAX_PAYLOAD_BYTES"),
    ],
)
def test_what_cannot_be_stored_is_refused_with_its_place(make, message):
    with pytest.raises(InputError, match=re.escape(message)):
        encode_value(make(), Limits(), "the output")


def test_size_is_counted_in_utf8_bytes_not_in_escapes():
    value = {"k": ["é" * 10, 1, None]}
    size = len(json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode())
    assert json.loads(encode_value(value, Limits(max_payload_bytes=size), "it")) == value
    with pytest.raises(InputError, match="larger than the limit"):
        encode_value(value, Limits(max_payload_bytes=size - 1), "it")


@pytest.mark.parametrize("stated", [None, "cp1252"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_byte_order_mark_decides_the_encoding(encoding, stated):
    assert decode_text("\ufeff# Café 日本\n".encode(encoding), "a.md", stated) == "# Café 日本\n"


def test_text_with_no_mark_is_in_the_stated_encoding_or_utf_8():
    for stated in (None, "cp1250", "cp852", "utf-16-le"):
        assert decode_text("Łódź".encode(stated or "utf-8"), "a.md", stated) == "Łódź"
    with pytest.raises(InputError, match=r"a\.md:1: the byte 0x81 is not cp1252"):
        decode_text(b"\x81", "a.md", "cp1252")
    for name in ("ansii", "zip"):
        with pytest.raises(InputError, match=f'"{name}" is not an "encoding"'):
            decode_text(b"a", "a.md", name)


def test_other_bytes_are_not_guessed_at():
    with pytest.raises(InputError, match=r"a\.md:2: the byte 0xE9 is not UTF-8"):
        decode_text("a\nCafé".encode("cp1252"), "a.md")
    for data in (b"PK\x03\x04\0\0\0\0\xff", "a".encode("utf-16-le"), "a".encode("utf-32")):
        with pytest.raises(InputError, match=r"not a text file.*Save the file as UTF-8"):
            decode_text(data, "a.md")
