"""Testing whether the labelled items could be a random sample of all that the models judged."""

from collections.abc import Iterator

import numpy as np

from toolkit.scores.grid import NO_LABEL, Grid
from toolkit.scores.looks import look_at
from toolkit.scores.sampling import sample_of
from toolkit.stats.corrected_rate import random_part_p
from toolkit.stats.summaries import Counts, Flags, count

MAX_FALSE_ALARM_PROBABILITY = 0.001
NOT_RANDOM = "the labelled items are shown not to be a random part"


def has_label(grid: Grid, rows: Counts) -> Flags:
    """Return which rows people labelled. A tie between raters counts, though it has no gold."""
    return np.array([bool(e.question.gold or e.question.ratings) for e in grid.at(rows)], bool)


def is_shown_not_random(grid: Grid, rows: Counts) -> bool:
    """Return whether some model answers the labelled rows differently from the rows as a whole."""
    p_values = [p for model in grid.first_runs for p in _p_of_each_answer(grid, rows, model)]
    return any(p * len(p_values) <= MAX_FALSE_ALARM_PROBABILITY for p in p_values)


def _p_of_each_answer(grid: Grid, rows: Counts, model: str) -> Iterator[float]:
    """Yield, for each label that the model gives, a p value for its share of the labelled rows."""
    choices, rows = grid.label_codes.choices[model], look_at(grid, rows, [model]).rows
    rows = rows[choices[rows] != NO_LABEL]
    labelled = rows[has_label(grid, rows)]
    if 0 < len(labelled) < len(rows):
        part = sample_of(grid, labelled, is_labelled_part=True)
        for code in np.unique(choices[rows]):
            share = count(choices[rows] == code) / len(rows)
            yield random_part_p(choices[labelled] == code, part, share)
