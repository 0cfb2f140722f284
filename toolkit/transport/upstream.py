"""The one service that the recording proxy passes calls to."""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from queue import Empty, LifoQueue

import httpx

from toolkit.errors import BadInput
from toolkit.transport.endpoints import is_loopback
from toolkit.transport.http import MAX_CONNECT_S, client_for
from toolkit.transport.loopback import Incoming

MAX_SILENCE_S = 600

_OF_ONE_HOP = frozenset(
    {"connection", "keep-alive", "proxy-authenticate", "proxy-authorization", "proxy-connection"}
    | {"te", "trailer", "transfer-encoding", "upgrade", "host", "content-length", "expect"}
)


def passed_on(headers: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    """The headers that are about the call, and not about one connection."""
    return [(name, value) for name, value in headers if name.lower() not in _OF_ONE_HOP]


class Upstream:
    def __init__(self, url: str) -> None:
        self.url = _checked(url)
        self.base_path = self.url.raw_path.decode().rstrip("/")
        # A client to each call in flight, since httpx's own pool is slow when many share it.
        self._idle: LifoQueue[httpx.Client] = LifoQueue()
        self._idle.put(client_for(url, httpx.Client))

    def is_below_base(self, target: str) -> bool:
        return f"{target.partition('?')[0]}/".startswith(f"{self.base_path}/")

    def url_for(self, target: str) -> httpx.URL:
        """An application may give the upstream's own path, such as /v1, or leave it out."""
        path = target if self.is_below_base(target) else self.base_path + target
        return self.url.copy_with(raw_path=path.encode("ascii"))

    @contextmanager
    def sending(self, call: Incoming) -> Iterator[httpx.Response]:
        headers = httpx.Headers(passed_on(call.headers), encoding="latin-1")
        headers["accept-encoding"] = "identity"  # so that the end of a stream can be seen
        request = httpx.Request(
            call.method,
            self.url_for(call.target),
            headers=headers,
            content=call.body,
            extensions={"timeout": httpx.Timeout(MAX_SILENCE_S, connect=MAX_CONNECT_S).as_dict()},
        )
        try:
            client = self._idle.get_nowait()
        except Empty:
            client = client_for(str(self.url), httpx.Client)
        try:
            with closing(client.send(request, stream=True)) as response:
                yield response
        finally:
            self._idle.put(client)

    def close(self) -> None:
        while not self._idle.empty():
            self._idle.get().close()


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
