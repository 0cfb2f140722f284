"""`guards`: what to allow, review and block, by the probability of one label."""

import math
from typing import Annotated, NamedTuple

import numpy as np

from toolkit.scores import columns, looks
from toolkit.scores.columns import AMOUNT, COUNT, RATE, SCORE, TEXT, THRESHOLD, Column, ModelRow
from toolkit.scores.grid import Grid, RunAnswers
from toolkit.scores.measures.baselines import rankable_models
from toolkit.scores.sampling import Mix
from toolkit.scores.scopes import Scope
from toolkit.stats import bands
from toolkit.stats.calibration import auroc
from toolkit.stats.sample import Sample
from toolkit.stats.summaries import Counts, Flags, Floats, count
from toolkit.study.schema import Recommend

DEFAULT_RECALL_AND_FALSE_ALARMS = 0.95, 0.05
_NO_CUT = "that limit is not set, the items are too few, or it ranks no better than chance"
_NO_BAND = "it has neither cut"
_NO_COST = "no `miss_cost` is given"


class GuardRow(ModelRow, kw_only=True):
    """One row for each model with probabilities, in each scope that has the `positive` label.

    The guarantees of one scope hold together, and the row that reviews least comes first.
    """

    positive: Annotated[str, Column("Positive", TEXT, "The label to catch.")]
    positives: Annotated[int, Column("Positives", COUNT, "The items for which it is right.")]
    negatives: Annotated[int, Column("Negatives", COUNT, "The other items.")]
    n_effective: columns.EffectiveSize
    failed_calls: Annotated[
        int,
        Column(
            "Failed calls",
            COUNT,
            "Provider errors. In choosing the cuts, each counts as a miss or a false alarm.",
        ),
    ]
    prevalence: Annotated[
        float,
        Column(
            "Prevalence",
            RATE,
            "The share of positives that the figures assume: `prevalence`, `mix` or the sample's.",
        ),
    ]
    min_recall: Annotated[
        float | None, Column("Recall promised", RATE, "With 95% certainty.", "it is not set")
    ]
    max_false_alarms: Annotated[
        float | None, Column("False alarms accepted", RATE, "With 95% certainty.", "it is not set")
    ]
    allow_below: Annotated[
        float | None,
        Column("Allow below", THRESHOLD, "Strictly below this `probabilities[positive]`.", _NO_CUT),
    ] = None
    block_above: Annotated[
        float | None, Column("Block above", THRESHOLD, "Strictly above this one.", _NO_CUT)
    ] = None
    recall: Annotated[
        float | None, Column("Recall seen", RATE, "The positives that are not allowed.", _NO_BAND)
    ] = None
    false_alarms: Annotated[
        float | None, Column("False alarms seen", RATE, "The negatives that are blocked.", _NO_BAND)
    ] = None
    blocked: Annotated[
        float | None, Column("Positives blocked", RATE, "Those that need no review.", _NO_BAND)
    ] = None
    reviewed: Annotated[
        float | None,
        Column("Reviewed", RATE, "The items between the cuts, and all failed answers.", _NO_BAND),
    ] = None
    wrongly_blocked_per_1k: Annotated[
        float | None,
        Column("Wrongly blocked per 1,000", AMOUNT, "Negatives blocked in 1,000 calls.", _NO_BAND),
    ] = None
    missed_per_1k: Annotated[
        float | None,
        Column("Missed per 1,000", AMOUNT, "Positives allowed in 1,000 calls.", _NO_BAND),
    ] = None
    class_auroc: Annotated[
        float | None,
        Column(
            "Class AUROC",
            SCORE,
            "The chance that a positive gets a higher probability of that label than a negative. "
            "`auroc` in `results` is another figure, about right and wrong answers.",
            "it needs both positives and negatives",
        ),
    ]
    candidates: columns.Candidates
    look: looks.LookNumber = 1
    n_seen: looks.SeenItems = 0
    all_seen: looks.AllSeen = False
    cheapest_cut: Annotated[
        float | None,
        Column(
            "Cheapest cut",
            THRESHOLD,
            "Flagging from here up, and all failures, costs least at `miss_cost`. No guarantee.",
            f"{_NO_COST}, or flagging nothing is cheapest",
        ),
    ] = None
    held_out_recall: Annotated[
        float | None,
        Column("Recall, held out", RATE, "Of that rule, by ten-fold cross-fitting.", _NO_COST),
    ] = None
    held_out_false_alarms: Annotated[
        float | None, Column("False alarms, held out", RATE, "The negatives flagged.", _NO_COST)
    ] = None
    held_out_cost_per_1k: Annotated[
        float | None,
        Column("Cost per 1,000, held out", AMOUNT, "Counted in false alarms.", _NO_COST),
    ] = None

    @property
    def band(self) -> bands.Band:
        return bands.Band(self.allow_below, self.block_above)


class PositiveScores(NamedTuple):
    """One model's probability of the positive label at `rows`. A failed answer has NaN."""

    rows: Counts
    scores: Floats
    positive: Flags

    @classmethod
    def of(cls, grid: Grid, answers: RunAnswers, rows: Counts, label: str) -> "PositiveScores":
        rows = rows[(answers.present & grid.labelled)[rows]]
        positive = np.array([entry.question.gold == label for entry in grid.at(rows)], bool)
        return cls(rows, answers.probability_of(label, rows), positive)

    @property
    def answered(self) -> tuple[Flags, Floats]:
        """`positive` and `scores`, without the failed answers."""
        known = ~np.isnan(self.scores)
        return self.positive[known], self.scores[known]


def guard_rows(
    grid: Grid, runs: list[RunAnswers], scope: Scope, mix: Mix, settings: Recommend
) -> list[GuardRow]:
    """Return one scope's rows, the fewest reviews first. Models with few items come last."""
    label = settings.positive
    if not label or any(label not in entry.question.options for entry in grid.at(scope.rows)):
        return []
    runs = [answers for answers in runs if (answers.scored & answers.has_vector)[scope.rows].any()]
    table = [_guard_row(grid, answers, scope, mix, settings, label, len(runs)) for answers in runs]
    ranked = rankable_models({row.model: row.positives + row.negatives for row in table})
    table.sort(key=lambda r: (2 if r.reviewed is None else r.reviewed, -(r.class_auroc or 0)))
    return sorted(table, key=lambda row: row.model not in ranked)


def _guard_row(
    grid: Grid,
    answers: RunAnswers,
    scope: Scope,
    mix: Mix,
    settings: Recommend,
    label: str,
    candidates: int,
) -> GuardRow:
    labelled = scope.rows[(answers.present & grid.labelled)[scope.rows]]
    look = looks.look_at(grid, labelled, [answers.model])
    screened = PositiveScores.of(grid, answers, look.rows, label)
    rows, scores, positive = screened
    sample, failed = mix.sample(rows), ~answers.reached[rows]
    limits = settings.min_recall, settings.max_false_alarms
    min_recall, max_false_alarms = limits if any(limits) else DEFAULT_RECALL_AND_FALSE_ALARMS
    # Once the service is back, a call that failed here may give any probability.
    worst_scores = np.where(failed, np.where(positive, -np.inf, np.inf), scores)
    row = GuardRow(
        model=answers.model,
        **scope.columns,
        positive=label,
        positives=count(positive),
        negatives=count(~positive),
        n_effective=bands.effective_size(worst_scores, positive, sample),
        failed_calls=count(failed),
        prevalence=sample.share(positive) or 0.0,
        min_recall=min_recall,
        max_false_alarms=max_false_alarms,
        class_auroc=auroc(*screened.answered),
        candidates=candidates,
        **look.columns,
    )
    if (row.class_auroc or 0) > 0.5 and not look.all_seen:
        alpha = look.risk(candidates)
        cuts = bands.band(worst_scores, positive, sample, min_recall, max_false_alarms, alpha)
        row.allow_below, row.block_above = cuts
        if cuts != bands.Band():
            _add_observed_rates(row, scores, positive, sample)
        if settings.miss_cost:
            _add_cheapest_cut(row, scores, positive, sample, settings.miss_cost)
    return row


def _add_observed_rates(row: GuardRow, scores: Floats, positive: Flags, sample: Sample) -> None:
    allowed, blocked = row.band.allows(scores), row.band.blocks(scores)
    row.recall = sample.share(~allowed, among=positive)
    row.false_alarms = sample.share(blocked, among=~positive)
    row.blocked = sample.share(blocked, among=positive)
    row.reviewed = sample.share(~allowed & ~blocked)
    row.wrongly_blocked_per_1k = sample.total(~positive & blocked) * 1000 / sample.n
    row.missed_per_1k = sample.total(positive & allowed) * 1000 / sample.n


def _add_cheapest_cut(
    row: GuardRow, scores: Floats, positive: Flags, sample: Sample, miss_cost: float
) -> None:
    """Fill in the cut with the lowest cost of misses and false alarms, and its held-out rates."""
    cut = bands.cheapest_cut(scores, positive, sample.weights, miss_cost)
    flagged = bands.flagged_held_out(scores, positive, sample, miss_cost)
    misses, alarms = sample.total(positive & ~flagged), sample.total(~positive & flagged)
    row.cheapest_cut = None if cut == math.inf else cut
    row.held_out_recall = sample.share(flagged, among=positive)
    row.held_out_false_alarms = sample.share(flagged, among=~positive)
    row.held_out_cost_per_1k = (miss_cost * misses + alarms) * 1000 / sample.n
