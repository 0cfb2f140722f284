"""Anthropic's Messages API."""

import json

from toolkit.protocols.answers import REFUSED
from toolkit.protocols.documents import Document, child, text_in_parts
from toolkit.protocols.prompts import conversation
from toolkit.protocols.reading import Answers
from toolkit.protocols.schemas import reply_schema
from toolkit.protocols.written import capped_answers, written_answers
from toolkit.study.item import Item
from toolkit.study.schema import Model, Scoring


def request(item: Item, model: Model) -> Document:
    system, messages = conversation(item, model)
    body: Document = {"model": model.model, "messages": messages}
    if model.system:
        body["system"] = system
    if schema := reply_schema(item, model):
        body["output_config"] = {"format": {"type": "json_schema", "schema": schema}}
    return body


def read(reply: Document, item: Item, model: Model, scoring: Scoring) -> Answers | None:
    if not (isinstance(reply.get("content"), list) and (stop := reply.get("stop_reason"))):
        return None
    if stop == "refusal":
        return (REFUSED,) * len(item.questions)
    if stop in ("max_tokens", "model_context_window_exceeded"):
        return capped_answers(text_of(reply, model), item, model, scoring)
    return written_answers(text_of(reply, model), item, model, scoring)


def text_of(reply: Document, model: Model) -> str:
    """What the model wrote. A request of the user's own may have it call a tool instead."""
    blocks = reply.get("content")
    for block in blocks if model.reply == "text" and isinstance(blocks, list) else ():
        if isinstance(block, dict) and block.get("type") == "tool_use":
            given = child(block, "input")
            return json.dumps(given, ensure_ascii=False, default=lambda _: None)
    return text_in_parts(blocks)
