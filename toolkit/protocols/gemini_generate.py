"""Gemini's own chat API, generateContent."""

import json
from collections.abc import Iterator

from toolkit.protocols.answers import REFUSED
from toolkit.protocols.api import Api, with_fields
from toolkit.protocols.documents import Document, child, children, first_child, integer_amount
from toolkit.protocols.gemini_decisions import with_key_header
from toolkit.protocols.prompts import conversation
from toolkit.protocols.reading import Answers, Usage
from toolkit.protocols.schemas import reply_schema
from toolkit.protocols.written import capped_answers, written_answers
from toolkit.study.item import Item
from toolkit.study.schema import Model, Scoring

_REFUSALS = ("SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII")


def request(item: Item, model: Model) -> Document:
    system, [*examples, last_message] = conversation(item, model, "contents")
    turn = {"role": "user", "parts": [{"text": last_message["content"]}]}
    body: Document = {"contents": [*examples, turn]}
    if model.system:
        body["systemInstruction"] = {"parts": [{"text": system}]}
    if schema := reply_schema(item, model):
        shape = {"responseMimeType": "application/json", "responseJsonSchema": schema}
        body["generationConfig"] = shape
    return body


def read(reply: Document, item: Item, model: Model, scoring: Scoring) -> Answers | None:
    finish = first_child(reply, "candidates").get("finishReason")
    if child(reply, "promptFeedback").get("blockReason") or finish in _REFUSALS:
        return (REFUSED,) * len(item.questions)
    if not (content := text_of(reply, model)) and not finish:
        return None
    read_text = capped_answers if finish == "MAX_TOKENS" else written_answers
    return read_text(content, item, model, scoring)


def text_of(reply: Document, model: Model) -> str:
    """Return what the model wrote, or a tool call's arguments if the request is the user's."""
    parts = children(child(first_child(reply, "candidates"), "content"), "parts")
    for part in parts:
        if model.reply == "text" and (call := child(part, "functionCall")):
            return json.dumps(child(call, "args"), ensure_ascii=False, default=lambda _: None)
    texts = (part.get("text") for part in parts if not part.get("thought"))
    return "".join(text for text in texts if isinstance(text, str))


def _usage(reply: Document) -> Usage:
    if not (usage := child(reply, "usageMetadata")):
        return Usage()
    # Google's JSON leaves out a count of 0, and counts thinking apart.
    output_counts = (
        integer_amount(usage.get(f"{kind}TokenCount")) for kind in ("candidates", "thoughts")
    )
    return Usage(
        integer_amount(usage.get("promptTokenCount")),
        sum(filter(None, output_counts)),
        integer_amount(usage.get("cachedContentTokenCount")),
    )


def _resolve(model: Model) -> Model:
    cap = model.max_tokens and {"maxOutputTokens": model.max_tokens}
    return with_fields(with_key_header(model), {"generationConfig": cap})


def _setting_problems(model: Model) -> Iterator[str]:
    if model.reply == "logprobs":
        yield 'logprobs are not read from this API. Write reply = "probabilities".'


API = Api(
    request,
    read,
    keys=("max_tokens", "reply", "system", "prompt_for_questions", "answer_field", "schema_bounds"),
    resolve=_resolve,
    setting_problems=_setting_problems,
    usage=_usage,
    text_of=text_of,
    messages_field="contents",
)
