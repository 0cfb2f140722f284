"""Filling in a model's defaults, so that its manifest entry alone determines its requests."""

import re
from urllib.parse import urlsplit

from msgspec import structs

from toolkit.errors import BadInput, suggest
from toolkit.protocols import chat
from toolkit.protocols.documents import Document
from toolkit.protocols.prompts import PLACEHOLDERS
from toolkit.protocols.services import OPTION_LIMITS, SERVICES
from toolkit.study.load import merged
from toolkit.study.schema import Model

_TASK = "{text}\n\nQuestion: {question}\n\nOptions:\n{options}\n\n"
_CHAT_PROMPTS = {
    "label": _TASK + 'Pick one option. Reply with JSON only: {"answer": LABEL}.',
    "probabilities": _TASK + "Pick one option, and give each option a probability from 0 to 1 so "
    'that they sum to 1. Reply with JSON only: {"answer": LABEL, "probabilities": {LABEL: P}}.',
    "systemone": "State:\n{text}\n\nQuestions:\n{questions}\n\nReply with JSON only. For a noul "
    "question give the probability of yes. For a choice give one, and each option's probability.",
}
_QUESTIONS = "{text}\n\nQuestions:\n\n{questions}\n\n"
_PROMPTS_FOR_QUESTIONS = {
    "label": _QUESTIONS + "Pick one option for each question. Reply with JSON only, with each "
    "question's name as a key: {NAME: LABEL}.",
    "probabilities": _QUESTIONS + "For each question pick one option, and give each option a "
    "probability from 0 to 1 so that they sum to 1. Reply with JSON only, with each question's "
    'name as a key: {NAME: {"answer": LABEL, "probabilities": {LABEL: P}}}.',
    "systemone": "State:\n{text}\n\nQuestions:\n{questions}\n\nReply with JSON only: "
    '{"answers": {NAME: ANSWER}}. For a noul, ANSWER is {"noul": P}, with the probability of yes. '
    'For a choice it is {"choice": LABEL, "probabilities": {LABEL: P}}. For a score it is '
    '{"probabilities": {LEVEL: P}}, with the levels numbered from "0".',
}
_CHAT = ("chat", "openrouter-chat")
_ONLY_FOR: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("effort", "max_tokens", "max_tokens_field", "reply", "system"), _CHAT),
    "prompt_for_questions": _CHAT,
    "thinking": ("openrouter-chat",),
    "provider": ("openrouter-chat", "openrouter-decisions"),
    "revision": ("local",),
    "reads": ("local",),
}


def resolve_model(model: Model, where: str, *, named_questions: bool = False) -> Model:
    """`body` comes back holding every field that the other keys stand for."""
    _check(model, where)
    service = SERVICES[model.service]
    model_id = model.model or ""
    if model.service == "cloudflare":
        model_id = model_id.removeprefix("@cf/cloudflare/")
    if not (url := model.url or service.url):
        path = "chat/completions" if service.api is chat else "systemone"
        raise BadInput(
            f'{where}: give its endpoint, as in url = "http://127.0.0.1:8000/v1/{path}".'
        )
    own_host = _origin(url, where) == _origin(service.url or url, where)
    limits = (limit for part, limit in OPTION_LIMITS.items() if part in model_id)
    ours = named_questions and service.api is chat and not model.prompt
    return structs.replace(
        model,
        model=model_id,
        url=url.replace("{model}", model_id),
        key_env=model.key_env or (service.key_envs[0] if own_host and service.key_envs else None),
        headers={**service.headers, **model.headers},
        prompt=model.prompt or (_CHAT_PROMPTS[model.reply] if service.api is chat else "{text}"),
        prompt_for_questions=model.prompt_for_questions
        or (_PROMPTS_FOR_QUESTIONS[model.reply] if ours else None),
        body=merged(_fields(model), model.body),
        max_options=model.max_options or next(limits, service.max_options),
    )


def _fields(model: Model) -> Document:
    fields: Document = {}
    if model.max_tokens:
        fields[model.max_tokens_field] = model.max_tokens
    if model.provider:
        pin = [model.provider]
        fields["provider"] = {"order": pin, "only": pin, "allow_fallbacks": False}
    if model.service == "chat" and model.effort:
        fields["reasoning_effort"] = model.effort
    if model.service == "openrouter-chat":
        reasoning = {"enabled": model.thinking, "effort": model.effort}
        if reasoning := {key: value for key, value in reasoning.items() if value is not None}:
            fields["reasoning"] = reasoning
        # Otherwise a host may drop the schema, or cut the middle out of a long prompt.
        fields.setdefault("provider", {})["require_parameters"] = True
        fields["plugins"] = [{"id": "context-compression", "enabled": False}]
    return fields


def _check(model: Model, where: str) -> None:
    for key in ("service", "model"):
        if not getattr(model, key):
            raise BadInput(f"{where}: the key {key!r} is missing. Add it.")
    unset = Model(name=model.name)
    for key, services in _ONLY_FOR.items():
        if getattr(model, key) != getattr(unset, key) and model.service not in services:
            raise BadInput(f"{where}: {key} applies only to {' and '.join(services)}. Remove it.")
    if model.body.get("stream"):
        raise BadInput(f"{where}: streamed replies are not supported. Remove stream from body.")
    for name in (model.key_header, *model.headers):
        if not re.fullmatch(r"[A-Za-z0-9_-]+", name):
            raise BadInput(f"{where}: a header's name is malformed. Write it like X-Api-Key.")
        if name.lower() in ("content-length", "transfer-encoding"):
            raise BadInput(f"{where}: each request sets its own {name}. Remove that header.")
    templates = f"{model.prompt or '{text}'} {model.system} {model.instructions}"
    for name in re.findall(r"\{([a-z_]+)\}", f"{templates} {model.prompt_for_questions}"):
        if name not in PLACEHOLDERS:
            raise BadInput(
                f"{where}: unknown placeholder {{{name}}}. {suggest(name, PLACEHOLDERS)}"
            )
    if (
        "{text}" not in templates
        or "{text}" not in f"{model.prompt_for_questions or '{text}'} {model.system}"
    ):
        raise BadInput(f"{where}: the prompt never shows the item. Add {{text}} to it.")


def _origin(url: str, where: str) -> tuple[str, str, int | None]:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and not re.search(r"\s", url):
            return parts.scheme, parts.hostname, parts.port
    except ValueError:
        pass
    raise BadInput(f"{where}: the url is malformed. Write it in full, from http:// or https://.")
