"""The two functions that recording and replay share: item to bytes, and reply to reading."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Protocol

import msgspec

from toolkit.errors import excerpt
from toolkit.protocols.answers import without_lone_labels
from toolkit.protocols.documents import child, parse_object
from toolkit.protocols.failures import embedded_status, http_failure, transport_failure
from toolkit.protocols.prompts import earlier_messages
from toolkit.protocols.reading import Answers, Failure, Reading
from toolkit.protocols.services import SERVICES, owes_probabilities
from toolkit.protocols.usage import read_usage
from toolkit.study.item import Item
from toolkit.study.load import merged
from toolkit.study.schema import Model, Scoring
from toolkit.study.wording import worded

_encode = msgspec.json.Encoder().encode


class Reply(Protocol):
    """What came back, as an exchange stores it."""

    @property
    def status(self) -> int | None: ...
    @property
    def headers(self) -> Mapping[str, str]: ...
    @property
    def reply(self) -> str: ...
    @property
    def error(self) -> str | None: ...


def build_request(item: Item, model: Model) -> bytes:
    """The exact body to send. `model` comes from a manifest, so it depends on no default."""
    body = SERVICES[model.service].api.request(worded(item, model), model)
    if body.keys().isdisjoint(model.body):
        body.update(model.body)
        return _encode(body)
    whole_conversation = {"messages": body["messages"]} if earlier_messages(model) else {}
    return _encode(merged(body, model.body | whole_conversation))


def read_reply(received: Reply, item: Item, model: Model, scoring: Scoring) -> Reading:
    if received.error or received.status is None:
        return Reading(transport_failure(received.error or "no reply"))
    reply = parse_object(received.reply) or {}
    failed_as = embedded_status(reply) if 200 <= received.status < 300 else received.status
    reply = child(reply, "result") or reply  # Cloudflare's envelope

    result: Failure | Answers
    if failed_as:
        told_to_wait = "retry-after" in received.headers
        result = http_failure(failed_as, received.reply, item, retry_after=told_to_wait)
    else:
        answers = SERVICES[model.service].api.read(reply, worded(item, model), model, scoring)
        if answers and scoring.unusable_probabilities == "wrong" and owes_probabilities(model):
            answers = without_lone_labels(answers)
        result = answers or transport_failure("not a reply of this API")
    served, provider = reply.get("model"), reply.get("provider")
    return Reading(
        result,
        read_usage(reply),
        _name(served) if isinstance(served, str) else None,
        _name(provider) if isinstance(provider, str) else None,
    )


@lru_cache(maxsize=256)  # so that thousands of readings share one string
def _name(text: str) -> str | None:
    return excerpt(text, 200) or None
