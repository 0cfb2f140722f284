"""Figures that are computed both on a policy's recording and on its audits.

A hit is an item on which the cheap answer is kept, and the baseline did not give the same answer.
"""

from collections import defaultdict

import numpy as np

from toolkit.scores.grid import Grid
from toolkit.scores.promises.pairing import Pairing
from toolkit.stats.monitor import upper_bound
from toolkit.stats.sample import Sample
from toolkit.stats.summaries import Counts, Flags
from toolkit.study.watched import LabelShares


def hits_of(pair: Pairing, kept: Flags) -> Flags:
    """Return which of the pair's items are hits."""
    choices = pair.grid.label_codes.choices
    cheap, baseline = (choices[answers.model][pair.rows] for answers in (pair.cheap, pair.baseline))
    differs: Flags = cheap != baseline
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

    Options that differ from item to item are part of the items' text, so they are left out.
    """
    shares, choices = {}, grid.first_runs[model].choices
    for name, question_rows in _rows_by_question(grid, rows).items():
        first, *others = (entry.question.options for entry in grid.at(question_rows))
        if len(question_rows) == len(rows) and all(
            first.keys() == other.keys() for other in others
        ):
            chosen = np.array([choices[row] for row in question_rows.tolist()], object)
            shares[name] = {label: sample.share(chosen == label) or 0.0 for label in first}
    return shares


def _rows_by_question(grid: Grid, rows: Counts) -> dict[str, Counts]:
    found: dict[str, list[int]] = defaultdict(list)
    for row, entry in zip(rows.tolist(), grid.at(rows)):
        for question_row in entry.question_rows(row):
            found[grid.entries[question_row].question.name].append(question_row)
    return {name: np.array(question_rows, np.int64) for name, question_rows in found.items()}
