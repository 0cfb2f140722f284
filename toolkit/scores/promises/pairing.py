"""A cheap model paired with a baseline, on the items that both were asked and that are not seen."""

from functools import cached_property

import numpy as np

from toolkit.scores.grid import NO_LABEL, Grid, RunAnswers
from toolkit.scores.looks import look_at
from toolkit.scores.measures.baselines import right_by_a_constant
from toolkit.scores.sampling import Mix
from toolkit.scores.scopes import Scope
from toolkit.stats.cascade import Steps
from toolkit.stats.paired import Paired
from toolkit.stats.selection import floored
from toolkit.stats.summaries import Counts, Flags, Floats

MIN_KEPT_SHARE = 0.1
"""A cascade must keep this share, since even a useless model could keep a few within the margin."""
MIN_TIME_SAVED_SHARE = 0.1
"""The share of the baseline's time to save, since equally fast models never measure the same."""


class Pairing:
    """The items on which the cheap model loses or gains, and what it saves. Arrays follow `rows`.

    What is unknown counts against the cheap model. Where the gold is unknown, or the baseline gave
    no valid answer, the baseline is taken to be right. Where the two agree, neither gains, so the
    labels need not be a random sample.
    """

    def __init__(
        self, grid: Grid, cheap: RunAnswers, baseline: RunAnswers, scope: Scope, mix: Mix
    ) -> None:
        self.grid, self.cheap, self.baseline, self.scope = grid, cheap, baseline, scope
        self._mix, codes = mix, grid.label_codes
        # A study may leave out what is too long for a model, but never the baseline's failed calls.
        asked = cheap.present & baseline.present & (baseline.counted | ~baseline.reached)
        self.look = look_at(grid, scope.rows[asked[scope.rows]], [cheap.model], baseline.model)
        self.rows = rows = self.look.rows
        self.likeliest_labels: Counts = np.where(
            codes.golds == NO_LABEL, codes.choices[baseline.model], codes.golds
        )
        """For each grid row, the gold or else the baseline's answer. Accuracy never uses it."""
        self.sample = mix.sample(rows, self.likeliest_labels)
        self.confidence = floored(cheap.min_question_confidence[rows])
        self.losses, self.gains, self.known = self.losses_and_gains(rows)
        self.unanswered: Flags = ~baseline.valid[rows]
        self.open_disagreements: Flags = (
            self.losses & ~self.known & (cheap.valid[rows] | ~self.unanswered)
        )
        """The losses that a label could settle."""

    def at(self, scope: Scope) -> "Pairing":
        """Return the same two models on other items."""
        return Pairing(self.grid, self.cheap, self.baseline, scope, self._mix)

    def losses_and_gains(self, rows: Counts) -> tuple[Flags, Flags, Flags]:
        """Return where the cheap model may lose, where it surely gains, and where gold is known."""
        codes = self.grid.label_codes
        gold, cheap = codes.golds[rows], codes.choices[self.cheap.model][rows]
        baseline, known = codes.choices[self.baseline.model][rows], gold != NO_LABEL
        right, answered = known & (cheap == gold), baseline != NO_LABEL
        losses = np.where(answered, (cheap != baseline) & (~known | (baseline == gold)), ~right)
        return losses, right & answered & (cheap != baseline), known

    @cached_property
    def n_effective(self) -> int:
        return self.sample.effective_size(self.losses.astype(np.int64) - self.gains)

    @cached_property
    def beats_a_constant(self) -> bool:
        """Whether the cheap model matches the likeliest label more often than a constant would."""
        labels = self.likeliest_labels[self.rows]
        known = labels != NO_LABEL
        matched = known & (self.grid.label_codes.choices[self.cheap.model][self.rows] == labels)
        weights = self.sample.weights[known]
        constant = right_by_a_constant(self.grid, self.rows[known], labels[known], weights)
        return self.sample.total(matched) > constant * (1 + 1e-9)

    @cached_property
    def agreement(self) -> float | None:
        """The share of the cheap model's valid answers that the baseline gave too."""
        cheap, baseline = (
            self.grid.label_codes.choices[s.model][self.rows] for s in (self.cheap, self.baseline)
        )
        return self.sample.share(cheap == baseline, among=cheap != NO_LABEL)

    @cached_property
    def _prices(self) -> tuple[Floats, Floats]:
        """The two models' weighted cost for each item or, if both are free, their time.

        The cheap model's time gets a handicap, so that noise can't look like a saving.
        """
        cheap, baseline = self.cheap.billed_usd[self.rows], self.baseline.billed_usd[self.rows]
        if not np.any((cheap, baseline)):
            cheap, baseline = self.cheap.waited_s[self.rows], self.baseline.waited_s[self.rows]
            cheap = cheap + MIN_TIME_SAVED_SHARE * baseline
        return cheap * self.sample.weights, baseline * self.sample.weights

    @cached_property
    def is_priced(self) -> bool:
        return not np.isnan(self._prices).any()

    @cached_property
    def steps(self) -> Steps:
        """The losses and gains at each threshold. The last step replaces the baseline."""
        return self._steps(self.losses, self.gains)

    @cached_property
    def steps_if_labelled(self) -> Steps:
        """The steps if every open disagreement were labelled in the cheap model's favour."""
        gains = self.open_disagreements & self.cheap.valid[self.rows] & ~self.unanswered
        return self._steps(self.losses & ~self.open_disagreements, self.gains | gains)

    @cached_property
    def steps_if_answered(self) -> Steps:
        """The steps if the baseline's missing answers all came out in the cheap model's favour."""
        gains = self.unanswered & ~self.losses
        return self._steps(self.losses & ~self.unanswered, self.gains | gains)

    @cached_property
    def steps_at_best(self) -> Steps:
        """The steps if everything unknown came out in the cheap model's favour."""
        unknown = self.open_disagreements | self.unanswered
        may_be_right = self.cheap.valid[self.rows] & ~(self.known & self.losses)
        return self._steps(self.losses & ~unknown, self.gains | (unknown & may_be_right))

    def _steps(self, losses: Flags, gains: Flags) -> Steps:
        return Steps.of(self.confidence, losses, gains, self.sample)

    @cached_property
    def saves(self) -> Flags:
        """Which steps keep enough items and, where prices are known, save something."""
        negated = -np.nan_to_num(self.confidence, nan=-1.0)
        order = np.argsort(negated, kind="stable")
        ends = np.searchsorted(negated[order], -self.steps.thresholds, "right") - 1
        spent, avoided = np.cumsum(self._prices[0])[-1], np.cumsum(self._prices[1][order])[ends]
        saves: Flags = ~(avoided <= spent * (1 + 1e-9))
        return saves & (self.steps.kept >= MIN_KEPT_SHARE * self.steps.n)

    def is_a_saving(self, kept: Flags) -> bool:
        """Return whether the cascade that keeps `kept` costs less than the baseline alone."""
        return bool(self._prices[0].sum() < self._prices[1][kept].sum())

    def kept_from(self, threshold: float | None) -> Flags:
        """Return which answers a threshold keeps: none for None, and all for minus infinity."""
        ranked = np.nan_to_num(self.confidence, nan=-np.inf)
        return ranked >= (np.inf if threshold is None else threshold)

    @cached_property
    def scored(self) -> Flags:
        """The items that accuracy is computed on: those with a gold that reached the baseline."""
        return (self.grid.labelled & self.baseline.reached)[self.rows]

    def against_baseline(self, kept: Flags | bool) -> Paired:
        """Return the paired table of the cascade against the baseline, on the `scored` items."""
        baseline_right = self.baseline.correct[self.rows]
        cascade_right = np.where(kept, self.cheap.correct[self.rows], baseline_right)
        sample = self._mix.sample(self.rows[self.scored])
        return sample.paired(cascade_right[self.scored], baseline_right[self.scored])

    def cost_usd(self, kept: Flags) -> Floats:
        return self._cascade_total(kept, self.cheap.billed_usd, self.baseline.billed_usd)

    def latency_s(self, kept: Flags) -> Floats:
        return self._cascade_total(kept, self.cheap.waited_s, self.baseline.waited_s)

    def per_1k(self, costs_usd: Floats) -> float | None:
        """Return what 1,000 items cost in production, given the cost of each of `rows`."""
        each = self.sample.mean(costs_usd)
        return None if each is None else each * 1000

    def _cascade_total(self, kept: Flags, cheap: Floats, baseline: Floats) -> Floats:
        """Return each item's cheap amount, plus the baseline's where the answer is not kept."""
        return cheap[self.rows] + np.where(kept, 0, baseline[self.rows])
