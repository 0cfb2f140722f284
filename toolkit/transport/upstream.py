"""The one service that the recording proxy passes calls to."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from functools import lru_cache
from urllib.request import getproxies, proxy_bypass

import httpx

from toolkit.errors import BadInput
from toolkit.transport.endpoints import is_loopback
from toolkit.transport.http import MAX_CONNECT_S, tls_context_for
from toolkit.transport.loopback import Incoming

MAX_SILENCE_S = 600

_TIMEOUT = {"timeout": httpx.Timeout(MAX_SILENCE_S, connect=MAX_CONNECT_S).as_dict()}
_CONNECTION_HEADERS = frozenset(
    {"connection", "keep-alive", "proxy-authenticate", "proxy-authorization", "proxy-connection"}
    | {"te", "trailer", "transfer-encoding", "upgrade", "host", "content-length", "expect"}
)


def forwardable_headers(headers: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    """Return the headers that are about the call, and not about one connection."""
    return [(name, value) for name, value in headers if name.lower() not in _CONNECTION_HEADERS]


class Upstream:
    """Sends the proxy's calls to one base URL.

    Each call in flight has its own transport, since httpx's pool slows down as it grows. A bare
    transport keeps no cookie and follows no redirect, so a key goes to this host alone.
    """

    def __init__(self, url: str) -> None:
        self.url = _parse_upstream_url(url)
        self.base_path = self.url.raw_path.decode().rstrip("/")
        try:  # A fault in the environment shows now, and not at the first call.
            self._proxy = _proxy_for(self.url)
            self._idle = deque([self._new_transport()])
        except (ValueError, httpx.InvalidURL):  # Its text would show the proxy's password.
            raise BadInput(
                "--record can't use the proxy in HTTPS_PROXY or ALL_PROXY. Write it as "
                "http://HOST:PORT or socks5://HOST:PORT, or unset it."
            ) from None

    def _new_transport(self) -> httpx.HTTPTransport:
        return httpx.HTTPTransport(verify=tls_context_for(self.url), proxy=self._proxy)

    def is_below_base(self, target: str) -> bool:
        return f"{target.partition('?')[0]}/".startswith(f"{self.base_path}/")

    def url_for(self, target: str) -> httpx.URL:
        """Return the URL for a target, which may include the base path, such as /v1, or omit it."""
        path = target if self.is_below_base(target) else self.base_path + target
        return _with_path(self.url, path)

    @contextmanager
    def sending(self, call: Incoming) -> Iterator[httpx.Response]:
        headers = httpx.Headers(forwardable_headers(call.headers), encoding="latin-1")
        # Without compression, the end of a stream can be recognised.
        headers["accept-encoding"] = "identity"
        url = self.url_for(call.target)
        request = httpx.Request(
            call.method, url, headers=headers, content=call.body, extensions=_TIMEOUT
        )
        try:
            transport = self._idle.pop()
        except IndexError:
            transport = self._new_transport()
        try:
            with closing(transport.handle_request(request)) as response:
                yield response
        finally:
            self._idle.append(transport)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()


def _proxy_for(url: httpx.URL) -> str | None:
    """Return the proxy that the environment sets for this URL.

    Loopback gets none, since a proxy would carry its key off the machine unencrypted.
    """
    proxies = {} if is_loopback(str(url)) or proxy_bypass(url.host) else getproxies()
    named = proxies.get("https") or proxies.get("all")
    return f"http://{named}" if named and "://" not in named else named


@lru_cache(maxsize=256)
def _with_path(url: httpx.URL, path: str) -> httpx.URL:
    return url.copy_with(raw_path=path.encode("ascii"))


def _parse_upstream_url(text: str) -> httpx.URL:
    """Parse and check `--upstream`. No message quotes the text, which may hold a key."""
    try:
        url = httpx.URL(text)
        usable = url.scheme in ("http", "https") and url.host and 0 < (url.port or 80) < 65536
    except (ValueError, httpx.InvalidURL):
        usable = False
    if not usable:
        raise BadInput("--upstream: this is no URL. Write it as https://api.typesafe.ai")
    if url.userinfo or url.query or url.fragment:
        raise BadInput(
            "--upstream: give only the host and the path. Your application sends its own key."
        )
    if url.scheme == "http" and not is_loopback(text):
        raise BadInput(f"--upstream: a key would go to {url.host} over plain HTTP. Use https://.")
    return url
