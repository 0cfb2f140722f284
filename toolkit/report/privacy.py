"""What a private site leaves out of its tables."""

from msgspec.structs import replace

from toolkit.advice.drift import Diff
from toolkit.scores.grid import Grid
from toolkit.scores.mistakes import SuspectRow
from toolkit.scores.tables import Tables
from toolkit.scores.warnings import WarningRow
from toolkit.study.item import Question


class Cover:
    """Hides labels where each item has its own, since those are a part of its text."""

    def __init__(self, grid: Grid, *, private: bool) -> None:
        self._private = private
        self._questions: dict[tuple[str, str], Question] = {}
        for task in grid.study.tasks if private else ():
            asked = {e.item.id: e.question for e in grid.entries if e.key.task_set == task.name}
            lone = len(asked) == 1 and not task.options and task.type != "yes-no"
            if lone or len({frozenset(question.options) for question in asked.values()}) > 1:
                self._questions |= {(task.name, item_id): q for item_id, q in asked.items()}
        self.task_sets = {task_set for task_set, _ in self._questions}

    def label(self, task_set: str, item_id: str, label: str | None) -> str | None:
        """The label, or else its place among the item's options."""
        if label is None or not (question := self._questions.get((task_set, item_id))):
            return label
        options = list(question.options)
        return f"option {options.index(label) + 1}" if label in options else "no option"

    def tables(self, tables: Tables) -> Tables:
        if not self._private:
            return tables
        return replace(
            tables,
            slices=[],
            confusion=[row for row in tables.confusion if row.task_set not in self.task_sets],
            labels=[row for row in tables.labels if row.task_set not in self.task_sets],
            suspect_items=list(map(self._suspect, tables.suspect_items)),
            warnings=list(map(self._warning, tables.warnings)),
        )

    def diff(self, diff: Diff, older: "Cover") -> Diff:
        if not self._private:
            return diff

        def old(task_set: str, item_id: str, label: str) -> str | None:
            was_own = older.task_sets and task_set not in self.task_sets
            return "(private)" if was_own else self.label(task_set, item_id, label)

        flips = [
            replace(
                row,
                gold=self.label(row.task_set, row.item_id, row.gold),
                old=old(row.task_set, row.item_id, row.old),
                new=self.label(row.task_set, row.item_id, row.new),
            )
            for row in diff.flips
        ]
        relabelled = [
            replace(
                row,
                old=old(row.task_set, row.item_id, row.old),
                new=self.label(row.task_set, row.item_id, row.new),
            )
            for row in diff.relabelled
        ]
        keys = [replace(row, change=row.change.partition(": ")[0]) for row in diff.changes]
        return replace(diff, flips=flips, relabelled=relabelled, changes=keys)

    def _suspect(self, row: SuspectRow) -> SuspectRow:
        gold, choice = (self.label(row.task_set, row.item_id, x) for x in (row.gold, row.choice))
        return replace(row, gold=gold, choice=choice)

    def _warning(self, row: WarningRow) -> WarningRow:
        if row.kind == "same-answer" and row.task_set in self.task_sets:
            return replace(row, text=f"{row.model} gives nearly one answer on {row.task_set}.")
        return row
