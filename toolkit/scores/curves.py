"""`reliability` and `risk_coverage`: the points behind the calibration plots, for the first run."""

from collections.abc import Sequence

from toolkit.scores.grid import Grid, Row
from toolkit.scores.scopes import Scope, independent
from toolkit.stats.calibration import reliability_bins, risk_coverage, spaced_cuts
from toolkit.stats.proportions import wilson_interval
from toolkit.stats.summaries import count

MOST_CURVE_POINTS = 50


def reliability_table(grid: Grid, scopes: Sequence[Scope]) -> list[Row]:
    table = []
    for model, answers in grid.first_runs.items():
        for scope in independent(scopes):
            for one in reliability_bins(*answers.calibrated(scope.rows)):
                low, high = wilson_interval(one.correct, one.n)
                table.append(
                    {"model": model, **scope.columns, "bin": one.start, "n": one.n}
                    | {"correct": one.correct, "mean_confidence": one.mean_confidence}
                    | {"accuracy": one.correct / one.n, "accuracy_low": low, "accuracy_high": high}
                )
    return table


def risk_coverage_table(grid: Grid, scopes: Sequence[Scope]) -> list[Row]:
    table = []
    for model, answers in grid.first_runs.items():
        for scope in independent(scopes):
            cuts = risk_coverage(*answers.calibrated(scope.rows))
            if len(cuts) > MOST_CURVE_POINTS:
                cuts = spaced_cuts(cuts, MOST_CURVE_POINTS)
            scored = count(answers.scored[scope.rows])
            table += [
                {"model": model, **scope.columns, "threshold": cut.threshold, "n": cut.n}
                | {"wrong": cut.wrong, "coverage": cut.n / scored, "error": cut.wrong / cut.n}
                for cut in cuts
            ]
    return table
