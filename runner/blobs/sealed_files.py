"""Taking secrets out of a file on its way to the store, and putting them back.

Each becomes `_FLAG` and the digest of its mark; see `common/masking.py`. A `_FLAG` in the data is
followed by `_LITERAL`, so every file comes back exactly.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import chain

from runner.common.errors import InputError
from runner.common.masking import MASK, SECRET_PREFIX, SHORTEST_ANYWHERE, Secrets

_FLAG = b"\x00briefrun-secret\x01"
_LITERAL = b"-" * 12
_SEALED = re.compile(re.escape(_FLAG) + b"(.{12})", re.DOTALL)


class Sealing:
    """The sealed bytes of a file. Once they have been read, it knows more about the file."""

    def __init__(self, chunks: Iterable[bytes], secrets: Secrets) -> None:
        self._chunks, self._secrets = chunks, secrets
        self.size, self.has_changed = 0, False

    def __iter__(self) -> Iterator[bytes]:
        chunks = self._counted()
        first = next(chunks, b"")
        # In a file that is not text, a short secret would turn up by chance.
        shortest = 1 if _is_text(first) else SHORTEST_ANYWHERE
        spellings = {_bytes(one): one for one in self._secrets.spellings if len(one) >= shortest}
        wanted = sorted([_FLAG, *spellings], key=len, reverse=True)

        def seal(found: re.Match[bytes]) -> bytes:
            self.has_changed = True
            spelling = spellings.get(found[0])
            return _FLAG + (self._secrets.digest_of(spelling).encode() if spelling else _LITERAL)

        pattern = re.compile(b"|".join(map(_pattern, wanted)))
        return _replaced(chain([first], chunks), pattern, wanted, len(wanted[0]), seal)

    def _counted(self) -> Iterator[bytes]:
        for chunk in self._chunks:
            self.size += len(chunk)
            yield chunk


def unsealed(chunks: Iterable[bytes], name: str, secrets: Secrets | None) -> Iterator[bytes]:
    """With no `secrets`, each is masked."""
    spellings = secrets.spellings if secrets else ()
    known = {secrets.digest_of(one).encode(): _bytes(one) for one in spellings if secrets}
    known[_LITERAL] = _FLAG

    def restore(found: re.Match[bytes]) -> bytes:
        if secrets and found[1] not in known:
            raise InputError(
                f'the file "{name}" holds the value that a secret had on another worker, and is '
                "stored without it. Give this worker that value, under any name that begins with "
                f"{SECRET_PREFIX}, and retry; or retry from the step that gave the file"
            )
        return known.get(found[1], MASK.encode())

    return _replaced(chunks, _SEALED, [_FLAG], len(_FLAG + _LITERAL), restore)


def _replaced(
    chunks: Iterable[bytes],
    pattern: re.Pattern[bytes],
    signs: Collection[bytes],
    longest: int,
    replace: Callable[[re.Match[bytes]], bytes],
) -> Iterator[bytes]:
    """`pattern.sub` on a stream. Each match holds one of `signs`, which are quicker to find."""
    rest = b""
    for chunk in chunks:
        data, parts, done = rest + chunk, [], 0
        certain = len(data) - longest  # A match that begins later may go on in the next chunk.
        if any(sign in data for sign in signs):
            for found in pattern.finditer(data):
                if found.start() >= certain:
                    break
                parts += [data[done : found.start()], replace(found)]
                done = found.end()
        end = max(done, certain)
        rest = data[end:]
        if passed := b"".join([*parts, data[done:end]]):
            yield passed
    if rest:
        yield pattern.sub(replace, rest)


def _pattern(spelling: bytes) -> bytes:
    text = re.escape(spelling)
    return text if len(spelling) >= SHORTEST_ANYWHERE else rb"(?<![^\W_])%b(?![^\W_])" % text


def _bytes(spelling: str) -> bytes:
    return spelling.encode(errors="surrogateescape")


def _is_text(start: bytes) -> bool:
    return not re.search(rb"[\x00-\x08\x0e-\x1a]", start[:8192])
