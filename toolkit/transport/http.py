"""One HTTP exchange, bounded in time and in size."""

import asyncio
import ssl
import time
import zlib
from functools import cache

import anyio
import httpx

from toolkit.errors import Unfinished
from toolkit.protocols import failures
from toolkit.transport.endpoints import Endpoint, is_loopback
from toolkit.transport.received import Received

MAX_REPLY_BYTES = 16_000_000
"""The limit on a reply's body, after decompression."""
MAX_CONNECT_S = 30
_UNUSED_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def tls_context_for(url: httpx.URL) -> ssl.SSLContext:
    # Loading certificates takes longer than hundreds of loopback requests.
    return _UNUSED_TLS if url.scheme == "http" and is_loopback(str(url)) else _tls_context()


@cache
def _tls_context() -> ssl.SSLContext:
    try:
        return httpx.create_ssl_context()
    except OSError as error:
        raise Unfinished(
            f"can't load the certificates that SSL_CERT_FILE names ({error.strerror}). Correct "
            "that variable, or unset it."
        ) from None


async def warm_up() -> None:
    """Load httpx's async backend now, since the first request would count that as latency."""
    await anyio.sleep(0)


class Connection:
    """One worker's client. A pool shared by many workers costs enough to distort latency."""

    def __init__(self, endpoint: Endpoint, timeout_s: float) -> None:
        self.last_error = ""
        try:
            self._url = httpx.URL(endpoint.url)
        except (ValueError, httpx.InvalidURL):
            raise Unfinished("its url is malformed. Correct it.") from None
        self._headers = httpx.Headers(endpoint.headers)
        self._timeout_s = timeout_s
        connect_s = min(MAX_CONNECT_S, timeout_s * 0.9)
        self._extensions = {"timeout": httpx.Timeout(None, connect=connect_s).as_dict()}
        try:
            self.client = httpx.AsyncClient(
                verify=tls_context_for(self._url),
                # A proxy would carry a key for loopback off the machine in clear.
                trust_env=not endpoint.is_loopback,
                follow_redirects=False,
            )
        except (ValueError, httpx.InvalidURL):  # Its text would show the proxy's password.
            raise Unfinished(
                "can't use the proxy in ALL_PROXY, HTTPS_PROXY or HTTP_PROXY, or the hosts in "
                "NO_PROXY. Write a proxy as http://HOST:PORT or socks5://HOST:PORT, or unset it."
            ) from None

    async def post(self, body: bytes, received: Received) -> None:
        """Send the body and fill in `received`. A failure sets its `error`, and is not raised."""
        request = httpx.Request(
            "POST", self._url, headers=self._headers, content=body, extensions=self._extensions
        )
        started = time.perf_counter()
        try:
            # One deadline covers the exchange, since keep-alive spaces would reset a read timeout
            # for ever.
            async with asyncio.timeout(self._timeout_s):
                response = await self.client.send(request, stream=True)
                try:
                    await _read(response, received)
                finally:
                    await response.aclose()
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            received.error, self.last_error = failures.UNREACHABLE, str(error)
        except TimeoutError:
            received.error = failures.TIMEOUT
        except (httpx.HTTPError, OSError):
            received.error = failures.DROPPED
        except zlib.error:
            received.error = failures.UNDECODABLE
        except Exception as error:  # noqa: BLE001 - name look-up and SOCKS have errors of their own
            received.error = failures.DROPPED if received.status else failures.UNREACHABLE
            self.last_error = str(error)
        received.duration_s = time.perf_counter() - started


async def _read(response: httpx.Response, received: Received) -> None:
    """Read the reply into `received`, and stop once it is over the size limit."""
    received.status, received.headers = response.status_code, response.headers.multi_items()
    compressed = response.headers.get("content-encoding", "").lower() in ("gzip", "deflate")
    # httpx would inflate a whole chunk at once, however large it grows.
    inflater = zlib.decompressobj(zlib.MAX_WBITS | 32) if compressed else None
    async for chunk in response.aiter_raw():
        room = MAX_REPLY_BYTES + 1 - len(received.body)
        received.body += inflater.decompress(chunk, room) if inflater else chunk
        if len(received.body) > MAX_REPLY_BYTES:
            received.error = failures.TOO_LARGE
            return
        if inflater and len(inflater.unused_data) > MAX_REPLY_BYTES:
            raise zlib.error
