"""Undoing a body's Content-Encoding, within a size limit."""

import gzip
import sys
import zlib
from collections.abc import Callable
from importlib import import_module
from io import BytesIO

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_DECODED_BYTES = 64_000_000


def decoded(body: bytes, content_encoding: str) -> bytes | None:
    """None if the coding is unknown, or the body is damaged or grows past the limit."""
    plain = body
    for coding in reversed(content_encoding.lower().replace(",", " ").split()):
        try:
            plain = _DECODERS[coding](plain, MAX_DECODED_BYTES + 1)
        except Exception:  # noqa: BLE001 - each library has errors of its own
            # Some clients hand over a body that they have decoded, with its header left on.
            return body if _is_text(body) else None
        if len(plain) > MAX_DECODED_BYTES:
            return None
    return plain


def _is_text(body: bytes) -> bool:
    return b"\0" not in body and body.decode(errors="ignore").encode() == body


def _gzip(body: bytes, most: int) -> bytes:
    with gzip.open(BytesIO(body)) as file:
        return file.read(most)


def _zstd(body: bytes, most: int) -> bytes:
    with zstd.open(BytesIO(body)) as file:
        return file.read(most)


def _deflate(body: bytes, most: int) -> bytes:
    has_header = body[0] & 15 == zlib.DEFLATED and int.from_bytes(body[:2]) % 31 == 0
    inflater = zlib.decompressobj(zlib.MAX_WBITS if has_header else -zlib.MAX_WBITS)
    plain = inflater.decompress(body, most)
    if not inflater.eof and len(plain) < most:
        raise EOFError
    return plain


def _brotli(body: bytes, most: int) -> bytes:
    """A client asks for Brotli only if one of these libraries is installed."""
    try:
        inflater = import_module("brotli").Decompressor()
    except ImportError:
        inflater = import_module("brotlicffi").Decompressor()
    plain = bytearray()
    for start in range(0, len(body), 16):  # In small steps, since not every version takes a limit.
        plain += inflater.process(body[start : start + 16])
        if len(plain) >= most:
            break
    if not inflater.is_finished() and len(plain) < most:
        raise EOFError
    return bytes(plain)


_DECODERS: dict[str, Callable[[bytes, int], bytes]] = {
    "identity": lambda body, most: body,
    "gzip": _gzip,
    "x-gzip": _gzip,
    "deflate": _deflate,
    "zstd": _zstd,
    "br": _brotli,
}
