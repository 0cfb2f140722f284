"""Detecting that a host truncated the input, from the token counts that it reports.

A different tokenizer changes how fast the count grows with length. Only truncation makes it stop
growing, or fall.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from toolkit.scores.grid import Grid, RunAnswers
from toolkit.stats.summaries import Counts, Floats
from toolkit.study.item import Item

MIN_GROWTH_TOKENS = 200
MIN_ITEMS_AT_CEILING = 5
MAX_CHARS_PER_TOKEN = 7
"""Prose has 4 or 5 characters per token, so more than this suggests truncation."""
MAX_SHORT_TEXT_CHARS = 1000
WINDOW_STEP_TOKENS = 1024
MAX_MARKER_TOKENS = 8
"""How many tokens a server may add to the part of the input that it keeps."""
_REPEATS = re.compile(r"(\s)\s+|(.)\2{2,}")


def cut_task_sets(grid: Grid, answers: RunAnswers) -> Iterator[tuple[str, int]]:
    """Yield each task set that seems truncated, with the token count that it was cut to."""
    items = [entry.item for entry in grid.entries]
    sizes = [i.state.tokens or i.padding or i.state.rough_tokens for i in items]
    has_no_texts = not any(item.state.chars for item in items)
    sent, reported = np.array(sizes, np.float64), answers.input_tokens
    known = reported > 0
    if not known.any():
        return
    lengths = np.array([item.state.chars for item in items], np.float64)
    # No short text is cut, so those show whether all of this model's counts are low.
    short_ratios = (lengths / np.maximum(reported, 1))[known & (lengths < MAX_SHORT_TEXT_CHARS)]
    max_per_token = max(MAX_CHARS_PER_TOKEN, 1.5 * min(short_ratios.tolist(), default=0))
    max_chars = (reported + MIN_GROWTH_TOKENS) * max_per_token
    for name, levels in grid.levels.items():
        by_level = [counted for rows in levels.values() if len(counted := rows[known[rows]])]
        if not by_level:
            continue
        rows = np.concatenate(by_level)
        if (
            _growth_stalls(sent, reported, by_level)
            or _one_count_for_many_sizes(sent[rows], reported[rows])
            or (
                has_no_texts
                and len(levels) == 1
                and _most_are_at_maximum(reported[rows], reported[known])
            )
        ):
            longest = rows[np.lexsort((reported[rows], sent[rows]))[-1]]
            yield name, int(reported[longest])
        elif cut := (
            [
                r
                for r in rows[lengths[rows] > max_chars[rows]]
                if _chars_without_repeats(items[r]) > max_chars[r]
            ]
            or _longest_with_one_count(sent, reported, rows)
            or _at_a_round_maximum(sent, reported, rows)
        ):
            yield name, int(reported[cut].max())


def _chars_without_repeats(item: Item) -> int:
    """Return the text's length with runs of one character collapsed, as a run can be one token."""
    return len(_REPEATS.sub(r"\1\2", item.state.searchable_text))


def _longest_with_one_count(sent: Floats, reported: Floats, rows: Counts) -> list[int]:
    """Return the longest rows if they share a token count that suggests truncation.

    It does if their lengths differ, or if the count is round and shorter items get more. Ollama
    cuts to half of its window, which has that effect.
    """
    longest = rows[np.argsort(-sent[rows], kind="stable")]
    tokens = reported[longest[0]]
    tied = longest[np.logical_and.accumulate(reported[longest] == tokens)]
    lengths_differ = len(tied) > 2 and np.ptp(sent[tied]) >= MIN_GROWTH_TOKENS
    is_round = tokens >= WINDOW_STEP_TOKENS and tokens % WINDOW_STEP_TOKENS <= MAX_MARKER_TOKENS
    fell = is_round and reported[rows[sent[rows] < sent[tied[-1]]]].max(initial=0) > 1.2 * tokens
    return tied.tolist() if lengths_differ or fell else []


def _at_a_round_maximum(sent: Floats, reported: Floats, rows: Counts) -> list[int]:
    """Return the rows at the model's highest count, if that count looks like a window.

    It does if it is round, and either recurs or is less than what was sent.
    """
    highest = np.nanmax(reported)
    at_highest = rows[reported[rows] == highest]
    is_suspect = len(at_highest) > 2 or (sent[at_highest] > highest).any()
    return at_highest.tolist() if highest % WINDOW_STEP_TOKENS == 0 and is_suspect else []


def _growth_stalls(sent: Floats, reported: Floats, by_level: list[Counts]) -> bool:
    """Return whether, between two paddings, reported tokens grow far less than sent ones."""
    steepest = 0.0
    for shorter, longer in pairwise(by_level):
        growth = float(np.median(sent[longer]) - np.median(sent[shorter]))
        if growth < MIN_GROWTH_TOKENS / 4:
            continue
        slope = float(np.median(reported[longer]) - np.median(reported[shorter])) / growth
        min_slope = max(0.1, steepest / 2)
        if np.ptp(reported[longer]) == 0:  # One count for every item is suspect in itself.
            min_slope = max(0.1, steepest * 0.75) if steepest else 0.4
        if growth >= MIN_GROWTH_TOKENS and slope < min_slope:
            return True
        steepest = max(steepest, slope)
    return False


def _one_count_for_many_sizes(sent: Floats, reported: Floats) -> bool:
    """Return whether texts of very different lengths all get the highest count."""
    sizes = sent[reported >= reported.max() * 0.995]
    sizes_differ = sizes.max() >= max(sizes.min() * 1.5, sizes.min() + MIN_GROWTH_TOKENS)
    return len(sizes) >= MIN_ITEMS_AT_CEILING and bool(sizes_differ)


def _most_are_at_maximum(in_task_set: Floats, everywhere: Floats) -> bool:
    """Return whether counts vary in the study, yet most in this task set are the highest.

    This is the only sign of truncation in an import that has no texts to measure.
    """
    at_ceiling = int((in_task_set == everywhere.max()).sum())
    varied = len(np.unique(everywhere)) > 2 * MIN_ITEMS_AT_CEILING
    return varied and at_ceiling >= max(MIN_ITEMS_AT_CEILING, len(in_task_set) / 2)
