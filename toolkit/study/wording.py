"""A model's own wording of a question."""

import re
from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from toolkit.errors import BadInput, suggest
from toolkit.study.item import Item, Question, strings_in
from toolkit.study.schema import PACING_KEYS, Model, Study, Wording
from toolkit.study.tags import tag_of, untagged, with_pointer

_KEYS_NOT_IN_REQUESTS = {"name", "title", "group", "runs", "price", "served_as", *PACING_KEYS}
_KEYS_NOT_AFFECTING_ANSWERS = {"skip", "kept_runs", "url", "headers", *_KEYS_NOT_IN_REQUESTS}
_WORDING_KEYS = (
    "system",
    "prompt",
    "prompt_for_questions",
    "instructions",
    "wording",
    "function",
    "request",
)


def worded(item: Item, model: Model) -> Item:
    """Return the item with its questions in the model's own wording, if it has any."""
    if not model.wording:
        return item
    questions = tuple(_reworded(q, model.wording.get(q.name, Wording())) for q in item.questions)
    return replace(item, questions=questions)


def _reworded(question: Question, wording: Wording) -> Question:
    text = wording.question or question.text
    if wording.question and (tag := tag_of(question.text)):
        text = with_pointer(text, tag)
    options = {
        label: wording.options.get(label, description) or None
        for label, description in question.options.items()
    }
    return replace(question, text=text, options=options)


def check_wording(model: Model, items: Sequence[Item], where: str) -> None:
    """Check that each wording names a question and options that the items have."""
    for name, wording in model.wording.items():
        location = f"{where}, wording.{name}"
        asked = [question for item in items for question in item.questions if question.name == name]
        if not asked:
            names = dict.fromkeys(question.name for item in items for question in item.questions)
            raise BadInput(f"{location}: there is no such question. {suggest(name, names)}")
        if not (wording.question or wording.options):
            raise BadInput(f"{location}: it is empty. Give it a question or options.")
        if wording.question and len({untagged(question.text) for question in asked}) > 1:
            raise BadInput(
                f"{location}: the items don't all ask the same under that name, so one wording "
                "can't stand for them. Name each question, as in [tasks.questions.team]."
            )
        for question in asked:
            if unknown := [label for label in wording.options if label not in question.options]:
                hint = suggest(unknown[0], question.options)
                raise BadInput(f"{location}: {unknown[0]!r} is no option, and labels stay. {hint}")


def tunable_wording(model: Model) -> dict[str, Any]:
    """Return the keys that a model sets and that could be fitted to items, with their values."""
    values, defaults = msgspec.to_builtins(model), msgspec.to_builtins(Model(name=""))
    keys = [*_WORDING_KEYS, "revision"] if model.function else _WORDING_KEYS
    words = {key: values[key] for key in keys if values[key] != defaults[key]}
    # A body may hold examples, and also settings such as "low", which are one word each.
    prose = [text for text in strings_in(model.body) if not re.fullmatch(r"[!-~]*", text)]
    return words | {"body": prose} if prose else words


def request_settings(model: Model) -> dict[str, Any]:
    """Return the keys that can change a model's answers."""
    return {
        k: v for k, v in msgspec.to_builtins(model).items() if k not in _KEYS_NOT_AFFECTING_ANSWERS
    }


def variants(study: Study) -> list[list[Model]]:
    """Return the groups of models that differ only in their wording."""
    by_settings: dict[bytes, list[Model]] = {}
    for model in study.models:
        keys = msgspec.structs.asdict(replace(model, wording={}))
        asked = {key: value for key, value in keys.items() if key not in _KEYS_NOT_IN_REQUESTS}
        by_settings.setdefault(msgspec.json.encode(asked), []).append(model)
    return [
        models
        for models in by_settings.values()
        if len(models) > 1 and any(m.wording for m in models)
    ]
