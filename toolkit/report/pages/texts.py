"""Items' texts in a table's cell."""

from toolkit.errors import excerpt
from toolkit.report.view import View
from toolkit.study.tags import bare_text
from toolkit.study.tuning import ItemName

TEXT_CHARS = 200
HELD_OUT = "(held out)"


class Texts:
    """Each item's text without padding, unless the site is private or the item is held out."""

    def __init__(self, view: View) -> None:
        grid = view.replayed.grid
        shortest_last = () if view.private else reversed(grid.items)
        self._items = {(item.task_set, item.id): item for item in shortest_last}
        self.held_out = grid.held_out

    def whole(self, name: ItemName) -> str:
        if name not in self._items:
            return ""
        return HELD_OUT if name in self.held_out else bare_text(self._items[name])

    def opening(self, name: ItemName) -> str:
        return excerpt(self.whole(name), TEXT_CHARS)
