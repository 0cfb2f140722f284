"""Whether the labelled items could be a random part of all that the models judged."""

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
    """An item on which the raters tie is labelled too, although it has no gold."""
    return np.array([bool(e.question.gold or e.question.ratings) for e in grid.at(rows)], bool)


def is_shown_not_random(grid: Grid, rows: Counts) -> bool:
    """Whether some model's answers on the labelled rows differ from its answers on all of them."""
    p_values = [p for model in grid.first_runs for p in _p_of_each_answer(grid, rows, model)]
    return any(p * len(p_values) <= MAX_FALSE_ALARM_PROBABILITY for p in p_values)


def _p_of_each_answer(grid: Grid, rows: Counts, model: str) -> Iterator[float]:
    choices, rows = grid.label_codes.choices[model], look_at(grid, rows, [model]).rows
    rows = rows[choices[rows] != NO_LABEL]
    labelled = rows[has_label(grid, rows)]
    if 0 < len(labelled) < len(rows):
        part = sample_of(grid, labelled, is_labelled_part=True)
        for code in np.unique(choices[rows]):
            share = count(choices[rows] == code) / len(rows)
            yield random_part_p(choices[labelled] == code, part, share)
