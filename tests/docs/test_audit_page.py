"""The examples of the page on the audit log run as written."""

import re

import pytest

from tests.docs.test_manual import type_in
from tests.support.manual import examples

PAGE = "docs/topics/audit.md"


@pytest.mark.slow
def test_the_audit_page_runs_as_written(empty_site, capsys):
    def words(table):
        return re.sub(r"[\d-]{10} [\d:]{8}|\(.*\)", "", table[table.index("WHEN") :]).split()

    empty_site.set(user="ana")
    empty_site.cli("init")
    [script], [shown], [code] = (examples(PAGE, kind) for kind in ("sh", "text", "python"))
    assert words(type_in(empty_site, script)) == words(shown)
    exec(code, {})
    assert capsys.readouterr().out == "bo@example.com schedule.resume The blog has moved.\n"
