"""What came back from a server, and the masked form in which it is stored."""

import base64
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Protocol

from toolkit.masking.credentials import HeaderPairs

MAX_FAILED_REPLY_BYTES = 16_000


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="microseconds")


class ReplyMasker(Protocol):
    def reply(
        self, status: int | None, headers: HeaderPairs, body: str, request: bytes, /
    ) -> tuple[dict[str, str], str]: ...


@dataclass
class Received:
    """A reply as it arrives, before masking."""

    started: float
    duration_s: float = 0
    status: int | None = None
    headers: HeaderPairs = field(default_factory=list)
    body: bytearray = field(default_factory=bytearray)
    error: str | None = None

    def stored_fields(self, masker: ReplyMasker, request: bytes) -> dict[str, Any]:
        """Return the reply's fields of an exchange, masked. `request` is in its stored form."""
        # Mask well past the cut, so that it can't leave half a key behind.
        body = self.body[: 2 * MAX_FAILED_REPLY_BYTES] if self.error else self.body
        text = body.decode(errors="surrogateescape")
        headers, text = masker.reply(self.status, self.headers, text, request)
        exact = text.encode(errors="surrogateescape")
        exact = exact[:MAX_FAILED_REPLY_BYTES] if self.error else exact
        readable = exact.decode(errors="replace")
        return {
            "started": timestamp(self.started),
            "duration_us": round(self.duration_s * 1e6),
            "status": self.status,
            "error": self.error,
            "headers": headers,
            "reply": readable,
            "reply_base64": None
            if readable.encode() == exact
            else base64.b64encode(exact).decode(),
        }
