"""Filling in a model's defaults, so that its manifest entry alone determines its requests."""

import re
from urllib.parse import urlsplit

from msgspec import structs

from toolkit.errors import BadInput, excerpt, listed, suggest
from toolkit.protocols.column import resolve_column
from toolkit.protocols.prompts import PLACEHOLDERS, earlier_messages
from toolkit.protocols.services import SERVICES, is_chat, limits_of, merged_headers
from toolkit.study.schema import Model

_ONE_QUESTION_OPENING = "{text}\n\nQuestion: {question}\n\nOptions:\n{options}\n\n"
_NAMED_QUESTIONS_OPENING = "{text}\n\nQuestions:\n\n{questions}\n\n"
_LABEL_PROMPT = _ONE_QUESTION_OPENING + 'Pick one option. Reply with JSON only: {"answer": LABEL}.'
_LABELS_PROMPT = (
    _NAMED_QUESTIONS_OPENING + "Pick one option for each question. Reply with JSON only, with each "
    "question's name as a key: {NAME: LABEL}."
)
_SYSTEMONE_PROMPT = (
    "State:\n{text}\n\nQuestions:\n{questions}\n\nReply with JSON only: "
    '{"answers": {NAME: ANSWER}}. For a noul, ANSWER is {"noul": P}, with the probability of yes. '
    'For a choice it is {"choice": LABEL, "probabilities": {LABEL: P}}. For a score it is '
    '{"probabilities": {LEVEL: P}}, with the levels numbered from "0".'
)
# Each states the reply's shape, since some servers ignore schemas.
_CHAT_PROMPTS = {
    "label": _LABEL_PROMPT,
    "logprobs": _LABEL_PROMPT,
    "probabilities": _ONE_QUESTION_OPENING
    + "Pick one option, and give each option a probability from 0 to 1 so "
    'that they sum to 1. Reply with JSON only: {"answer": LABEL, "probabilities": {LABEL: P}}.',
    "systemone": _SYSTEMONE_PROMPT,
    "text": "{text}",
}
_PROMPTS_FOR_QUESTIONS = {
    "label": _LABELS_PROMPT,
    "logprobs": _LABELS_PROMPT,
    "probabilities": _NAMED_QUESTIONS_OPENING
    + "For each question pick one option, and give each option a "
    "probability from 0 to 1 so that they sum to 1. Reply with JSON only, with each question's "
    'name as a key: {NAME: {"answer": LABEL, "probabilities": {LABEL: P}}}.',
    "systemone": _SYSTEMONE_PROMPT,
}


def resolve_model(model: Model, where: str, *, named_questions: bool = False) -> Model:
    """Check a model and fill in its defaults. `body` gains the fields that its keys stand for."""
    _check_service(model, where)
    if model.is_column:
        return resolve_column(model, where)
    if model.request and is_chat(model) and model.reply == "label":
        model = structs.replace(model, reply="text")
    _check_keys(model, where)
    service = SERVICES[model.service]
    if not (url := model.url or service.url):
        path = "chat/completions" if is_chat(model) else "systemone"
        raise BadInput(
            f'{where}: give its endpoint, as in url = "http://127.0.0.1:8000/v1/{path}".'
        )
    is_service_host = _origin(url, where) == _origin(service.url or url, where)
    needs_questions_prompt = named_questions and is_chat(model) and not model.prompt
    model = service.api.resolve(model)
    if model.request:
        model = structs.replace(model, body={})
    model = structs.replace(
        model,
        url=url.replace("{model}", model.model or ""),
        key_env=model.key_env
        or (service.key_envs[0] if is_service_host and service.key_envs else None),
        headers=merged_headers(service.headers, model.headers),
        prompt=model.prompt or (_CHAT_PROMPTS[model.reply] if is_chat(model) else "{text}"),
        prompt_for_questions=model.prompt_for_questions
        or (_PROMPTS_FOR_QUESTIONS.get(model.reply) if needs_questions_prompt else None),
        max_options=model.max_options or limits_of(model).options,
    )
    if not model.skip and (problem := next(iter(service.api.setting_problems(model)), None)):
        raise BadInput(f"{where}: {problem}")
    return model


def _check_service(model: Model, where: str) -> None:
    """Check that the service exists, and that it accepts each key that the model sets."""
    if not model.service:
        raise BadInput(f"{where}: the key 'service' is missing. Add it.")
    if model.service not in SERVICES:
        hint = suggest(model.service, map(str, SERVICES))
        raise BadInput(f"{where}: there is no service {excerpt(model.service)!r}. {hint}")
    defaults = Model(name=model.name)
    for key in model.__struct_fields__:
        accepting_services = [name for name, service in SERVICES.items() if key in service.api.keys]
        if (
            accepting_services
            and model.service not in accepting_services
            and getattr(model, key) != getattr(defaults, key)
        ):
            has_effort = key == "thinking" and is_chat(model)
            fix = 'Use effort instead, such as "none" or "low"' if has_effort else "Remove it"
            raise BadInput(
                f"{where}: {key} applies only to {listed(accepting_services, 9)}. {fix}."
            )


def _check_keys(model: Model, where: str) -> None:
    if not model.model:
        raise BadInput(f"{where}: the key 'model' is missing. Add it.")
    if model.price and model.price.input is None and not model.price.request:
        raise BadInput(
            f"{where}: its price needs input, in USD per million tokens, or request, in USD for "
            "each request. Add one. A free model has price = { input = 0 }."
        )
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
    _check_own_call(model, where)


def _check_own_call(model: Model, where: str) -> None:
    """Check the keys with which a model sends a request that the user wrote."""
    if model.captured and not model.request:
        raise BadInput(f'{where}: captured replies need their requests. Add request = "COLUMN".')
    if model.request and (model.body or model.reply not in ("label", "text")):
        raise BadInput(f"{where}: its requests are sent as they are. Remove body and reply.")
    if model.answer_field and model.reply != "text":
        raise BadInput(f'{where}: answer_field needs reply = "text". Add that, or remove it.')
    field = SERVICES[model.service].api.messages_field
    examples = earlier_messages(model, field)
    if not (isinstance(examples, list) and all(isinstance(example, dict) for example in examples)):
        raise BadInput(f"{where}: write body.{field} as a list of {{ role, content }} tables.")


def unknown_placeholder(model: Model) -> str | None:
    """Return the first word in braces, in any of the model's templates, that is no placeholder."""
    templates = f"{model.prompt} {model.system} {model.instructions} {model.prompt_for_questions}"
    names = re.findall(r"\{([a-z_]+)\}", templates)
    return next((name for name in names if name not in PLACEHOLDERS), None)


def _origin(url: str, where: str) -> tuple[str, str, int | None]:
    """Return a URL's scheme, host and port, or refuse a malformed one."""
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and not re.search(r"\s", url):
            return parts.scheme, parts.hostname, parts.port
    except ValueError:
        pass
    raise BadInput(f"{where}: the url is malformed. Write it in full, from http:// or https://.")
