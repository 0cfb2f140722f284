"""Keys of a study file that have no effect where they stand.

They get a warning and no error, because a study file that a release took must go on working.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import PurePath

from msgspec.structs import replace

from toolkit.errors import BadInput
from toolkit.protocols.resolve import unknown_placeholder
from toolkit.protocols.services import SERVICES, is_chat, owes_probabilities
from toolkit.protocols.wire import build_request
from toolkit.study.item import Item, State, as_text
from toolkit.study.schema import Model, Recommend, Record, Scoring, Study, TaskSet
from toolkit.study.tags import tag_of, untagged

Rules = list[tuple[str, object, str]]
"""A key, whether it is idle, and the reason with the fix."""
_REQUEST_KEYS = (
    *("system", "prompt", "prompt_for_questions", "instructions", "wording", "schema_bounds"),
    *("effort", "thinking", "max_tokens", "max_tokens_field", "provider"),
)
"""A model's keys whose only purpose is to shape the request's body."""


def idle_keys(
    written: Study, items: list[Item], resolve: Callable[[Model], Model]
) -> Iterator[str]:
    by_task_set: dict[str, list[Item]] = {}
    for item in items:
        by_task_set.setdefault(item.task_set, []).append(item)
    for task in written.tasks:
        yield from _idle(f"task set {task.name!r}: ", _task_rules(task, by_task_set[task.name]))
    samples = [its[0] for its in by_task_set.values()]
    for model in written.asked_models:
        filled = resolve(model)
        rules = _request_rules(model, samples, resolve) + _model_rules(model, filled)
        rules += _wording_rules(filled, written.tasks, samples)
        yield from _idle(f"model {model.name!r}: ", rules)
        if _hides_the_shape(filled):
            yield (
                f"model {model.name!r}: its prompt never asks for JSON, so a server that ignores "
                "schemas gives no usable reply. Describe the reply's shape in the prompt."
            )
    has_raters = any(question.ratings for item in items for question in item.questions)
    yield from _idle("", _study_rules(written, has_raters=has_raters))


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
            listed and not task.traits.is_yes_no and all(list(q.options) != listed for q in asked),
            own,
        ),
        (
            f"rotations above {most_options}",
            task.rotations > most_options,
            "no item has more options than that. Lower it",
        ),
    ]


def _request_rules(model: Model, samples: list[Item], resolve: Callable[[Model], Model]) -> Rules:
    """A key has no effect if the request is the same without it."""
    filled, unset = resolve(model), Model(name=model.name)
    requests = [build_request(item, filled) for item in samples]

    def is_idle(key: str) -> bool:
        with suppress(BadInput):
            without = resolve(replace(model, **{key: getattr(unset, key)}))
            spells_out_a_default = getattr(without, key) == getattr(model, key)
            same = requests == [build_request(item, without) for item in samples]
            return same and not spells_out_a_default
        return False

    why = "the request is the same without it. Remove it, or the field of body that overrides it"
    why = why if model.body else "the request is the same without it. Remove it"
    given = (key for key in _REQUEST_KEYS if getattr(model, key) != getattr(unset, key))
    return [(key, is_idle(key), why) for key in given]


def _model_rules(model: Model, filled: Model) -> Rules:
    return [
        (
            "kept_runs",
            model.kept_runs is not None and not model.skip,
            "the model is not skipped. Remove it",
        ),
        ("model", "model" in model.body, "body sets the same field. Keep one"),
        (
            "key_header",
            model.key_header != Model(name=model.name).key_header and not filled.key_env,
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
            "{text} in body.messages",
            model.reply == "text" and "{text}" in str(model.body.get("messages")),
            "those are sent as they stand. Move that message to prompt",
        ),
        (
            f"{{{(unknown := unknown_placeholder(model))}}}",
            unknown,
            "it is no placeholder, and is sent as it stands. The item is {text}",
        ),
    ]


def _wording_rules(model: Model, tasks: list[TaskSet], samples: list[Item]) -> Rules:
    """What a task set says has no effect if the request is the same with other words."""

    def is_unseen(item: Item, **changed: object) -> bool:
        return build_request(item, model) == build_request(replace(item, **changed), model)

    if model.request:
        return []
    if any(is_unseen(item, state=State("other")) for item in samples):
        return [("prompt", True, 'body replaces it, so no item is sent. Use reply = "text"')]
    if model.wording or (
        model.reply == "text" and (model.system or model.prompt != "{text}" or model.body)
    ):
        return []  # It asks in its own words.
    own = {task.name for task in tasks if task.question or task.questions}
    template, rules = "prompt" if is_chat(model) else "instructions", {}
    for item in (item for item in samples if item.task_set in own):
        several = item.has_named_questions
        reworded = tuple(replace(q, text="other") for q in item.questions)
        if is_unseen(item, questions=reworded):
            key = "[tasks.questions] question" if several else "the task set's question"
            rules[key] = f"Add {'{questions}' if several else '{question}'} to {template}"
        bare = tuple(replace(q, options=dict.fromkeys(q.options)) for q in item.questions)
        if is_chat(model) and bare != item.questions and is_unseen(item, questions=bare):
            rules["the description of an option"] = "Add {options} to prompt"
    return [(key, True, f"nothing shows it. {fix}") for key, fix in rules.items()]


def _study_rules(study: Study, *, has_raters: bool) -> Rules:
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
        ("[[pools]]", study.pools and len(study.tasks) == 1, "there is one task set. Remove it"),
        (
            "[recommend] baseline",
            one_model and study.recommend.baseline,
            "there is one model. Add another",
        ),
        (
            "[recommend] margin",
            one_model and study.recommend.margin != Recommend().margin and not has_raters,
            "there is one model. Add another",
        ),
    ]
