"""Which items may be studied to improve a model, and which were open to view when it changed."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from toolkit.stats.dice import rank
from toolkit.study.distinct import cluster_numbers, distinct_items
from toolkit.study.item import Item
from toolkit.study.schema import Study

ItemName = tuple[str, str]
"""A task set and an id."""
Why = Literal["changed", "joined", "quoted"]


class Seen(Struct, frozen=True, kw_only=True):
    """Items of one task set that some models' wording may have been fitted to."""

    models: list[str]
    task_set: str
    why: Why
    """They were open to view before the wording changed or the model joined, or are quoted."""
    ids: list[str]


def name_of(item: Item) -> ItemName:
    return item.task_set, item.id


def clusters_of(items: Sequence[Item], study: Study) -> dict[ItemName, int]:
    ordered = sorted(items, key=lambda item: item.key)
    return dict(
        zip(map(name_of, ordered), cluster_numbers(ordered, distinct_items(ordered, study)))
    )


def held_out_items(items: Sequence[Item], study: Study) -> set[ItemName]:
    """Return the items that are not for tuning, in the task sets that have `tuning`.

    A cluster stays together. Its side depends only on its name, or else on its least id, so it
    survives edits to the file, a new seed and a new name for the task set.
    """
    shares = {task.name: task.tuning for task in study.tasks if task.tuning}
    if not shares:
        return set()
    clusters = clusters_of(items, study)
    names: dict[int, str] = {}
    for item in sorted(items, key=lambda item: (item.cluster is None, item.cluster or item.id)):
        names.setdefault(clusters[name_of(item)], item.cluster or item.id)
    draws = {n: int.from_bytes(rank("tuning", name)[:6]) / 2**48 for n, name in names.items()}
    return {name for name, n in clusters.items() if draws[n] >= shares.get(name[0], 1)}


def items_of_tuned_sets(items: Sequence[Item], study: Study) -> set[ItemName]:
    """Return every item of the task sets that have `tuning`, whether or not it is held out."""
    tuned = {task.name for task in study.tasks if task.tuning}
    return {name_of(item) for item in items if item.task_set in tuned}


def tuning_items(items: Sequence[Item], study: Study) -> set[ItemName]:
    return items_of_tuned_sets(items, study) - held_out_items(items, study)
