"""`slices`: accuracy by the task file's other columns."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from typing import Annotated

import numpy as np

from toolkit.scores import columns
from toolkit.scores.columns import ModelRow, key
from toolkit.scores.grid import Grid
from toolkit.scores.sampling import sample_of
from toolkit.scores.scopes import Scope, measurable, shortest_scopes
from toolkit.stats.summaries import Counts, count, share

MAX_SLICES = 20
BANDS = 4


class SliceRow(ModelRow, kw_only=True):
    """One row for each value of each extra column, at the task set's shortest padding."""

    column: Annotated[str, key("Column", "A column of the task file.")]
    value: Annotated[
        str,
        key("Value", "Past 20 values, numbers form four bands and words keep the commonest 20."),
    ]
    n: columns.Scored
    correct: columns.Correct
    accuracy: columns.Accuracy
    accuracy_low: columns.AccuracyLow
    accuracy_high: columns.RateHigh


def slices_table(grid: Grid) -> list[SliceRow]:
    table = []
    for scope in measurable(grid, shortest_scopes(grid)):
        for column, value, rows in slices_of(grid, scope):
            for model, answers in grid.first_runs.items():
                scored = rows[answers.scored[rows]]
                n, correct = len(scored), count(answers.correct[scored])
                low, high = sample_of(grid, scored).interval(answers.correct[scored])
                row = SliceRow(
                    model=model,
                    **scope.columns,
                    column=column,
                    value=value,
                    n=n,
                    correct=correct,
                    accuracy=share(correct, n),
                    accuracy_low=low,
                    accuracy_high=high,
                )
                table.append(row)
    return table


def slices_of(grid: Grid, scope: Scope) -> Iterator[tuple[str, str, Counts]]:
    """Yield each extra column, each of its values, and the scope's rows that have that value."""
    extras = [entry.item.extra for entry in grid.at(scope.rows)]
    for column in sorted({column for extra in extras for column in extra}):
        values = _grouped(_in_one_spelling([extra.get(column, "") for extra in extras]))
        for value in sorted(set(values)):
            yield column, value or "(empty)", scope.rows[np.array(values, dtype=object) == value]


def _in_one_spelling(values: list[str]) -> list[str]:
    """Replace each value with the commonest spelling of it.

    Stored figures depend on this, so it must not follow changes in how labels are tidied.
    """

    def normalised(value: str) -> str:
        folded = " ".join(unicodedata.normalize("NFC", value).casefold().split())
        return re.sub(r"^(\d+)\.0$|(\w)\.$", r"\1\2", folded)

    counts = Counter(values)
    commonest: dict[str, str] = {}
    by_use = sorted(counts, key=lambda value: (-counts[value], value.swapcase()))
    usual = {value: commonest.setdefault(normalised(value), value) for value in by_use}
    return [usual[value] for value in values]


def _grouped(values: list[str]) -> list[str]:
    """Return a slice's name for each value, where a column has too many distinct values.

    Numbers become bands, and words keep the commonest. Free text gives no slices.
    """
    counts = Counter(values)
    if len(counts) <= MAX_SLICES:
        return values
    try:
        numbers = {value: float(value) for value in counts if value}
    except ValueError:
        numbers = {}
    if numbers and all(map(math.isfinite, numbers.values())):
        ordered = sorted(filter(None, values), key=numbers.__getitem__)
        band_of: dict[str, int] = {}
        members: dict[int, list[str]] = {}
        for index, value in enumerate(ordered):
            band = band_of.setdefault(value, index * BANDS // len(ordered))
            members.setdefault(band, []).append(value)
        names = {band: f"{inside[0]} to {inside[-1]}" for band, inside in members.items()}
        return [value and names[band_of[value]] for value in values]
    kept = {value for value, times in counts.most_common(MAX_SLICES) if times > 1}
    return [value if value in kept else "(other)" for value in values] if kept else []
