"""An older recording's answers on a newer one's terms: its names, and its gold."""

import dataclasses
from typing import Annotated

from msgspec.structs import replace

from toolkit.outcomes.outcome import Run
from toolkit.scores import columns
from toolkit.scores.columns import FLAG, TEXT, Column, Row
from toolkit.scores.grid import Grid, build_grid
from toolkit.study.item import Item, Question
from toolkit.study.renames import (
    Names,
    current_name,
    earlier_models,
    earlier_task_sets,
    renamed_items,
    renamed_study,
    with_namesakes,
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
    """Of models, and of task sets. A model that now asks another id is still its namesake."""
    return (
        with_namesakes(earlier_models(old.study, new.study), old.first_runs, new.first_runs),
        with_namesakes(earlier_task_sets(old.items, new.items), old.levels, new.levels),
    )


def on_new_terms(
    old: Grid, new: Grid, models: Names, task_sets: Names
) -> tuple[Grid, list[RelabelledRow]]:
    twins = {item.key: item for item in new.items}
    items = [_named_as(item, twins.get(item.key)) for item in renamed_items(old.items, task_sets)]
    relabelled = _relabelled(items, new)

    def regraded(item: Item, question: Question) -> Question:
        row = relabelled.get((item.task_set, item.id, question.name))
        if row:
            return replace(question, gold=row.new if row.compared else None)
        twin = twins.get(item.key)
        if question.gold is None and twin and _is_same_text(item, twin):  # It was labelled since.
            alike = (
                q for q in twin.questions if (q.name, q.text) == (question.name, question.text)
            )
            return replace(question, gold=next((q.gold for q in alike), None))
        return question

    items = [replace(i, questions=tuple(regraded(i, q) for q in i.questions)) for i in items]
    names = {task.name: current_name(task.name, task_sets) or "" for task in old.study.tasks}
    runs = [
        _renamed(run, model, names)
        for run in old.runs
        if (model := current_name(run.model, models))
    ]
    grid = build_grid(renamed_study(old.study, models, task_sets), items, runs)
    return grid, list(relabelled.values())


def _named_as(old: Item, new: Item | None) -> Item:
    """A question whose name is gone takes the new one in its place, if it asks the same."""
    if not new or len(old.questions) != len(new.questions):
        return old
    kept = {q.name for q in old.questions} & {q.name for q in new.questions}

    def named(before: Question, now: Question) -> Question:
        same = len(old.questions) == 1 or (before.text and before.text == now.text)
        free = not {before.name, now.name} & kept
        return replace(before, name=now.name) if same and free else before

    return replace(old, questions=tuple(map(named, old.questions, new.questions)))


def _renamed(run: Run, model: str, task_sets: dict[str, str]) -> Run:
    outcomes = {
        key._replace(task_set=task_sets[key.task_set]): o for key, o in run.outcomes.items()
    }
    return dataclasses.replace(run, model=model, outcomes=outcomes)


def _relabelled(old: list[Item], new: Grid) -> dict[tuple[str, str, str], RelabelledRow]:
    """Each at its shortest padding, which comes first."""
    twins = {(entry.key, entry.question.name): entry for entry in new.entries}
    found: dict[tuple[str, str, str], RelabelledRow] = {}
    for item in old:
        for question in item.questions:
            twin = twins.get((item.key, question.name))
            if twin and _is_same_text(item, twin.item) and _is_corrected(question, twin.question):
                row = RelabelledRow(
                    task_set=item.task_set,
                    question=twin.name,
                    padding=item.padding,
                    item_id=item.id,
                    old=question.gold or "",
                    new=twin.question.gold or "",
                    compared=question.text == twin.question.text,
                )
                found.setdefault((item.task_set, item.id, question.name), row)
    return found


def _is_same_text(old: Item, new: Item) -> bool:
    """Look-alike padding is chosen by the label, so it is no part of the text."""
    return bare_text(old) == bare_text(new)


def _is_corrected(old: Question, new: Question) -> bool:
    """Whether it has another right answer, and not the same one by another name."""
    if old.gold is None or new.gold is None or old.gold == new.gold:
        return False
    meaning = old.options[old.gold]
    moved = meaning is not None and meaning == new.options[new.gold]
    # After a merge or a split too, one side could not have given the other's label.
    renamed = old.gold not in new.options or new.gold not in old.options
    return not new.text or not (moved or renamed)  # An import's options are only those seen.
