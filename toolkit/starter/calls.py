"""One captured request, taken apart into a state, its questions and the model that was asked."""

import re
from typing import Any, Literal, NamedTuple
from urllib.parse import urlsplit

import msgspec
from msgspec import Struct

from toolkit.errors import BadInput
from toolkit.masking.studies import Redactor
from toolkit.protocols.anthropic import SAMPLING_FIELDS, VERSION_WITH_SAMPLING
from toolkit.protocols.documents import Document, child, first_child, parse_object, text_in_parts
from toolkit.protocols.services import SERVICES, written_text
from toolkit.readers.tables import trim
from toolkit.starter.traffic import Captured
from toolkit.study.item import NO, YES, Content, Options
from toolkit.study.schema import Model, NamedQuestion
from toolkit.tasks.options import shared_options

_OF_ONE_CALL = {
    *("model", "state", "input", "questions", "messages", "system", "stream", "stream_options"),
    *("user", "metadata", "safety_identifier", "prompt_cache_key", "session_id", "trace"),
}


class Taken(NamedTuple):
    state: Content
    model: Model
    """For chat, with its system message."""
    questions: dict[str, NamedQuestion]
    """Empty for chat, where the replies or the schema say what is asked."""
    written: str = ""


class _SystemOneQuestion(Struct):
    type: Literal["choice", "noul", "score"]
    instructions: Content | None = None
    criteria: Options | list[Content] | None = None


class _Listed(Struct):
    value: str | bool | int | None = None
    label: str | None = None
    description: str | None = None


class _OpenAIQuestion(Struct):
    type: Literal["choice", "predicate", "score"]
    instructions: Any = None
    name: str | None = None
    choices: list[_Listed] = []
    levels: list[_Listed] = []


def take_apart(captured: Captured) -> Taken | None:
    """None for any other kind of request, and for one that holds more than text."""
    body = captured.body or {}
    try:
        if "messages" in body:
            taken = _chat(body, captured)
        elif isinstance(body.get("questions"), dict):
            taken = _systemone(body, captured)
        else:
            taken = _openai(body, captured)
        for question in taken.questions.values():
            shared_options(question, [], "")
        state = msgspec.convert(taken.state, Content)
    except (msgspec.ValidationError, LookupError, ValueError, BadInput):
        return None
    state = trim(state) if isinstance(state, str) else state
    return (
        taken._replace(state=state) if state and (taken.questions or "messages" in body) else None
    )


def _systemone(body: Document, captured: Captured) -> Taken:
    questions = {}
    for name, one in msgspec.convert(body["questions"], dict[str, _SystemOneQuestion]).items():
        text, given = one.instructions or name, one.criteria or {}
        if one.type == "score":
            levels: Options = {str(number): level for number, level in enumerate(given, 1)}
            questions[name] = NamedQuestion(question=text, type="score", options=levels)
        elif isinstance(given, list):
            raise ValueError(name)
        elif one.type == "noul":
            meanings = {YES: given.get("true"), NO: given.get("false")} if given else None
            questions[name] = NamedQuestion(question=text, type="yes-no", options=meanings)
        else:
            questions[name] = NamedQuestion(question=text, options=given)
    hosted = "openrouter-decisions" if "/" in str(body.get("model")) else "typesafe"
    return Taken(body["state"], _model(body, captured.url, hosted, "systemone"), questions)


def _openai(body: Document, captured: Captured) -> Taken:
    questions = {}
    for number, one in enumerate(msgspec.convert(body["questions"], list[_OpenAIQuestion]), 1):
        name = one.name or f"question_{number}"
        question = NamedQuestion(question=_content(one.instructions or name), type="yes-no")
        options: Options = {
            str(o.label or o.value): o.description for o in one.choices or one.levels
        }
        if options.keys() == {"True", "False"} and isinstance(one.choices[0].value, bool):
            meanings = {YES: options["True"], NO: options["False"]}
            question = msgspec.structs.replace(question, options=meanings)
        elif one.type != "predicate":
            question = msgspec.structs.replace(question, type=one.type, options=options)
        questions[name] = question
    state = body["input"]
    if isinstance(state, list):
        [message] = msgspec.convert(state, list[Document])
        state = _content(message["content"])
    return Taken(
        state, _model(body, captured.url, "openai-decisions", "openai-decisions"), questions
    )


def _content(given: Any) -> Content:
    """A string, or a list of parts that holds just one text or one JSON value."""
    if isinstance(given, list):
        [part] = msgspec.convert(given, list[Document])
        given = part["data" if part.get("type") == "input_json" else "text"]
    content: Content = msgspec.convert(given, Content)
    return content


def _chat(body: Document, captured: Captured) -> Taken:
    *earlier, last = msgspec.convert(body["messages"], list[Document])
    if last.get("role") != "user":
        raise ValueError(last)
    name = str(body["model"])
    makers = {"claude": "anthropic", "gemini": "gemini"}
    hosted = "openrouter-chat" if "/" in name else makers.get(name.split("-")[0], "openai-chat")
    messages_api = urlsplit(captured.url or "").path.endswith("/messages")
    model = _model(body, captured.url, hosted, "anthropic" if messages_api else "chat")
    system = text_in_parts(body.get("system"))
    if earlier and earlier[0].get("role") == "system":
        system = text_in_parts(earlier.pop(0).get("content"))
    model = msgspec.structs.replace(
        model,
        reply="text",
        system=system or None,
        body=model.body | ({"messages": earlier} if earlier else {}),
    )
    if model.service == "anthropic" and model.body.keys() & SAMPLING_FIELDS:
        # The call can only have used the older version, since today's rejects those fields.
        model = msgspec.structs.replace(model, headers={"anthropic-version": VERSION_WITH_SAMPLING})
    return Taken(_content(last["content"]), model, {}, _written(captured.reply, model))


def _written(reply: str, model: Model) -> str:
    if whole := parse_object(reply):
        return written_text(whole, model)
    events = (parse_object(line) or {} for line in re.findall(r"(?m)^data: ?(.*)$", reply))
    deltas = (child(first_child(event, "choices") or event, "delta") for event in events)
    return "".join(text_in_parts(delta.get("content") or delta.get("text")) for delta in deltas)


def _model(body: Document, url: str | None, hosted: str, own: str) -> Model:
    """With no address, the service is a guess from the model's id."""
    service, model_id = own if url else hosted, body.get("model")
    for name, known in SERVICES.items():
        pattern = re.sub(r"\\{\w+\\}", "([^/]+)", re.escape(known.url or ""))
        if url and not known.embedded and (match := re.fullmatch(pattern, url)):
            service, url = str(name), None
            model_id = model_id or match[match.lastindex or 0]
    return Model(
        name="today",
        service=service,
        model=str(model_id or "unnamed"),
        url=url and Redactor([]).url(url),
        body={k: v for k, v in body.items() if k not in _OF_ONE_CALL and v is not None},
    )
