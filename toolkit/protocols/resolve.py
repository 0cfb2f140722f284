"""Filling in a model's defaults, so that its manifest entry alone determines its requests."""

import re
from urllib.parse import urlsplit

from msgspec import structs

from toolkit.errors import BadInput, listed, suggest
from toolkit.protocols.documents import Document
from toolkit.protocols.prompts import PLACEHOLDERS, earlier_messages
from toolkit.protocols.services import CHAT_SERVICES, OPTION_LIMITS, SERVICES, is_chat
from toolkit.study.load import merged
from toolkit.study.schema import Model

_TASK = "{text}\n\nQuestion: {question}\n\nOptions:\n{options}\n\n"
_QUESTIONS = "{text}\n\nQuestions:\n\n{questions}\n\n"
_LABEL = _TASK + 'Pick one option. Reply with JSON only: {"answer": LABEL}.'
_LABELS = (
    _QUESTIONS + "Pick one option for each question. Reply with JSON only, with each "
    "question's name as a key: {NAME: LABEL}."
)
_SYSTEMONE = (
    "State:\n{text}\n\nQuestions:\n{questions}\n\nReply with JSON only: "
    '{"answers": {NAME: ANSWER}}. For a noul, ANSWER is {"noul": P}, with the probability of yes. '
    'For a choice it is {"choice": LABEL, "probabilities": {LABEL: P}}. For a score it is '
    '{"probabilities": {LEVEL: P}}, with the levels numbered from "0".'
)
# Each states the reply's shape, since some servers ignore schemas.
_CHAT_PROMPTS = {
    "label": _LABEL,
    "logprobs": _LABEL,
    "probabilities": _TASK + "Pick one option, and give each option a probability from 0 to 1 so "
    'that they sum to 1. Reply with JSON only: {"answer": LABEL, "probabilities": {LABEL: P}}.',
    "systemone": _SYSTEMONE,
    "text": "{text}",
}
_PROMPTS_FOR_QUESTIONS = {
    "label": _LABELS,
    "logprobs": _LABELS,
    "probabilities": _QUESTIONS + "For each question pick one option, and give each option a "
    "probability from 0 to 1 so that they sum to 1. Reply with JSON only, with each question's "
    'name as a key: {NAME: {"answer": LABEL, "probabilities": {LABEL: P}}}.',
    "systemone": _SYSTEMONE,
}
_ONLY_FOR: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("effort", "max_tokens", "reply", "system"), CHAT_SERVICES),
    **dict.fromkeys(("prompt_for_questions", "answer_field", "schema_bounds"), CHAT_SERVICES),
    "max_tokens_field": ("chat", "openrouter-chat", "openai-chat", "gemini"),
    "thinking": ("openrouter-chat", "anthropic"),
    "provider": ("openrouter-chat", "openrouter-decisions"),
    "revision": ("local", "python"),
    "reads": ("local",),
    "function": ("python",),
}
ANTHROPIC_MAX_TOKENS = 16_384
"""Its API needs a cap, and this one leaves room to reason."""


def resolve_model(model: Model, where: str, *, named_questions: bool = False) -> Model:
    """`body` comes back holding every field that the other keys stand for."""
    _check(model, where)
    _check_chat(model, where)
    service = SERVICES[model.service]
    model_id = model.model or ""
    if model.service == "cloudflare":
        model_id = model_id.removeprefix("@cf/cloudflare/")
    if model.service == "openai-chat":  # Its reasoning models reject the older name.
        model = structs.replace(model, max_tokens_field="max_completion_tokens")
    if not (url := model.url or service.url):
        path = "chat/completions" if is_chat(model) else "systemone"
        raise BadInput(
            f'{where}: give its endpoint, as in url = "http://127.0.0.1:8000/v1/{path}".'
        )
    own_host = _origin(url, where) == _origin(service.url or url, where)
    limits = (limit for part, limit in OPTION_LIMITS.items() if part in model_id)
    ours = named_questions and is_chat(model) and not model.prompt
    return structs.replace(
        model,
        model=model_id,
        url=url.replace("{model}", model_id),
        key_env=model.key_env or (service.key_envs[0] if own_host and service.key_envs else None),
        headers={**service.headers, **model.headers},
        prompt=model.prompt or (_CHAT_PROMPTS[model.reply] if is_chat(model) else "{text}"),
        prompt_for_questions=model.prompt_for_questions
        or (_PROMPTS_FOR_QUESTIONS.get(model.reply) if ours else None),
        body=merged(_fields(model), model.body),
        max_options=model.max_options or next(limits, service.max_options),
    )


def _fields(model: Model) -> Document:
    if model.service == "anthropic":
        return _anthropic_fields(model)
    fields: Document = {}
    if model.max_tokens:
        fields[model.max_tokens_field] = model.max_tokens
    if model.provider:
        pin = [model.provider]
        fields["provider"] = {"order": pin, "only": pin, "allow_fallbacks": False}
    if model.service == "openrouter-chat":
        reasoning = {"enabled": model.thinking, "effort": model.effort}
        if reasoning := {key: value for key, value in reasoning.items() if value is not None}:
            fields["reasoning"] = reasoning
        if model.reply != "text":
            # Otherwise a host may drop the schema, or cut the middle out of a long prompt.
            fields.setdefault("provider", {})["require_parameters"] = True
            fields["plugins"] = [{"id": "context-compression", "enabled": False}]
    elif model.effort:
        fields["reasoning_effort"] = model.effort
    return fields


def _anthropic_fields(model: Model) -> Document:
    fields: Document = {"max_tokens": model.max_tokens or ANTHROPIC_MAX_TOKENS}
    if model.thinking is not None:
        fields["thinking"] = {"type": "adaptive" if model.thinking else "disabled"}
    if model.effort:
        fields["output_config"] = {"effort": model.effort}
    return fields


def _check(model: Model, where: str) -> None:
    unset = Model(name=model.name)
    if not model.service:
        raise BadInput(f"{where}: the key 'service' is missing. Add it.")
    for key, services in _ONLY_FOR.items():
        if getattr(model, key) != getattr(unset, key) and model.service not in services:
            raise BadInput(f"{where}: {key} applies only to {listed(services, 9)}. Remove it.")
    if not model.model:
        raise BadInput(f"{where}: the key 'model' is missing. Add it.")
    if model.body.get("stream"):
        raise BadInput(f"{where}: streamed replies are not supported. Remove stream from body.")
    for name in (model.key_header, *model.headers):
        if not re.fullmatch(r"[A-Za-z0-9_-]+", name):
            raise BadInput(f"{where}: a header's name is malformed. Write it like X-Api-Key.")
        if name.lower() in ("content-length", "transfer-encoding"):
            raise BadInput(f"{where}: each request sets its own {name}. Remove that header.")
    # An application's own prompt may well hold a word in braces, so that only gets a warning.
    if model.reply != "text" and (word := unknown_placeholder(model)):
        raise BadInput(f"{where}: unknown placeholder {{{word}}}. {suggest(word, PLACEHOLDERS)}")
    if (
        "{text}" not in f"{model.prompt or '{text}'} {model.system} {model.instructions}"
        or "{text}" not in f"{model.prompt_for_questions or '{text}'} {model.system}"
    ):
        raise BadInput(f"{where}: the prompt never shows the item. Add {{text}} to it.")


def _check_chat(model: Model, where: str) -> None:
    if model.answer_field and model.reply != "text":
        raise BadInput(f'{where}: answer_field needs reply = "text". Add that, or remove it.')
    examples = earlier_messages(model)
    if not (isinstance(examples, list) and all(isinstance(one, dict) for one in examples)):
        raise BadInput(f"{where}: write body.messages as a list of {{ role, content }} tables.")
    if model.service == "anthropic" and model.reply == "logprobs":
        raise BadInput(f'{where}: Anthropic gives no logprobs. Use reply = "probabilities".')
    if model.service == "anthropic" and model.effort in ("none", "minimal"):
        raise BadInput(f'{where}: Anthropic\'s least effort is "low". Or set thinking = false.')


def unknown_placeholder(model: Model) -> str | None:
    templates = f"{model.prompt} {model.system} {model.instructions} {model.prompt_for_questions}"
    names = re.findall(r"\{([a-z_]+)\}", templates)
    return next((name for name in names if name not in PLACEHOLDERS), None)


def _origin(url: str, where: str) -> tuple[str, str, int | None]:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and not re.search(r"\s", url):
            return parts.scheme, parts.hostname, parts.port
    except ValueError:
        pass
    raise BadInput(f"{where}: the url is malformed. Write it in full, from http:// or https://.")
