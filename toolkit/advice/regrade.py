"""Regrading an older recording with a newer one's names and right answers, for comparison."""

import dataclasses
from typing import Annotated

from msgspec.structs import replace

from toolkit.scores import columns
from toolkit.scores.columns import FLAG, TEXT, Column, Row
from toolkit.scores.grid import Grid, build_grid
from toolkit.scores.outcome import Run
from toolkit.study.item import Item, Question
from toolkit.study.renames import (
    Names,
    current_name,
    earlier_models,
    earlier_task_sets,
    renamed_items,
    renamed_study,
    with_same_names_matched,
)
from toolkit.study.tags import bare_text


class RelabelledRow(Row, kw_only=True):
    """One row for each item whose right label was corrected."""

    task_set: columns.TaskSetName
    question: columns.QuestionName
    padding: columns.Padding
    item_id: columns.ItemId
    old: Annotated[str, Column("Old", TEXT, "The right label before.")]
    new: Annotated[str, Column("New", TEXT, "The right label now.")]
    compared: Annotated[
        bool, Column("Compared", FLAG, "False if its question changed too, so that it is left out.")
    ]


def counterparts(old: Grid, new: Grid) -> tuple[Names, Names]:
    """Match the two recordings' models, and their task sets, across renames.

    Two models with the same name match, even if the newer one asks another model id.
    """
    return (
        with_same_names_matched(
            earlier_models(old.study, new.study), old.first_runs, new.first_runs
        ),
        with_same_names_matched(earlier_task_sets(old.items, new.items), old.levels, new.levels),
    )


def regrade_for_comparison(
    old: Grid, new: Grid, models: Names, task_sets: Names
) -> tuple[Grid, list[RelabelledRow]]:
    """Return the old grid with the new names and golds, and the labels that were corrected."""
    new_by_key = {item.key: item for item in new.items}
    items = [
        _with_new_question_names(item, new_by_key.get(item.key))
        for item in renamed_items(old.items, task_sets)
    ]
    relabelled = _relabelled_rows(items, new)

    def regraded(item: Item, question: Question) -> Question:
        row = relabelled.get((item.task_set, item.id, question.name))
        if row:
            return replace(question, gold=row.new if row.compared else None)
        counterpart = new_by_key.get(item.key)
        if question.gold is None and counterpart and _is_same_text(item, counterpart):
            # The item may have been labelled since the old recording.
            same_questions = (
                q
                for q in counterpart.questions
                if (q.name, q.text) == (question.name, question.text)
            )
            return replace(question, gold=next((q.gold for q in same_questions), None))
        return question

    items = [
        replace(item, questions=tuple(regraded(item, q) for q in item.questions)) for item in items
    ]
    names = {task.name: current_name(task.name, task_sets) or "" for task in old.study.tasks}
    runs = [
        _renamed_run(run, model, names)
        for run in old.runs
        if (model := current_name(run.model, models))
    ]
    grid = build_grid(renamed_study(old.study, models, task_sets), items, runs)
    return grid, list(relabelled.values())


def _with_new_question_names(old: Item, new: Item | None) -> Item:
    """Return the old item with each question that was only renamed under its new name."""
    if not new or len(old.questions) != len(new.questions):
        return old
    shared_names = {q.name for q in old.questions} & {q.name for q in new.questions}

    def renamed(before: Question, now: Question) -> Question:
        asks_the_same = len(old.questions) == 1 or (before.text and before.text == now.text)
        is_renamed = not {before.name, now.name} & shared_names
        return replace(before, name=now.name) if asks_the_same and is_renamed else before

    return replace(old, questions=tuple(map(renamed, old.questions, new.questions)))


def _renamed_run(run: Run, model: str, task_sets: dict[str, str]) -> Run:
    outcomes = {
        key._replace(task_set=task_sets[key.task_set]): outcome
        for key, outcome in run.outcomes.items()
    }
    return dataclasses.replace(run, model=model, outcomes=outcomes)


def _relabelled_rows(old: list[Item], new: Grid) -> dict[tuple[str, str, str], RelabelledRow]:
    """Return a row for each corrected label, by task set, item and question.

    Only the item's shortest padding, which comes first, is reported.
    """
    new_by_key = {(entry.key, entry.question.name): entry for entry in new.entries}
    rows: dict[tuple[str, str, str], RelabelledRow] = {}
    for item in old:
        for question in item.questions:
            counterpart = new_by_key.get((item.key, question.name))
            if (
                counterpart
                and _is_same_text(item, counterpart.item)
                and _is_corrected(question, counterpart.question)
            ):
                row = RelabelledRow(
                    task_set=item.task_set,
                    question=counterpart.name,
                    padding=item.padding,
                    item_id=item.id,
                    old=question.gold or "",
                    new=counterpart.question.gold or "",
                    compared=question.text == counterpart.question.text,
                )
                rows.setdefault((item.task_set, item.id, question.name), row)
    return rows


def _is_same_text(old: Item, new: Item) -> bool:
    """Compare two items' texts without their padding, since the label can choose that."""
    return bare_text(old) == bare_text(new)


def _is_corrected(old: Question, new: Question) -> bool:
    """Return whether the right answer changed, as opposed to being renamed or moved."""
    if old.gold is None or new.gold is None or old.gold == new.gold:
        return False
    meaning = old.options[old.gold]
    moved = meaning is not None and meaning == new.options[new.gold]
    # After a merge or a split too, one side could not have given the other's label.
    renamed = old.gold not in new.options or new.gold not in old.options
    return not new.text or not (moved or renamed)  # An import's options are only those seen.
