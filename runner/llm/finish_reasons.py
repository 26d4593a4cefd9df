"""What a reply's `finish_reason` means.

Gateways pass on the words of the provider behind them, so each meaning has several spellings.
"""

import re

from runner.llm.model_errors import Failure

_WHOLE = re.compile(
    r"stop|stop_sequence|end_turn|complete|eos|eos_token|tool_calls?|tool_use|function_call", re.I
)
_CUT_OFF = re.compile(r"length|model_length|max_tokens|model_context_window_exceeded", re.I)
_WITHHELD = re.compile(
    r"content_filter|refusal|safety|recitation|blocklist|prohibited|spii|sensitive|guardrail|toxic",
    re.I,
)


def is_whole(ending: str) -> bool:
    return bool(_WHOLE.fullmatch(ending))


def check_ending(ending: str) -> None:
    """Raise `Failure` unless the reply is whole, or reached a limit on tokens.

    An unknown ending is a failure too, since the text before it may be half a sentence.
    """
    if _WITHHELD.search(ending):
        raise Failure(f"withheld its reply because of a content filter: {ending}", permanent=True)
    if not (is_whole(ending) or _CUT_OFF.fullmatch(ending)):
        raise Failure(f"broke off its reply: {ending}")
