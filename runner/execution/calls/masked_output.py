"""Masking secrets in the logs and the printed output of a process that runs tools."""

import logging
import sys
from collections.abc import Iterable
from typing import Any, TextIO

from runner.common.masking import Secrets


def mask_output(secrets: Secrets) -> None:
    """From now on, mask every log record, and all text written to `sys.stdout` and `sys.stderr`.

    Records are masked as they are made, since tools and Celery bring handlers of their own.
    """
    make_record = logging.getLogRecordFactory()

    def make_masked_record(*args: Any, **kwargs: Any) -> logging.LogRecord:
        record = make_record(*args, **kwargs)
        try:
            message = record.getMessage()
        except Exception:  # Its arguments do not fit. `logging` reports that on the masked stderr.
            return record
        if (masked := secrets.mask(message)) != message:
            record.msg, record.args = masked, ()
        if record.exc_info:
            record.exc_text = secrets.mask(logging.Formatter().formatException(record.exc_info))
        return record

    logging.setLogRecordFactory(make_masked_record)
    sys.stdout, sys.stderr = _MaskedStream(sys.stdout, secrets), _MaskedStream(sys.stderr, secrets)


class _MaskedStream:
    def __init__(self, stream: TextIO, secrets: Secrets) -> None:
        self._stream, self._secrets = stream, secrets

    def write(self, text: str) -> int:
        self._stream.write(self._secrets.mask(text))
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        self.write("".join(lines))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)
