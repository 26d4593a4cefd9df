import csv
from pathlib import Path

import pytest

from runner.common.errors import PermanentError, ToolError

TABLE = "name;zip;price\r\nJürgen Müller;01067;1,50\r\nRenée;75001;2,00\r\n"
ROWS = [
    {"name": "Jürgen Müller", "zip": "01067", "price": "1,50"},
    {"name": "Renée", "zip": "75001", "price": "2,00"},
]


@pytest.fixture
def read(use):
    def read(content, **args):
        Path("workspace/t.csv").write_bytes(content.encode() if type(content) is str else content)
        return use("read_csv", path="t.csv", **args)

    return read


@pytest.mark.parametrize(
    "content",
    [
        *(TABLE.encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16")),
        TABLE.replace(";", "\t").encode("utf-16"),
        TABLE.replace("\r\n", "\r"),
        TABLE.replace(";", "; "),
        TABLE.replace("\r\n", ";;\n;;;;\n"),
        'name,zip,price\nJürgen Müller,01067,"1,50"\nRenée,75001,"2,00"',
        *(f"{top}\r\n{TABLE}" for top in ("sep=;", "", "Prices, 2030;;", "Prices\r\n")),
        f"```csv\n{TABLE}```\n",
    ],
    ids=range(13),
)
def test_a_table_as_spreadsheets_save_it_gives_the_same_rows(read, content):
    assert read(content) == ROWS


@pytest.mark.parametrize(
    ("city", "encoding"),
    [
        ("Łódź", "cp1250"),
        ("Омск", "cp1251"),
        ("東京都", "cp932"),
        ("£5 €6", "cp1252"),
    ],
)
def test_a_code_page_is_never_guessed(read, city, encoding):
    content = f"id,city\n1,{city}\n".encode(encoding)
    with pytest.raises(PermanentError, match=r't\.csv:2: .* not UTF-8\. Give its "encoding"'):
        read(content)
    assert read(content, encoding=encoding) == [{"id": "1", "city": city}]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b\n1,2\n3,4,5\n", 't.csv:3: "5" is in column 3'),
        ("amount\n1,5\n2,5\n", 't.csv:2: "5" is in column 2'),
        ("a,a\n1,2\n", 't.csv:1: 2 columns are named "a"'),
        ('a,b\n1,"2\n3,4\n', "t.csv:2: this row is not valid CSV"),
        (b"PK\x03\x04\x14\x00\x06\x00\xff", "not a text file"),
    ],
)
def test_what_could_be_misread_is_refused_with_its_line(read, content, message):
    with pytest.raises(PermanentError, match=message):
        read(content)


def test_arguments_settle_what_is_ambiguous(read):
    assert read("amount\n1,5\n", delimiter=";") == [{"amount": "1,5"}]
    assert read("By,me\na,b,c\n1\n", skip_lines=1) == [{"a": "1", "b": "", "c": ""}]
    assert read("a\nŁódź".encode("cp1250"), encoding="cp1250") == [{"a": "Łódź"}]
    assert read("a,b\n") == []
    assert read("a,b\n1, 2\n") == [{"a": "1", "b": " 2"}]
    with pytest.raises(ToolError, match="is empty"):
        read("")


def test_text_never_becomes_a_formula_and_reads_back_the_same(use):
    formulas = ["=1+1", "+49 30", "-2+3", "@SUM(A1)", "\t=1", " =1", "'=1"]
    plain = ["-1.5", "007", "it's", 'a,"b"\n;=c']
    rows = [{"=text": text, "n": -1} for text in formulas + plain]
    assert use("write_csv", path="t.csv", rows=rows) == "t.csv"
    with Path("workspace/t.csv").open(newline="", encoding="utf-8") as file:
        assert file.read(1) == "\ufeff"
        cells = [row[0] for row in csv.reader(file)]
    assert cells == [*(f"'{text}" for text in ["=text", *formulas]), *plain]
    assert use("read_csv", path="t.csv") == [row | {"n": "-1"} for row in rows]


def test_columns_choose_and_order_what_is_written(use):
    rows = [{"a": True, "b": [1]}, {"a": None, "c": 2}]
    use("write_csv", path="t.csv", rows=rows, columns=["c", "a"], delimiter=";")
    assert use("read_csv", path="t.csv") == [{"c": "", "a": "true"}, {"c": "2", "a": ""}]
    assert use("read_csv", path=use("write_csv", path="t.csv", rows=[])) == []
    with pytest.raises(PermanentError, match='no row has "d"'):
        use("write_csv", path="t.csv", rows=rows, columns=["d"])
