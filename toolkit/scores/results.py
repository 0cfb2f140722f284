"""`results`: accuracy, failures, cost, latency and calibration, for each run and scope."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from toolkit.protocols.reading import FAILURES
from toolkit.scores.grid import Answers, Grid, Row, per_1k
from toolkit.scores.scopes import Scope, unit_sums
from toolkit.stats import calibration
from toolkit.stats.bootstrap import ratio_intervals
from toolkit.stats.proportions import Interval, wilson_interval
from toolkit.stats.summaries import Counts, Floats, count, mean, percentiles, share


def results_table(grid: Grid, scopes: Sequence[Scope]) -> list[Row]:
    intervals = [_accuracy_intervals(grid, scope) for scope in scopes]
    table = []
    for place, answers in enumerate(grid.runs):
        attempts, first_right = answers.column("attempts"), answers.column("first_attempt_correct")
        latency_all = answers.column("latency_all_s")
        if not grid.imported:  # Only a stall leaves a gap here.
            latency_all = np.where(np.isnan(latency_all), answers.latency_s, latency_all)
        for scope, by_run in zip(scopes, intervals):
            if not len(asked := scope.rows[answers.present[scope.rows]]):
                continue
            scored = asked[answers.scored[asked]]
            table.append(
                {"model": answers.model, **scope.columns, "run": answers.run.number}
                | _accuracy(answers, asked, by_run[place])
                | {"attempts": _sum(attempts[asked])}
                | {"first_attempt_correct": _sum(first_right[scored])}
                | _cost(answers, asked)
                | _latency(answers, asked, latency_all)
                | _calibration(answers, scope, interval=answers is grid.first_runs[answers.model])
            )
    return table


def _accuracy_intervals(grid: Grid, scope: Scope) -> list[Interval]:
    correct = np.stack([answers.correct[scope.rows] for answers in grid.runs], 1).astype(np.int64)
    scored = np.stack([answers.scored[scope.rows] for answers in grid.runs], 1).astype(np.int64)
    if scope.units is None:
        return list(map(wilson_interval, correct.sum(0).tolist(), scored.sum(0).tolist()))
    return ratio_intervals(unit_sums(correct, scope.units), unit_sums(scored, scope.units))


def _accuracy(answers: Answers, asked: Counts, interval: Interval) -> Row:
    n, correct = count(answers.scored[asked]), count(answers.correct[asked])
    statuses = Counter(answers.status[asked].tolist())
    return {
        "n": n,
        "correct": correct,
        "accuracy": share(correct, n),
        "accuracy_low": interval.low,
        "accuracy_high": interval.high,
    } | {status: statuses[status] for status in FAILURES}


def _sum(counts: Floats) -> int | None:
    return None if np.isnan(counts).any() else int(counts.sum())


def _cost(answers: Answers, asked: Counts) -> Row:
    return {
        "cost_per_1k_usd": per_1k(answers.cost_usd[asked]),
        "cost_all_per_1k_usd": per_1k(answers.cost_all_usd[asked]),
        "cost_imputed": count(answers.cost_imputed[asked]),
    }


def _latency(answers: Answers, asked: Counts, latency_all: Floats) -> Row:
    def known(values: Floats) -> Floats:
        return values[:0] if np.isnan(values).any() else values

    p25, median, p75, p95 = percentiles(known(answers.latency_s[asked]), 0.25, 0.5, 0.75, 0.95)
    return {
        "latency_median_s": median,
        "latency_p25_s": p25,
        "latency_p75_s": p75,
        "latency_p95_s": p95,
        "latency_all_median_s": percentiles(known(latency_all[asked]), 0.5)[0],
        "latency_imputed": count(answers.latency_imputed[asked]),
    }


def _calibration(answers: Answers, scope: Scope, *, interval: bool) -> Row:
    usable = answers.has_probability[scope.rows]
    correct, confidence = answers.calibrated(scope.rows)
    units = None if scope.units is None else scope.units[usable]
    low, high = calibration.auroc_interval(correct, confidence, units) if interval else Interval()
    confident = confidence >= calibration.CONFIDENT
    outcomes = (answers.outcomes[row] for row in scope.rows[usable].tolist())
    highest = np.array([max(o.probabilities.values()) for o in outcomes if o and o.probabilities])
    counts = {
        "n_confident": count(confident),
        "confident_wrong": count(confident & ~correct),
        "n_near_certain": count(confidence >= calibration.NEAR_CERTAIN),
        "not_most_probable": count(confidence < highest),
    }
    return {
        "n_probability": len(correct),
        "auroc": calibration.auroc(correct, confidence),
        "auroc_low": low,
        "auroc_high": high,
        "brier": calibration.brier_loss(correct, confidence),
        "ece": calibration.calibration_error(correct, confidence),
        "mean_confidence": mean(confidence),
    } | (counts if len(correct) else dict.fromkeys(counts))
