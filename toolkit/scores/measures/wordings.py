"""`wordings`: the best of several wordings, allowing for having picked it."""

from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np

from toolkit.scores.columns import (
    AMOUNT,
    COUNT,
    FLAG,
    RATE,
    TEXT,
    Column,
    ModelRow,
    P,
    high_end,
    low_end,
)
from toolkit.scores.grid import Grid
from toolkit.scores.looks import AllSeen, LookNumber, SeenItems, look_at
from toolkit.scores.measures.ordinal import is_score, levels_of
from toolkit.scores.sampling import sample_of
from toolkit.scores.scopes import Scope, independent, single_question_scopes
from toolkit.stats.bootstrap import loss_of_the_best, sign_flip_p
from toolkit.stats.paired import SIGNIFICANCE
from toolkit.stats.proportions import Interval, binomial_cdf, wilson_of_the_best
from toolkit.stats.sample import Sample
from toolkit.stats.summaries import Counts, count
from toolkit.study.schema import Model
from toolkit.study.wording import variants

_NOT_BEST = "it is not the best, or every item was seen"
_NO_RATE = "it is not the best, every item was seen, or the measure is `mae`"


class WordingRow(ModelRow, kw_only=True):
    """One row for each of the models that differ only in wording, in each reworded scope."""

    best: Annotated[str, Column("Best", TEXT, "The best of those models. The first wins a tie.")]
    n: Annotated[int, Column("Items", COUNT, "The items that were scored for all of them.")]
    measure: Annotated[
        Literal["accuracy", "mae"],
        Column("Measure", TEXT, "`mae` for a score. A failure counts as the farthest level."),
    ]
    observed: Annotated[float, Column("Observed", AMOUNT, "The measure on those items.")]
    expected: Annotated[
        float | None,
        Column(
            "Expected",
            AMOUNT,
            "The best one's on new items: each of 300 resamples picks a model, which is scored on "
            "the items left out (Tsamardinos et al. 2018).",
            _NOT_BEST,
        ),
    ]
    low: Annotated[
        float | None,
        low_end("Wilson's method at the look's risk over the number of models", RATE, _NO_RATE),
    ]
    high: Annotated[float | None, high_end(RATE, _NO_RATE)]
    p: Annotated[
        float | None,
        Column(
            "p",
            P,
            "One-sided, that the best is better: McNemar's, or sign flips.",
            "it is the best, or every item was seen",
        ),
    ]
    beaten: Annotated[
        bool,
        Column(
            "Beaten", FLAG, "`p` is at most the look's risk over the number of others (Hsu 1984)."
        ),
    ]
    look: LookNumber
    n_seen: SeenItems
    all_seen: AllSeen


def wordings_table(grid: Grid, scopes: Sequence[Scope]) -> list[WordingRow]:
    return [
        row
        for models in variants(grid.study)
        for scope in single_question_scopes(grid, independent(scopes))
        if len(distinct := _distinct(grid, scope, models)) > 1
        for row in _rows(grid, scope, distinct)
    ]


def _distinct(grid: Grid, scope: Scope, models: list[Model]) -> list[Model]:
    """Return the first model with each wording, or none if the scope mixes several questions."""
    name, *others = {entry.question.name for entry in grid.at(scope.rows)}
    if others:
        return []
    first: dict[str, Model] = {}
    for model in models:
        first.setdefault(repr(model.wording.get(name)), model)
    return list(first.values())


def _rows(grid: Grid, scope: Scope, models: list[Model]) -> list[WordingRow]:
    """Return a row for each wording in one scope, each tested against the best."""
    runs, in_levels = [grid.first_runs[model.name] for model in models], is_score(grid, scope)
    look = look_at(grid, scope.rows[grid.labelled[scope.rows]], [model.name for model in models])
    if in_levels:
        levels = [levels_of(grid, answers, look.rows, with_failures=True) for answers in runs]
        shared = np.all([of_model.measured for of_model in levels], axis=0)
        losses = np.stack([of_model.errors for of_model in levels], 1)[shared]
    else:
        shared = np.all([answers.scored[look.rows] for answers in runs], axis=0)
        losses = np.stack([~s.correct[look.rows] for s in runs], 1)[shared].astype(np.int64)
    if not (n := len(losses)):
        return []
    totals = losses.sum(axis=0).tolist()
    sample = sample_of(grid, look.rows[shared])
    best, expected = totals.index(min(totals)), loss_of_the_best(losses, sample)
    right = sample.effective_counts(losses[:, best] == 0)
    n_tests = round(SIGNIFICANCE / look.risk(len(models)))
    interval = Interval() if in_levels else wilson_of_the_best(*right, n_tests)
    if expected is not None and not in_levels:
        expected = 1 - expected
    if look.all_seen:
        expected, interval = None, Interval()
    rows = []
    for index, model in enumerate(models):
        excess = losses[:, index] - losses[:, best]
        p = None if index == best or look.all_seen else _worse_p(excess, sample, in_levels)
        row = WordingRow(
            model=model.name,
            **scope.columns,
            best=models[best].name,
            n=n,
            measure="mae" if in_levels else "accuracy",
            observed=(totals[index] if in_levels else n - totals[index]) / n,
            expected=expected if p is None else None,
            low=interval.low if p is None else None,
            high=interval.high if p is None else None,
            p=p,
            beaten=p is not None and p <= look.risk(len(models) - 1),
            **look.columns,
        )
        rows.append(row)
    return rows


def _worse_p(excess: Counts, sample: Sample, in_levels: bool) -> float:
    """Return the one-sided p value that a wording with these `excess` losses is worse."""
    if in_levels or not excess.any():
        return sign_flip_p(sample.cluster_sums(excess).astype(np.float64), one_sided=True)
    factor = sample.factor(excess)
    return binomial_cdf(count(excess < 0) / factor, count(excess != 0) / factor, 0.5)
