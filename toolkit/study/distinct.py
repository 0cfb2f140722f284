"""Which items are one and the same, though they stand in several task sets."""

from collections import Counter
from collections.abc import Sequence

from toolkit.study.item import Item
from toolkit.study.schema import Study
from toolkit.study.tags import bare_text


def distinct_items(items: Sequence[Item], study: Study) -> list[int]:
    """A number for each of `items`, which are sorted by key. Those that share a text share it.

    Within one task set, rows with their own ids stay apart, however alike they are.
    """
    tasks = {task.name: task for task in study.tasks}
    framed = {task.file for task in study.tasks if task.state}
    shortest: dict[tuple[str, str], Item] = {}
    for item in items:
        shortest.setdefault((item.task_set, item.id), item)

    numbers: dict[object, int] = {}
    by_source: dict[object, int] = {}
    found: dict[tuple[str, str], int] = {}
    repeats: Counter[tuple[str, str]] = Counter()
    for item in shortest.values():
        task, text = tasks[item.task_set], bare_text(item)
        repeats[item.task_set, text] += 1
        content = (text, repeats[item.task_set, text]) if text else item.key
        number = numbers.setdefault(content, len(numbers))
        if task.generator:  # Its padding has no tag, but its settings and the id fix the item.
            number = by_source.setdefault((task.generator, str(task.settings), item.id), number)
        elif task.file in framed:  # Two states may show one row differently.
            number = by_source.setdefault((task.file, task.sheet, item.id), number)
        found[item.task_set, item.id] = number
    return [found[item.task_set, item.id] for item in items]
