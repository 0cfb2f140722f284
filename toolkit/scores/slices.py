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

MOST_SLICES = 20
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
            for model, sheet in grid.first_runs.items():
                scored = rows[sheet.scored[rows]]
                n, correct = len(scored), count(sheet.correct[scored])
                low, high = sample_of(grid, scored).interval(sheet.correct[scored])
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
    extras = [entry.item.extra for entry in grid.at(scope.rows)]
    for column in sorted({column for extra in extras for column in extra}):
        values = _grouped(_in_one_spelling([extra.get(column, "") for extra in extras]))
        for value in sorted(set(values)):
            yield column, value or "(empty)", scope.rows[np.array(values, dtype=object) == value]


def _in_one_spelling(values: list[str]) -> list[str]:
    """Stored figures rest on this, so it stays as it is however the tidying of labels changes."""

    def essence(value: str) -> str:
        folded = " ".join(unicodedata.normalize("NFC", value).casefold().split())
        return re.sub(r"^(\d+)\.0$|(\w)\.$", r"\1\2", folded)

    counts = Counter(values)
    commonest: dict[str, str] = {}
    by_use = sorted(counts, key=lambda value: (-counts[value], value.swapcase()))
    usual = {value: commonest.setdefault(essence(value), value) for value in by_use}
    return [usual[value] for value in values]


def _grouped(values: list[str]) -> list[str]:
    """Many numbers become bands; many words keep their commonest; free text is no slice."""
    counts = Counter(values)
    if len(counts) <= MOST_SLICES:
        return values
    try:
        numbers = {value: float(value) for value in counts if value}
    except ValueError:
        numbers = {}
    if numbers and all(map(math.isfinite, numbers.values())):
        ordered = sorted(filter(None, values), key=numbers.__getitem__)
        band_of: dict[str, int] = {}
        members: dict[int, list[str]] = {}
        for place, value in enumerate(ordered):
            band = band_of.setdefault(value, place * BANDS // len(ordered))
            members.setdefault(band, []).append(value)
        names = {band: f"{inside[0]} to {inside[-1]}" for band, inside in members.items()}
        return [value and names[band_of[value]] for value in values]
    kept = {value for value, times in counts.most_common(MOST_SLICES) if times > 1}
    return [value if value in kept else "(other)" for value in values] if kept else []
