"""OpenRouter, which speaks Chat Completions and System One, and adds fields of its own."""

from collections.abc import Iterator

from toolkit.protocols import chat, openai_models, systemone
from toolkit.protocols.api import with_fields
from toolkit.protocols.documents import Document
from toolkit.study.schema import Model


def _provider_routing(model: Model) -> Document:
    """Return the routing fields that allow only the model's `provider`, if it names one."""
    hosts = [model.provider]
    return {"order": hosts, "only": hosts, "allow_fallbacks": False} if model.provider else {}


def _resolve_chat(model: Model) -> Model:
    reasoning = {"enabled": model.thinking, "effort": model.effort}
    fields: Document = {
        model.max_tokens_field: model.max_tokens,
        **({"provider": _provider_routing(model)} if model.provider else {}),
        "reasoning": {key: value for key, value in reasoning.items() if value is not None} or None,
    }
    if model.reply != "text":
        # Otherwise a host may drop the schema, or cut the middle out of a long prompt.
        fields.setdefault("provider", {})["require_parameters"] = True
        fields["plugins"] = [{"id": "context-compression", "enabled": False}]
    return with_fields(model, fields | {"top_logprobs": openai_models.top_logprobs(model)})


def _chat_problems(model: Model) -> Iterator[str]:
    yield from openai_models.logprobs_problems(model)
    yield from chat.logprobs_problems(model)


CHAT = chat.API._replace(
    keys=(*chat.API.keys, "thinking", "provider"),
    resolve=_resolve_chat,
    setting_problems=_chat_problems,
    item_problems=openai_models.item_problems,
)
DECISIONS = systemone.API._replace(
    keys=("provider",),
    resolve=lambda model: with_fields(model, {"provider": _provider_routing(model) or None}),
)
