"""Each service: the protocol that it speaks, where it lives and which key it takes."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol

from toolkit.protocols import chat, openai_decisions, systemone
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
    "systemone": Service(systemone),
    "chat": Service(chat),
    # The port is chosen at each start, so it is no part of what is recorded.
    "local": Service(systemone, "http://127.0.0.1/v1/systemone"),
}

OPTION_LIMITS = {"solar-decide": 26, "tev1-": 24}
"""Models, by a part of their id, that take fewer options than their service does."""
QUESTION_LIMITS = {"drex-v2": 16, "drex-max": 16, "clef": 64, "pplx-decider": 128}
"""The same, for the questions of one request."""
