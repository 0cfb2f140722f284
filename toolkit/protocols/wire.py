"""The two functions that recording and replay share: item to bytes, and reply to reading."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Protocol

import msgspec

from toolkit.errors import excerpt
from toolkit.protocols.answers import choice_answer, invalid_without_probabilities
from toolkit.protocols.documents import Document, child, parse_object
from toolkit.protocols.failures import embedded_status, http_failure, transport_failure
from toolkit.protocols.own_calls import TOOL_NAME, called_tool
from toolkit.protocols.prompts import earlier_messages
from toolkit.protocols.reading import Answers, Failure, Reading, Usage
from toolkit.protocols.services import SERVICES, expects_probabilities
from toolkit.protocols.written import NULL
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
    """Return the exact body to send. `model` comes from a manifest, so no default applies."""
    if model.request:
        return item.call_columns.get(model.request, "").encode()
    api = SERVICES[model.service].api
    body = api.request(worded(item, model), model)
    if body.keys().isdisjoint(model.body):
        body.update(model.body)
        return _encode(body)
    field = api.messages_field
    whole_conversation = {field: body[field]} if earlier_messages(model, field) else {}
    return _encode(merged(body, model.body | whole_conversation))


def read_reply(received: Reply, item: Item, model: Model, scoring: Scoring) -> Reading:
    """Parse a stored reply into its answers or its failure, with its usage."""
    if received.error or received.status is None:
        return Reading(transport_failure(received.error or "no reply"))
    reply = parse_object(received.reply) or {}
    error_status = embedded_status(reply) if 200 <= received.status < 300 else received.status
    reply = child(reply, "result") or reply  # Cloudflare wraps its reply in `result`.
    usage = SERVICES[model.service].api.usage(reply)

    result: Failure | Answers
    if error_status:
        has_retry_after = "retry-after" in received.headers
        result = http_failure(error_status, received.reply, item, retry_after=has_retry_after)
    else:
        result = _read_answers(reply, usage, item, model, scoring)
    served, provider = reply.get("model") or reply.get("modelVersion"), reply.get("provider")
    return Reading(
        result,
        usage,
        _shared_name(served) if isinstance(served, str) else None,
        _shared_name(provider) if isinstance(provider, str) else None,
    )


def _read_answers(
    reply: Document, usage: Usage, item: Item, model: Model, scoring: Scoring
) -> Failure | Answers:
    service = SERVICES[model.service]
    if not (answers := service.api.read(reply, worded(item, model), model, scoring)):
        return transport_failure("not a reply of this API")
    if model.answer_field == TOOL_NAME and answers[0].status not in ("refused", "truncated"):
        return (
            choice_answer(called_tool(reply) or NULL, None, item.questions[0].options, scoring),
        )
    # With no input tokens, no model read the request, so the text is a gateway's, such as "Please
    # top up". Embedded models and captured logs may have no usage to show.
    reached_model = usage.input_tokens or service.embedded or model.captured
    if not reached_model and all(a.status == "invalid" for a in answers):
        return transport_failure("no answer, and no input tokens")
    if scoring.unusable_probabilities == "wrong" and expects_probabilities(model):
        return invalid_without_probabilities(answers)
    return answers


@lru_cache(maxsize=256)  # The cache lets thousands of readings share one string.
def _shared_name(text: str) -> str | None:
    return excerpt(text, 200) or None
