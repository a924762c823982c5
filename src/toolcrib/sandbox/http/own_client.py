"""A client for the runtime's own requests, to addresses that the operator set."""

import httpx2

from toolcrib.core.errors import CallError
from toolcrib.core.hosts import Url
from toolcrib.core.settings import NetworkPolicy
from toolcrib.sandbox.http.pools import tls_context
from toolcrib.sandbox.http.proxies import Proxy, proxy_for


def own_client(policy: NetworkPolicy) -> httpx2.AsyncClient:
    """It has the same CA bundle and proxy as tools have, but no address check."""
    return httpx2.AsyncClient(transport=_Routes(policy), timeout=5)


class _Routes(httpx2.AsyncBaseTransport):
    def __init__(self, policy: NetworkPolicy) -> None:
        self._policy, self._tls = policy, tls_context(policy.ca_bundle)
        self._by_proxy: dict[Proxy | None, httpx2.AsyncHTTPTransport] = {}

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        try:
            proxy = proxy_for(Url.parse(str(request.url)), self._policy)
        except CallError as error:
            raise httpx2.ConnectError(error.fix or error.message) from None
        except ValueError:
            raise httpx2.UnsupportedProtocol("It is not an http or https URL.") from None
        if proxy not in self._by_proxy:
            through = self._for_library(proxy) if proxy else None
            self._by_proxy[proxy] = httpx2.AsyncHTTPTransport(self._tls, proxy=through)
        return await self._by_proxy[proxy].handle_async_request(request)

    async def aclose(self) -> None:
        for transport in self._by_proxy.values():
            await transport.aclose()

    def _for_library(self, proxy: Proxy) -> httpx2.Proxy:
        user, password = (part.decode(errors="replace") for part in proxy.credentials or (b"", b""))
        return httpx2.Proxy(
            proxy.url,
            ssl_context=self._tls if proxy.scheme == "https" else None,
            auth=(user, password) if proxy.credentials else None,
        )
