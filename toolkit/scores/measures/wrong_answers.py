"""Each wrong answer with its text, for a person or an optimiser. This table is not stored."""

from collections import Counter
from typing import Annotated

import numpy as np

from toolkit.scores import columns
from toolkit.scores.columns import COUNT, SCORE, TEXT, Column, ModelRow
from toolkit.scores.grid import NO_LABEL, Grid, RunAnswers
from toolkit.scores.scopes import Scope, shortest_scopes, single_question_scopes
from toolkit.study.tags import bare_text

_NO_PROBABILITY = "the model gave none"


class MistakeRow(ModelRow, kw_only=True):
    """One row for each wrong answer of a first run, at the shortest padding, unless held out."""

    item_id: columns.ItemId
    gold: columns.Gold
    answer: Annotated[str | None, Column("Answer", TEXT, "The model's.", "it was not valid")]
    probability: Annotated[
        float | None,
        Column("Probability", SCORE, "The probability of that answer.", _NO_PROBABILITY),
    ]
    gold_probability: Annotated[
        float | None, Column("Of the right label", SCORE, "Its probability.", _NO_PROBABILITY)
    ]
    alike: Annotated[
        int, Column("Alike", COUNT, "The rows of this model with the same gold and answer.")
    ] = 1
    text: Annotated[str, Column("Text", TEXT, "The item's state, without padding.")]


def wrong_answers(grid: Grid) -> list[MistakeRow]:
    """Return the wrong answers: the commonest confusions first, and in each the most confident."""
    held_out, codes = grid.held_out, grid.label_codes
    shown = np.array([entry.key[:2] not in held_out for entry in grid.entries], bool)
    table = []
    for scope in single_question_scopes(grid, shortest_scopes(grid)):
        for model, answers in grid.first_runs.items():
            wrong = (codes.golds != NO_LABEL) & (codes.choices[model] != codes.golds)
            rows = np.unique(
                scope.rows[(wrong & shown & answers.reached & answers.counted)[scope.rows]]
            )
            mistakes = [_mistake(grid, answers, scope, row) for row in rows.tolist()]
            sizes = Counter((row.gold, row.answer) for row in mistakes)
            for row in mistakes:
                row.alike = sizes[row.gold, row.answer]
            table += sorted(mistakes, key=lambda r: (r.gold, r.answer or "", -(r.probability or 0)))
    return sorted(table, key=lambda row: -row.alike)


def _mistake(grid: Grid, answers: RunAnswers, scope: Scope, row: int) -> MistakeRow:
    entry, answer = grid.entries[row], answers.by_row[row]
    gold, vector = entry.question.any_gold or "", answer.probabilities if answer else None
    return MistakeRow(
        model=answers.model,
        **scope.columns,
        item_id=entry.item.id,
        gold=gold,
        answer=answers.choices[row],
        probability=answer.confidence if answer else None,
        gold_probability=(vector or {}).get(gold),
        text=bare_text(entry.item),
    )
