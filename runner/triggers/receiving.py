"""Receiving a webhook. It is acknowledged once SQL has it, and Redis need not be up.

Nothing is written or counted before its signature holds, and a repeat is not counted towards the
rate. So nobody without the secret can fill the database, or crowd out the real sender.
"""

import logging
import time
from collections.abc import Mapping
from contextlib import suppress

from runner.common.errors import (
    InputError,
    NotFoundError,
    RateError,
    SignatureError,
    TooLargeError,
    UnreachableError,
)
from runner.common.masking import Secrets
from runner.records.tables import TriggerRow, WebhookIdRow
from runner.records.trigger_store import MOST_REPEATS, TriggerTables
from runner.runs.inbox import Inbox
from runner.runs.stores import Stores
from runner.runs.trigger_causes import joined
from runner.state.run_views import moment
from runner.triggers.deciding import Decider
from runner.triggers.signatures import SCHEMES, Headers
from runner.triggers.trigger_editing import secret_of
from runner.triggers.trigger_spec import TriggerSpec
from runner.triggers.trigger_views import Receipt
from runner.triggers.webhook_bodies import read_body
from runner.workflow import encode_value
from runner.workflow.values import too_large

MINUTE = 60_000
KEEP_IDS = 90 * 86_400_000
"""Longer than senders redeliver. With no signed timestamp to stop a replay, an id is kept for ever.
"""

logger = logging.getLogger("briefrun.triggers")


class WebhookReceiver:
    def __init__(self, stores: Stores, secrets: Secrets) -> None:
        self._stores, self._settings, self._secrets = stores, stores.settings, secrets
        self._logged: set[str] = set()

    def receive(self, name: str, headers: Mapping[str, str], body: bytes) -> Receipt:
        if len(body) > (most := self._settings.max_webhook_bytes):
            raise TooLargeError(f"the body is {too_large(most, 'BRIEFRUN_MAX_WEBHOOK_BYTES')}")
        headers = {key.lower(): value for key, value in headers.items()}
        with self._stores.triggers.reading() as tables:
            spec = TriggerSpec.from_json(_webhook_trigger(tables, name).spec)
        scheme = SCHEMES[spec.webhook or ""]
        try:
            id = scheme.verify(self._secrets_of(name, spec), headers, body, time.time())
        except SignatureError as error:
            self._log_once(logging.WARNING, f"the webhook {name} has refused a request: {error}")
            raise
        now = self._now()
        with self._stores.triggers.reading() as tables:  # Refusing a flood takes no lock.
            if not tables.knows_webhook(name, id):
                self._rate_after_one_more(_webhook_trigger(tables, name), now)
            elif not (first := tables.delivery_of(name, id)) or first.repeats >= MOST_REPEATS:
                return Receipt(delivery=first and first.number, is_repeat=True)
        scope = self._scope(name, spec, id, headers, body, now)
        expires_at = now + KEEP_IDS if scheme.has_timestamp else None
        return self._store(WebhookIdRow(trigger=name, id=id, expires_at=expires_at), scope, now)

    def _store(self, webhook: WebhookIdRow, scope: str, now: int) -> Receipt:
        name, id = webhook.trigger, webhook.id
        with self._stores.triggers.editing() as tables:
            trigger = _webhook_trigger(tables, name)
            if tables.knows_webhook(name, id):
                tables.count_repeat(name, id)
                first = tables.delivery_of(name, id)
                return Receipt(delivery=first and first.number, is_repeat=True)
            trigger.rate_used_until = self._rate_after_one_more(trigger, now)
            tables.session.add(webhook)
            delivery = tables.deliver(trigger, id, scope, now, hops=0)
            tables.session.flush()
            # An event is sent at once, so that it meets a step's timeout even if no worker is up.
            decider = Decider(tables, self._secrets, self._settings, now)
            decider.advance(delivery)
        if decider.sent:
            Inbox(self._stores).try_to_announce(decider.sent)
        return Receipt(delivery=delivery.number, is_repeat=False)

    def _secrets_of(self, name: str, spec: TriggerSpec) -> list[str]:
        """Those that this server has. One is enough, so that an old one can be unset."""
        self._secrets.refresh()
        values, faults = [], []
        for secret in spec.secret:
            try:
                values.append(secret_of(spec, secret, self._secrets))
            except InputError as error:
                faults.append(str(error))
        if values:
            return values
        message = f"the webhook {name} cannot be checked, since on this server {faults[0]}"
        self._log_once(logging.ERROR, message)
        raise UnreachableError(message)

    def _log_once(self, level: int, message: str) -> None:
        """Strangers must not be able to fill the log, so the message may hold no text of theirs."""
        if message not in self._logged:
            self._logged.add(message)
            logger.log(level, "%s", message)

    def _now(self) -> int:
        """By Redis's clock if it answers. Some senders never try again, so that is not required."""
        with suppress(UnreachableError):
            self._stores.bind_database()
            return self._stores.monitor.now()
        return round(time.time() * 1000)

    def _rate_after_one_more(self, trigger: TriggerRow, now: int) -> float:
        """A minute's worth of webhooks may come at once, and further ones at the steady rate."""
        most = self._settings.max_webhooks_per_minute
        used_until = max(trigger.rate_used_until, now) + MINUTE / most
        if (early := round(used_until - now - MINUTE)) > 0:
            raise RateError(
                f"this webhook takes {most:,} a minute (BRIEFRUN_MAX_WEBHOOKS_PER_MINUTE)",
                early / 1000,
            )
        return used_until

    def _scope(
        self, name: str, spec: TriggerSpec, id: str, headers: Headers, body: bytes, now: int
    ) -> str:
        """Of the headers, only those that the trigger reads are stored."""
        try:
            data = read_body(body, headers.get("content-type", ""), spec.webhook or "")
            text = encode_value(data, self._settings, "the body")
        except InputError as error:
            logger.warning(
                "trigger %s refused a signed webhook: %s", name, self._secrets.mask(str(error))
            )
            raise
        read = {key: headers.get(key.lower()) for key in sorted(spec.headers_read())}
        parts = {"data": text, "headers": encode_value(read, self._settings, "the headers")}
        sealed = {name: self._secrets.seal(part) for name, part in parts.items()}
        return joined({"webhook": {"id": id, "at": moment(now).isoformat()}}, **sealed)


def _webhook_trigger(tables: TriggerTables, name: str) -> TriggerRow:
    """The error suggests no names, since anyone may ask."""
    if (row := tables.find(name)) is None or row.source != "webhook":
        raise NotFoundError("there is no webhook at this address")
    return row
