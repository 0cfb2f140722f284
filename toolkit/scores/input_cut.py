"""Noticing that a host cut the input, from the token counts that it reports.

A tokenizer of its own changes how fast the count grows. Only a cut makes it stop.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from toolkit.scores.grid import Grid, Sheet
from toolkit.stats.summaries import Counts, Floats

MIN_GROWTH_TOKENS = 200
MIN_ITEMS_AT_CEILING = 5
CHARS_PER_TOKEN = 4


def cut_task_sets(grid: Grid, sheet: Sheet) -> Iterator[tuple[str, int]]:
    """Each task set that seems cut, with the highest count reported in it."""
    items = [entry.item for entry in grid.entries]
    sizes = [i.state.tokens or i.padding or len(i.state.text) // CHARS_PER_TOKEN for i in items]
    unmeasured = not any(item.state.text for item in items)
    sent, reported = np.array(sizes, np.float64), sheet.input_tokens
    known = reported > 0
    if not known.any():
        return
    for name, levels in grid.levels.items():
        by_level = [seen for rows in levels.values() if len(seen := rows[known[rows]])]
        if not by_level:
            continue
        rows = np.concatenate(by_level)
        if (
            _growth_stalls(sent, reported, by_level)
            or _ceiling_hides_sizes(sent[rows], reported[rows])
            or (unmeasured and len(levels) == 1 and _piles_up(reported[rows], reported[known]))
        ):
            yield name, int(reported[rows].max())


def _growth_stalls(sent: Floats, reported: Floats, by_level: list[Counts]) -> bool:
    """From one padding to the next, reported tokens grow far less than sent ones."""
    steepest = 0.0
    for shorter, longer in pairwise(by_level):
        growth = float(np.median(sent[longer]) - np.median(sent[shorter]))
        if growth < MIN_GROWTH_TOKENS / 4:
            continue
        slope = float(np.median(reported[longer]) - np.median(reported[shorter])) / growth
        least_slope = max(0.1, steepest / 2)
        if np.ptp(reported[longer]) == 0:  # One count for every item is suspect in itself.
            least_slope = max(0.1, steepest * 0.75) if steepest else 0.4
        if growth >= MIN_GROWTH_TOKENS and slope < least_slope:
            return True
        steepest = max(steepest, slope)
    return False


def _ceiling_hides_sizes(sent: Floats, reported: Floats) -> bool:
    """Texts of very different lengths all get the highest count."""
    sizes = sent[reported >= reported.max() * 0.995]
    spread = sizes.max() >= max(sizes.min() * 1.5, sizes.min() + MIN_GROWTH_TOKENS)
    return len(sizes) >= MIN_ITEMS_AT_CEILING and bool(spread)


def _piles_up(in_task_set: Floats, everywhere: Floats) -> bool:
    """With no texts to measure: counts vary from item to item, yet most here are the highest."""
    at_ceiling = int((in_task_set == everywhere.max()).sum())
    varied = len(np.unique(everywhere)) > 2 * MIN_ITEMS_AT_CEILING
    return varied and at_ceiling >= max(MIN_ITEMS_AT_CEILING, len(in_task_set) / 2)
