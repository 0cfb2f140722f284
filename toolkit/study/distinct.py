"""Which items are the same item in several task sets, and which belong to one cluster."""

from collections import Counter
from collections.abc import Hashable, Sequence
from itertools import groupby
from operator import attrgetter

import msgspec

from toolkit.study.item import Item
from toolkit.study.schema import Study
from toolkit.study.tags import bare_text, untagged

_name = attrgetter("task_set", "id")


def distinct_items(items: Sequence[Item], study: Study) -> list[int]:
    """Return a number for each item, which the same item has in every task set and padding.

    `items` are sorted by key. Within one task set, rows with their own ids stay apart.
    """
    tasks = {task.name: task for task in study.tasks}
    files_with_state = {task.file for task in study.tasks if task.state}
    numbers: dict[object, int] = {}
    by_source: dict[object, int] = {}
    found: list[int] = []
    repeats: Counter[tuple[str, str]] = Counter()
    for _, (item, *padded) in groupby(items, _name):
        task, text = tasks[item.task_set], bare_text(item)
        repeats[item.task_set, text] += 1
        content = (text, repeats[item.task_set, text]) if text else item.key
        number = numbers.setdefault(content, len(numbers))
        if task.generator:  # A generator's settings and the id identify its item.
            number = by_source.setdefault((task.generator, str(task.settings), item.id), number)
        elif task.file in files_with_state:  # Two states may show one row differently.
            number = by_source.setdefault((task.file, task.sheet, item.id), number)
        found += [number] * (1 + len(padded))
    return found


def cluster_numbers(items: Sequence[Item], distinct: Sequence[int]) -> list[int]:
    """Return a number for each item's cluster, given the numbers from `distinct_items`.

    Items share a cluster if they name the same one. Copies, which have the same state and
    questions, all go to the cluster of the first. Merging their clusters instead would let one
    common text, such as "thanks", join most conversations into one.
    """
    number_of = {id(item): number for item, number in zip(items, distinct)}
    clusters: dict[int, int] = {}
    by_name: dict[str, int] = {}
    by_content: dict[Hashable, int] = {}
    for item in sorted(_least_padded(items), key=lambda item: item.cluster is None):
        own_number = number_of[id(item)]
        by_its_name = (
            own_number if item.cluster is None else by_name.setdefault(item.cluster, own_number)
        )
        content = _content(item)
        clusters.setdefault(own_number, by_content.get(content, by_its_name))
        by_content.setdefault(content, clusters[own_number])
    return [clusters[number] for number in distinct]


def _least_padded(items: Sequence[Item]) -> list[Item]:
    """Return each item once, at its first padding."""
    return [next(paddings) for _, paddings in groupby(items, _name)]


def _content(item: Item) -> Hashable:
    if not (text := bare_text(item)):  # An import may have no texts.
        return item.key
    return text, *((untagged(q.text), msgspec.json.encode(q.options)) for q in item.questions)
