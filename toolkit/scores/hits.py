"""What is measured alike on a policy's own recording and on its audits."""

from collections import defaultdict

import numpy as np

from toolkit.scores.grid import WHOLE, Grid
from toolkit.scores.pairing import Pairing
from toolkit.stats.monitor import upper_bound
from toolkit.stats.sample import Sample
from toolkit.stats.summaries import Counts, Flags
from toolkit.study.watched import LabelShares


def hits_of(pair: Pairing, kept: Flags) -> Flags:
    """Return where the cheap answer is kept, and the baseline did not give it too."""
    choices = pair.grid.label_codes.choices
    own, theirs = (choices[sheet.model][pair.rows] for sheet in (pair.cheap, pair.baseline))
    differs: Flags = own != theirs
    return kept & (differs | pair.unanswered)


def hit_limit(pair: Pairing, kept: Flags, margin: float) -> float:
    """Return the share of hits that a policy from these items should not exceed."""
    if not pair.known.any():  # Every hit counted as a loss, so the verdict itself bounds them.
        return margin
    answered = pair.baseline.reached[pair.rows]
    counts = pair.sample.where(answered).effective_counts(hits_of(pair, kept)[answered])
    return max(margin, min(upper_bound(*counts), 0.99))


def label_shares(grid: Grid, model: str, rows: Counts, sample: Sample) -> LabelShares:
    """Return how often a model gives each option, for the questions whose options never vary.

    Options that differ from item to item are a part of the items' text, so they are left out.
    """
    shares, choices = {}, grid.first_runs[model].choices
    for name, own in _rows_by_question(grid, rows).items():
        first, *others = (entry.question.options for entry in grid.at(own))
        if len(own) == len(rows) and all(first.keys() == one.keys() for one in others):
            given = np.array([choices[row] for row in own.tolist()], object)
            shares[name] = {label: sample.share(given == label) or 0.0 for label in first}
    return shares


def _rows_by_question(grid: Grid, rows: Counts) -> dict[str, Counts]:
    found: dict[str, list[int]] = defaultdict(list)
    for row, entry in zip(rows.tolist(), grid.at(rows)):
        is_whole = entry.place == WHOLE
        for own in range(row + 1, row + 1 + len(entry.item.questions)) if is_whole else [row]:
            found[grid.entries[own].question.name].append(own)
    return {name: np.array(own, np.int64) for name, own in found.items()}
