"""Where it goes wrong: `confusion`, `labels`, `slices` and `suspect_items`.

All use the first run, and each task set at its shortest padding.
"""

import math
from collections import Counter
from collections.abc import Iterator

import numpy as np

from toolkit.scores.grid import Answers, Grid, Row
from toolkit.scores.scopes import Scope, shortest_scopes
from toolkit.stats.calibration import CONFIDENT
from toolkit.stats.proportions import wilson_interval
from toolkit.stats.summaries import Counts, count, share
from toolkit.tasks.labels import usual_spellings

MOST_SLICES = 20
BANDS = 4


def _confusions(grid: Grid) -> Iterator[tuple[Row, Counter[tuple[str, str | None]]]]:
    for model, answers in grid.first_runs.items():
        for scope in shortest_scopes(grid):
            rows = scope.rows[answers.scored[scope.rows]].tolist()
            pairs = Counter((grid.items[row].label, answers.choices[row]) for row in rows)
            yield {"model": model, **scope.columns}, pairs


def confusion_table(grid: Grid) -> list[Row]:
    """A `choice` of None is a failed item."""
    return [
        names | {"gold": gold, "choice": choice, "n": n}
        for names, pairs in _confusions(grid)
        for (gold, choice), n in sorted(pairs.items(), key=str)
    ]


def labels_table(grid: Grid) -> list[Row]:
    table = []
    for names, pairs in _confusions(grid):
        truths = Counter(gold for gold, _ in pairs.elements())
        picks = Counter(choice for _, choice in pairs.elements() if choice is not None)
        for label in sorted(truths | picks):
            correct = pairs[label, label]
            table.append(
                names
                | {"label": label, "n": truths[label], "chosen": picks[label], "correct": correct}
                | {"precision": share(correct, picks[label])}
                | {"recall": share(correct, truths[label])}
            )
    return table


def slices_table(grid: Grid) -> list[Row]:
    table = []
    for scope in shortest_scopes(grid):
        for column, value, rows in _slices(grid, scope):
            for model, answers in grid.first_runs.items():
                n, correct = count(answers.scored[rows]), count(answers.correct[rows])
                low, high = wilson_interval(correct, n)
                table.append(
                    {"model": model, **scope.columns, "column": column, "value": value, "n": n}
                    | {"correct": correct, "accuracy": share(correct, n)}
                    | {"accuracy_low": low, "accuracy_high": high}
                )
    return table


def _slices(grid: Grid, scope: Scope) -> Iterator[tuple[str, str, Counts]]:
    extras = [grid.items[row].extra for row in scope.rows.tolist()]
    for column in sorted({column for extra in extras for column in extra}):
        typed = [extra.get(column, "") for extra in extras]
        values = _grouped(list(map(usual_spellings(typed).__getitem__, typed)))
        for value in sorted(set(values)):
            yield column, value or "(empty)", scope.rows[np.array(values, dtype=object) == value]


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


def suspect_items_table(grid: Grid) -> list[Row]:
    """Items that every model gets wrong, confidently where it gives a probability."""
    runs = list(grid.first_runs.values())
    suspect = np.all([a.valid & ~a.correct & ~(a.confidence < CONFIDENT) for a in runs], axis=0)
    suspect &= np.any([answers.has_probability for answers in runs], axis=0)
    return [
        scope.columns | _suspect(grid, runs, row)
        for scope in shortest_scopes(grid)
        for row in scope.rows[suspect[scope.rows]].tolist()
    ]


def _suspect(grid: Grid, runs: list[Answers], row: int) -> Row:
    [(choice, models)] = Counter(answers.choices[row] for answers in runs).most_common(1)
    lowest = min(float(a.confidence[row]) for a in runs if a.has_probability[row])
    item = grid.items[row]
    return {
        "item_id": item.id,
        "gold": item.label,
        "choice": choice,
        "models": models,
        "lowest_confidence": lowest,
    }
