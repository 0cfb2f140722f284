"""`guards`: what to allow, review and block, by the probability of one label."""

import math
from typing import Annotated, NamedTuple

import numpy as np

from toolkit.scores.baselines import answered_enough
from toolkit.scores.columns import AMOUNT, COUNT, RATE, SCORE, TEXT, THRESHOLD, Column, ModelRow
from toolkit.scores.grid import Grid, Sheet
from toolkit.scores.scopes import Scope
from toolkit.stats import bands
from toolkit.stats.calibration import auroc
from toolkit.stats.paired import SIGNIFICANCE
from toolkit.stats.summaries import Counts, Flags, Floats, count, share
from toolkit.study.schema import Recommend

DEFAULT_LIMITS = 0.95, 0.05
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
    min_recall: Annotated[
        float | None, Column("Recall promised", RATE, "With 95% certainty.", "it is not set")
    ]
    max_false_alarms: Annotated[
        float | None, Column("False alarms accepted", RATE, "With 95% certainty.", "it is not set")
    ]
    allow_below: Annotated[
        float | None,
        Column("Allow below", THRESHOLD, "Strictly below this `probabilities[positive]`.", _NO_CUT),
    ]
    block_above: Annotated[
        float | None, Column("Block above", THRESHOLD, "Strictly above this one.", _NO_CUT)
    ]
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
    candidates: Annotated[int, Column("Candidates", COUNT, "The models that share the 5%.")]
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


class Screened(NamedTuple):
    """One model's probability of the positive label, which is NaN for a failed answer."""

    rows: Counts
    scores: Floats
    positive: Flags

    @classmethod
    def of(cls, grid: Grid, sheet: Sheet, rows: Counts, label: str) -> "Screened":
        rows = rows[(sheet.present & grid.labelled)[rows]]
        positive = np.array([entry.question.gold == label for entry in grid.at(rows)], bool)
        return cls(rows, sheet.probability_of(label, rows), positive)

    @property
    def answered(self) -> tuple[Flags, Floats]:
        known = ~np.isnan(self.scores)
        return self.positive[known], self.scores[known]


def guard_rows(
    grid: Grid, sheets: list[Sheet], scope: Scope, settings: Recommend
) -> list[GuardRow]:
    label = settings.positive
    if not label or any(label not in entry.question.options for entry in grid.at(scope.rows)):
        return []
    limits = settings.min_recall, settings.max_false_alarms
    limits = limits if any(limits) else DEFAULT_LIMITS
    screened = {
        sheet.model: Screened.of(grid, sheet, scope.rows, label)
        for sheet in sheets
        if (sheet.scored & sheet.has_vector)[scope.rows].any()
    }
    areas = {model: auroc(*one.answered) for model, one in screened.items()}
    useful = [model for model, area in areas.items() if (area or 0) > 0.5]
    table = []
    for model, (rows, scores, positive) in screened.items():
        band = bands.Band()
        if model in useful:
            # An outage misses nothing, so counting it would loosen the cuts for when it is over.
            up = grid.first_runs[model].reached[rows]
            band = bands.band(scores[up], positive[up], *limits, SIGNIFICANCE / len(screened))
        row = GuardRow(
            model=model,
            **scope.columns,
            positive=label,
            positives=count(positive),
            negatives=count(~positive),
            min_recall=limits[0],
            max_false_alarms=limits[1],
            allow_below=band.allow_below,
            block_above=band.block_above,
            class_auroc=areas[model],
            candidates=len(screened),
        )
        if band != bands.Band():
            row.recall, row.false_alarms, row.blocked, row.reviewed = _observed(
                band, scores, positive
            )
        if settings.miss_cost and model in useful:
            _add_cheapest(row, scores, positive, settings.miss_cost)
        table.append(row)
    enough = answered_enough({model: len(one.rows) for model, one in screened.items()})
    table.sort(key=lambda r: (2 if r.reviewed is None else r.reviewed, -(r.class_auroc or 0)))
    return sorted(table, key=lambda row: row.model not in enough)


def _observed(band: bands.Band, scores: Floats, positive: Flags) -> list[float | None]:
    """Recall, false alarms, positives blocked and the share reviewed."""
    allowed, blocked = band.allows(scores), band.blocks(scores)
    return [
        share(count(positive & ~allowed), count(positive)),
        share(count(~positive & blocked), count(~positive)),
        share(count(positive & blocked), count(positive)),
        share(count(~allowed & ~blocked), len(scores)),
    ]


def _add_cheapest(row: GuardRow, scores: Floats, positive: Flags, miss_cost: float) -> None:
    cut = bands.cheapest_cut(scores, positive, miss_cost)
    flagged = bands.flagged_held_out(scores, positive, miss_cost)
    misses, alarms = count(positive & ~flagged), count(~positive & flagged)
    row.cheapest_cut = None if cut == math.inf else cut
    row.held_out_recall = (row.positives - misses) / row.positives
    row.held_out_false_alarms = alarms / row.negatives
    row.held_out_cost_per_1k = (miss_cost * misses + alarms) * 1000 / len(scores)
