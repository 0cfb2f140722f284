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
    """Return the sample of `rows`, in which an item with a count is repeated that many times.

    Each occurrence is an independent draw. But one label covers all of an item's occurrences, so
    where only some items are labelled they are clustered, the more so the fewer the labels.
    `is_labelled_part` says that `rows` are the labelled items, even if tied raters leave some
    without a gold.
    """
    if not len(rows) or grid.counts.max() == 1:
        return Sample.of(grid.clusters[rows], weights)
    is_labelled_part = is_labelled_part or bool(grid.labelled[rows].all())
    unlabelled_share = grid.unlabelled_share[rows] if is_labelled_part else np.zeros(len(rows))
    starts = np.flatnonzero(np.append(True, rows[1:] != rows[:-1]))
    occurrence = np.arange(len(rows)) - np.repeat(starts, np.diff(starts, append=len(rows)))
    counts = grid.independent_draws[rows]
    cluster_size = np.rint(1 + unlabelled_share * (counts - 1)).astype(np.int64)
    clusters = grid.clusters[rows] * grid.counts.max() + (counts > 1) * (occurrence // cluster_size)
    # The commonest items may all lack a label, and the labelled ones would not show that.
    all_counts = grid.counts[np.isin(grid.task_set_codes, grid.task_set_codes[rows])]
    typical_count = int((all_counts * all_counts).sum()) / int(all_counts.sum())
    return Sample.of(clusters, weights, 1 + float(unlabelled_share.max()) * (typical_count - 1))


class LabelMix(Struct, frozen=True):
    """Labels' shares in production, for one question of one task set."""

    task_set: str
    question: str | None
    shares: dict[str, Fraction]
    option: str = ""
    """If set, the mix applies to the question that has this option."""


def _label_mixes(grid: Grid, settings: Recommend) -> Iterator[LabelMix]:
    for task in grid.study.tasks:
        yield from (LabelMix(task.name, *pair) for pair in mixes_of(task).items())
        if settings.positive and settings.prevalence:
            named = None if settings.question == ALL else settings.question
            shares = {settings.positive: settings.prevalence}
            yield LabelMix(task.name, named, shares, settings.positive)


class Mix:
    """How common each label is in production: the task sets' `mix`, and then `prevalence`."""

    def __init__(self, grid: Grid, settings: Recommend, instead: Sequence[LabelMix] = ()) -> None:
        """Use the study's mixes, or only those in `instead` (a policy's, say) if it has any."""
        self._grid = grid
        self._mixes = list(instead or _label_mixes(grid, settings))
        self._shares = [
            (self._question_rows(mix.task_set, mix.question, mix.option), mix.shares)
            for mix in self._mixes
        ]

    def mixes_at(self, rows: Counts) -> list[LabelMix]:
        """Return each of the mixes to which some of `rows` are weighted."""
        return [
            mix
            for mix, (question_rows, _) in zip(self._mixes, self._shares)
            if (question_rows[rows] >= 0).any()
        ]

    def _question_rows(self, task_set: str, question: str | None, label: str = "") -> Counts:
        """Return, for each row of the task set, its item's row for the question. Others get -1."""
        found = np.full(len(self._grid.entries), -1)
        for row, entry in enumerate(self._grid.entries):
            if entry.key.task_set == task_set:
                for index, asked in enumerate(entry.item.questions):
                    if question in (None, asked.name) and (not label or label in asked.options):
                        found[row] = row - entry.question_index + index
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
            question_labels = np.where(inside, labels[question_rows[rows]], NO_LABEL)
            by_code = {code: shares[x] for code, x in codes.labels.items() if x and x in shares}
            if inside.any() and (question_labels != NO_LABEL).any():
                weights = reweighted(weights, question_labels, by_code)
        return sample_of(self._grid, rows, weights)
