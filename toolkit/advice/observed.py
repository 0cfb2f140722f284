"""What each threshold did on a study's items. None of it is guaranteed."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from toolkit.advice.recommend import Advised
from toolkit.scores.looks import look_at
from toolkit.stats.selection import floored
from toolkit.stats.summaries import Counts

SPACED_THRESHOLDS = 25


class Observed(NamedTuple):
    """The result of keeping a model's answers from one threshold up."""

    threshold: float
    coverage: float
    error: float | None
    """Among the answers that are kept."""
    cost_per_1k_usd: float | None
    """With the baseline, if there is one, answering the rest."""


def observed_at_thresholds(
    advised: Advised, rows: Counts, model: str, baseline: str | None, extra: Iterable[float]
) -> Iterator[Observed]:
    """Yield evenly spaced thresholds and the `extra` ones, in order, on the unseen items.

    A threshold of 0 keeps every item. A model with no probabilities yields nothing.
    """
    grid = advised.replayed.grid
    answers, fallback = grid.first_runs[model], grid.first_runs[baseline] if baseline else None
    rows = look_at(grid, rows, [model], baseline).rows
    rows = rows[answers.present[rows]]
    confidence, sample = floored(answers.min_question_confidence[rows]), advised.mix.sample(rows)
    if not len(known := np.sort(confidence[~np.isnan(confidence)])):
        return
    spaced = known[np.linspace(0, len(known) - 1, SPACED_THRESHOLDS).astype(int)]
    every = np.ones(len(rows), bool)
    priced = fallback.present[rows] if fallback else every
    for threshold in sorted({*spaced.tolist(), *extra}):
        kept, cost = confidence >= threshold if threshold else every, answers.billed_usd[rows]
        if fallback:
            cost = cost + np.where(kept, 0, fallback.billed_usd[rows])
        yield Observed(
            threshold,
            sample.share(kept) or 0,
            sample.share(~answers.correct[rows], among=kept & grid.labelled[rows]),
            sample.where(priced).mean(1000 * cost[priced]),
        )
