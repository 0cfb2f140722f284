"""Each service: the protocol that it speaks, where it lives and which key it takes."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol

from toolkit.protocols import anthropic, chat, function, openai_decisions, systemone
from toolkit.protocols.documents import Document
from toolkit.protocols.reading import Answers
from toolkit.study.item import Item
from toolkit.study.schema import Model, Scoring


class Api(Protocol):
    """What a protocol's module provides."""

    def request(self, item: Item, model: Model) -> Document: ...

    def read(self, reply: Document, item: Item, model: Model, scoring: Scoring) -> Answers | None:
        """The answers in a successful reply, or None if this is no reply of that API."""


class Service(NamedTuple):
    api: Api
    url: str | None = None
    key_envs: tuple[str, ...] = ()
    """The first that is set is used."""
    states_cost: bool = False
    max_options: int | None = None
    headers: Mapping[str, str] = {}
    max_questions: int | None = None
    max_levels: int | None = None
    embedded: bool = False
    """Whether `record` serves it, on loopback."""


def _openrouter(api: Api, path: str, max_options: int | None) -> Service:
    # A cached reply would be no new sample, and reports no usage.
    headers = {"X-OpenRouter-Cache": "false"}
    url = f"https://openrouter.ai/api/{path}"
    return Service(
        api,
        url,
        ("OPENROUTER_API_KEY",),
        True,
        max_options,
        headers,
        max_levels=10 if api is systemone else None,
    )


SERVICES: dict[str | None, Service] = {
    "typesafe": Service(
        systemone,
        "https://api.typesafe.ai/v1/systemone",
        ("TYPESAFE_API_KEY",),
        max_options=255,
        max_levels=10,
    ),
    "openrouter-decisions": _openrouter(systemone, "alpha/decisions", 255),
    "cloudflare": Service(
        systemone,
        "https://api.cloudflare.com/client/v4/accounts/{account_id}/ai/run/@cf/cloudflare/{model}",
        ("CLOUDFLARE_API_TOKEN", "CLOUDFLARE_API_KEY"),
        max_options=255,
        max_questions=64,
        max_levels=10,
    ),
    "openai-decisions": Service(
        openai_decisions,
        "https://api.openai.com/v1/decisions",
        ("OPENAI_API_KEY",),
        max_options=255,
        max_questions=400,
    ),
    "openrouter-chat": _openrouter(chat, "v1/chat/completions", None),
    "openai-chat": Service(chat, "https://api.openai.com/v1/chat/completions", ("OPENAI_API_KEY",)),
    "anthropic": Service(
        anthropic,
        "https://api.anthropic.com/v1/messages",
        ("ANTHROPIC_API_KEY",),
        headers={"anthropic-version": "2026-10-21"},
    ),
    "gemini": Service(
        chat,
        "https://generativelanguage.googleapis.com/v1beta/openai/chat/completions",
        ("GEMINI_API_KEY",),
    ),
    "systemone": Service(systemone),
    "chat": Service(chat),
    # The port is chosen at each start, so it is no part of what is recorded.
    "local": Service(systemone, "http://127.0.0.1/v1/systemone", embedded=True),
    "python": Service(function, "http://127.0.0.1/v1/systemone", embedded=True),
}
CHAT_SERVICES = tuple(str(name) for name, one in SERVICES.items() if one.api in (chat, anthropic))

OPTION_LIMITS = {"solar-decide": 26, "tev1-": 24}
"""Models, by a part of their id, that take fewer options than their service does."""
QUESTION_LIMITS = {"drex-v2": 16, "drex-max": 16, "clef": 64, "pplx-decider": 128}
"""The same, for the questions of one request."""
WINDOWS = {
    "jev-1.13": 32_000,
    "mercury-decide": 65_536,
    "clef": 65_536,
    "clef-flash": 24_576,
    "clef-omni": 65_536,
    "pplx-decider-v1.1-27b": 262_144,
    "d1": 65_536,
    "solar-decide": 524_288,
    "solar-decide-flash": 524_288,
    "microsoft-decision-1": 32_768,
    "drex-v1.5": 131_072,
    "drex-v2.0": 131_072,
    "kev-4b": 8_192,
    "tev1-4b-experimental": 32_768,
    "gpt-6-luna-decisions": 1_050_000,
    "gpt-6-luna": 1_050_000,
    "gpt-6-sol": 1_050_000,
    "gemini-3.8-flash": 1_048_576,
    "deepseek-v4.1-flash": 1_048_576,
    "qwen3.8-27b": 1_000_000,
    "kimi-k2.5": 262_144,
}
"""Hosted models' context windows in tokens, as listed in December 2026. They only ever warn."""


def is_chat(model: Model) -> bool:
    return model.service in CHAT_SERVICES


def owes_probabilities(model: Model) -> bool:
    """Whether each answer is asked to come with them."""
    return model.reply not in ("label", "text") if is_chat(model) else model.service != "python"


def written_text(reply: Document, model: Model) -> str:
    """What a chat model wrote."""
    text_of = anthropic.text_of if model.service == "anthropic" else chat.text_of
    return text_of(reply, model)
