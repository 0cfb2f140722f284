"""`thresholds` and `cascades` as rules 1 computed them, for sealed recordings of format 1.

These methods are valid but weak. Stored figures depend on them, so they must never change.
`earlier_rules.FIRST_ADVICE_METHODS` says when they apply.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from toolkit.scores.grid import Grid, RunAnswers
from toolkit.scores.promises.cascades import CascadeRow, cascade_row
from toolkit.scores.promises.pairing import Pairing
from toolkit.scores.promises.thresholds import ThresholdRow
from toolkit.scores.sampling import Mix
from toolkit.scores.scopes import Scope, independent
from toolkit.stats.calibration import Cut, risk_coverage, spaced_cuts
from toolkit.stats.dice import rank
from toolkit.stats.paired import SIGNIFICANCE
from toolkit.stats.proportions import binomial_cdf
from toolkit.stats.summaries import Counts, count, share


def first_thresholds(grid: Grid, scopes: Sequence[Scope]) -> Iterator[ThresholdRow]:
    """Yield each model's threshold in each scope, chosen from 20 cuts in confidence."""
    max_error = grid.study.recommend.max_error
    for answers in grid.first_runs.values():
        for scope in (s for s in independent(scopes) if answers.scored[s.rows].any()):
            correct, confidence = answers.correct_and_confidence(scope.rows)
            n = count(answers.scored[scope.rows])
            cuts = spaced_cuts(risk_coverage(correct, confidence), 20)
            cut = _widest_passing(cuts, max_error)
            needed = None if cut else _answers_needed(cuts, max_error)
            yield ThresholdRow(
                model=answers.model,
                **scope.columns,
                max_error=max_error,
                n=n,
                n_effective=n,
                candidates=1,
                n_probability=len(correct),
                threshold=cut.threshold if cut else None,
                coverage=cut.n / n if cut else None,
                error=cut.wrong / cut.n if cut else None,
                items_needed=needed and _rounded_up(needed * n // len(correct)),
            )


def _widest_passing(cuts: list[Cut], max_error: float) -> Cut | None:
    """Return the widest cut whose error is shown to be within `max_error`.

    This is Wiens's (2003) fallback procedure: a cut that passes gives its share of the risk to the
    next.
    """

    def could_pass(cut: Cut, n_cuts: int) -> bool:
        return binomial_cdf(0, cut.n, max_error) <= SIGNIFICANCE / n_cuts

    while cuts and not could_pass(cuts[0], len(cuts)):
        cuts = cuts[1:]  # It is too small to pass with no error, so it would waste its share.
    widest, shares = None, 1
    for cut in cuts:
        level = SIGNIFICANCE * shares / len(cuts)
        if cut.wrong < cut.n * max_error and binomial_cdf(cut.wrong, cut.n, max_error) <= level:
            widest, shares = cut, shares + 1
        else:
            shares = 1
    return widest


def _answers_needed(cuts: list[Cut], max_error: float) -> int | None:
    """Return how many answers would give a threshold, if the error rates stayed the same."""
    if all(cut.wrong >= cut.n * max_error for cut in cuts):
        return None
    scale = 1.0
    while (size := math.ceil(cuts[-1].n * scale)) <= 100_000:
        grown = [Cut(c.threshold, math.ceil(c.n * scale), math.ceil(c.wrong * scale)) for c in cuts]
        if _widest_passing(grown, max_error):
            return size
        scale *= 1.2
    return None


def _rounded_up(items: int) -> int:
    """Round up to two significant digits, and at least to a multiple of ten."""
    step: int = 10 ** max(1, len(str(items)) - 2)
    return -(-items // step) * step


def first_cascades(grid: Grid, scopes: Sequence[Scope]) -> Iterator[CascadeRow]:
    """Yield each cascade. A third of the items choose its threshold, and the others test it."""
    runs, settings = grid.first_runs, grid.study.recommend
    best = max(runs, key=lambda m: share(count(runs[m].correct), count(runs[m].scored)) or 0)
    baseline = runs[settings.baseline or best]
    for scope in independent(scopes):
        ranks = [rank("cascade", e.item.task_set, e.item.id) for e in grid.at(scope.rows)]
        last_choosing_rank = sorted(ranks)[(len(ranks) - 1) // 3]
        choosing = np.array([item_rank <= last_choosing_rank for item_rank in ranks], bool)
        for cheap in (answers for answers in runs.values() if answers is not baseline):
            shared = (cheap.scored & baseline.scored)[scope.rows]
            if cheap.has_probability[scope.rows].any() and (shared & ~choosing).any():
                threshold = _lowest_lossless(cheap, baseline, scope.rows[shared & choosing])
                tested = scope._replace(rows=scope.rows[shared & ~choosing])
                kept = cheap.confidence[tested.rows] >= (
                    math.inf if threshold is None else threshold
                )
                pair = Pairing(grid, cheap, baseline, tested, Mix(grid, settings))
                row = cascade_row(pair, threshold, kept, settings.margin)
                row.non_inferior = bool(kept.any()) and (row.low or 0) > -settings.margin
                yield row


def _lowest_lossless(cheap: RunAnswers, baseline: RunAnswers, rows: Counts) -> float | None:
    """Return the lowest threshold from which the cheap model errs no more than the baseline."""
    rows = rows[cheap.has_probability[rows]]
    cheap_cuts, baseline_cuts = (
        risk_coverage(s.correct[rows], cheap.confidence[rows]) for s in (cheap, baseline)
    )
    return min(
        (a.threshold for a, b in zip(cheap_cuts, baseline_cuts) if a.wrong <= b.wrong), default=None
    )
