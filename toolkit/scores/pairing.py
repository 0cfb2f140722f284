"""A cheap model beside a baseline, on the items that both were asked."""

from functools import cached_property

import numpy as np

from toolkit.scores.baselines import beats_a_constant
from toolkit.scores.grid import Grid, Sheet, known_mean
from toolkit.scores.scopes import Scope
from toolkit.stats.cascade import Steps
from toolkit.stats.paired import Paired
from toolkit.stats.selection import floored
from toolkit.stats.summaries import Flags, Floats


class Pairing:
    """Arrays are over `rows`. Each failure of the cheap model counts, even if it is left out."""

    def __init__(self, grid: Grid, cheap: Sheet, baseline: Sheet, scope: Scope) -> None:
        self.grid, self.cheap, self.baseline, self.scope = grid, cheap, baseline, scope
        self.rows = rows = scope.rows[(cheap.present & baseline.scored)[scope.rows]]
        self.confidence = floored(cheap.least_confidence[rows])
        self.losses: Flags = baseline.correct[rows] & ~cheap.correct[rows]
        self.gains: Flags = cheap.correct[rows] & ~baseline.correct[rows]

    @cached_property
    def beats_a_constant(self) -> bool:
        return beats_a_constant(self.grid, self.cheap, self.rows)

    @cached_property
    def _prices(self) -> tuple[Floats, Floats]:
        """Money, or time where both are free."""
        money = self.cheap.cost_usd[self.rows], self.baseline.cost_usd[self.rows]
        if np.any(money):
            return money
        return self.cheap.latency_s[self.rows], self.baseline.latency_s[self.rows]

    @cached_property
    def is_priced(self) -> bool:
        return not np.isnan(self._prices).any()

    @cached_property
    def steps(self) -> Steps:
        return Steps.of(self.confidence, self.losses, self.gains, self._prices[1])

    @cached_property
    def saves(self) -> Flags:
        """At each step. With no prices, any might."""
        spent = float(np.cumsum(self._prices[0])[-1])
        return ~(self.steps.spared <= spent * (1 + 1e-9))

    def kept_from(self, threshold: float | None) -> Flags:
        """None keeps nothing, and minus infinity keeps failures too."""
        ranked = np.nan_to_num(self.confidence, nan=-np.inf)
        return ranked >= (np.inf if threshold is None else threshold)

    def against_baseline(self, kept: Flags) -> Paired:
        alone = self.baseline.correct[self.rows]
        return Paired.of(np.where(kept, self.cheap.correct[self.rows], alone), alone)

    def cost_usd(self, kept: Flags) -> Floats:
        return self._together(kept, self.cheap.cost_usd, self.baseline.cost_usd)

    def latency_s(self, kept: Flags) -> Floats:
        return self._together(kept, self.cheap.latency_s, self.baseline.latency_s)

    def saving_s(self, kept: Flags) -> float | None:
        return known_mean(self.baseline.latency_s[self.rows] - self.latency_s(kept))

    def _together(self, kept: Flags, cheap: Floats, baseline: Floats) -> Floats:
        return cheap[self.rows] + np.where(kept, 0, baseline[self.rows])
