"""One logged exchange, whatever file it came from, and the reasons to leave one out."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from enum import Enum
from typing import Any, NamedTuple

from toolkit.masking.names import NameKind, names_with
from toolkit.masking.shapes import without_shaped_secrets
from toolkit.protocols.documents import Document, amount, value_at
from toolkit.textfile import too_deep
from toolkit.traffic.streams import whole_reply

_NEVER_SENT = (
    *("api_base", "base_url", "headers", "extra_headers", "timeout"),
    *("stream", "stream_options"),
)
"""A client's own options, which some logs keep in the request, and what asks for a stream."""
_CONVERSATION_FIELDS = ("conversation_id", "thread_id", "session_id")
_USER_FIELDS = ("user", "user_id", "safety_identifier")
CLUSTER_FIELDS = tuple(
    path for name in (*_CONVERSATION_FIELDS, *_USER_FIELDS) for path in (name, f"metadata.{name}")
)
_SURROGATE = re.compile("[\ud800-\udfff]")


class LeftOut(Enum):
    """Why a call was left out. Each value completes a sentence such as "Left out 3 that ..."."""

    DAMAGED = "could not be read as JSON"
    FAILED = "failed, or got no reply"
    OTHER_STEP = "recorded a step other than a model's call"
    OTHER_API = "went to no chat or decision API"
    NOT_TEXT = "held more than text, such as an image"
    HISTORY_ELSEWHERE = "relied on turns or a prompt that the provider stores"
    NO_DECISION = "had no small set of answers"
    RARE = "asked what few other calls ask"
    OTHER_CALL = "asked another model or another question"


class LoggedExchange(NamedTuple):
    """A request and its reply from a log. Bodies stay text, which takes far less memory."""

    request: str
    url: str | None = None
    reply: str | None = None
    started: str | None = None
    latency_s: float | None = None
    clusters: dict[str, str] = {}
    """The fields that may name its conversation or user."""
    is_batch: bool = False
    is_rebuilt: bool = False
    """Whether the log held a framework's view of the call, and not what was sent."""


def new_entry(
    request: object,
    reply: object = None,
    *,
    url: object = None,
    started: object = None,
    latency_s: object = None,
    context: Iterable[Document] = (),
    cluster_fields: Iterable[str] = CLUSTER_FIELDS,
) -> LoggedExchange | LeftOut:
    """Return a logged exchange without credentials, or the reason to leave it out.

    The bodies may be objects or text. `context` is whatever else the log says of the call.
    """
    body = parse_json(request) if isinstance(request, str) else request
    if not isinstance(body, dict):
        return LeftOut.OTHER_API
    # The task file wraps it, and has a limit on nesting.
    if too_deep(f"[[{json.dumps(body)}]]"):
        return LeftOut.DAMAGED
    sent = _without_credentials({k: v for k, v in body.items() if k not in _NEVER_SENT})
    if isinstance(reply, str):
        reply = parse_json(reply) or whole_reply(reply)
    if isinstance(reply, list):  # Gemini streams a list, unless it is asked for events.
        reply = whole_reply("".join(f"data: {json.dumps(part)}\n" for part in reply))
    if isinstance(reply, dict) and too_deep(f"[[[[[{json.dumps(reply)}]]]]]"):
        return LeftOut.DAMAGED
    time, seconds = parse_time(started), amount(latency_s)
    return LoggedExchange(
        request=_storable(sent),
        url=url if isinstance(url, str) else None,
        reply=_storable(reply) if isinstance(reply, dict) and reply else None,
        started=time.isoformat(timespec="microseconds") if time else None,
        latency_s=seconds if seconds and seconds < 1e6 else None,
        clusters={
            field: _SURROGATE.sub("\ufffd", str(value))
            for field in cluster_fields
            for source in (body, *context)
            if isinstance(value := value_at(source, field), str | int) and value != ""
        },
    )


def parse_json(text: str) -> Any:
    """Return the value, or None if the text is no JSON."""
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    return None


def parse_time(value: object) -> datetime | None:
    """Read ISO 8601. A time without a zone is in UTC."""
    with suppress(ValueError, OverflowError):
        time = datetime.fromisoformat(str(value))
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    return None


def _without_credentials(value: Any) -> Any:
    if isinstance(value, dict):
        kind = names_with().kind
        return {
            name: _without_credentials(inner)
            for name, inner in value.items()
            if not (isinstance(inner, str) and kind(name) is NameKind.LISTED)
        }
    return list(map(_without_credentials, value)) if isinstance(value, list) else value


def _storable(document: Document) -> str:
    """Return the JSON with pasted keys masked, and with no half emoji, which a cut can leave."""
    text = json.dumps(document, ensure_ascii=False)
    return without_shaped_secrets(_SURROGATE.sub("\ufffd", text))
