"""Anthropic's Messages API."""

import json
import re
from collections.abc import Iterator

from toolkit.protocols.answers import REFUSED
from toolkit.protocols.api import CHAT_KEYS, Api, model_id, with_fields
from toolkit.protocols.documents import Document, child, children, text_in_parts
from toolkit.protocols.prompts import conversation
from toolkit.protocols.reading import Answer, Answers
from toolkit.protocols.schemas import reply_schema
from toolkit.protocols.written import capped_answers, written_answers
from toolkit.study.item import Item
from toolkit.study.schema import Model, Scoring

VERSION = "2026-10-21"
"""The version of the API that its SDK asks for. It removed the settings for sampling."""
SAMPLING_FIELDS = ("temperature", "top_p", "top_k")
VERSION_WITH_SAMPLING = "2023-06-01"
_DEFAULT_MAX_TOKENS = 16_384
"""The API needs a cap, and this one leaves room to reason."""
_FIRST_ALWAYS_THINKING_RELEASE = {"sonnet": 5.6, "opus": 5.5, "fable": 0, "mythos": 0}
_BROKE_THE_SCHEMA = Answer("invalid", cause="the server says that the content broke the schema")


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
    if stop == "schema_enforcement_failed":
        return (_BROKE_THE_SCHEMA,) * len(item.questions)
    if stop in ("max_tokens", "model_context_window_exceeded"):
        return capped_answers(text_of(reply, model), item, model, scoring)
    return written_answers(text_of(reply, model), item, model, scoring)


def text_of(reply: Document, model: Model) -> str:
    """Return what the model wrote, or a tool call's arguments if the request is the user's."""
    for block in children(reply, "content"):
        if model.reply == "text" and block.get("type") == "tool_use":
            arguments = child(block, "input")
            return json.dumps(arguments, ensure_ascii=False, default=lambda _: None)
    return text_in_parts(reply.get("content"))


def _family_and_release(model: Model) -> tuple[str, float] | None:
    """Return the family and the release, such as ("sonnet", 5.5), if the id is Claude's."""
    family = re.search(r"claude-.*?(haiku|sonnet|opus|fable|mythos)", model_id(model))
    if not family:
        return None
    digits = re.search(r"-(\d)(?:[-.](\d))?(?!\d)", family.string[family.start() :])
    return family[1], float(f"{digits[1]}.{digits[2] or 0}") if digits else 5


def _type_for_no_thinking(model: Model) -> str:
    """Return the value of `thinking.type` that turns this model's thinking off."""
    return "between_tools" if _family_and_release(model) == ("sonnet", 5.5) else "disabled"


def _resolve(model: Model) -> Model:
    thinking = {"type": "adaptive" if model.thinking else _type_for_no_thinking(model)}
    fields = {
        "max_tokens": model.max_tokens or _DEFAULT_MAX_TOKENS,
        "thinking": None if model.thinking is None else thinking,
        "output_config": model.effort and {"effort": model.effort},
    }
    return with_fields(model, fields)


def _setting_problems(model: Model) -> Iterator[str]:
    if model.reply == "logprobs":
        yield 'Anthropic gives no logprobs. Use reply = "probabilities".'
    if claude := _family_and_release(model):
        yield from _sampling_problems(model, claude[1])
        yield from _reasoning_problems(model, *claude)
    if model.effort in ("none", "minimal"):
        can_stop = not (claude and _always_thinks(*claude))
        alternative = " Or set thinking = false." if can_stop else ""
        yield f'Anthropic\'s least effort is "low".{alternative}'


def _sampling_problems(model: Model, release: float) -> Iterator[str]:
    is_current = model.headers.get("anthropic-version", VERSION) >= VERSION
    for field in (field for field in SAMPLING_FIELDS if field in model.body):
        if release > 4.6:
            yield f"{model.model} takes no {field}. Remove it from body."
        elif is_current:
            yield (
                f"version {VERSION} of Anthropic's API takes no {field}. Remove it from body, or "
                f'add headers = {{ anthropic-version = "{VERSION_WITH_SAMPLING}" }}.'
            )


def _reasoning_problems(model: Model, family: str, release: float) -> Iterator[str]:
    """Yield each thinking or effort setting that this release of Claude rejects.

    They are read from the body, which holds both our keys' fields and those that the user wrote.
    """
    name, thinking = model.model, child(model.body, "thinking").get("type")
    effort = child(model.body, "output_config").get("effort")
    is_off = thinking in ("disabled", "between_tools")
    if is_off and _always_thinks(family, release):
        yield f'{name} always thinks. Write effort = "low" in place of its setting for thinking.'
    if thinking == "disabled" and thinking != _type_for_no_thinking(model):
        yield f"{name} rejects that thinking in body. Write the key thinking = false instead."
    if is_off and release >= 5 and effort in ("xhigh", "max"):
        yield f'with thinking = false, the most that {name} takes is effort = "high". Write that.'
    if release < 4.6 and thinking == "adaptive":
        yield (
            f"{name} thinks only to a budget. In place of thinking = true, write "
            'body = { thinking = { type = "enabled", budget_tokens = 4000 } }.'
        )
    if effort and release < (4.5 if family == "opus" else 4.6):
        yield f"{name} takes no effort. Remove it."
    if effort == "xhigh" and release < 4.7:
        yield f'{name} has no effort "xhigh". Write effort = "high".'


def _always_thinks(family: str, release: float) -> bool:
    return (
        family in _FIRST_ALWAYS_THINKING_RELEASE
        and release >= _FIRST_ALWAYS_THINKING_RELEASE[family]
    )


API = Api(
    request,
    read,
    keys=(*CHAT_KEYS, "thinking"),
    resolve=_resolve,
    setting_problems=_setting_problems,
    text_of=text_of,
)
