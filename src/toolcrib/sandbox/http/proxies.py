"""Which proxy, if any, a request goes through."""

import os
import urllib.parse
from dataclasses import dataclass, field

from toolcrib.core.errors import CallError, Code
from toolcrib.core.hosts import HostPattern, Url
from toolcrib.core.settings import NetworkPolicy
from toolcrib.policy.network import host_patterns


@dataclass(frozen=True, slots=True)
class Proxy:
    scheme: str
    url: str
    credentials: tuple[bytes, bytes] | None = field(repr=False)


def proxy_setting(scheme: str, policy: NetworkPolicy) -> str:
    if policy.proxy is not None:
        return policy.proxy
    return _from_environment(f"{scheme}_proxy") or _from_environment("all_proxy")


def proxy_for(url: Url, policy: NetworkPolicy) -> Proxy | None:
    setting = proxy_setting(url.scheme, policy)
    if not setting or _is_exempt(url, policy):
        return None
    parts = urllib.parse.urlsplit(setting if "://" in setting else f"http://{setting}")
    if parts.scheme not in ("http", "https"):
        fix = f"A {parts.scheme} proxy is not supported. Set proxy under [policy.network]."
        raise CallError(Code.DEPENDENCY_DOWN, "bad_proxy", "The proxy cannot be used.", fix=fix)
    user, password = map(
        urllib.parse.unquote_to_bytes, (parts.username or "", parts.password or "")
    )
    address = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
    return Proxy(parts.scheme, address, (user, password) if user or password else None)


def _is_exempt(url: Url, policy: NetworkPolicy) -> bool:
    patterns = policy.no_proxy
    if patterns is None:
        # There, a name covers its subdomains, with or without a leading dot.
        entries = [entry.strip().lstrip(".") for entry in _from_environment("no_proxy").split(",")]
        patterns = host_patterns(
            (*entries, *(f"*.{entry}" for entry in entries)), HostPattern.parse
        )
    return any(pattern.matches(url.host, url.port) for pattern in patterns)


def _from_environment(name: str) -> str:
    return os.environ.get(name) or os.environ.get(name.upper(), "")
