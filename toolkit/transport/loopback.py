"""A small HTTP server on loopback, for embedded models and for `toolkit serve`."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple

import msgspec

MAX_REQUEST_BYTES = 256_000_000


class Response(NamedTuple):
    status: int
    body: bytes
    headers: Mapping[str, str] = {"content-type": "application/json"}


Respond = Callable[[str, str, bytes], Response]
"""Takes the method, the path and the body."""


def error_response(status: int, message: str) -> Response:
    return Response(status, msgspec.json.encode({"error": {"code": status, "message": message}}))


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024
    respond: Respond

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A client that hangs up is no news."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Server

    def _answer(self) -> None:
        host = self.headers.get("Host", "localhost").rsplit(":", 1)[0]
        if host in ("127.0.0.1", "localhost"):
            response = self.server.respond(self.command, self.path, self._body())
        else:  # A web page can point its own name at loopback, to read what is served there.
            response = error_response(403, "Address this server as 127.0.0.1 or localhost.")
            self.close_connection = True
        self.send_response(response.status)
        for name, value in response.headers.items():
            if value.isascii() and (name + value).isprintable():
                self.send_header(name, value)
        self.send_header("content-length", str(len(response.body)))
        self.end_headers()
        self.wfile.write(response.body)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _answer

    def _body(self) -> bytes:
        if self.headers.get("Transfer-Encoding", "").lower() != "chunked":
            return self._read(int(self.headers.get("Content-Length", 0)))
        body = bytearray()
        while size := int(self.rfile.readline().split(b";")[0], 16):
            body += self._read(size, len(body))
            self.rfile.readline()
        self.rfile.readline()
        return bytes(body)

    def _read(self, size: int, already: int = 0) -> bytes:
        if not 0 <= size <= MAX_REQUEST_BYTES - already:
            raise ConnectionAbortedError
        return self.rfile.read(size)

    def log_message(self, format: str, *args: Any) -> None:
        pass


@contextmanager
def serving(respond: Respond, port: int = 0) -> Iterator[str]:
    """Serve in the background, and give the address. Port 0 takes any free one."""
    with _Server(("127.0.0.1", port), _Handler) as server:
        server.respond = respond
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
