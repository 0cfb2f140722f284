"""The four kinds of line in a cassette."""

import base64
from functools import lru_cache

from msgspec import UNSET, Struct, UnsetType

from toolkit.cassette.blobs import Pieces
from toolkit.study.item import Key

# Reasons for `upheld` and `void`. Readers compare them, so their words are part of the format.
SHOWN = "it kept failing while the server answered other requests"
ACCEPTED = "the user accepted it, with --accept-errors"
CONTROL = "a control, to see whether the server answers"
RECHECK = "asked once more, to see whether it still fails"
NOT_SENT = "the server could not be reached"
UNPROVEN = "it was not shown to be the model's fault"
BURST = "it came in a run of failures that was too long to be the model's"
CAPTURED = "it is the reply that the application got"

TRAFFIC = "traffic"
"""The `reused_from` of an exchange that an application made, and a log captured."""

# Every run has the same keys. Sharing them is quicker than making them, and takes less memory.
_shared_key = lru_cache(maxsize=1 << 16)(Key)


class Header(Struct, frozen=True, kw_only=True, tag_field="kind", tag="header"):
    """The first line of each file."""

    format: int
    fingerprint: str
    """The hash of the study and its items, by which a cassette from another study is refused."""
    model: str
    run: int
    toolkit: str
    """The release that began the file."""


class Repeat(Struct, frozen=True, gc=False):
    """Another captured call that had the same state and got the same answer."""

    started: str
    duration_us: int
    stalled: bool
    reply: str


class Exchange(Struct, kw_only=True, tag_field="kind", tag="exchange", gc=False):
    """One attempt: a request and whatever came of it."""

    number: int = 0
    """Its number in the cassette, from 1. The writer sets it."""
    task_set: str
    item: str
    padding: int = 0
    rotation: int = 0
    position: str = ""
    attempt: int = 1
    final: bool = False
    """Whether the retry rule took this attempt as the outcome."""
    started: str
    """When it was sent, in ISO 8601 and UTC. It is empty if it comes from a log with no times."""
    duration_us: int
    """The time from sending to the last byte, without any wait for a turn."""
    stalled: bool = False
    """Whether the duration is unfit as a latency, since the recorder paused or a log gave none."""
    void: str | None = None
    """Why it doesn't count as an attempt, if that was known at once. See also `Void`."""
    round: int | UnsetType = UNSET
    """Its round of the sign test, counted over all the model's runs."""
    concurrency: int = 1
    reused_from: str | None = None
    """The earlier version that paid for it, or `traffic`."""
    method: str = "POST"
    url: str
    proxy_path: str | UnsetType = UNSET
    """What the recording proxy was asked for, where that is not the path of `url`."""
    request: Pieces
    status: int | None = None
    error: str | None = None
    """Why there is no complete reply, such as `timeout`."""
    headers: dict[str, str] = {}
    reply: str = ""
    """The reply's body, decompressed and masked."""
    reply_base64: str | None = None
    """The exact bytes, where they are not UTF-8 and `reply` only approximates them."""
    repeats: list[Repeat] | UnsetType = UNSET
    """For a captured exchange: the other calls that its item counts."""

    @property
    def key(self) -> Key:
        return _shared_key(self.task_set, self.item, self.padding, self.rotation, self.position)

    @property
    def is_captured(self) -> bool:
        """Whether it comes from an application's log. It is then an outcome whatever it holds."""
        return self.reused_from == TRAFFIC

    @property
    def reply_bytes(self) -> bytes:
        return base64.b64decode(self.reply_base64) if self.reply_base64 else self.reply.encode()


class Void(Struct, frozen=True, kw_only=True, tag_field="kind", tag="void"):
    """Earlier exchanges that were the set-up's fault: they count in spend, never as attempts."""

    exchanges: list[int]
    reason: str


class Upheld(Struct, frozen=True, kw_only=True, tag_field="kind", tag="upheld"):
    """Marks a failed final attempt as the model's fault. Only then is it an outcome."""

    exchange: int
    reason: str
