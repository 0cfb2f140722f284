"""`thresholds` and `cascades`: when a model can be trusted, and what that would save."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import asdict

from toolkit.scores.grid import Answers, Grid, Row, Tables, known_mean, per_1k
from toolkit.scores.scopes import Scope, all_scopes, independent
from toolkit.stats.paired import tango_interval
from toolkit.stats.selection import cascade, items_needed, safe_cut
from toolkit.stats.summaries import Counts, Flags, count, share
from toolkit.study.convert import convert
from toolkit.study.schema import Recommend
from toolkit.tasks.dice import rank

CHOOSING_ONE_IN = 3


def recommend_for(grid: Grid, overrides: dict[str, float | str]) -> Tables:
    """Both tables, with some of the study's `[recommend]` keys set otherwise."""
    settings = convert(asdict(grid.study.recommend) | overrides, Recommend, "recommend")
    scopes = all_scopes(grid)
    return {
        "thresholds": thresholds_table(grid, scopes, settings),
        "cascades": cascades_table(grid, scopes, settings),
    }


def thresholds_table(grid: Grid, scopes: Sequence[Scope], settings: Recommend) -> list[Row]:
    table = []
    for model, answers in grid.first_runs.items():
        for scope in independent(scopes):
            correct, confidence = answers.calibrated(scope.rows)
            if not (n := count(answers.scored[scope.rows])):
                continue
            cut = safe_cut(correct, confidence, settings.max_error)
            needed = None if cut else items_needed(correct, confidence, settings.max_error)
            table.append(
                {"model": model, **scope.columns, "max_error": settings.max_error, "n": n}
                | {"n_probability": len(correct), "threshold": cut.threshold if cut else None}
                | {"coverage": cut.n / n if cut else None}
                | {"error": cut.wrong / cut.n if cut else None}
                | {"items_needed": needed and _rounded_up(needed * n // len(correct))}
            )
    return table


def _rounded_up(items: int) -> int:
    """To two digits, since it is only a guide."""
    step: int = 10 ** max(1, len(str(items)) - 2)
    return -(-items // step) * step


def cascades_table(grid: Grid, scopes: Sequence[Scope], settings: Recommend) -> list[Row]:
    baseline = grid.first_runs[settings.baseline or _most_accurate(grid)]
    table = []
    for scope in independent(scopes):
        choosing = _choosing(grid, scope.rows)
        for model, cheap in grid.first_runs.items():
            shared = (cheap.scored & baseline.scored)[scope.rows]
            usable = cheap.has_probability[scope.rows].any() and (shared & ~choosing).any()
            if cheap is not baseline and usable:
                names = {"model": model, "baseline": baseline.model, **scope.columns}
                rows = scope.rows[shared]
                table.append(names | _cascade(cheap, baseline, rows, choosing[shared], settings))
    return table


def _most_accurate(grid: Grid) -> str:
    runs = grid.first_runs
    return max(runs, key=lambda m: share(count(runs[m].correct), count(runs[m].scored)) or 0)


def _choosing(grid: Grid, rows: Counts) -> Flags:
    """A third of the items, picked by their ids alone."""
    ranks = [rank("cascade", grid.items[row].task_set, grid.items[row].id) for row in rows.tolist()]
    last = sorted(ranks)[(len(ranks) - 1) // CHOOSING_ONE_IN]
    return np.array([one <= last for one in ranks], bool)


def _cascade(
    cheap: Answers, baseline: Answers, rows: Counts, choosing: Flags, settings: Recommend
) -> Row:
    threshold, kept, table = cascade(
        cheap.correct[rows], cheap.confidence[rows], baseline.correct[rows], choosing
    )
    tested = rows[~choosing]
    low, high = tango_interval(table)
    # Every item goes to the cheap model first, and an escalated one then to the baseline.
    cost = cheap.cost_usd[tested] + np.where(kept, 0, baseline.cost_usd[tested])
    latency = cheap.latency_s[tested] + np.where(kept, 0, baseline.latency_s[tested])
    return {
        "n": table.n,
        "threshold": threshold,
        "escalated": count(~kept) / table.n,
        "accuracy": (table.both + table.only_a) / table.n,
        "baseline_accuracy": (table.both + table.only_b) / table.n,
        "difference": table.difference,
        "low": low,
        "high": high,
        "margin": settings.margin,
        "non_inferior": bool(kept.any()) and low is not None and low > -settings.margin,
        "cost_per_1k_usd": per_1k(cost),
        "baseline_cost_per_1k_usd": per_1k(baseline.cost_usd[tested]),
        "latency_mean_s": known_mean(latency),
        "baseline_latency_mean_s": known_mean(baseline.latency_s[tested]),
    }
