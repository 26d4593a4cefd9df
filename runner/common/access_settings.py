"""The forms of the settings for proxies and for an OpenID Connect provider."""

import re
from ipaddress import ip_network
from typing import Annotated

from pydantic import AfterValidator

_MEMBER = re.compile(r"group:\S.*|[!-?A-~]*@[A-Za-z0-9.-]+")
_PROTECTED = re.compile(
    r"(https://[^/?#@\s]+|http://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?)(/\S*)?"
)


def is_protected(url: object) -> bool:
    """Whether nobody on the network can read or change what passes to and from it."""
    return isinstance(url, str) and bool(_PROTECTED.fullmatch(url))


def members_in(text: str | None) -> list[str]:
    """A group keeps its letter case, and an address does not."""
    members = filter(None, map(str.strip, (text or "").split(",")))
    return [one if one.startswith("group:") else one.lower() for one in members]


def _check_issuer(url: str) -> str:
    if not is_protected(url):
        raise ValueError("must be an https:// address. Only one on loopback may have http://")
    return url


def _check_members(text: str) -> str:
    for member in members_in(text):
        if not _MEMBER.fullmatch(member) or member.startswith("*@"):
            raise ValueError(
                f"{member!r} is not like ann@example.com, @example.com or group:NAME. "
                "Put commas between several"
            )
    return text


def _check_networks(text: str) -> str:
    try:
        return ",".join(str(ip_network(one.strip(), strict=False)) for one in text.split(","))
    except ValueError:
        raise ValueError("must be like 10.0.0.7 or 10.0.0.0/8, with commas between") from None


Networks = Annotated[str, AfterValidator(_check_networks)]
Issuer = Annotated[str, AfterValidator(_check_issuer)]
Members = Annotated[str, AfterValidator(_check_members)]
