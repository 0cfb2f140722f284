"""The one service that the recording proxy passes calls to."""

import selectors
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from http.client import HTTPConnection, HTTPException, HTTPResponse, IncompleteRead
from queue import Empty, LifoQueue

import httpx

from toolkit.errors import BadInput
from toolkit.transport.endpoints import is_loopback
from toolkit.transport.loopback import Incoming
from toolkit.transport.tunnel import connection_to

MAX_SILENCE_S = 600
MAX_IDLE_S = 4
"""Many servers close an idle connection after 5 s, perhaps just as a call goes out on it."""
NO_REPLY = (OSError, HTTPException, ValueError)

_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)

_OF_ONE_HOP = frozenset(
    {"connection", "keep-alive", "proxy-authenticate", "proxy-authorization", "proxy-connection"}
    | {"te", "trailer", "transfer-encoding", "upgrade", "host", "content-length", "expect"}
)


def passed_on(headers: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    """The headers that are about the call, and not about one connection."""
    return [(name, value) for name, value in headers if name.lower() not in _OF_ONE_HOP]


class _FinalResponse(HTTPResponse):
    def begin(self) -> None:
        """http.client would take an interim reply, such as 103, for the answer."""
        super().begin()
        while self.status < 200:
            self.headers = None  # type: ignore[assignment]
            super().begin()


class Upstream:
    """On http.client, since httpx would double the work that the proxy does for a call."""

    def __init__(self, url: str) -> None:
        self.url = _checked(url)
        self.base_path = self.url.raw_path.decode().rstrip("/")
        self._idle: LifoQueue[tuple[HTTPConnection, float]] = LifoQueue()
        connection_to(self.url)  # A fault in the environment shows now, and not at the first call.

    def is_below_base(self, target: str) -> bool:
        return f"{target.partition('?')[0]}/".startswith(f"{self.base_path}/")

    def url_for(self, target: str) -> httpx.URL:
        """An application may give the upstream's own path, such as /v1, or leave it out."""
        path = target if self.is_below_base(target) else self.base_path + target
        return _at(self.url, path)

    @contextmanager
    def sending(self, call: Incoming) -> Iterator[HTTPResponse]:
        """Raises one of `NO_REPLY`. It follows no redirect, so a key goes to this host alone."""
        connection, reusable = self._connection(), False
        try:
            target = self.url_for(call.target).raw_path.decode()
            connection.putrequest(call.method, target)  # It asks for a reply with no compression.
            for name, value in passed_on(call.headers):
                if name.lower() != "accept-encoding":  # so that the end of a stream can be seen
                    connection.putheader(name, value)
            if call.body or call.method in ("POST", "PUT", "PATCH"):
                connection.putheader("Content-Length", str(len(call.body)))
            connection.endheaders(call.body)
            with connection.getresponse() as response:
                yield response
                # Whatever is left unread would be taken for the next caller's reply.
                reusable = response.isclosed() and not response.will_close
        finally:
            if reusable:
                self._idle.put((connection, time.monotonic()))
            else:
                connection.close()

    def _connection(self) -> HTTPConnection:
        with suppress(Empty):
            while True:
                connection, since = self._idle.get_nowait()
                if time.monotonic() - since < MAX_IDLE_S and not _has_hung_up(connection):
                    return connection
                connection.close()
        connection = connection_to(self.url)
        connection.response_class = _FinalResponse
        connection.connect()
        connection.sock.settimeout(MAX_SILENCE_S)
        return connection

    def close(self) -> None:
        while not self._idle.empty():
            self._idle.get()[0].close()


def pieces_of(response: HTTPResponse) -> Iterator[bytes]:
    """As they arrive. Raises if the body is cut short."""
    while piece := response.read1(65536):
        yield piece
    if response.length:
        raise IncompleteRead(b"", response.length)
    response.close()


def _has_hung_up(idle: HTTPConnection) -> bool:
    with _Selector() as selector:
        selector.register(idle.sock, selectors.EVENT_READ)
        return bool(selector.select(0))


@lru_cache(maxsize=256)
def _at(url: httpx.URL, path: str) -> httpx.URL:
    return url.copy_with(raw_path=path.encode("ascii"))


def _checked(text: str) -> httpx.URL:
    """No message quotes the text, which may hold a key."""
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
