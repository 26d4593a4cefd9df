"""Firing triggers in this process, and signing webhooks as their senders do."""

import base64
import hmac
import json
import time

from runner.common.masking import Secrets
from runner.runs.preflight import Preflight
from runner.runs.tool_catalog import ToolCatalog
from runner.triggers.dispatcher import Dispatcher
from tests.support import flow, step
from tests.support.simulated_clock import ECHO

SECRET = "whsec_" + base64.b64encode(b"the key of the tests' sender").decode()
ORDER = flow(
    step("say", "echo", {"value": "{{ order }}"}),
    name="ship",
    inputs={"order": {"type": "integer"}, "note": {"type": "string", "default": ""}},
)


class Firing:
    """A dispatcher whose clock can be put forward. Its runs are real, and no worker takes them."""

    def __init__(self, site, workflows=(ORDER, ECHO)):
        self.site, self.client, self.triggers = site, site.client, site.client.triggers
        self.ahead = 0
        self.dispatcher = self.new_dispatcher()
        for workflow in workflows:
            self.client.add(workflow)

    def new_dispatcher(self):
        stores = self.site.stores
        preflight = Preflight(stores, ToolCatalog(stores))
        return Dispatcher(
            stores, preflight, Secrets(), lambda: stores.monitor.now() + int(self.ahead * 1000)
        )

    def settle(self, seconds=0):
        self.ahead += seconds
        self.site.stores.checkpointer.save_all()
        while self.dispatcher.do_round() == 0:
            pass

    def outcomes(self, name=None):
        """Oldest first."""
        self.settle()
        return [one.reason or one.outcome for one in self.triggers.deliveries(name, limit=999)][
            ::-1
        ]

    def inputs(self, name=None):
        """Of the runs that the deliveries have started, oldest first."""
        self.settle()
        started = self.triggers.deliveries(name, outcome="started", limit=999)[::-1]
        return [self.client.get(one.run).state().input for one in started]


def signed(scheme, body, id="msg_1", secret=SECRET, at=None):
    """The headers and the body of a webhook, made without the code under test."""
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    at, headers = int(at or time.time()), {"Content-Type": "application/json"}
    if scheme == "standard":
        key = base64.b64decode(secret.removeprefix("whsec_"))
        mac = base64.b64encode(hmac.digest(key, f"{id}.{at}.".encode() + body, "sha256")).decode()
        headers |= {"Webhook-Id": id, "Webhook-Timestamp": str(at)}
        headers["Webhook-Signature"] = f"v1,{mac}"
    elif scheme == "github":
        mac = hmac.digest(secret.encode(), body, "sha256").hex()
        headers |= {"X-Hub-Signature-256": f"sha256={mac}", "X-GitHub-Delivery": id}
    else:
        mac = hmac.digest(secret.encode(), f"{at}.".encode() + body, "sha256").hex()
        headers["Stripe-Signature"] = f"t={at},v1={mac}"
    return headers, body
