"""A small HTTP server on loopback, for embedded models and for `toolkit serve`."""

import re
import sys
import threading
import time
import traceback
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple

import msgspec

MAX_REQUEST_BYTES = 256_000_000
MAX_ABANDONED_S = 600
"""How long a stream is still read after its caller has hung up."""


class Incoming(NamedTuple):
    method: str
    target: str
    """The path and the query."""
    headers: list[tuple[str, str]]
    body: bytes


class Response(NamedTuple):
    status: int
    body: bytes | Generator[bytes, None, None]
    """A generator's pieces are sent as they come. If it raises, the connection is cut."""
    headers: Sequence[tuple[str, str]] = (("content-type", "application/json"),)


Handle = Callable[[Incoming], Response]
Respond = Callable[[str, str, bytes], Response]
"""Takes the method, the path and the body."""


def error_response(status: int, message: str) -> Response:
    return Response(status, msgspec.json.encode({"error": {"code": status, "message": message}}))


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024
    handle: Handle

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Print the traceback, unless the error is only that a connection was cut."""
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1  # A head and a small body go out in one write.
    server: _Server

    def _answer(self) -> None:
        status, body, headers = self._response()
        self.send_response_only(status)
        for name, value in headers:
            if not re.search(r"[\0\r\n]|[^\0-\xff]", name + value):  # HTTP can't carry these.
                self.send_header(name, value)
        has_body = self.command != "HEAD" and status not in (204, 304)
        if not isinstance(body, bytes) and has_body and self.request_version == "HTTP/1.1":
            self._stream(body)
            return
        whole = body if isinstance(body, bytes) else b"".join(body)
        if has_body:
            self.send_header("content-length", str(len(whole)))
        self.end_headers()
        self.wfile.write(whole if has_body else b"")

    do_GET = do_HEAD = do_OPTIONS = do_POST = do_PUT = do_PATCH = do_DELETE = _answer

    def handle_expect_100(self) -> bool:
        super().handle_expect_100()
        self.wfile.flush()
        return True

    def _response(self) -> Response:
        host = self.headers.get("Host", "localhost").rsplit(":", 1)[0]
        # A web page can point its own name at loopback, to read what is served there.
        if host not in ("127.0.0.1", "localhost") or not self.path.startswith("/"):
            return self._refusal(403, "Address this server as 127.0.0.1 or localhost.")
        try:
            body = self._body()
        except ValueError:
            max_mb = MAX_REQUEST_BYTES // 1_000_000
            return self._refusal(400, f"Send a whole body of at most {max_mb} MB, with its length.")
        try:
            return self.server.handle(Incoming(self.command, self.path, self.headers.items(), body))
        except ConnectionError:
            raise
        except Exception as error:  # noqa: BLE001 - a fault of ours, which the caller must hear of
            traceback.print_exc()
            return error_response(500, f"toolkit failed ({type(error).__name__}). See its output.")

    def _refusal(self, status: int, message: str) -> Response:
        self.close_connection = True
        return error_response(status, message)

    def _stream(self, pieces: Generator[bytes, None, None]) -> None:
        with closing(pieces):
            try:
                self.send_header("transfer-encoding", "chunked")
                self.end_headers()
                self.wfile.flush()
            except OSError:
                return self._drain(pieces)
            for piece in filter(None, pieces):
                try:
                    self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))
                    self.wfile.flush()
                except OSError:
                    return self._drain(pieces)
        self.wfile.write(b"0\r\n\r\n")
        return None

    def _drain(self, pieces: Iterator[bytes]) -> None:
        """Read the rest of a stream after the caller has hung up.

        The answer is paid for, and the stream's source may be recording it.
        """
        self.close_connection = True
        deadline = time.monotonic() + MAX_ABANDONED_S
        for _ in pieces:
            if time.monotonic() > deadline:
                return

    def _body(self) -> bytes:
        if self.headers.get("Transfer-Encoding", "").lower() != "chunked":
            return self._read_exactly(int(self.headers.get("Content-Length", 0)))
        body = bytearray()
        while size := int(self.rfile.readline().split(b";")[0], 16):
            body += self._read_exactly(size, len(body))
            self.rfile.readline()
        self.rfile.readline()
        return bytes(body)

    def _read_exactly(self, size: int, bytes_read: int = 0) -> bytes:
        if not 0 <= size <= MAX_REQUEST_BYTES - bytes_read:
            raise ValueError
        if len(data := self.rfile.read(size)) < size:
            raise ValueError
        return data

    def log_message(self, format: str, *args: Any) -> None:
        pass


@contextmanager
def handling(handle: Handle, port: int = 0) -> Iterator[str]:
    """Serve in the background, and yield the address. Port 0 takes any free one."""
    with _Server(("127.0.0.1", port), _Handler) as server:
        server.handle = handle
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def serving(respond: Respond) -> AbstractContextManager[str]:
    """Serve as `handling` does, with a function that needs no headers."""
    return handling(lambda call: respond(call.method, call.target, call.body))
