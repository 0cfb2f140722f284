"""The settings that OpenAI's language models reject, through any API. As of December 2026."""

import re
from collections.abc import Iterator

from toolkit.protocols.api import model_id
from toolkit.protocols.documents import child
from toolkit.study.item import Item
from toolkit.study.schema import Model

_ALWAYS_REASONS = re.compile(
    r"o\d(-|$)|gpt-5(-mini|-nano)?(-20.*)?$|gpt-[\d.]+-(astra|pro)\b|gpt-6\.[12]-sol"
)
_NEVER_REASONS = re.compile(r"gpt-[34]")
_REASONS_BY_DEFAULT = re.compile(r"gpt-(5\.[56]|6)\b")
_REASONS_IF_ASKED = re.compile(r"gpt-5\.[1-4]\b")
_LISTS_FIVE_TOKENS = re.compile(r"gpt-(5\.[4-6]|6)\b")
_MAX_ENUM_VALUES = 1000


def top_logprobs(model: Model) -> int | None:
    """Return how many alternatives to ask for, where the model lists fewer than the usual 20."""
    return 5 if model.reply == "logprobs" and _LISTS_FIVE_TOKENS.match(_name(model)) else None


def setting_problems(model: Model) -> Iterator[str]:
    if _effort(model) and _NEVER_REASONS.match(_name(model)):
        yield f"{model.model} does not reason. Remove effort."
    if _effort(model) == "none" and _ALWAYS_REASONS.match(_name(model)):
        yield f'{model.model} always reasons. Write effort = "low".'
    if _effort(model) == "minimal" and re.match(r"gpt-(5\.\d|6)\b", _name(model)):
        yield f'{model.model} has no effort "minimal". Write effort = "low".'
    yield from logprobs_problems(model)
    for field in ("temperature", "top_p"):
        if model.body.get(field, 1) != 1:
            yield from _problems_if_reasoning(model, field, "Remove it from body")


def logprobs_problems(model: Model) -> Iterator[str]:
    if model.reply == "logprobs":
        yield from _problems_if_reasoning(model, "logprobs", 'Write reply = "probabilities"')
    elif model.body.get("logprobs"):
        yield from _problems_if_reasoning(model, "logprobs", "Remove it from body")
    requested = model.body.get("top_logprobs")
    if _LISTS_FIVE_TOKENS.match(_name(model)) and isinstance(requested, int) and requested > 5:
        yield f"{model.model} lists at most 5 tokens. Lower top_logprobs in body."


def item_problems(item: Item, model: Model) -> Iterator[str]:
    with_enum = (q for q in item.questions if model.reply != "systemone" or q.traits.can_rotate)
    option_count = sum(len(question.options) for question in with_enum)
    if (
        model.reply != "text"
        and option_count > _MAX_ENUM_VALUES
        and _name(model).startswith("gpt-")
    ):
        yield (
            f"has {option_count:,} options in all, and a schema for {model.name} may list at most "
            f"{_MAX_ENUM_VALUES:,}. Split its questions between two task sets."
        )


def _problems_if_reasoning(model: Model, setting: str, fix: str) -> Iterator[str]:
    """Yield a problem if the model will reason, since it then rejects the setting."""
    name, effort = _name(model), _effort(model)
    if _ALWAYS_REASONS.match(name):
        yield f"{model.model} always reasons, and so rejects {setting}. {fix}."
    elif effort != "none" and (
        _REASONS_BY_DEFAULT.match(name) or (effort and _REASONS_IF_ASKED.match(name))
    ):
        yield f'{model.model} rejects {setting} while it reasons. {fix}, or set effort = "none".'


def _name(model: Model) -> str:
    return model_id(model).removeprefix("openai/")


def _effort(model: Model) -> object:
    """Return the reasoning effort in the body, whichever API's field holds it."""
    reasoning = child(model.body, "reasoning")
    if reasoning.get("enabled") is False:  # This is OpenRouter's form of thinking = false.
        return "none"
    return model.body.get("reasoning_effort") or reasoning.get("effort")
