"""The README's first job, from its prose to its mail. The model is scripted."""

import csv
import io
import os
import socket
from contextlib import closing

import pytest

from tests.support import until
from tests.support.manual import examples
from tests.support.model_server import ScriptedModel
from tests.support.plans import CLEAN
from tests.support.receivers import MailReceiver
from tests.support.servers import free_port
from tests.support.site import ROOT

FOLDER = ROOT / "examples/invoices"
REPLY = """\
## Steps
1. [1, 2] Fetch every page of invoices. `invoices = http_request(url="http://127.0.0.1:8800/invoices", params={"page": previous.body.next | default(none)})`
   - repeat:
     - until: `output.body.next is none`
     - collect: `output.body.invoices`
2. [3] Keep the unpaid ones. `unpaid = item`
   - forEach: `invoices`
   - where: `item.paid < item.amount`
3. [3] Add up what is owed. `total = (unpaid | sum(attribute="amount")) - (unpaid | sum(attribute="paid"))`
4. [4] Ask if over 10,000. `ok = approval("{{ total | format_number }} is still owed. Go on?")`
   - unless: `total <= 10000`
5. [5] Write the file. `file = write_csv(path="unpaid.csv", rows=unpaid)`
6. [5] Mail it. `sent = send_email(to="finance@example.com", subject="Unpaid invoices: {{ total | format_number }}", body="The unpaid invoices are attached.", attachments=[file])`

## Options
- schedule: {cron: "0 8 * * 1", tz: Europe/Berlin}
"""  # noqa: E501


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.mark.slow
def test_it_compiles_is_approved_and_replays_with_no_model(empty_site):
    site, port, brief = empty_site, free_port(), examples("README.md", "markdown")[0]
    assert brief == (FOLDER / "unpaid.md").read_text()
    site.spawn("python", FOLDER / "api.py", port)
    with ScriptedModel([REPLY.replace("8800", str(port)), CLEAN]) as model:
        file = site.write("unpaid.md", brief.replace("8800", str(port)))
        site.cli("compile", file, "--approve", env=model.env)
    assert site.client.schedules.get("unpaid-invoices").next[0].strftime("%a %H") == "Mon 08"

    with closing(MailReceiver()) as mail:
        mail.start()
        os.environ["BRIEFRUN_SMTP_URL"] = mail.url
        site.worker()
        until(lambda: is_listening(port))
        run = site.client.start("unpaid-invoices")
        assert "13,554.00" in until(site.client.approvals)[0].question and mail.messages == []
        state = run.decide("ok", True).wait(60)
    [message] = mail.messages
    [attached] = message.iter_attachments()
    rows = csv.DictReader(io.StringIO(attached.get_payload(decode=True).decode("utf-8-sig")))
    assert (state.status, state.model_calls, attached.get_filename()) == ("done", 0, "unpaid.csv")
    assert [row["id"] for row in rows] == [f"INV-{n:03}" for n in range(3, 25, 3)]
