"""Which network addresses a source may reach: public ones, and those that the operator has allowed."""

import socket
from collections.abc import Collection
from ipaddress import IPv6Address, ip_address, ip_network

from ingestion.connectors import SourceError, Unavailable

# Mapped, compatible and NAT64 addresses lie outside the first; 6to4 and Teredo lie inside. All can wrap an IPv4 one.
_GLOBAL_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
_NOT_PUBLIC = [ip_network(each) for each in ("192.0.0.0/24", "168.63.129.16/32")]  # clouds keep host services there


def is_public(address: str) -> bool:
    ip = ip_address(address)
    if isinstance(ip, IPv6Address):
        if ip in _NAT64:  # how a network without IPv4 reaches any IPv4 host
            return is_public(str(ip_address(ip.packed[-4:])))
        if ip not in _GLOBAL_UNICAST or ip.sixtofour or ip.teredo:
            return False
    return ip.is_global and not ip.is_multicast and not any(ip in network for network in _NOT_PUBLIC)


def is_allowed(host: str, port: int, allowed: Collection[str]) -> bool:
    """An entry is a host name or an address, for every port or for the one after its colon."""
    bracketed = f"[{host}]" if ":" in host else host
    return not {host, bracketed, f"{bracketed}:{port}"}.isdisjoint(entry.lower() for entry in allowed)


def resolve(host: str, port: int) -> list[str]:
    try:
        return [str(found[4][0]) for found in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)]
    except (OSError, UnicodeError):
        raise Unavailable(f"The host {host} could not be found. Check the address.") from None


def checked_addresses(host: str, port: int, allowed: Collection[str]) -> list[str]:
    """Connect to these and never to the name, whose next answer could differ."""
    addresses = resolve(host, port)
    if is_allowed(host, port, allowed) or all(is_public(each) or is_allowed(each, port, allowed) for each in addresses):
        return addresses
    raise SourceError(
        f"{host} is on a private network. Whoever runs this server can allow it in FOOTNOTE_ALLOWED_PRIVATE_HOSTS."
    )
