"""Pairing an earlier version's models and task sets with today's, to describe what changed."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence

import msgspec
from msgspec.structs import replace

from toolkit.study.item import Item
from toolkit.study.schema import Model, Study

Names = dict[str, str]
"""The earlier name, by today's."""


def earlier_models(old: Study, new: Study, continuing: Collection[str] = ()) -> Names:
    """`continuing` names models that a version in between has too. They have the first claim."""
    old_requests = {model.name: what_is_asked(model) for model in old.models}
    new_requests = {model.name: what_is_asked(model) for model in new.models}

    def likeness(now: str, before: str) -> int:
        return new_requests[now] == old_requests[before]

    return _pair_up(list(new_requests), list(old_requests), likeness, continuing)


def earlier_task_sets(old: Sequence[Item], new: Sequence[Item]) -> Names:
    holders: dict[object, list[str]] = {}
    for item in old:
        holders.setdefault(_content(item), []).append(item.task_set)
    shared = Counter(
        (item.task_set, before) for item in new for before in holders.get(_content(item), ())
    )
    old_names, new_names = (list(dict.fromkeys(i.task_set for i in side)) for side in (old, new))
    return _pair_up(new_names, old_names, lambda *pair: shared[pair[0], pair[1]], ())


def with_namesakes(names: Names, old: Collection[str], new: Collection[str]) -> Names:
    """The same, except that a name which both versions have stands for itself."""
    renamed = {now: before for now, before in names.items() if now not in old and before not in new}
    return {name: name for name in new if name in old} | renamed


def renamed_study(old: Study, models: Names, task_sets: Names) -> Study:
    """The earlier study under today's names, without what has given its name to another."""
    return replace(
        old,
        models=[
            replace(m, name=name) for m in old.models if (name := current_name(m.name, models))
        ],
        tasks=[
            replace(t, name=name) for t in old.tasks if (name := current_name(t.name, task_sets))
        ],
    )


def renamed_items(old: Sequence[Item], task_sets: Names) -> list[Item]:
    names = {name: current_name(name, task_sets) for name in {item.task_set for item in old}}
    return [replace(item, task_set=name) for item in old if (name := names[item.task_set])]


def current_name(before: str, names: Names) -> str | None:
    """Return what an earlier name has become, or None if another now bears it."""
    kept = None if before in names else before
    return next((now for now, earlier in names.items() if earlier == before), kept)


def what_is_asked(model: Model) -> bytes:
    asked = model.service, model.model, model.url, model.headers, model.body, model.schema_bounds
    wording = model.reply, model.system, model.prompt, model.instructions, model.wording
    # An imported model has no requests, so nothing but its name says which it is.
    return msgspec.json.encode([asked, wording, model.answers] if model.service else model.name)


def _content(item: Item) -> object:
    return (
        item.id,
        item.padding,
        item.position,
        item.state.identity or item.task_set,
        repr([(q.text, q.options) for q in item.questions]),
    )


def _pair_up(
    new: list[str], old: list[str], likeness: Callable[[str, str], int], continuing: Collection[str]
) -> Names:
    """One to one, the most alike first. A copy beside its original is no renaming."""
    candidates = [
        (not alike, now not in continuing, now != before, -alike, now, before)
        for now in new
        for before in old
        if (alike := likeness(now, before)) or now == before
    ]
    names: Names = {}
    for *_, now, before in sorted(candidates, key=lambda candidate: candidate[:4]):
        if now not in names and before not in names.values():
            names[now] = before
    return names
