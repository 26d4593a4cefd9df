"""Which hosts `http_request` may reach. Nothing here touches the network."""

import socket
from contextlib import suppress
from fnmatch import fnmatchcase
from ipaddress import IPv4Address, IPv6Address, IPv6Network

# IPv6 addresses whose last four bytes are an IPv4 address: mapped, compatible, and NAT64.
_CARRY_IPV4 = [IPv6Network(net) for net in ("::ffff:0:0/96", "::/96", "64:ff9b::/96")]
_EC2_METADATA = IPv6Address("fd00:ec2::254")


def is_link_local(host: str) -> bool:
    """Whether a host is, in any notation, an address at which clouds serve credentials."""
    host = host.strip("[]").partition("%")[0].removesuffix(".")
    with suppress(OSError, ValueError):
        return IPv4Address(socket.inet_aton(host)).is_link_local  # Octal and hexadecimal too.
    try:
        address = IPv6Address(host)
    except ValueError:
        return False
    if any(address in network for network in _CARRY_IPV4):
        return IPv4Address(address.packed[-4:]).is_link_local
    return (address.sixtofour or address).is_link_local or address == _EC2_METADATA


def is_allowed(host: str, port: int, allow_list: str | None) -> bool:
    """The list has hosts such as `example.com`, `*.example.com` or `[::1]:8000`, with commas."""
    if allow_list is None:
        return True
    host = host.lower().removesuffix(".")
    spellings = [f"[{host}]", f"[{host}]:{port}"] if ":" in host else [host, f"{host}:{port}"]
    patterns = [one.strip().lower().replace("[", "[[]") for one in allow_list.split(",")]
    return any(fnmatchcase(spelling, pattern) for spelling in spellings for pattern in patterns)
