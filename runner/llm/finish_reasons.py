"""What a reply's `finish_reason` means.

Gateways pass on the words of the provider behind them, so each meaning has several spellings.
"""

import re

from runner.llm.model_errors import RequestFailure

_COMPLETE = re.compile(
    r"stop|stop_sequence|end_turn|complete|eos|eos_token|tool_calls?|tool_use|function_call", re.I
)
_CUT_OFF = re.compile(r"length|model_length|max_tokens|model_context_window_exceeded", re.I)
_WITHHELD = re.compile(
    r"content_filter|refusal|safety|recitation|blocklist|prohibited|spii|sensitive|guardrail|toxic",
    re.I,
)


def is_complete(finish_reason: str) -> bool:
    return bool(_COMPLETE.fullmatch(finish_reason))


def check_finish_reason(finish_reason: str) -> None:
    """Raise `RequestFailure` unless the reply is whole, or reached a limit on tokens.

    An unknown ending is a failure too, since the text before it may be half a sentence.
    """
    if _WITHHELD.search(finish_reason):
        raise RequestFailure(
            f"withheld its reply because of a content filter: {finish_reason}", permanent=True
        )
    if not (is_complete(finish_reason) or _CUT_OFF.fullmatch(finish_reason)):
        raise RequestFailure(f"broke off its reply: {finish_reason}")
