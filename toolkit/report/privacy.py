"""Hiding labels on a private site where each item has its own, since those are part of its text."""

from toolkit.scores.grid import Grid, Row, Tables
from toolkit.study.item import Item

_BY_LABEL = ("confusion", "labels")
_LABEL_COLUMNS = {
    "suspect_items": ("gold", "choice"),
    "flips": ("gold", "old", "new"),
    "relabelled": ("old", "new"),
}


class Cover:
    """With no grid, it hides nothing."""

    def __init__(self, grid: Grid | None) -> None:
        self._items: dict[tuple[str, str], Item] = {}
        for task in grid.study.tasks if grid else ():
            items = [item for item in grid.items if item.task_set == task.name] if grid else []
            orders = {frozenset(item.options) for item in items}
            lone = len({item.id for item in items}) == 1 and not task.options
            if len(orders) > 1 or (lone and items[0].type == "choice"):
                self._items |= {(item.task_set, item.id): item for item in items}
        self.task_sets = {task_set for task_set, _ in self._items}

    def label(self, task_set: str, item_id: str, label: str | None) -> str | None:
        """The label, or else its place among the item's options."""
        if label is None or not (item := self._items.get((task_set, item_id))):
            return label
        options = list(item.options)
        return f"option {options.index(label) + 1}" if label in options else "no option"

    def tables(self, tables: Tables) -> Tables:
        if not self.task_sets:
            return tables
        return {
            name: [
                self._row(name, row) if row.get("task_set") in self.task_sets else row
                for row in rows
                if not (name in _BY_LABEL and row["task_set"] in self.task_sets)
            ]
            for name, rows in tables.items()
        }

    def _row(self, table: str, row: Row) -> Row:
        if table == "warnings" and row["kind"] == "same-answer":
            return row | {"text": f"{row['model']} gives nearly one answer on {row['task_set']}."}
        return row | {
            name: self.label(row["task_set"], row["item_id"], row[name])
            for name in _LABEL_COLUMNS.get(table, ())
        }
