"""Each service: the API that it speaks, where it lives and which key it takes."""

from collections.abc import Mapping
from typing import NamedTuple

from toolkit.protocols import (
    anthropic,
    chat,
    column,
    function,
    gemini_decisions,
    gemini_generate,
    openai_decisions,
    openai_responses,
    openrouter,
    systemone,
)
from toolkit.protocols.api import Api
from toolkit.protocols.documents import Document, parse_object
from toolkit.protocols.logprobs import written_tokens
from toolkit.study.schema import Model


class Limits(NamedTuple):
    """The most that one request may hold. None is no known limit."""

    options: int | None = None
    levels: int | None = None
    questions: int | None = None


class Service(NamedTuple):
    """An API at one provider's address, with the defaults for models that use it."""

    api: Api
    url: str | None = None
    key_envs: tuple[str, ...] = ()
    """The environment variables that may hold the key. The first that is set is used."""
    listed_under: str | None = None
    """Its provider's id in the price list."""
    limits: Limits = Limits()
    headers: Mapping[str, str] = {}
    states_cost: bool = False
    """Whether its replies say what they cost."""
    embedded: bool = False
    """Whether `record` serves it, on loopback."""


def _openai(api: Api, path: str) -> Service:
    return Service(api, f"https://api.openai.com/v1/{path}", ("OPENAI_API_KEY",), "openai")


def _google(api: Api, path: str) -> Service:
    url = f"https://generativelanguage.googleapis.com/v1beta/{path}"
    return Service(api, url, ("GEMINI_API_KEY",), "google")


def _openrouter(api: Api, path: str) -> Service:
    # A cached reply would be no new sample, and reports no usage.
    headers = {"X-OpenRouter-Cache": "false"}
    url, key_envs = f"https://openrouter.ai/api/{path}", ("OPENROUTER_API_KEY",)
    return Service(api, url, key_envs, "openrouter", headers=headers, states_cost=True)


# The port is chosen at each start, so it is no part of what is recorded.
_EMBEDDED_URL = "http://127.0.0.1/v1/systemone"

SERVICES: dict[str | None, Service] = {
    "typesafe": Service(
        systemone.API,
        "https://api.typesafe.ai/v1/systemone",
        ("TYPESAFE_API_KEY",),
        "typesafe",
        Limits(options=255, levels=10),
    ),
    "openrouter-decisions": _openrouter(openrouter.DECISIONS, "alpha/decisions")._replace(
        limits=Limits(options=255, levels=10)
    ),
    "cloudflare": Service(
        systemone.CLOUDFLARE,
        "https://api.cloudflare.com/client/v4/accounts/{account_id}/ai/run/@cf/cloudflare/{model}",
        ("CLOUDFLARE_API_TOKEN", "CLOUDFLARE_API_KEY"),
        "cloudflare",
        Limits(options=255, levels=10, questions=64),
    ),
    "openai-decisions": _openai(openai_decisions.API, "decisions")._replace(
        listed_under="openai-decisions", limits=Limits(options=255, levels=10, questions=400)
    ),
    "gemini-decisions": _google(gemini_decisions.API, "decisions")._replace(
        limits=Limits(options=255, levels=255, questions=1000)
    ),
    "openrouter-chat": _openrouter(openrouter.CHAT, "v1/chat/completions"),
    "openai-chat": _openai(chat.OPENAI, "chat/completions"),
    "openai-responses": _openai(openai_responses.API, "responses"),
    "anthropic": Service(
        anthropic.API,
        "https://api.anthropic.com/v1/messages",
        ("ANTHROPIC_API_KEY",),
        "anthropic",
        headers={"anthropic-version": anthropic.VERSION},
    ),
    "gemini": _google(chat.GEMINI, "openai/chat/completions"),
    "gemini-generate": _google(gemini_generate.API, "models/{model}:generateContent"),
    "systemone": Service(systemone.API),
    "chat": Service(chat.API),
    "local": Service(systemone.LOCAL, _EMBEDDED_URL, embedded=True),
    "python": Service(function.API, _EMBEDDED_URL, embedded=True),
    "column": Service(column.API),
}

_MODEL_LIMITS = {
    "solar-decide": Limits(options=26),
    "tev1-": Limits(options=24),
    "drex-v2": Limits(questions=16),
    "drex-max": Limits(questions=16),
    "clef": Limits(questions=64),
    "pplx-decider": Limits(questions=128),
    "gemini-decision": Limits(levels=255),
}
"""Decision models, by a part of their id, whose limits differ from their service's."""


def limits_of(model: Model) -> Limits:
    """Return a model's limits. On a server with no known limits, only that on options applies."""
    of_service = SERVICES[model.service].limits
    of_model = next(
        (limits for part, limits in _MODEL_LIMITS.items() if part in (model.model or "")),
        of_service,
    )
    if not any(of_service):
        return Limits(options=of_model.options)
    return Limits(*(first or second for first, second in zip(of_model, of_service)))


def merged_headers(defaults: Mapping[str, str], overrides: Mapping[str, str]) -> dict[str, str]:
    """Return the defaults with the overrides applied, matching names in any letter case."""
    spelling = {name.lower(): name for name in defaults}
    return {
        **defaults,
        **{spelling.get(name.lower(), name): text for name, text in overrides.items()},
    }


def is_chat(model: Model) -> bool:
    return model.service in SERVICES and SERVICES[model.service].api.text_of is not None


def expects_probabilities(model: Model) -> bool:
    """Return whether the model is expected to give probabilities with each answer."""
    if is_chat(model):
        return model.reply not in ("label", "text")
    return not (model.service in SERVICES and SERVICES[model.service].api.probabilities_optional)


def written_text(reply: Document, model: Model) -> str:
    """Return what a chat model wrote."""
    text_of = SERVICES[model.service].api.text_of
    return text_of(reply, model) if text_of else ""


def has_logprobs(reply: str, model: Model) -> bool:
    """Return whether a reply lists alternatives to any of its tokens."""
    tokens = SERVICES[model.service].api.logprobs_of(parse_object(reply) or {})
    return any(len(token.probabilities) > 1 for token in written_tokens(tokens))
