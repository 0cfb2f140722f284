"""Noticing that a host cut the input, from the token counts that it reports.

A tokenizer of its own changes how fast the count grows. Only a cut makes it stop, or fall.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from toolkit.scores.grid import Grid, Sheet
from toolkit.stats.summaries import Counts, Floats
from toolkit.study.item import Item

MIN_GROWTH_TOKENS = 200
MIN_ITEMS_AT_CEILING = 5
MOST_CHARS_PER_TOKEN = 7
"""Prose has 4 or 5."""
SHORT_CHARS = 1000
WINDOW_STEP = 1024
MARKER_TOKENS = 8
"""What a server may add to the part that it keeps."""
_REPEATS = re.compile(r"(\s)\s+|(.)\2{2,}")


def cut_task_sets(grid: Grid, sheet: Sheet) -> Iterator[tuple[str, int]]:
    """Each task set that seems cut, with the count that it was cut to."""
    items = [entry.item for entry in grid.entries]
    sizes = [i.state.tokens or i.padding or i.state.rough_tokens for i in items]
    unmeasured = not any(item.state.chars for item in items)
    sent, reported = np.array(sizes, np.float64), sheet.input_tokens
    known = reported > 0
    if not known.any():
        return
    lengths = np.array([item.state.chars for item in items], np.float64)
    # No short text is cut, so those show whether all of this model's counts are low.
    short = (lengths / np.maximum(reported, 1))[known & (lengths < SHORT_CHARS)]
    most_per_token = max(MOST_CHARS_PER_TOKEN, 1.5 * min(short.tolist(), default=0))
    most_chars = (reported + MIN_GROWTH_TOKENS) * most_per_token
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
            yield name, int(reported[rows[np.lexsort((reported[rows], sent[rows]))[-1]]])
        elif cut := (
            [r for r in rows[lengths[rows] > most_chars[rows]] if _chars(items[r]) > most_chars[r]]
            or _longest_tie(sent, reported, rows)
            or _at_a_window(sent, reported, rows)
        ):
            yield name, int(reported[cut].max())


def _chars(item: Item) -> int:
    """A run of spaces or dashes can be one token."""
    return len(_REPEATS.sub(r"\1\2", item.state.text))


def _longest_tie(sent: Floats, reported: Floats, rows: Counts) -> list[int]:
    """The longest items get one count: though their lengths differ, or else a round and low one.

    Ollama cuts to half of its window, so shorter items can get more.
    """
    longest = rows[np.argsort(-sent[rows], kind="stable")]
    tokens = reported[longest[0]]
    tied = longest[np.logical_and.accumulate(reported[longest] == tokens)]
    lengths_differ = len(tied) > 2 and np.ptp(sent[tied]) >= MIN_GROWTH_TOKENS
    is_round = tokens >= WINDOW_STEP and tokens % WINDOW_STEP <= MARKER_TOKENS
    fell = is_round and reported[rows[sent[rows] < sent[tied[-1]]]].max(initial=0) > 1.2 * tokens
    return tied.tolist() if lengths_differ or fell else []


def _at_a_window(sent: Floats, reported: Floats, rows: Counts) -> list[int]:
    """The model's highest count is round, as windows are, and it recurs or is less than we sent."""
    highest = np.nanmax(reported)
    there = rows[reported[rows] == highest]
    suspect = len(there) > 2 or (sent[there] > highest).any()
    return there.tolist() if highest % WINDOW_STEP == 0 and suspect else []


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
