"""Keys of a study file that have no effect where they stand.

They get a warning and no error, because a study file that a release took must go on working.
"""

import re
from collections.abc import Iterator
from pathlib import PurePath

from toolkit.protocols.resolve import unknown_placeholder
from toolkit.protocols.services import SERVICES, is_chat, owes_probabilities
from toolkit.study.checks import pairs_of
from toolkit.study.item import Item, as_text
from toolkit.study.schema import Model, Recommend, Record, Scoring, Study, TaskSet
from toolkit.study.tags import tag_of, untagged

Rules = list[tuple[str, object, str]]
"""A key, whether it is idle, and the reason with the fix."""
_NO_PAIR = "each of its pairs has a skipped model"


def idle_keys(written: Study, resolved: Study, items: list[Item]) -> Iterator[str]:
    by_task_set: dict[str, list[Item]] = {}
    for item in items:
        by_task_set.setdefault(item.task_set, []).append(item)
    for task in written.tasks:
        yield from _idle(f"task set {task.name!r}: ", _task_rules(task, by_task_set[task.name]))
    for model, filled in zip(written.models, resolved.models):
        rules = _model_rules(model, filled) + _wording_rules(filled, written.tasks)
        yield from _idle(f"model {model.name!r}: ", rules)
        if _hides_the_shape(filled):
            yield (
                f"model {model.name!r}: its prompt never asks for JSON, so a server that ignores "
                "schemas gives no usable reply. Describe the reply's shape in the prompt."
            )
    yield from _idle("", _study_rules(written))


def _hides_the_shape(model: Model) -> bool:
    words = f"{model.system} {model.prompt} {model.prompt_for_questions}".lower()
    return model.reply in ("probabilities", "systemone") and "json" not in words


def _idle(place: str, rules: Rules) -> Iterator[str]:
    return (f"{place}{key} has no effect, since {why}." for key, idle, why in rules if idle)


def _task_rules(task: TaskSet, items: list[Item]) -> Rules:
    unpadded, no_padding = task.padding == [0], "nothing is padded. Add padding, or remove it"
    own = "each row of the file has its own. Remove it"
    options = task.options or ()
    listed = [str(label).strip() for label in options]
    most_options = max(item.most_options for item in items)
    asked = [question for item in items for question in item.questions]
    tagged = any(tag_of(question.text) for question in asked)
    return [
        (
            "balanced",
            task.balanced and task.generator,
            "a generator sets its own labels. Remove it",
        ),
        (
            "balanced",
            task.balanced and not (task.size or task.generator),
            "every item is asked. Add size, to take a sample",
        ),
        ("pad_with", task.pad_with and unpadded, no_padding),
        ("position", task.position and unpadded, no_padding),
        ("tag_unpadded", task.tag_unpadded and unpadded, no_padding),
        (
            "tag_unpadded",
            task.tag_unpadded and not (unpadded or tagged),
            "this generator's texts are never tagged. Remove it",
        ),
        (
            "sheet",
            task.sheet and PurePath(task.file or "").suffix.lower() not in (".xlsx", ".xlsm"),
            "the file is no workbook. Remove it",
        ),
        (
            "question",
            task.question and not any(as_text(task.question) == untagged(q.text) for q in asked),
            own,
        ),
        (
            "options",
            listed and task.type != "yes-no" and all(list(q.options) != listed for q in asked),
            own,
        ),
        (
            f"rotations above {most_options}",
            task.rotations > most_options,
            "no item has more options than that. Lower it",
        ),
    ]


def _model_rules(model: Model, filled: Model) -> Rules:
    unset = Model(name=model.name)
    overridden = {
        "model": "model" in model.body,
        "max_tokens": filled.max_tokens_field in model.body,
        "effort": "reasoning_effort" in model.body
        or "effort" in _table(model, "reasoning") | _table(model, "output_config"),
        "thinking": "enabled" in _table(model, "reasoning") or "type" in _table(model, "thinking"),
        "provider": "only" in _table(model, "provider"),
        "system": model.service == "anthropic" and "system" in model.body,
    }
    return [
        (
            "instructions",
            model.instructions != unset.instructions and is_chat(model),
            "a chat model reads only system and prompt. Move the words there",
        ),
        (
            "max_tokens_field",
            model.max_tokens_field != unset.max_tokens_field and not model.max_tokens,
            "there is no cap to send. Add max_tokens",
        ),
        (
            "key_header",
            model.key_header != unset.key_header and not filled.key_env,
            "there is no key to send. Add key_env",
        ),
        (
            f"the header {filled.key_header}",
            filled.key_env and filled.key_header in model.headers,
            "the key takes its place. Remove it",
        ),
        *(
            (key, getattr(model, key), "an embedded model does not read it. Remove it")
            for key in ("body", "headers", "key_env")
            if SERVICES[model.service].embedded
        ),
        (
            "prompt",
            is_chat(model) and model.reply != "text" and "messages" in model.body,
            'body sets messages, so no item is ever sent. Remove them, or use reply = "text"',
        ),
        (
            "{text} in body.messages",
            model.reply == "text" and "{text}" in str(model.body.get("messages")),
            "those are sent as they stand. Move that message to prompt",
        ),
        (
            "schema_bounds",
            model.schema_bounds and model.reply not in ("probabilities", "systemone"),
            "the schema holds no probabilities. Remove it",
        ),
        (
            f"{{{(unknown := unknown_placeholder(model))}}}",
            unknown,
            "it is no placeholder, and is sent as it stands. The item is {text}",
        ),
        *(
            (key, clash and getattr(model, key) is not None, "body sets the same field. Keep one")
            for key, clash in overridden.items()
        ),
    ]


def _table(model: Model, field: str) -> dict[str, object]:
    return value if isinstance(value := model.body.get(field), dict) else {}


def _wording_rules(model: Model, tasks: list[TaskSet]) -> Rules:
    """What a task set says reaches a model only through a placeholder."""
    if model.reply == "text" and (model.system or model.prompt != "{text}" or model.body):
        return []  # An application asks in its own words.
    chat = is_chat(model)
    templates = f"{model.prompt} {model.system if chat else model.instructions}"
    shows_all = "{questions}" in templates
    described = any(isinstance(t.options, dict) and any(t.options.values()) for t in tasks)
    for_several = (
        f"{model.prompt_for_questions or model.prompt} {model.system}" if chat else templates
    )
    unseen = any(task.questions for task in tasks) and not re.search(r"\{questions?\}", for_several)
    return [
        ("[tasks.questions] question", unseen, "nothing shows it. Add {questions} to prompt"),
        (
            "prompt_for_questions",
            model.prompt_for_questions and not any(task.questions for task in tasks),
            "no task set has questions. Remove it",
        ),
        (
            "the task set's question",
            any(task.question for task in tasks) and not (shows_all or "{question}" in templates),
            f"nothing shows it. Add {{question}} to {'prompt' if chat else 'instructions'}",
        ),
        (
            "the description of an option",
            chat and described and not (shows_all or "{options}" in templates),
            "nothing shows it. Add {options} to prompt",
        ),
    ]


def _study_rules(study: Study) -> Rules:
    one_model = len(study.models) == 1
    record = study.record
    labels_only = all(is_chat(m) and not owes_probabilities(m) for m in study.models)
    return [
        (
            "[record] retry_on",
            record.retry_on != Record().retry_on and not record.retries,
            "retries is 0. Raise that",
        ),
        *(
            (
                f"[scoring] {key}",
                labels_only and getattr(study.scoring, key) != getattr(Scoring(), key),
                'no model gives probabilities. Add reply = "probabilities"',
            )
            for key in ("answer", "probabilities", "unusable_probabilities")
        ),
        *(
            (f"the family {family.name}", not pairs_of(family, study.without_skipped()), _NO_PAIR)
            for family in study.families
        ),
        ("[[pools]]", study.pools and len(study.tasks) == 1, "there is one task set. Remove it"),
        (
            "[recommend] baseline",
            one_model and study.recommend.baseline,
            "there is one model. Add another",
        ),
        (
            "[recommend] margin",
            one_model and study.recommend.margin != Recommend().margin,
            "there is one model. Add another",
        ),
    ]
