"""A cheap model beside a baseline, on the items that both were asked and that were not seen."""

from functools import cached_property

import numpy as np

from toolkit.scores.baselines import right_by_a_constant
from toolkit.scores.grid import NO_LABEL, Grid, Sheet
from toolkit.scores.looks import look_at
from toolkit.scores.sampling import Mix
from toolkit.scores.scopes import Scope
from toolkit.stats.cascade import Steps
from toolkit.stats.paired import Paired
from toolkit.stats.selection import floored
from toolkit.stats.summaries import Counts, Flags, Floats

LEAST_KEPT = 0.1
"""Even a useless model could answer a few items, by using up the margin."""
LEAST_TIME_SAVED = 0.1
"""Of the baseline's. Two models that are equally fast never measure quite the same."""


class Pairing:
    """Where the cheap model loses and gains, and what it saves. Arrays are over `rows`.

    What is unknown counts against the cheap model. Where the gold is unknown, or the baseline gave
    no valid answer, the baseline is taken to be right. Where the two agree, neither gains, so the
    labels need not be a random sample.
    """

    def __init__(self, grid: Grid, cheap: Sheet, baseline: Sheet, scope: Scope, mix: Mix) -> None:
        self.grid, self.cheap, self.baseline, self.scope = grid, cheap, baseline, scope
        self._mix, codes = mix, grid.label_codes
        # A study may leave out what is too long for a model, but never the baseline's failed calls.
        asked = cheap.present & baseline.present & (baseline.counted | ~baseline.reached)
        self.look = look_at(grid, scope.rows[asked[scope.rows]], [cheap.model], baseline.model)
        self.rows = rows = self.look.rows
        self.likeliest_labels: Counts = np.where(
            codes.golds == NO_LABEL, codes.choices[baseline.model], codes.golds
        )
        """For each row of the grid, the gold or else the baseline's answer. Never for accuracy."""
        self.sample = mix.sample(rows, self.likeliest_labels)
        self.confidence = floored(cheap.least_confidence[rows])
        self.losses, self.gains, self.known = self.judged(rows)
        self.unanswered: Flags = ~baseline.valid[rows]
        self.open: Flags = self.losses & ~self.known & (cheap.valid[rows] | ~self.unanswered)
        """The losses that a label could settle."""

    def at(self, scope: Scope) -> "Pairing":
        """Return the same two models on other items."""
        return Pairing(self.grid, self.cheap, self.baseline, scope, self._mix)

    def judged(self, rows: Counts) -> tuple[Flags, Flags, Flags]:
        """Return where the cheap model may lose, where it surely gains, and where gold is known."""
        codes = self.grid.label_codes
        gold, own = codes.golds[rows], codes.choices[self.cheap.model][rows]
        theirs, known = codes.choices[self.baseline.model][rows], gold != NO_LABEL
        right, answered = known & (own == gold), theirs != NO_LABEL
        losses = np.where(answered, (own != theirs) & (~known | (theirs == gold)), ~right)
        return losses, right & answered & (own != theirs), known

    @cached_property
    def n_effective(self) -> int:
        return self.sample.effective_size(self.losses.astype(np.int64) - self.gains)

    @cached_property
    def beats_a_constant(self) -> bool:
        labels = self.likeliest_labels[self.rows]
        known = labels != NO_LABEL
        matched = known & (self.grid.label_codes.choices[self.cheap.model][self.rows] == labels)
        weights = self.sample.weights[known]
        constant = right_by_a_constant(self.grid, self.rows[known], labels[known], weights)
        return self.sample.total(matched) > constant * (1 + 1e-9)

    @cached_property
    def agreement(self) -> float | None:
        """The share of the cheap model's valid answers that the baseline gave too."""
        own, theirs = (
            self.grid.label_codes.choices[s.model][self.rows] for s in (self.cheap, self.baseline)
        )
        return self.sample.share(own == theirs, among=own != NO_LABEL)

    @cached_property
    def _prices(self) -> tuple[Floats, Floats]:
        """Money, or time where both are free, with a handicap that noise can't make up."""
        own, theirs = self.cheap.billed_usd[self.rows], self.baseline.billed_usd[self.rows]
        if not np.any((own, theirs)):
            own, theirs = self.cheap.waited_s[self.rows], self.baseline.waited_s[self.rows]
            own = own + LEAST_TIME_SAVED * theirs
        return own * self.sample.weights, theirs * self.sample.weights

    @cached_property
    def is_priced(self) -> bool:
        return not np.isnan(self._prices).any()

    @cached_property
    def steps(self) -> Steps:
        return self._steps(self.losses, self.gains)

    @cached_property
    def steps_if_labelled(self) -> Steps:
        """The steps if every open disagreement were labelled in the cheap model's favour."""
        gains = self.open & self.cheap.valid[self.rows] & ~self.unanswered
        return self._steps(self.losses & ~self.open, self.gains | gains)

    @cached_property
    def steps_if_answered(self) -> Steps:
        """The steps if the baseline's missing answers all came out in the cheap model's favour."""
        gains = self.unanswered & ~self.losses
        return self._steps(self.losses & ~self.unanswered, self.gains | gains)

    @cached_property
    def steps_at_best(self) -> Steps:
        """The steps if all that is unknown went the cheap model's way."""
        unknown = self.open | self.unanswered
        may_be_right = self.cheap.valid[self.rows] & ~(self.known & self.losses)
        return self._steps(self.losses & ~unknown, self.gains | (unknown & may_be_right))

    def _steps(self, losses: Flags, gains: Flags) -> Steps:
        return Steps.of(self.confidence, losses, gains, self.sample)

    @cached_property
    def saves(self) -> Flags:
        """Which steps are worth taking. With no prices, any might save."""
        lowered = -np.nan_to_num(self.confidence, nan=-1.0)
        order = np.argsort(lowered, kind="stable")
        ends = np.searchsorted(lowered[order], -self.steps.thresholds, "right") - 1
        spent, spared = np.cumsum(self._prices[0])[-1], np.cumsum(self._prices[1][order])[ends]
        saves: Flags = ~(spared <= spent * (1 + 1e-9))
        return saves & (self.steps.kept >= LEAST_KEPT * self.steps.n)

    def is_a_saving(self, kept: Flags) -> bool:
        return bool(self._prices[0].sum() < self._prices[1][kept].sum())

    def kept_from(self, threshold: float | None) -> Flags:
        """None keeps nothing, and minus infinity keeps failures too."""
        ranked = np.nan_to_num(self.confidence, nan=-np.inf)
        return ranked >= (np.inf if threshold is None else threshold)

    @cached_property
    def scored(self) -> Flags:
        """The items that accuracy may rest on. A call that failed says nothing of the baseline."""
        return (self.grid.labelled & self.baseline.reached)[self.rows]

    def against_baseline(self, kept: Flags | bool) -> Paired:
        """Return the table of the two together against the baseline, on the `scored` items."""
        alone = self.baseline.correct[self.rows]
        together = np.where(kept, self.cheap.correct[self.rows], alone)
        sample = self._mix.sample(self.rows[self.scored])
        return sample.paired(together[self.scored], alone[self.scored])

    def cost_usd(self, kept: Flags) -> Floats:
        return self._together(kept, self.cheap.billed_usd, self.baseline.billed_usd)

    def latency_s(self, kept: Flags) -> Floats:
        return self._together(kept, self.cheap.waited_s, self.baseline.waited_s)

    def per_1k(self, costs_usd: Floats) -> float | None:
        """Return what 1,000 items cost in production, given the cost of each of `rows`."""
        each = self.sample.mean(costs_usd)
        return None if each is None else each * 1000

    def _together(self, kept: Flags, cheap: Floats, baseline: Floats) -> Floats:
        return cheap[self.rows] + np.where(kept, 0, baseline[self.rows])
