"""`reliability` and `risk_coverage`: the points behind the calibration plots, for the first run."""

from collections.abc import Sequence
from typing import Annotated

from toolkit.scores import columns
from toolkit.scores.columns import (
    COUNT,
    RATE,
    SCORE,
    THRESHOLD,
    WILSON,
    Column,
    ModelRow,
    high_end,
    key,
    low_end,
)
from toolkit.scores.grid import Grid
from toolkit.scores.sampling import sample_of
from toolkit.scores.scopes import Scope, independent, single_question_scopes
from toolkit.stats.calibration import BINS, bin_of, reliability_bins, risk_coverage, spaced_cuts
from toolkit.stats.proportions import wilson_bounds
from toolkit.stats.summaries import count

MAX_CURVE_POINTS = 50


class ReliabilityRow(ModelRow, kw_only=True):
    """One row for each of the ten bins behind ECE that holds an answer."""

    bin: Annotated[float, key("Bin", "Its lowest confidence. 1.0 is in the last bin.", SCORE)]
    n: Annotated[int, Column("Items", COUNT, "The answers in the bin.")]
    correct: columns.Correct
    mean_confidence: Annotated[
        float, Column("Mean confidence", SCORE, "The mean over those answers.")
    ]
    accuracy: Annotated[float, Column("Accuracy", RATE, "`correct` over `n`.")]
    accuracy_low: Annotated[float, low_end(WILSON, RATE, "")]
    accuracy_high: Annotated[float, high_end(RATE, "")]


class RiskCoverageRow(ModelRow, kw_only=True):
    """One row for each of up to 50 cuts in confidence. A cut never splits a tie."""

    threshold: Annotated[float, key("Threshold", "The lowest confidence that is kept.", THRESHOLD)]
    n: Annotated[int, Column("Items", COUNT, "The answers that are kept.")]
    wrong: Annotated[int, Column("Wrong", COUNT, "The wrong ones among them.")]
    coverage: Annotated[float, Column("Items covered", RATE, "`n` over all scored items.")]
    error: Annotated[float, Column("Error seen there", RATE, "`wrong` over `n`.")]


def reliability_table(grid: Grid, scopes: Sequence[Scope]) -> list[ReliabilityRow]:
    table, usable = [], single_question_scopes(grid, independent(scopes))
    for model, answers in grid.first_runs.items():
        for scope in usable:
            rows = scope.rows[answers.has_probability[scope.rows]]
            starts = bin_of(answers.confidence[rows]) / BINS
            for bin_ in reliability_bins(*answers.correct_and_confidence(rows)):
                inside = rows[starts == bin_.start]
                counts = sample_of(grid, inside).effective_counts(answers.correct[inside])
                low, high = wilson_bounds(*counts)
                row = ReliabilityRow(
                    model=model,
                    **scope.columns,
                    bin=bin_.start,
                    n=bin_.n,
                    correct=bin_.correct,
                    mean_confidence=bin_.mean_confidence,
                    accuracy=bin_.correct / bin_.n,
                    accuracy_low=low,
                    accuracy_high=high,
                )
                table.append(row)
    return table


def risk_coverage_table(grid: Grid, scopes: Sequence[Scope]) -> list[RiskCoverageRow]:
    table, usable = [], single_question_scopes(grid, independent(scopes))
    for model, answers in grid.first_runs.items():
        for scope in usable:
            cuts = risk_coverage(*answers.correct_and_confidence(scope.rows))
            if len(cuts) > MAX_CURVE_POINTS:
                cuts = spaced_cuts(cuts, MAX_CURVE_POINTS)
            scored = count(answers.scored[scope.rows])
            table += [
                RiskCoverageRow(
                    model=model,
                    **scope.columns,
                    threshold=cut.threshold,
                    n=int(cut.n),
                    wrong=int(cut.wrong),
                    coverage=cut.n / scored,
                    error=cut.wrong / cut.n,
                )
                for cut in cuts
            ]
    return table
