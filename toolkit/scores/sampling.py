"""The sample behind some rows of the grid: their clusters and, for advice, their weights."""

from collections.abc import Iterator, Sequence

import numpy as np
from msgspec import Struct

from toolkit.scores.grid import NO_LABEL, Grid
from toolkit.stats.sample import Sample, reweighted
from toolkit.stats.summaries import Counts, Flags, Floats
from toolkit.study.mix import mixes_of
from toolkit.study.schema import ALL, Fraction, Recommend


def sample_of(
    grid: Grid, rows: Counts, weights: Floats | None = None, *, is_labelled_part: bool = False
) -> Sample:
    """Return the sample of `rows`, which hold an item with a count that many times in a row.

    Each occurrence is an independent draw. But a label is given to all of an item's occurrences
    at once, so in a labelled part they go together, the more so the more labels are lacking.
    `is_labelled_part` says that they are one, although raters who tie leave some without a gold.
    """
    if not len(rows) or grid.counts.max() == 1:
        return Sample.of(grid.clusters[rows], weights)
    is_labelled_part = is_labelled_part or bool(grid.labelled[rows].all())
    lacking = grid.unlabelled_share[rows] if is_labelled_part else np.zeros(len(rows))
    starts = np.flatnonzero(np.append(True, rows[1:] != rows[:-1]))
    occurrence = np.arange(len(rows)) - np.repeat(starts, np.diff(starts, append=len(rows)))
    counts = grid.independent_counts[rows]
    together = np.rint(1 + lacking * (counts - 1)).astype(np.int64)
    clusters = grid.clusters[rows] * grid.counts.max() + (counts > 1) * (occurrence // together)
    # The commonest items may all lack a label, and the labelled ones would not show that.
    every = grid.counts[np.isin(grid.task_set_codes, grid.task_set_codes[rows])]
    typical_count = int((every * every).sum()) / int(every.sum())
    return Sample.of(clusters, weights, 1 + float(lacking.max()) * (typical_count - 1))


class LabelMix(Struct, frozen=True):
    """Labels' shares in production, for one question of one task set."""

    task_set: str
    question: str | None
    shares: dict[str, Fraction]
    option: str = ""
    """If set, it is for the question that has this option."""


def _label_mixes(grid: Grid, settings: Recommend) -> Iterator[LabelMix]:
    for task in grid.study.tasks:
        yield from (LabelMix(task.name, *one) for one in mixes_of(task).items())
        if settings.positive and settings.prevalence:
            named = None if settings.question == ALL else settings.question
            shares = {settings.positive: settings.prevalence}
            yield LabelMix(task.name, named, shares, settings.positive)


class Mix:
    """How common each label is in production: the task sets' `mix`, and then `prevalence`."""

    def __init__(self, grid: Grid, settings: Recommend, instead: Sequence[LabelMix] = ()) -> None:
        """`instead` takes the place of those, as a policy's own mix does."""
        self._grid = grid
        self._mixes = list(instead or _label_mixes(grid, settings))
        self._shares = [
            (self._question_rows(one.task_set, one.question, one.option), one.shares)
            for one in self._mixes
        ]

    def mixes_at(self, rows: Counts) -> list[LabelMix]:
        """Return each of the mixes to which some of `rows` are weighted."""
        return [mix for mix, (own, _) in zip(self._mixes, self._shares) if (own[rows] >= 0).any()]

    def _question_rows(self, task_set: str, question: str | None, label: str = "") -> Counts:
        """For each row of the task set, return its item's row for the question. Else -1."""
        found = np.full(len(self._grid.entries), -1)
        for row, entry in enumerate(self._grid.entries):
            if entry.key.task_set == task_set:
                for place, one in enumerate(entry.item.questions):
                    if question in (None, one.name) and (not label or label in one.options):
                        found[row] = row - entry.place + place
        return found

    def applies_to(self, rows: Counts) -> bool:
        return bool(self.shares_at(rows))

    def shares_at(self, rows: Counts) -> list[dict[str, float]]:
        return [mix.shares for mix in self.mixes_at(rows)]

    def sample(self, rows: Counts, labels: Counts | None = None) -> Sample:
        """Return the sample of `rows`, weighted to the mix.

        `labels` has a code for every row of the grid, and is the golds unless it is given.
        """
        codes, weights = self._grid.label_codes, np.ones(len(rows))
        labels = codes.golds if labels is None else labels
        for question_rows, shares in self._shares:
            inside: Flags = question_rows[rows] >= 0
            own = np.where(inside, labels[question_rows[rows]], NO_LABEL)
            by_code = {code: shares[x] for code, x in codes.labels.items() if x and x in shares}
            if inside.any() and (own != NO_LABEL).any():
                weights = reweighted(weights, own, by_code)
        return sample_of(self._grid, rows, weights)
