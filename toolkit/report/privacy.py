"""What a private site may show. A key or a table that is not listed here is left out."""

from typing import Any

from msgspec.structs import replace

from toolkit.advice.drift import Diff, FlipRow
from toolkit.advice.regrade import RelabelledRow
from toolkit.scores.grid import WHOLE, Entry, Grid
from toolkit.scores.measures.mistakes import SuspectRow
from toolkit.scores.measures.warnings import WarningRow
from toolkit.scores.promises.harms import HarmRow
from toolkit.scores.tables import Tables
from toolkit.study.changes import NAMED_SECTIONS, Change, KeyChange
from toolkit.study.item import Question
from toolkit.study.schema import Model, NamedQuestion, Section, Study, Subset, TaskSet

_SHOWN_KEYS: dict[type[Section], tuple[str, ...]] = {
    Study: (
        *("title", "seed", "tasks", "models", "record", "scoring"),
        *("families", "subsets", "pools", "recommend"),
    ),
    TaskSet: (
        *("name", "dataset", "generator", "settings", "type", "questions", "size", "balanced"),
        *("tuning", "padding", "pad_with", "position", "tag_unpadded", "rotations"),
        *("swap", "credit"),
    ),
    NamedQuestion: ("type",),
    Model: (
        *("name", "title", "service", "model", "group", "provider", "runs", "kept_runs"),
        *("price", "reply", "effort", "thinking", "max_tokens", "concurrency"),
    ),
    Subset: ("name", "task_set"),
}
"""The other sections hold only numbers, fixed words, labels and the names of models and sets."""
_SHOWN_TABLES = (
    *("results", "baselines", "agreement", "comparisons", "repeatability", "lengths", "pools"),
    *("calibration", "reliability", "risk_coverage", "thresholds", "guards", "cascades"),
    *("verdicts", "frontiers", "ordinal", "ordinal_comparisons", "option_order", "wordings"),
    *("rot", "rot_contrasts", "safe_lengths", "sensitivity", "sensitivity_comparisons"),
    *("watch", "label_shifts"),
    *("failures", "served", "spend", "looks", "standings"),
)
"""These are shown whole. `PrivacyFilter.tables` adds those that are shown in part."""
_HIDDEN = "(private)"

_QuestionKey = tuple[str, str | None, str]
"""A task set, a question and an item's id."""


def _with_shown_keys(value: Any) -> Any:
    """Return a part of the study with only the keys that a private site may show."""
    if isinstance(value, list):
        return list(map(_with_shown_keys, value))
    if isinstance(value, dict):
        return {name: _with_shown_keys(inner) for name, inner in value.items()}
    if type(value) not in _SHOWN_KEYS:
        return value
    keys = {key: _with_shown_keys(getattr(value, key)) for key in _SHOWN_KEYS[type(value)]}
    if isinstance(value, NamedQuestion):
        keys["question"] = ""
    elif isinstance(value, Model) and value.skip:
        keys["skip"] = "the reason is private"
    return type(value)(**keys)


def _without_values(change: Change) -> Change:
    """Return a change with no values, and with no keys below the study file's own."""
    if not isinstance(change, KeyChange):
        return change
    path = change.path[: 3 if change.path[0] in NAMED_SECTIONS else 2]
    return KeyChange(path, "changed") if change.kind == "set" or path != change.path else change


def _question_key(row: FlipRow | RelabelledRow | SuspectRow) -> _QuestionKey:
    return row.task_set, row.question, row.item_id


def _has_per_item_options(task: TaskSet, entries: list[Entry]) -> bool:
    """Return whether the options differ from item to item.

    With only one item, options that the study does not declare are taken to differ.
    """
    question = entries[0].question
    declared = task.questions.get(question.name, task).options or question.traits.is_yes_no
    is_lone_and_undeclared = (
        len(entries) == 1 and entries[0].question_index != WHOLE and not declared
    )
    return (
        is_lone_and_undeclared or len({frozenset(entry.question.options) for entry in entries}) > 1
    )


class PrivacyFilter:
    """Removes what a private site may not show, and passes everything on for a public one.

    Options that differ from item to item count as a part of the item's text.
    """

    def __init__(self, grid: Grid, *, private: bool) -> None:
        self._private = private
        self._questions: dict[_QuestionKey, Question] = {}
        for task in grid.study.tasks if private else ():
            entries = {
                name: grid.at(rows[min(rows)]) for name, rows in grid.parts[task.name].items()
            }
            if any(_has_per_item_options(task, group) for group in entries.values()):
                self._questions |= {
                    (task.name, entry.name, entry.item.id): entry.question
                    for group in entries.values()
                    for entry in group
                }
        self.per_item_option_sets = {task_set for task_set, _, _ in self._questions}

    def label(self, key: _QuestionKey, label: str | None) -> str | None:
        """Return a label, or its number among the item's options if the label is private."""
        if label is None or not (question := self._questions.get(key)):
            return label
        if not (options := list(question.options)):
            return _HIDDEN
        return f"option {options.index(label) + 1}" if label in options else "no option"

    def study(self, study: Study) -> Study:
        shown: Study = _with_shown_keys(study) if self._private else study
        return shown

    def changes(self, changes: list[Change]) -> list[Change]:
        return list(dict.fromkeys(map(_without_values, changes))) if self._private else changes

    def tables(self, tables: Tables) -> Tables:
        if not self._private:
            return tables
        return Tables(
            **{name: getattr(tables, name) for name in _SHOWN_TABLES},
            confusion=[
                row for row in tables.confusion if row.task_set not in self.per_item_option_sets
            ],
            labels=[row for row in tables.labels if row.task_set not in self.per_item_option_sets],
            judges=[
                replace(row, weakest_label=None)
                if row.task_set in self.per_item_option_sets
                else row
                for row in tables.judges
            ],
            rates=[] if self.per_item_option_sets else tables.rates,
            splits=[row for row in tables.splits if row.task_set not in self.per_item_option_sets],
            audits=[replace(row, file=None) for row in tables.audits],
            suspect_items=list(map(self._suspect, tables.suspect_items)),
            harms=self.harms(tables.harms),
            warnings=list(map(self._warning, tables.warnings)),
        )

    def harms(self, rows: list[HarmRow]) -> list[HarmRow]:
        """Return the harms with private names hidden. That there is a harm is never hidden."""
        if not self._private:
            return list(rows)
        hidden = ("slice", "label") if self.per_item_option_sets else ("slice",)
        return [replace(row, name=_HIDDEN) if row.kind in hidden else row for row in rows]

    def diff(self, diff: Diff, older: "PrivacyFilter") -> Diff:
        if not self._private:
            return diff

        def old(row: FlipRow | RelabelledRow) -> str | None:
            was_per_item = (
                older.per_item_option_sets and row.task_set not in self.per_item_option_sets
            )
            return _HIDDEN if was_per_item else self.label(_question_key(row), row.old)

        flips = [
            replace(
                row,
                gold=self.label(_question_key(row), row.gold),
                old=old(row),
                new=self.label(_question_key(row), row.new),
            )
            for row in diff.flips
        ]
        relabelled = [
            replace(
                row,
                old=old(row),
                new=self.label(_question_key(row), row.new),
            )
            for row in diff.relabelled
        ]
        return replace(diff, flips=flips, relabelled=relabelled, changes=[])

    def _suspect(self, row: SuspectRow) -> SuspectRow:
        gold, choice = (self.label(_question_key(row), x) for x in (row.gold, row.choice))
        return replace(row, gold=gold, choice=choice)

    def _warning(self, row: WarningRow) -> WarningRow:
        if row.kind == "same-answer" and row.task_set in self.per_item_option_sets:
            return replace(row, text=f"{row.model} gives nearly one answer on {row.task_set}.")
        return row
