"""`calibration`: whether a model's ECE is more than chance, and what Platt scaling does for it."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np

from toolkit.scores import columns
from toolkit.scores.columns import AMOUNT, RATE, SCORE, TEXT, Column, ModelRow, P
from toolkit.scores.grid import Grid, RunAnswers
from toolkit.scores.sampling import sample_of
from toolkit.scores.scopes import Scope, independent, single_question_scopes
from toolkit.stats.calibration import brier_loss, calibration_error
from toolkit.stats.paired import SIGNIFICANCE
from toolkit.stats.recalibration import calibration_error_by_chance, platt
from toolkit.stats.summaries import Counts, count, mean
from toolkit.study.item import YES

MIN_BRIER_GAIN = 0.001
_TOO_FEW = "fewer than ten answers have a probability"


class CalibrationRow(ModelRow, kw_only=True):
    """One row for each model with probabilities, on each question, from one item per cluster."""

    n: columns.WithProbability
    mean_confidence: Annotated[
        float, Column("Mean confidence", SCORE, "The mean over those answers.")
    ]
    accuracy: Annotated[float, Column("Accuracy", RATE, "The share of them that are right.")]
    ece: Annotated[float, Column("ECE", SCORE, "As in `results`, of those answers.")]
    ece_expected: Annotated[
        float,
        Column("ECE if calibrated", SCORE, "The mean of 1,000 draws from its own confidences."),
    ]
    p: Annotated[float, Column("p", P, "How often such a draw has an ECE as large.")]
    scaled_label: Annotated[
        str | None,
        Column(
            "Recalibrated on",
            TEXT,
            "Where there are two labels, the one whose probability is scaled.",
            "the confidence is scaled",
            null_text="confidence",
        ),
    ]
    slope: Annotated[
        float | None,
        Column("Slope", AMOUNT, "Platt's (1999) slope on the logit. 1 is no change.", _TOO_FEW),
    ]
    intercept: Annotated[
        float | None, Column("Intercept", AMOUNT, "Platt's intercept. 0 is no change.", _TOO_FEW)
    ]
    brier: Annotated[float, Column("Brier", SCORE, "As in `results`, of those answers.")]
    brier_recalibrated: Annotated[
        float | None,
        Column("Brier, recalibrated", SCORE, "Held out, by ten-fold cross-fitting.", _TOO_FEW),
    ]

    @property
    def is_miscalibrated(self) -> bool:
        return self.p <= SIGNIFICANCE

    @property
    def is_fixed_by_scaling(self) -> bool:
        """Whether it is miscalibrated, and Platt scaling improves its held-out Brier score."""
        return (
            self.is_miscalibrated and (self.brier_recalibrated or 1) <= self.brier - MIN_BRIER_GAIN
        )


def calibration_table(grid: Grid, scopes: Sequence[Scope]) -> list[CalibrationRow]:
    usable = [
        (s, _label_to_scale(grid, s)) for s in single_question_scopes(grid, independent(scopes))
    ]
    return [
        _calibration_row(grid, answers, scope, label)
        for answers in grid.first_runs.values()
        for scope, label in usable
        if answers.has_probability[scope.rows].any()
    ]


def _label_to_scale(grid: Grid, scope: Scope) -> str | None:
    """Return the label to scale if all items have the same two options: `yes`, or the first."""
    options = grid.entries[scope.rows[0]].question.options
    if len(options) != 2 or any(
        e.question.options.keys() != options.keys() for e in grid.at(scope.rows)
    ):
        return None
    return YES if YES in options else next(iter(options))


def tested_rows(grid: Grid, answers: RunAnswers, rows: Counts) -> Counts:
    """Return the rows to test: one with a probability from each cluster, and no item twice.

    The test simulates each answer separately, so it needs answers that are right or wrong
    independently.
    """
    rows = np.unique(rows[answers.has_probability[rows]])
    return rows[sample_of(grid, rows).one_of_each_cluster()]


def _calibration_row(
    grid: Grid, answers: RunAnswers, scope: Scope, label: str | None
) -> CalibrationRow:
    rows = tested_rows(grid, answers, scope.rows)
    correct, confidence = answers.correct_and_confidence(rows)
    happened, probability = correct, confidence
    label = label if answers.has_vector[rows].all() else None
    if label:
        happened = np.array([entry.question.gold == label for entry in grid.at(rows)])
        probability = answers.probability_of(label, rows)
    chance, scaled = calibration_error_by_chance(correct, confidence), platt(happened, probability)
    return CalibrationRow(
        model=answers.model,
        **scope.columns,
        n=len(correct),
        mean_confidence=mean(confidence) or 0.0,
        accuracy=count(correct) / len(correct),
        ece=calibration_error(correct, confidence) or 0.0,
        ece_expected=chance.expected,
        p=chance.p,
        scaled_label=label,
        slope=scaled.slope if scaled else None,
        intercept=scaled.intercept if scaled else None,
        brier=brier_loss(correct, confidence) or 0.0,
        brier_recalibrated=scaled.held_out_brier if scaled else None,
    )
