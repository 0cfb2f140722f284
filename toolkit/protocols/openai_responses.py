"""OpenAI's Responses API."""

from collections.abc import Iterator

from toolkit.protocols import openai_models
from toolkit.protocols.answers import REFUSED
from toolkit.protocols.api import CHAT_KEYS, Api, with_fields
from toolkit.protocols.documents import Document, child, children
from toolkit.protocols.logprobs import MAX_TOP_LOGPROBS, with_probabilities
from toolkit.protocols.prompts import conversation
from toolkit.protocols.reading import Answers
from toolkit.protocols.schemas import reply_schema
from toolkit.protocols.written import capped_answers, written_answers
from toolkit.study.item import SOLE_QUESTION, Item
from toolkit.study.schema import Model, Scoring

_CHAT_FIELDS = {
    "messages": "body.input",
    "max_tokens": "the key max_tokens",
    "max_completion_tokens": "the key max_tokens",
    "reasoning_effort": "the key effort",
    "response_format": "body.text.format",
}
"""Fields of Chat Completions that this API rejects, with what takes their place."""


def request(item: Item, model: Model) -> Document:
    system, messages = conversation(item, model, "input")
    model_input = messages if len(messages) > 1 else messages[0]["content"]
    # Unless it is told not to, OpenAI keeps each request and reply for at least 30 days.
    body: Document = {"model": model.model, "input": model_input, "store": False}
    if model.system:
        body["instructions"] = system
    if schema := reply_schema(item, model):
        named_schema = {"name": SOLE_QUESTION, "strict": True, "schema": schema}
        body["text"] = {"format": {"type": "json_schema", **named_schema}}
    if model.reply == "logprobs":
        body |= {"include": ["message.output_text.logprobs"], "top_logprobs": MAX_TOP_LOGPROBS}
    return body


def read(reply: Document, item: Item, model: Model, scoring: Scoring) -> Answers | None:
    status = reply.get("status") or "completed"
    if not isinstance(reply.get("output"), list) or status not in ("completed", "incomplete"):
        return None
    filtered = child(reply, "incomplete_details").get("reason") == "content_filter"
    if filtered or _parts(reply, "refusal"):
        return (REFUSED,) * len(item.questions)
    if status == "incomplete":
        return capped_answers(text_of(reply, model), item, model, scoring)
    answers = written_answers(text_of(reply, model), item, model, scoring)
    if model.reply == "logprobs":
        return with_probabilities(answers, logprobs_of(reply), item, scoring)
    return answers


def text_of(reply: Document, model: Model) -> str:
    """Return what the model wrote, or a tool call's arguments if the request is the user's."""
    for output in children(reply, "output"):
        is_call = output.get("type") == "function_call"
        if model.reply == "text" and is_call and isinstance(output.get("arguments"), str):
            return str(output["arguments"])
    texts = (part.get("text") for part in _parts(reply, "output_text"))
    return "".join(text for text in texts if isinstance(text, str))


def logprobs_of(reply: Document) -> list[Document]:
    return [token for part in _parts(reply, "output_text") for token in children(part, "logprobs")]


def _parts(reply: Document, kind: str) -> list[Document]:
    """Return the parts of one kind, leaving out commentary, which comes before the answer."""
    return [
        part
        for output in children(reply, "output")
        if output.get("type") == "message" and output.get("phase") != "commentary"
        for part in children(output, "content")
        if part.get("type") == kind
    ]


def _resolve(model: Model) -> Model:
    fields = {
        "max_output_tokens": model.max_tokens,
        "reasoning": model.effort and {"effort": model.effort},
        "top_logprobs": openai_models.top_logprobs(model),
    }
    return with_fields(model, fields)


def _setting_problems(model: Model) -> Iterator[str]:
    for field, instead in _CHAT_FIELDS.items():
        if field in model.body:
            yield f"the Responses API takes no {field} in body. Use {instead} instead."
    if model.body.get("background"):
        yield "background replies are not supported. Remove background from body."
    yield from openai_models.setting_problems(model)


API = Api(
    request,
    read,
    keys=CHAT_KEYS,
    resolve=_resolve,
    setting_problems=_setting_problems,
    item_problems=openai_models.item_problems,
    text_of=text_of,
    logprobs_of=logprobs_of,
    messages_field="input",
)
