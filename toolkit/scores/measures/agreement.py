"""`agreement`: how often two models give the same answer, whether it is right or not."""

from collections.abc import Sequence
from itertools import combinations
from typing import Annotated

from toolkit.scores import columns
from toolkit.scores.columns import COUNT, RATE, WILSON, Column, Row, high_end, low_end
from toolkit.scores.grid import Grid
from toolkit.scores.measures.comparisons import ModelA, ModelB
from toolkit.scores.sampling import sample_of
from toolkit.scores.scopes import Scope, independent
from toolkit.stats.proportions import wilson_bounds
from toolkit.stats.summaries import count


class AgreementRow(Row, kw_only=True):
    """One row for each pair of models in each scope."""

    a: ModelA
    b: ModelB
    task_set: columns.TaskSetName
    question: columns.QuestionName
    padding: columns.Padding
    n: Annotated[int, Column("Both answered", COUNT, "The items with two valid answers.")]
    agreement: Annotated[
        float, Column("Agreement", RATE, "The share with the same answer. Both may be wrong.")
    ]
    low: Annotated[float, low_end(WILSON, RATE, "")]
    high: Annotated[float, high_end(RATE, "")]


def agreement_table(grid: Grid, scopes: Sequence[Scope]) -> list[AgreementRow]:
    if len(grid.first_runs) < 2:
        return []
    table = []
    for scope in independent(scopes):
        valid = {model: answers.valid[scope.rows] for model, answers in grid.first_runs.items()}
        choices = {model: codes[scope.rows] for model, codes in grid.label_codes.choices.items()}
        for a, b in combinations(valid, 2):
            if n := count(both := valid[a] & valid[b]):
                same = (choices[a] == choices[b])[both]
                low, high = wilson_bounds(*sample_of(grid, scope.rows[both]).effective_counts(same))
                row = AgreementRow(
                    a=a, b=b, **scope.columns, n=n, agreement=count(same) / n, low=low, high=high
                )
                table.append(row)
    return table
