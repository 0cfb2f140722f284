"""Undoing a body's Content-Encoding, within a size limit."""

import re
from io import BytesIO

from urllib3 import HTTPResponse
from urllib3.exceptions import HTTPError

MAX_DECODED_BYTES = 64_000_000

_TEXT = re.compile(r"[^\x00-\x08\x0e-\x1f\udc80-\udcff]*")


def decoded(body: bytes, content_encoding: str) -> bytes | None:
    """Return the decompressed body, or None if it is damaged, too large or in an unknown coding."""
    codings = [
        coding
        for coding in re.findall(r"[^,\s]+", content_encoding.lower())
        if coding != "identity"
    ]
    # Some clients hand over a body that they have decoded, with its header left on.
    if not codings or _TEXT.fullmatch(body.decode(errors="surrogateescape")):
        return body
    if not set(codings) <= set(HTTPResponse.CONTENT_DECODERS):
        return None
    headers = {"content-encoding": ",".join(codings)}
    try:
        with HTTPResponse(BytesIO(body), headers, preload_content=False) as response:
            plain = response.read(MAX_DECODED_BYTES + 1)
    except HTTPError:
        return None
    return plain if len(plain) <= MAX_DECODED_BYTES else None
