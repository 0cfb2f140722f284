"""What a private site leaves out of its tables."""

from msgspec.structs import replace

from toolkit.advice.drift import Diff, FlipRow
from toolkit.advice.regrade import RelabelledRow
from toolkit.scores.grid import WHOLE, Entry, Grid
from toolkit.scores.harms import HarmRow
from toolkit.scores.mistakes import SuspectRow
from toolkit.scores.tables import Tables
from toolkit.scores.warnings import WarningRow
from toolkit.study.item import Question
from toolkit.study.schema import TaskSet

_Asked = tuple[str, str | None, str]
"""A task set, a question and an item's id."""


def _asked(row: FlipRow | RelabelledRow | SuspectRow) -> _Asked:
    return row.task_set, row.question, row.item_id


def _own_options(task: TaskSet, entries: list[Entry]) -> bool:
    """Of one item alone, options that the study does not declare may be its own."""
    question = entries[0].question
    declared = task.questions.get(question.name, task).options or question.type == "yes-no"
    lone = len(entries) == 1 and entries[0].place != WHOLE and not declared
    return lone or len({frozenset(entry.question.options) for entry in entries}) > 1


class Cover:
    """Hides labels where each item has its own, since those are a part of its text."""

    def __init__(self, grid: Grid, *, private: bool) -> None:
        self._private = private
        self._questions: dict[_Asked, Question] = {}
        for task in grid.study.tasks if private else ():
            entries = {
                name: grid.at(rows[min(rows)]) for name, rows in grid.parts[task.name].items()
            }
            if any(_own_options(task, some) for some in entries.values()):
                self._questions |= {
                    (task.name, entry.name, entry.item.id): entry.question
                    for some in entries.values()
                    for entry in some
                }
        self.task_sets = {task_set for task_set, _, _ in self._questions}

    def label(self, asked: _Asked, label: str | None) -> str | None:
        """The label, or else its place among the item's options."""
        if label is None or not (question := self._questions.get(asked)):
            return label
        if not (options := list(question.options)):
            return "(private)"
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
            harms=self.harms(tables.harms),
            warnings=list(map(self._warning, tables.warnings)),
        )

    def harms(self, rows: list[HarmRow]) -> list[HarmRow]:
        """That there is a harm is never hidden."""
        if not self._private:
            return list(rows)
        hidden = ("slice", "label") if self.task_sets else ("slice",)
        return [replace(row, name="(private)") if row.kind in hidden else row for row in rows]

    def diff(self, diff: Diff, older: "Cover") -> Diff:
        if not self._private:
            return diff

        def old(row: FlipRow | RelabelledRow) -> str | None:
            was_own = older.task_sets and row.task_set not in self.task_sets
            return "(private)" if was_own else self.label(_asked(row), row.old)

        flips = [
            replace(
                row,
                gold=self.label(_asked(row), row.gold),
                old=old(row),
                new=self.label(_asked(row), row.new),
            )
            for row in diff.flips
        ]
        relabelled = [
            replace(
                row,
                old=old(row),
                new=self.label(_asked(row), row.new),
            )
            for row in diff.relabelled
        ]
        keys = [replace(row, change=row.change.partition(": ")[0]) for row in diff.changes]
        return replace(diff, flips=flips, relabelled=relabelled, changes=keys)

    def _suspect(self, row: SuspectRow) -> SuspectRow:
        gold, choice = (self.label(_asked(row), x) for x in (row.gold, row.choice))
        return replace(row, gold=gold, choice=choice)

    def _warning(self, row: WarningRow) -> WarningRow:
        if row.kind == "same-answer" and row.task_set in self.task_sets:
            return replace(row, text=f"{row.model} gives nearly one answer on {row.task_set}.")
        return row
