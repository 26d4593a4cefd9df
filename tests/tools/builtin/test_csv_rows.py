"""Rows of a CSV file that are not data. Here `|` ends a line, and `!` marks such a row."""

from pathlib import Path

import pytest

from runner.common.errors import PermanentError

TOTALS = [
    "item,kind,n|a,x,40|b,y,2|!Total,,42",
    "item,n|a,40|!TOTAL:,41",
    "item,n|!Total,42|a,40|b,2",
    "item,kind,n|a,x,40|b,y,2|!,,42",
    "id,item,n|1,a,40|2,b,2|!,Total due,50",
    "year,item,currency,n|2030,a,EUR,40|2030,b,EUR,2|!2030,Total,EUR,42",
    "Ware;Preis|a;1.000,50 €|b;2,25 €||!Summe;1.002,75 €",
    'item,n|a,"$1,000.50"|b,(0.25)|!Total for May,"$1,000.25"',
    "area,n|a,1|b,2|!East Total,3|c,5|!West Total,5|!Grand Total,8",
    "item,n|a,1|b,3|!Total,4|!Average,2",
    "item,n,m|a,1,10|b,2,20|c,4,40|!Jumlah,7,70",
    "品名,数|a,1|b,2|!合計,3",
    "item,n|a,1|b,2|!Total,3||!Printed by Ann",
    "item,n|a,1|b,2|!(2 rows)",
    "item,n|a,1|b,2|!Source: the shop,",
]
UNITS = [
    "item,weight,price|!,kg,EUR|a,1,2",
    "item,weight,price|!,-,$|a,1.5,2|b,2,3",
    "time,speed|!s,m/s|0,1.5|1,2.5",
    "day,rain|!yyyy-mm-dd,[mm]|2030-01-01,4",
    "item,load|!,pallets|a,1|b,2",
    "who,first,second|!name,spring,autumn|a,1,2|b,3,4|c,5,6",
]
ORDINARY = [
    "company,n|Shell,10|Total,20|BP,5",
    "company,country,n|Shell,UK,10|BP,UK,5|Total,France,20",
    "film,year|Alien,1979|Heat,1995|Total Recall,1990",
    "film,stars|Alien,5|Total Recall,5|Heat,4",
    "item,n,note|a,1,x|b,2,y|c,3,",
    "id,n|1,1|2,2|3,3",
    "item,n|a,1|b,2|c,3|d,6",
    "item,n|a,0|b,0|,0",
    "metric,n|total,42",
    "word,meaning|sum,what adding gives|total,all of it",
    "item,n,m|a,n/a,unknown|b,1,2|c,3,4|d,5,6",
    "who,n,m|Ann,absent,absent|b,1,2|c,3,4|d,5,6",
    "item,size|shirt,L|shoe,42|boot,44",
    "item,unit,n|flour,kg,|milk,l,2",
    "code,item|A12,a|13,b|14,c",
    "name,email|Ann,a@example.com|Bob Stone",
    "name|Ann||Total",
]


def read(use, table, **args):
    Path("workspace/t.csv").write_text(table.replace("!", "").replace("|", "\n"), encoding="utf-8")
    return use("read_csv", path="t.csv", **args)


@pytest.mark.parametrize(
    ("argument", "table"),
    [*(("totals", table) for table in TOTALS), *(("units", table) for table in UNITS)],
)
def test_a_row_in_doubt_fails_until_its_argument_settles_it(use, argument, table):
    lines = table.split("|")
    line = next(number for number, text in enumerate(lines, 1) if text.startswith("!"))
    message = rf't\.csv:{line}: .* {argument}="drop" .* {argument}="keep"'
    with pytest.raises(PermanentError, match=message):
        read(use, table)
    clean = "|".join(text for text in lines if not text.startswith("!"))
    assert read(use, table, **{argument: "drop"}) == read(use, clean)
    assert len(read(use, table, **{argument: "keep"})) == len(list(filter(None, lines))) - 1


@pytest.mark.parametrize("table", ORDINARY)
def test_an_ordinary_table_raises_no_alarm_and_loses_no_row(use, table):
    rows = read(use, table)
    assert len(rows) == len(list(filter(None, table.split("|")))) - 1
    assert read(use, table, totals="drop", units="drop") == rows


def test_units_and_totals_are_settled_apart_and_what_is_left_out_is_logged(use):
    table = "item,n|,kg|a,40|b,2|Total,42"
    with pytest.raises(PermanentError, match=r"t\.csv:5: .*totals="):
        read(use, table, units="drop")
    rows = read(use, table, units="drop", totals="drop")
    assert rows == [{"item": "a", "n": "40"}, {"item": "b", "n": "2"}]
    assert use.log[-1].endswith("line 2, 5")
