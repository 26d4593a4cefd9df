"""A blob store in S3, Google Cloud Storage or Azure, through obstore."""

import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import lru_cache
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from runner.blobs.places import BlobsUnreachableError, write_hashing
from runner.common.errors import InputError
from runner.common.extras import require_extra
from runner.common.file_values import CHUNK
from runner.common.masking import MASK
from runner.common.wording import shorten

_PART = 6 * CHUNK
_PARTS_AT_ONCE = 2
_REQUEST = re.compile(r"(?: for path \S+)?:? Error performing \w+ \S+ in [^-]*-|<\?xml.*?\?>")
_RETRIES = {"max_retries": 4, "retry_timeout": timedelta(seconds=30)}


class Bucket:
    def __init__(self, url: str) -> None:
        require_extra("s3", "a bucket in BRIEFRUN_BLOB_URL")
        from obstore.store import from_url

        parts = urlsplit(url)
        self.address = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}".rstrip("/")
        # In a key, a plus is a plus.
        config: Any = dict(parse_qsl(parts.query.replace("+", "%2B")))
        if parts.username:
            config["access_key_id"] = unquote(parts.username)
            config["secret_access_key"] = unquote(parts.password or "")
        public = ("endpoint", "region")
        self._private = [v for name, v in config.items() if len(v) > 5 and name not in public]
        is_plain = config.get("endpoint", "").startswith("http://")
        options: Any = {"client_options": {"allow_http": True} if is_plain else None}
        options |= {"retry_config": _RETRIES, "config": config}
        try:
            self._store = from_url(self.address, **options)
        except Exception as error:
            raise InputError(f"BRIEFRUN_BLOB_URL: {self._words(error)}") from None

    def write(self, folder: str, chunks: Iterable[bytes], ending: str = "") -> str:
        with tempfile.TemporaryFile() as file:  # The key is known only at the end.
            key = f"{folder}/{write_hashing(file, chunks)}{ending}"
            file.seek(0)
            with self._explaining():
                self._store.put(key, file, chunk_size=_PART, max_concurrency=_PARTS_AT_ONCE)
        return key

    def read(self, key: str) -> Iterator[bytes]:
        """One request for each part, since a single one would time out under a slow reader."""
        with self._explaining(FileNotFoundError):
            size = self._store.head(key)["size"]
            for start in range(0, size, _PART):
                part = memoryview(
                    self._store.get_range(key, start=start, end=min(start + _PART, size))
                )
                yield from (bytes(part[at : at + CHUNK]) for at in range(0, len(part), CHUNK))

    def has(self, key: str) -> bool:
        with self._explaining(), suppress(FileNotFoundError):
            return bool(self._store.head(key))
        return False

    def path(self, key: str) -> None:
        return None

    def folders(self, within: str) -> list[str]:
        with self._explaining():
            found = self._store.list_with_delimiter(within)["common_prefixes"]
        return [folder.rpartition("/")[2] for folder in found]

    def keys(self, within: str) -> Iterator[str]:
        with self._explaining():
            for page in self._store.list(within, chunk_size=1000):
                yield from (one["path"] for one in page)

    def delete(self, folder: str) -> None:
        if keys := list(self.keys(folder)):
            with self._explaining(), suppress(FileNotFoundError):
                self._store.delete(keys)

    @contextmanager
    def _explaining(self, *let_through: type[OSError]) -> Iterator[None]:
        from obstore.exceptions import BaseError, GenericError

        try:
            yield
        except let_through:
            raise
        except (BaseError, OSError) as error:
            words = self._words(error)
            store = f"the blob store at {self.address}"
            is_refusal = any(f"status code: {code}" in words for code in (400, 401, 403, 404))
            if isinstance(error, GenericError) and not is_refusal:
                raise BlobsUnreachableError(f"{store} does not answer: {words}") from None
            raise InputError(
                f"{store} refuses; check BRIEFRUN_BLOB_URL and the credentials: {words}"
            ) from None

    def _words(self, error: Exception) -> str:
        words = str(error).partition("\n\nDebug source")[0]
        for private in self._private:
            words = words.replace(private, MASK)
        words = _REQUEST.sub("", " ".join(words.split()))
        return shorten(words, 400)


open_bucket = lru_cache(maxsize=8)(Bucket)
