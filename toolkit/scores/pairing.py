"""A cheap model beside a baseline, on the items that both were asked."""

from functools import cached_property

import numpy as np

from toolkit.scores.baselines import right_by_a_constant
from toolkit.scores.grid import NO_LABEL, Grid, Sheet, known_mean
from toolkit.scores.scopes import Scope
from toolkit.stats.cascade import Steps
from toolkit.stats.paired import Paired
from toolkit.stats.selection import floored
from toolkit.stats.summaries import Counts, Flags, Floats, count, share

LEAST_KEPT = 0.1
"""Even a useless model could answer a few items, by using up the margin."""
LEAST_TIME_SAVED = 0.1
"""Of the baseline's. Two models that are equally fast never measure quite the same."""


class Pairing:
    """Arrays are over `rows`, which keep the cheap model's failures but not the baseline's outages.

    Where the two agree, neither gains, whatever the gold. An unlabelled disagreement is taken as a
    loss, which is the worst case, so the labels need not be a random sample.
    """

    def __init__(self, grid: Grid, cheap: Sheet, baseline: Sheet, scope: Scope) -> None:
        self.grid, self.cheap, self.baseline, self.scope = grid, cheap, baseline, scope
        self.rows = rows = scope.rows[
            (cheap.present & baseline.counted & baseline.reached)[scope.rows]
        ]
        self.confidence = floored(cheap.least_confidence[rows])
        self.losses, self.gains, self.known = self.judged(rows)
        self.open: Flags = self.losses & ~self.known
        """The disagreements that a label could settle."""

    def judged(self, rows: Counts) -> tuple[Flags, Flags, Flags]:
        """Where the cheap model may lose, where it surely gains, and where the gold is known."""
        codes = self.grid.label_codes
        gold, own = codes.golds[rows], codes.choices[self.cheap.model][rows]
        theirs, known = codes.choices[self.baseline.model][rows], gold != NO_LABEL
        may_be_right = np.where(known, theirs == gold, theirs != NO_LABEL)
        return may_be_right & (own != theirs), known & (own == gold) & (own != theirs), known

    def likeliest_labels(self, rows: Counts) -> Counts:
        """The gold, or else the baseline's answer. Never for a figure of accuracy."""
        gold = self.grid.label_codes.golds[rows]
        return np.where(
            gold == NO_LABEL, self.grid.label_codes.choices[self.baseline.model][rows], gold
        )

    @cached_property
    def beats_a_constant(self) -> bool:
        rows = self.rows[self.likeliest_labels(self.rows) != NO_LABEL]
        labels = self.likeliest_labels(rows)
        matched = count(self.grid.label_codes.choices[self.cheap.model][rows] == labels)
        return matched > right_by_a_constant(self.grid.at(rows), labels.tolist())

    @cached_property
    def agreement(self) -> float | None:
        rows = self.rows[(self.cheap.valid & self.baseline.valid)[self.rows]]
        own, theirs = (
            self.grid.label_codes.choices[s.model][rows] for s in (self.cheap, self.baseline)
        )
        return share(count(own == theirs), len(rows))

    @cached_property
    def _prices(self) -> tuple[Floats, Floats]:
        """Money, or time where both are free, with a handicap that noise can't make up."""
        money = self.cheap.cost_usd[self.rows], self.baseline.cost_usd[self.rows]
        if np.any(money):
            return money
        own, theirs = self.cheap.latency_s[self.rows], self.baseline.latency_s[self.rows]
        return own + LEAST_TIME_SAVED * theirs, theirs

    @cached_property
    def is_priced(self) -> bool:
        return not np.isnan(self._prices).any()

    @cached_property
    def steps(self) -> Steps:
        return Steps.of(self.confidence, self.losses, self.gains, self._prices[1])

    @cached_property
    def steps_at_best(self) -> Steps:
        """If every open disagreement went the cheap model's way."""
        if not self.open.any():
            return self.steps
        gains = self.gains | (self.open & self.cheap.valid[self.rows])
        return Steps.of(self.confidence, self.losses & self.known, gains, self._prices[1])

    @cached_property
    def saves(self) -> Flags:
        """Which steps are worth taking. With no prices, any might save."""
        spent = float(np.cumsum(self._prices[0])[-1])
        worthwhile = self.steps.kept >= LEAST_KEPT * self.steps.n
        return worthwhile & ~(self.steps.spared <= spent * (1 + 1e-9))

    def is_a_saving(self, kept: Flags) -> bool:
        return bool(self._prices[0].sum() < self._prices[1][kept].sum())

    def kept_from(self, threshold: float | None) -> Flags:
        """None keeps nothing, and minus infinity keeps failures too."""
        ranked = np.nan_to_num(self.confidence, nan=-np.inf)
        return ranked >= (np.inf if threshold is None else threshold)

    def against_baseline(self, kept: Flags | bool) -> Paired:
        """On the items that accuracy may rest on."""
        alone, labelled = self.baseline.correct[self.rows], self.grid.labelled[self.rows]
        together = np.where(kept, self.cheap.correct[self.rows], alone)
        return Paired.of(together[labelled], alone[labelled])

    def cost_usd(self, kept: Flags) -> Floats:
        return self._together(kept, self.cheap.cost_usd, self.baseline.cost_usd)

    def latency_s(self, kept: Flags) -> Floats:
        return self._together(kept, self.cheap.latency_s, self.baseline.latency_s)

    def saving_s(self, kept: Flags) -> float | None:
        return known_mean(self.baseline.latency_s[self.rows] - self.latency_s(kept))

    def _together(self, kept: Flags, cheap: Floats, baseline: Floats) -> Floats:
        return cheap[self.rows] + np.where(kept, 0, baseline[self.rows])
