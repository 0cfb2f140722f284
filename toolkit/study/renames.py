"""Matching an earlier version's models and task sets to the current ones, to find renames."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence

import msgspec
from msgspec.structs import replace

from toolkit.study.item import Item
from toolkit.study.schema import Model, Study

Names = dict[str, str]
"""A mapping from each current name to the earlier one."""


def earlier_models(old: Study, new: Study, continuing: Collection[str] = ()) -> Names:
    """Match each model to an earlier one with the same requests, or else the same name.

    The models in `continuing` are also in a version in between, and are matched first.
    """
    old_requests = {model.name: _request_identity(model) for model in old.models}
    new_requests = {model.name: _request_identity(model) for model in new.models}

    def similarity(now: str, before: str) -> int:
        return new_requests[now] == old_requests[before]

    return _match_names(list(new_requests), list(old_requests), similarity, continuing)


def earlier_task_sets(old: Sequence[Item], new: Sequence[Item]) -> Names:
    """Match each task set to the earlier one that shares most items, or else its name."""
    task_sets_by_content: dict[object, list[str]] = {}
    for item in old:
        task_sets_by_content.setdefault(_content(item), []).append(item.task_set)
    shared = Counter(
        (item.task_set, before)
        for item in new
        for before in task_sets_by_content.get(_content(item), ())
    )
    old_names, new_names = (list(dict.fromkeys(i.task_set for i in side)) for side in (old, new))
    return _match_names(new_names, old_names, lambda *pair: shared[pair[0], pair[1]], ())


def with_same_names_matched(names: Names, old: Collection[str], new: Collection[str]) -> Names:
    """Return `names`, changed so that a name in both versions maps to itself."""
    renamed = {now: before for now, before in names.items() if now not in old and before not in new}
    return {name: name for name in new if name in old} | renamed


def renamed_study(old: Study, models: Names, task_sets: Names) -> Study:
    """Return the earlier study under the current names.

    A model or task set is dropped if another now has its name.
    """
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


def current_name(old_name: str, names: Names) -> str | None:
    """Return what an earlier name has become, or None if something else now has that name."""
    unchanged = None if old_name in names else old_name
    return next((now for now, earlier in names.items() if earlier == old_name), unchanged)


def _request_identity(model: Model) -> bytes:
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


def _match_names(
    new: list[str],
    old: list[str],
    similarity: Callable[[str, str], int],
    continuing: Collection[str],
) -> Names:
    """Match new names to old ones, one to one and the most similar first.

    Among those that are similar at all, an unchanged name wins, so a copy is no rename.
    """
    candidates = [
        (not score, now not in continuing, now != before, -score, now, before)
        for now in new
        for before in old
        if (score := similarity(now, before)) or now == before
    ]
    names: Names = {}
    for *_, now, before in sorted(candidates, key=lambda candidate: candidate[:4]):
        if now not in names and before not in names.values():
            names[now] = before
    return names
