"""Asking as an earlier release did, so that an upgrade alone never pays for an answer again."""

import dataclasses

from msgspec.structs import replace

from toolkit.cassette.folder import Folder
from toolkit.errors import BadInput
from toolkit.planner.prepare import Prepared
from toolkit.protocols.wire import read_reply
from toolkit.study.item import YES_NO, Item
from toolkit.study.renames import what_is_asked
from toolkit.study.rotation import with_rotations
from toolkit.study.schema import Model
from toolkit.tasks.build import build_items
from toolkit.tasks.files import DETECTED

_FIRST_SYSTEMONE_PROMPT = (
    "State:\n{text}\n\nQuestions:\n{questions}\n\nReply with JSON only. For a noul question give "
    "the probability of yes. For a choice give one, and each option's probability."
)


def as_first_asked(prepared: Prepared, earlier: list[Folder]) -> Prepared:
    """`earlier` are the versions that answers may be carried from, newest first."""
    models = [
        _as_answered(model, written, earlier)
        for model, written in zip(prepared.frozen.models, prepared.written.models)
    ]
    prepared = dataclasses.replace(prepared, frozen=prepared.frozen.with_models(models))
    return _without_descriptions(_as_first_decoded(prepared, earlier[0]), earlier[0])


def _as_answered(model: Model, written: Model, earlier: list[Folder]) -> Model:
    """Format 1 bounded the probabilities in a schema, and had another prompt for `systemone`."""
    if model.reply not in ("probabilities", "systemone"):
        return model
    first = replace(model, schema_bounds=True)
    if model.reply == "systemone" and not written.prompt:
        first = replace(first, prompt=_FIRST_SYSTEMONE_PROMPT)
    for folder in earlier:
        for style in (model, first):
            alike = (m for m in folder.study.models if what_is_asked(m) == what_is_asked(style))
            # One that rejects the bounds has never answered, and is now asked without them.
            if any(_has_answered(old, folder) for old in alike):
                return style
    return model


def _has_answered(model: Model, folder: Folder) -> bool:
    return bool(folder.manifest.seal) or any(
        not read_reply(attempts[-1], folder.asked[key], model, folder.study.scoring).fault
        for _, _, cassette in folder.cassettes(model)
        for key, attempts in cassette.attempts().items()
        if key in folder.asked
    )


def _as_first_decoded(prepared: Prepared, latest: Folder) -> Prepared:
    """Format 1 took whatever was not Unicode as Windows-1252, which may well have been right."""
    for task in prepared.written.tasks:
        if not any(f"{task.name!r}: {DETECTED}" in text for text in prepared.warnings):
            continue
        alone = replace(prepared.written, tasks=[replace(task, encoding="windows-1252")])
        try:
            first = build_items(alone, prepared.path).items
        except BadInput:
            continue
        now = [item for item in prepared.items if item.task_set == task.name]
        recorded = {_content(item) for item in latest.items}
        if recorded & ({*map(_content, first)} - {*map(_content, now)}):
            rest = [item for item in prepared.items if item.task_set != task.name]
            order = [one.name for one in prepared.study.tasks]
            items = sorted([*rest, *first], key=lambda item: order.index(item.task_set))
            warning = (
                f"{latest.path} read {task.file} as windows-1252, so it is still read that way, "
                "until you set encoding."
            )
            prepared = _with_items(prepared, items, warning)
    return prepared


def _content(item: Item) -> str:
    return repr((item.state.text, item.questions))


def _with_items(prepared: Prepared, items: list[Item], warning: str) -> Prepared:
    asked, warnings = with_rotations(items, prepared.study), [*prepared.warnings, warning]
    return dataclasses.replace(prepared, items=items, asked=asked, warnings=warnings)


def _without_descriptions(prepared: Prepared, latest: Folder) -> Prepared:
    """Format 1 never sent descriptions of yes and no."""
    described = {
        task.name
        for task in prepared.study.tasks
        if task.type == "yes-no" and isinstance(task.options, dict) and any(task.options.values())
        if any((old.name, old.options) == (task.name, task.options) for old in latest.study.tasks)
    }
    unsent = (
        {i.task_set for i in latest.items if i.questions[0].options == YES_NO}
        if described
        else set()
    )
    if not (unsent := unsent & described):
        return prepared
    items = [
        replace(item, questions=(replace(item.questions[0], options=YES_NO),))
        if item.task_set in unsent
        else item
        for item in prepared.items
    ]
    warning = (
        f"{latest.path} was asked without the descriptions of yes and no, so they are still left "
        "out. --new asks again with them."
    )
    return _with_items(prepared, items, warning)
