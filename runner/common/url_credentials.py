"""Masking the credentials in the URLs of a text, whether or not they are among our secrets."""

import re

from runner.common.masking import MASK

_LOGIN = re.compile(r"(?<=://)[^\s/?#\"<>]{1,2000}(?=@)")
_PARAMETER = re.compile(
    r"([?&;#][\w.-]{0,40}?"
    r"(?:token|key|secret|pass(?:word|wd)?|pwd|sig(?:nature)?|credential|auth|jwt)s?=)[^\s&#\"'<>]+",
    re.IGNORECASE,
)


def mask_credentials(text: str) -> str:
    text = _LOGIN.sub(MASK, text) if "@" in text else text
    return _PARAMETER.sub(rf"\1{MASK}", text) if "=" in text else text
