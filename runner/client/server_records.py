"""What only the web server needs from the database. It is no part of the Python API."""

from contextlib import suppress

from runner.client.client import Client
from runner.common.errors import UnreachableError
from runner.records.token_store import Grounds, SignInRecords, TokenRecords, digest_of
from runner.records.webhook_addresses import WebhookAddresses

__all__ = ["Grounds", "ServerRecords", "digest_of"]


class ServerRecords:
    """The database is opened on first use, so a server starts while it is down."""

    def __init__(self, client: Client) -> None:
        self._client, self._addresses = client, WebhookAddresses()

    @property
    def tokens(self) -> TokenRecords:
        return TokenRecords(self._client._stores.database)

    @property
    def sign_ins(self) -> SignInRecords:
        return SignInRecords(self._client._stores.database)

    def webhook_addresses(self) -> frozenset[str]:
        """While the database is down, no version or schedule can be read or gain an address."""
        with suppress(UnreachableError):
            return self._addresses.read(self._client._stores.database)
        return self._addresses.known
