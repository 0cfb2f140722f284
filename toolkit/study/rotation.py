"""The orders in which an item's options, or a pair's candidates, are asked."""

from collections.abc import Iterable

from toolkit.study.item import Item, Key
from toolkit.study.schema import Study


def with_rotations(items: Iterable[Item], study: Study) -> dict[Key, Item]:
    """Return each item in each order in which it is asked, by key.

    Rotations are spread evenly over the options. A pair is also asked swapped.
    """
    rotations = {task.name: task.rotations for task in study.tasks}
    asked = {}
    for item in items:
        asked[item.key] = item
        if item.swapped:
            swapped = item.as_swapped(item.swapped)
            asked[swapped.key] = swapped
        orders = min(rotations.get(item.task_set, 1), item.max_rotatable_options)
        for order in range(1, orders):
            rotated = item.rotated(order * item.max_rotatable_options // orders)
            asked[rotated.key] = rotated
    return asked
