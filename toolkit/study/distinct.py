"""Which items are one and the same, though they stand in several task sets."""

from collections import Counter
from collections.abc import Sequence

from toolkit.study.item import Item
from toolkit.study.schema import Study


def distinct_items(items: Sequence[Item], study: Study) -> list[int]:
    """A number for each of `items`, which are sorted by key. Those that share a text share it.

    Within one task set, rows with their own ids stay apart, however alike they are.
    """
    tasks = {task.name: task for task in study.tasks}
    shortest: dict[tuple[str, str], Item] = {}
    for item in items:
        shortest.setdefault((item.task_set, item.id), item)

    def is_bare(item: Item) -> bool:
        return not (item.padding or (item.tokens and tasks[item.task_set].tag_unpadded))

    numbers: dict[object, int] = {}
    by_source: dict[object, int] = {}
    found: dict[tuple[str, str], int] = {}
    repeats: Counter[tuple[str, str]] = Counter()
    for item in sorted(shortest.values(), key=is_bare, reverse=True):
        task = tasks[item.task_set]
        # Where padding or a tag hides the bare text, its source and id still tell the item.
        source = task.file, task.sheet, task.dataset, task.generator, str(task.settings), item.id
        repeats[item.task_set, item.text] += 1
        content = (item.text, repeats[item.task_set, item.text]) if item.text else item.key
        number = numbers.setdefault(content, len(numbers))
        earlier = by_source.setdefault(source, number)
        found[item.task_set, item.id] = earlier if item.text and not is_bare(item) else number
    return [found[item.task_set, item.id] for item in items]
