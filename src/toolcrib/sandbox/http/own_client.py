"""A client for the runtime's own requests, to addresses that the operator set."""

import ssl

import httpx2

from toolcrib.core.settings import NetworkPolicy


def own_client(policy: NetworkPolicy) -> httpx2.AsyncClient:
    """It trusts the project's CA bundle, and takes any proxy from the environment."""
    trust: ssl.SSLContext | bool = True
    if policy.ca_bundle:
        trust = ssl.create_default_context()
        trust.load_verify_locations(policy.ca_bundle)
    return httpx2.AsyncClient(verify=trust, timeout=5)
