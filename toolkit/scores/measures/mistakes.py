"""`confusion`, `labels` and `suspect_items`: where the models go wrong.

All use the first run, and each task set at its shortest padding.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Annotated

import numpy as np

from toolkit.protocols.reading import Answer
from toolkit.scores import columns
from toolkit.scores.columns import (
    AMOUNT,
    COUNT,
    RATE,
    SCORE,
    TEXT,
    WILSON,
    Column,
    ModelRow,
    Row,
    high_end,
    key,
    low_end,
)
from toolkit.scores.grid import NO_LABEL, Grid, RunAnswers
from toolkit.scores.sampling import Mix, sample_of
from toolkit.scores.scopes import Scope, shortest_scopes, single_question_scopes
from toolkit.stats.calibration import CONFIDENT
from toolkit.stats.summaries import count

_UNCHOSEN, _ABSENT = "the label was never chosen", "no item has this label"
_NO_PROBABILITY = "no model gave a probability"
MAX_SUSPECT_VOTE_SHARE = 1 / 3


class ConfusionRow(ModelRow, kw_only=True):
    """One row for each pair of a right label and an answer, at the shortest padding."""

    gold: Annotated[str, key("Right label", "The right answer.")]
    choice: Annotated[str | None, key("Chosen", "The model's.", undefined="the item failed")]
    n: Annotated[int, Column("Items", COUNT, "The items with that pair.")]


class LabelRow(ModelRow, kw_only=True):
    """One row for each label, at the shortest padding."""

    label: Annotated[str, key("Label", "An option that is some item's gold, or was chosen.")]
    n: Annotated[int, Column("Items", COUNT, "The items for which it is right.")]
    chosen: Annotated[int, Column("Chosen", COUNT, "The items for which it was chosen.")]
    correct: Annotated[int, Column("Correct", COUNT, "The items for which it was rightly chosen.")]
    precision: Annotated[
        float | None,
        Column("Precision", RATE, "`correct` over `chosen`.", _UNCHOSEN),
    ]
    precision_low: Annotated[float | None, low_end(WILSON, RATE, _UNCHOSEN)]
    precision_high: Annotated[float | None, high_end(RATE, _UNCHOSEN)]
    recall: Annotated[float | None, Column("Recall", RATE, "`correct` over `n`.", _ABSENT)]
    recall_low: Annotated[float | None, low_end(WILSON, RATE, _ABSENT)]
    recall_high: Annotated[float | None, high_end(RATE, _ABSENT)]


class SuspectRow(Row, kw_only=True):
    """One row for each item whose label the models vote against, the greatest weight first.

    Each model that answered has one vote, split by its probabilities. The label has at most a
    third of the votes, and the commonest wrong answer at least 0.9 of a vote. One model alone
    counts only if it gave a probability.
    """

    task_set: columns.TaskSetName
    question: columns.QuestionName
    padding: columns.Padding
    item_id: columns.ItemId
    gold: columns.Gold
    choice: Annotated[str, Column("Chosen", TEXT, "The commonest wrong answer.")]
    models: Annotated[int, Column("Models", COUNT, "How many models gave it.")]
    lowest_confidence: Annotated[
        float | None,
        Column("Lowest confidence", SCORE, "Among all the models' answers.", _NO_PROBABILITY),
    ]
    weight: Annotated[
        float, Column("Weight", AMOUNT, "The votes for that answer, less those for the label.")
    ]


def _confusions(grid: Grid) -> Iterator[tuple[str, Scope, Counter[tuple[str, str | None]]]]:
    """Yield each model and scope, with how often each pair of a gold and a choice occurs."""
    for model, answers in grid.first_runs.items():
        for scope in single_question_scopes(grid, shortest_scopes(grid)):
            rows = scope.rows[answers.scored[scope.rows]].tolist()
            pairs = ((grid.entries[row].question.gold or "", answers.choices[row]) for row in rows)
            yield model, scope, Counter(pairs)


def _label_order(grid: Grid, scope: Scope) -> Callable[[str | None], int]:
    """Return a sort key that puts a score's labels in order of level. Other labels all tie."""
    question = grid.entries[scope.rows[0]].question
    levels = {label: index for index, label in enumerate(question.levels)}
    return lambda label: levels.get(label or "", len(levels))


def confusion_table(grid: Grid) -> list[ConfusionRow]:
    table = []
    for model, scope, pairs in _confusions(grid):
        rank = _label_order(grid, scope)
        cells = sorted((rank(g), rank(c), str((g, c)), g, c, n) for (g, c), n in pairs.items())
        table += [
            ConfusionRow(model=model, **scope.columns, gold=gold, choice=choice, n=n)
            for *_, gold, choice, n in cells
        ]
    return table


def labels_table(grid: Grid, mix: Mix | None = None) -> list[LabelRow]:
    """Return each label's precision and recall. With `mix`, they are weighted to production.

    The stored table is never weighted.
    """
    return [
        row
        for answers in grid.first_runs.values()
        for scope in single_question_scopes(grid, shortest_scopes(grid))
        for row in _label_rows(grid, answers, scope, mix)
    ]


def _label_rows(
    grid: Grid, answers: RunAnswers, scope: Scope, mix: Mix | None
) -> Iterator[LabelRow]:
    codes, rows = grid.label_codes, scope.rows[answers.scored[scope.rows]]
    golds, choices = codes.golds[rows], codes.choices[answers.model][rows]
    sample = mix.sample(rows) if mix else sample_of(grid, rows)
    code_of = {
        codes.labels[code] or "": code for code in {*golds.tolist(), *choices.tolist()} - {NO_LABEL}
    }
    for label in sorted(sorted(code_of), key=_label_order(grid, scope)):
        is_gold, is_chosen = golds == code_of[label], choices == code_of[label]
        precision = sample.where(is_chosen).interval(is_gold[is_chosen])
        recall = sample.where(is_gold).interval(is_chosen[is_gold])
        yield LabelRow(
            model=answers.model,
            **scope.columns,
            label=label,
            n=count(is_gold),
            chosen=count(is_chosen),
            correct=count(is_gold & is_chosen),
            precision=sample.share(is_gold, among=is_chosen),
            precision_low=precision.low,
            precision_high=precision.high,
            recall=sample.share(is_chosen, among=is_gold),
            recall_low=recall.low,
            recall_high=recall.high,
        )


def suspect_items_table(grid: Grid) -> list[SuspectRow]:
    runs = list(grid.first_runs.values())
    # Right answers alone give most labels too many votes, so only a few vectors are read.
    answered = np.sum([answers.valid for answers in runs], axis=0)
    min_votes = sum(np.nan_to_num(answers.confidence, nan=1) * answers.correct for answers in runs)
    is_doubted = np.any([answers.valid & ~answers.correct for answers in runs], axis=0)
    is_doubted &= grid.labelled & (min_votes <= answered / 2)
    suspects = (
        _suspect(grid, runs, scope, row)
        for scope in single_question_scopes(grid, shortest_scopes(grid))
        for row in np.unique(scope.rows[is_doubted[scope.rows]]).tolist()
    )
    return sorted(filter(None, suspects), key=lambda row: -row.weight)


def _suspect(grid: Grid, runs: list[RunAnswers], scope: Scope, row: int) -> SuspectRow | None:
    """Return the item's row if the models outvote its label."""
    gold = grid.entries[row].question.gold or ""
    valid = [answer for answers in runs if (answer := answers.by_row[row]) and answer.choice]
    wrong = Counter(answer.choice or "" for answer in valid if answer.choice != gold)
    [(choice, n_models)] = wrong.most_common(1)
    for_gold, for_choice = _votes(valid, gold), _votes(valid, choice)
    confidences = [answer.confidence for answer in valid if answer.confidence is not None]
    is_outvoted = for_gold <= len(valid) * MAX_SUSPECT_VOTE_SHARE and for_choice >= CONFIDENT
    if not is_outvoted or not (confidences or len(valid) > 1):
        return None
    return SuspectRow(
        **scope.columns,
        item_id=grid.entries[row].item.id,
        gold=gold,
        choice=choice,
        models=n_models,
        lowest_confidence=min(map(float, confidences), default=None),
        weight=for_choice - for_gold,
    )


def _votes(answers: list[Answer], label: str) -> float:
    """Add up the label's probabilities. An answer with no vector gives only to its choice."""

    def vote(answer: Answer) -> float:
        if answer.probabilities:
            return answer.probabilities.get(label, 0)
        weight = 1 if answer.confidence is None else answer.confidence
        return weight if answer.choice == label else 0

    return math.fsum(map(vote, answers))
