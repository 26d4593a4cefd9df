"""The files that `http_request` sends and fetches. The disk is used off the event loop."""

import asyncio
import mimetypes
import os
import tempfile
from collections.abc import AsyncIterator, Callable
from email.message import Message
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from runner.common.errors import PermanentError
from runner.common.file_values import CHUNK, File
from runner.workflow.values import too_large

if TYPE_CHECKING:
    import httpx


class Upload:
    """It can be sent again, as a redirect may ask."""

    def __init__(self, file: File, field: str | None, on_progress: Callable[[], None]) -> None:
        self._file, self._on_progress = file, on_progress
        kind, encoding = mimetypes.guess_type(file.name)
        kind = kind if kind and not encoding else "application/octet-stream"
        self._before = self._after = b""
        if field is not None:
            boundary = os.urandom(16).hex()
            self._before = (
                f"--{boundary}\r\nContent-Disposition: form-data; name={_quoted(field)}; "
                f"filename={_quoted(file.name)}\r\nContent-Type: {kind}\r\n\r\n"
            ).encode(errors="replace")
            self._after = f"\r\n--{boundary}--\r\n".encode()
            kind = f"multipart/form-data; boundary={boundary}"
        length = len(self._before) + file.size + len(self._after)
        self.headers = {"content-type": kind, "content-length": str(length)}

    async def __aiter__(self) -> AsyncIterator[bytes]:
        yield self._before
        chunks = self._file.chunks()
        while chunk := await asyncio.to_thread(next, chunks, b""):
            yield chunk
            self._on_progress()
        yield self._after


async def receive(response: "httpx.Response", most: int, on_progress: Callable[[], None]) -> File:
    with tempfile.TemporaryFile() as file:
        async for chunk in _gathered(response, on_progress):
            if file.tell() + len(chunk) > most:
                raise PermanentError(
                    f"the download is {too_large(most, 'BRIEFRUN_MAX_FILE_BYTES')}"
                )
            await asyncio.to_thread(file.write, chunk)
        return File(file, _name_of(response))


async def _gathered(
    response: "httpx.Response", on_progress: Callable[[], None]
) -> AsyncIterator[bytearray]:
    pending = bytearray()
    async for chunk in response.aiter_bytes():
        on_progress()
        pending += chunk
        if len(pending) >= CHUNK:
            yield pending
            pending = bytearray()
    yield pending


def _name_of(response: "httpx.Response") -> str:
    """The server chooses it, so it may name no folder."""
    header = Message()
    header["content-disposition"] = response.headers.get("content-disposition", "")
    name = PurePosixPath((header.get_filename() or response.url.path).replace("\\", "/")).name
    return "".join(filter(str.isprintable, name)).lstrip(".")[-200:] or "download"


def _quoted(text: str) -> str:
    """As browsers write a name in a form."""
    return '"' + text.translate({ord(char): f"%{ord(char):02X}" for char in '"\r\n\\'}) + '"'
