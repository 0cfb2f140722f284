"""OpenAI-style chat completions."""

import re
from collections.abc import Iterator

from msgspec import structs

from toolkit.protocols import openai_models
from toolkit.protocols.answers import REFUSED
from toolkit.protocols.api import CHAT_KEYS, Api, model_id, with_fields
from toolkit.protocols.documents import Document, child, first_child, text_in_parts
from toolkit.protocols.logprobs import MAX_TOP_LOGPROBS, with_probabilities
from toolkit.protocols.prompts import conversation
from toolkit.protocols.reading import Answers
from toolkit.protocols.schemas import reply_schema
from toolkit.protocols.written import capped_answers, written_answers
from toolkit.study.item import SOLE_QUESTION, Item
from toolkit.study.schema import Model, Scoring


def request(item: Item, model: Model) -> Document:
    system, messages = conversation(item, model)
    if model.system:
        messages.insert(0, {"role": "system", "content": system})
    body: Document = {"model": model.model, "messages": messages}
    if schema := reply_schema(item, model):
        named_schema = {"name": SOLE_QUESTION, "strict": True, "schema": schema}
        body["response_format"] = {"type": "json_schema", "json_schema": named_schema}
    if model.reply == "logprobs":
        body |= {"logprobs": True, "top_logprobs": MAX_TOP_LOGPROBS}
    return body


def read(reply: Document, item: Item, model: Model, scoring: Scoring) -> Answers | None:
    if not (choice := first_child(reply, "choices")):
        return None
    finish = choice.get("finish_reason")
    if child(choice, "message").get("refusal") or str(finish).startswith("content_filter"):
        return (REFUSED,) * len(item.questions)
    if finish == "length":
        return capped_answers(text_of(reply, model), item, model, scoring)
    if not (content := text_of(reply, model)) and not finish:
        return None  # The model neither wrote nor stopped, so it never ran.
    answers = written_answers(content, item, model, scoring)
    if model.reply == "logprobs":
        return with_probabilities(answers, logprobs_of(reply), item, scoring)
    return answers


def text_of(reply: Document, model: Model) -> str:
    """Return what the model wrote, or a tool call's arguments if the request is the user's."""
    message = child(first_child(reply, "choices"), "message")
    if model.reply == "text":
        arguments = child(first_child(message, "tool_calls"), "function").get("arguments")
        if isinstance(arguments, str):
            return arguments
    return text_in_parts(message.get("content"))


def logprobs_of(reply: Document) -> object:
    return child(first_child(reply, "choices"), "logprobs").get("content")


def logprobs_problems(model: Model) -> Iterator[str]:
    if model.reply == "logprobs" and re.search(r"\b(claude-|gemini-3\.8-)", model_id(model)):
        yield f'{model.model} gives no logprobs. Write reply = "probabilities".'


def _resolve(model: Model) -> Model:
    fields = {model.max_tokens_field: model.max_tokens, "reasoning_effort": model.effort}
    return with_fields(model, fields)


def _resolve_openai(model: Model) -> Model:
    # OpenAI's reasoning models reject `max_tokens`, the older name for the cap.
    model = _resolve(structs.replace(model, max_tokens_field="max_completion_tokens"))
    return with_fields(model, {"top_logprobs": openai_models.top_logprobs(model)})


API = Api(
    request,
    read,
    keys=(*CHAT_KEYS, "max_tokens_field"),
    resolve=_resolve,
    text_of=text_of,
    logprobs_of=logprobs_of,
)
OPENAI = API._replace(
    resolve=_resolve_openai,
    setting_problems=openai_models.setting_problems,
    item_problems=openai_models.item_problems,
)
GEMINI = API._replace(setting_problems=logprobs_problems)
