"""Warnings about keys of a study file that have no effect where they stand."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import PurePath

from msgspec.structs import replace

from toolkit.errors import BadInput
from toolkit.protocols.resolve import unknown_placeholder
from toolkit.protocols.services import SERVICES, expects_probabilities, is_chat
from toolkit.protocols.wire import build_request
from toolkit.study.item import Item, State, as_text
from toolkit.study.schema import Model, Recommend, Record, Scoring, Study, TaskSet
from toolkit.study.tags import tag_of, untagged

_Checks = list[tuple[str, object, str]]
"""For each key: its name, whether it has no effect, and the reason with the fix."""
_REQUEST_KEYS = (
    *("system", "prompt", "prompt_for_questions", "instructions", "wording", "schema_bounds"),
    *("effort", "thinking", "max_tokens", "max_tokens_field", "provider"),
)
"""A model's keys whose only purpose is to shape the request's body."""


def idle_keys(
    written: Study, items: list[Item], resolve: Callable[[Model], Model]
) -> Iterator[str]:
    """Yield a warning for each key that has no effect. `resolve` fills in a model's defaults."""
    by_task_set: dict[str, list[Item]] = {}
    for item in items:
        by_task_set.setdefault(item.task_set, []).append(item)
    for task in written.tasks:
        yield from _warnings(
            f"task set {task.name!r}: ", _task_checks(task, by_task_set[task.name])
        )
    samples = [task_items[0] for task_items in by_task_set.values()]
    for model in written.asked_models:
        resolved = resolve(model)
        checks = _request_checks(model, samples, resolve) + _model_checks(model, resolved)
        checks += _wording_checks(resolved, written.tasks, samples)
        yield from _warnings(f"model {model.name!r}: ", checks)
        if _never_asks_for_json(resolved):
            yield (
                f"model {model.name!r}: its prompt never asks for JSON, so a server that ignores "
                "schemas gives no usable reply. Describe the reply's shape in the prompt."
            )
    has_raters = any(question.ratings for item in items for question in item.questions)
    yield from _warnings("", _study_checks(written, has_raters=has_raters))


def _never_asks_for_json(model: Model) -> bool:
    words = f"{model.system} {model.prompt} {model.prompt_for_questions}".lower()
    return model.reply in ("probabilities", "systemone") and "json" not in words


def _warnings(location: str, checks: _Checks) -> Iterator[str]:
    return (f"{location}{key} has no effect, since {why}." for key, idle, why in checks if idle)


def _task_checks(task: TaskSet, items: list[Item]) -> _Checks:
    unpadded, no_padding = task.padding == [0], "nothing is padded. Add padding, or remove it"
    set_by_rows = "each row of the file has its own. Remove it"
    options = task.options or ()
    listed = [str(label).strip() for label in options]
    max_rotatable_options = max(item.max_rotatable_options for item in items)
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
            set_by_rows,
        ),
        (
            "options",
            listed and not task.traits.is_yes_no and all(list(q.options) != listed for q in asked),
            set_by_rows,
        ),
        (
            f"rotations above {max_rotatable_options}",
            task.rotations > max_rotatable_options,
            "no item has more options than that. Lower it",
        ),
    ]


def _request_checks(
    model: Model, samples: list[Item], resolve: Callable[[Model], Model]
) -> _Checks:
    """Check each key that shapes the request, by building the request without it."""
    resolved, unset = resolve(model), Model(name=model.name)
    requests = [build_request(item, resolved) for item in samples]

    def is_idle(key: str) -> bool:
        with suppress(BadInput):
            without = resolve(replace(model, **{key: getattr(unset, key)}))
            spells_out_a_default = getattr(without, key) == getattr(model, key)
            same = requests == [build_request(item, without) for item in samples]
            return same and not spells_out_a_default
        return False

    why = "the request is the same without it. Remove it, or the field of body that overrides it"
    why = why if model.body else "the request is the same without it. Remove it"
    set_keys = (key for key in _REQUEST_KEYS if getattr(model, key) != getattr(unset, key))
    return [(key, is_idle(key), why) for key in set_keys]


def _model_checks(model: Model, resolved: Model) -> _Checks:
    return [
        (
            "kept_runs",
            model.kept_runs is not None and not model.skip,
            "the model is not skipped. Remove it",
        ),
        ("model", "model" in model.body, "body sets the same field. Keep one"),
        (
            "key_header",
            model.key_header != Model(name=model.name).key_header and not resolved.key_env,
            "there is no key to send. Add key_env",
        ),
        (
            f"the header {resolved.key_header}",
            resolved.key_env and resolved.key_header in model.headers,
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


def _wording_checks(model: Model, tasks: list[TaskSet], samples: list[Item]) -> _Checks:
    """Check that the state, the question and the descriptions each change the request."""

    def is_unsent(item: Item, **changed: object) -> bool:
        return build_request(item, model) == build_request(replace(item, **changed), model)

    if model.request:
        return []
    if any(is_unsent(item, state=State("other")) for item in samples):
        return [("prompt", True, 'body replaces it, so no item is sent. Use reply = "text"')]
    if model.wording or (
        model.reply == "text" and (model.system or model.prompt != "{text}" or model.body)
    ):
        return []  # It asks in its own words.
    with_questions = {task.name for task in tasks if task.question or task.questions}
    template, checks = "prompt" if is_chat(model) else "instructions", {}
    for item in (item for item in samples if item.task_set in with_questions):
        several = item.has_named_questions
        reworded = tuple(replace(q, text="other") for q in item.questions)
        if is_unsent(item, questions=reworded):
            key = "[tasks.questions] question" if several else "the task set's question"
            checks[key] = f"Add {'{questions}' if several else '{question}'} to {template}"
        bare = tuple(replace(q, options=dict.fromkeys(q.options)) for q in item.questions)
        if is_chat(model) and bare != item.questions and is_unsent(item, questions=bare):
            checks["the description of an option"] = "Add {options} to prompt"
    return [(key, True, f"nothing shows it. {fix}") for key, fix in checks.items()]


def _study_checks(study: Study, *, has_raters: bool) -> _Checks:
    one_model = len(study.models) == 1
    record = study.record
    labels_only = all(is_chat(m) and not expects_probabilities(m) for m in study.models)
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
