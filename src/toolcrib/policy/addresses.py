"""Which addresses are on the public internet.

The standard library's answer differs between patch releases, so the ranges are listed here.
"""

from ipaddress import IPv4Address, IPv6Address, ip_network

from toolcrib.core.hosts import Address

# Where clouds hand out credentials to whoever asks.
_METADATA = tuple(
    map(ip_network, ("169.254.0.0/16", "168.63.129.16", "100.100.100.200", "fd00:ec2::/32"))
)
_NOT_PUBLIC = tuple(
    map(
        ip_network,
        (
            *("0.0.0.0/8", "127.0.0.0/8"),  # this machine
            *("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10"),  # private, shared
            *("192.0.0.0/24", "192.88.99.0/24", "198.18.0.0/15", "2001::/23"),  # protocols, Teredo
            *("192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24"),  # documentation
            *("2001:db8::/32", "3fff::/20"),  # documentation
            "224.0.0.0/3",  # multicast, reserved and broadcast
        ),
    )
)
_GLOBAL_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
_ISATAP_MARKS = (0x00005EFE, 0x02005EFE)


def is_public(address: Address) -> bool:
    if is_metadata(address) or any(address in network for network in _NOT_PUBLIC):
        return False
    if isinstance(address, IPv4Address):
        return True
    inner = _embedded(address)
    if inner is not None and not is_public(inner):
        return False
    return address in _GLOBAL_UNICAST or address in _NAT64 or address.ipv4_mapped is not None


def is_metadata(address: Address) -> bool:
    inner = _embedded(address) if isinstance(address, IPv6Address) else None
    return any(address in network or (inner and inner in network) for network in _METADATA)


def _embedded(address: IPv6Address) -> IPv4Address | None:
    """The IPv4 address to which a translator or a tunnel would deliver."""
    if outer := address.ipv4_mapped or address.sixtofour:
        return outer
    if address in _NAT64 or (int(address) >> 32) & 0xFFFFFFFF in _ISATAP_MARKS:
        return IPv4Address(int(address) & 0xFFFFFFFF)
    return None
