import base64
import json
from urllib.parse import quote_plus

import pytest

from runner.common.masking import Secrets, mask

VALUE = "pa ss/w'\"ö\\rd-12345"


@pytest.fixture(autouse=True)
def secrets(empty_site):
    empty_site.set(secret_key=VALUE, secret_short="n", secret_pin="123456", secret_empty="")
    return Secrets()


@pytest.mark.parametrize("spell", [str, repr, json.dumps, quote_plus, lambda v: repr(v.encode())])
def test_a_secret_is_masked_however_it_is_quoted(spell):
    assert mask(f"<{spell(VALUE)}>").strip("<>b'\"") == "***"


@pytest.mark.parametrize("user", ["a", "ab", "abc"])
def test_a_secret_is_masked_within_a_basic_login(user):
    masked = mask(base64.b64encode(f"{user}:{VALUE}".encode()).decode())
    assert "***" in masked and len(masked) < 14


def test_what_is_left_of_a_secret_that_was_cut_short_is_masked_in_a_message_only(secrets):
    assert mask(f"got {VALUE[:7]}...{VALUE[-6:]}, and so on…") == "got ***...***, and so on…"
    assert secrets.mask_value("pa ss…") == "pa ss…"


def test_json_stays_json_and_a_short_secret_is_masked_only_as_a_word(secrets):
    value = {"text": "one\nn", VALUE: [None, 123456, 1234567, 10**30]}
    assert json.loads(secrets.mask_json(json.dumps(value))) == {
        "text": "one\n***",
        "***": [None, "***", 1234567, 10**30],
    }


def test_the_environment_wins_over_the_file_and_a_replaced_value_stays_masked(empty_site, secrets):
    for value in ("old-${HOME}", "the-new-value"):
        empty_site.write(".env", f"BRIEFRUN_SECRET_KEY=unused\nBRIEFRUN_SECRET_db='{value}'")
        secrets.refresh()
        assert [secrets.get(name) for name in ("key", "DB", "EMPTY")] == [VALUE, value, None]
    assert secrets.mask("old-${HOME} the-new-value") == "*** ***"
