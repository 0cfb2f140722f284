"""`ordinal` and `ordinal_comparisons`: how far a score's answers lie from the right level."""

from collections.abc import Sequence
from typing import Annotated, Literal, NamedTuple

import numpy as np

from toolkit.scores import columns
from toolkit.scores.columns import (
    AMOUNT,
    COUNT,
    NO_PROBABILITY,
    RATE,
    SCORE,
    TEXT,
    Column,
    ModelRow,
    P,
    Row,
    high_end,
    key,
    low_end,
)
from toolkit.scores.grid import Grid, RunAnswers
from toolkit.scores.measures import comparisons
from toolkit.scores.measures.comparisons import families, with_holm
from toolkit.scores.sampling import sample_of
from toolkit.scores.scopes import Scope, independent
from toolkit.stats.bootstrap import mean_intervals, ratio_intervals, sign_flip_p
from toolkit.stats.ordinal import loss_of_base_rates, quadratic_kappa, ranked_probability_loss
from toolkit.stats.proportions import wilson_bounds
from toolkit.stats.summaries import Counts, Flags, Floats, count, mean

_BOOTSTRAP = "a bootstrap of the items, or of their clusters"


class OrdinalRow(ModelRow, kw_only=True):
    """One row for each run of each model, in each scope of a score question."""

    run: Annotated[int, key("Run", "The run's number, from 1.", COUNT)]
    n: Annotated[int, Column("With a level", COUNT, "The valid answers. A failure has no level.")]
    mae: Annotated[
        float, Column("Mean error (levels)", AMOUNT, "The mean distance from the right level.")
    ]
    mae_low: Annotated[float, low_end(_BOOTSTRAP, AMOUNT, "")]
    mae_high: Annotated[
        float,
        Column("High end", AMOUNT, "Its high end, or Wilson's for the share wrong if higher."),
    ]
    within_one: Annotated[float, Column("Within one", RATE, "The share at most one level away.")]
    too_low: Annotated[float, Column("Too low", RATE, "The share below the right level.")]
    too_high: Annotated[float, Column("Too high", RATE, "The share above it.")]
    rps: Annotated[
        float | None,
        Column(
            "Ranked probability score",
            SCORE,
            "The squared gap between the normalised vector's running sum and the right level's, "
            "averaged over the cuts between levels (Epstein 1969). Lower is better.",
            NO_PROBABILITY,
        ),
    ]
    rps_skill: Annotated[
        float | None,
        Column(
            "Skill",
            AMOUNT,
            "1 minus `rps` over that of always giving the right levels' shares.",
            "it needs probabilities, and several right levels on one scale",
        ),
    ]
    kappa: Annotated[
        float | None,
        Column(
            "Kappa",
            AMOUNT,
            "Cohen's (1968), with quadratic weights. It moves with the mix of levels, so never "
            "compare it across task sets.",
            "it needs several levels on one scale",
        ),
    ]


class OrdinalComparisonRow(Row, kw_only=True):
    """One row for each pair of a family, in each scope of a score question."""

    family: comparisons.FamilyName
    task_set: columns.TaskSetName
    question: columns.QuestionName
    padding: columns.Padding
    a: comparisons.ModelA
    b: comparisons.ModelB
    n: Annotated[int, Column("Items", COUNT, "The items to which both gave a level.")]
    measure: Annotated[
        Literal["rps", "mae"],
        Column("Measure", TEXT, "`rps` if both gave a vector for every such item, else `mae`."),
    ]
    difference: Annotated[
        float, Column("Difference", AMOUNT, "That of `a` minus `b`'s. Below 0, `a` is better.")
    ]
    low: Annotated[float, low_end(_BOOTSTRAP, AMOUNT, "")]
    high: Annotated[float, high_end(AMOUNT, "")]
    p: Annotated[
        float | None,
        Column(
            "p", P, "From 10,000 random flips of the differences' signs.", "it could not be tested"
        ),
    ]
    p_holm: columns.Holm = None


class Levels(NamedTuple):
    """One run's answers to a score, as indexes of levels. Only the `measured` rows count."""

    measured: Flags
    """Which rows have both a right level and an answer."""
    gold: Counts
    answer: Counts
    rps: Floats
    """Each row's ranked probability score, or NaN."""

    @property
    def errors(self) -> Counts:
        distances: Counts = np.abs(self.answer - self.gold)
        return distances


def is_score(grid: Grid, scope: Scope) -> bool:
    """Return whether all of a scope's questions are scores and, in a pool, have the same levels."""
    entries = grid.at(scope.rows)
    if not all(entry.question.traits.has_levels for entry in entries):
        return False
    return scope.task_set in grid.levels or len({tuple(e.question.options) for e in entries}) == 1


def levels_of(
    grid: Grid, answers: RunAnswers, rows: Counts, *, with_failures: bool = False
) -> Levels:
    """Return the levels of the golds and answers at `rows`.

    `with_failures` counts each failure as the level farthest from the right one, so that failing
    never helps.
    """
    found = Levels(
        answers.scored[rows] & (answers.valid[rows] | with_failures),
        np.zeros_like(rows),
        np.zeros_like(rows),
        np.full(len(rows), np.nan),
    )
    for index, row in enumerate(rows.tolist()):
        if found.measured[index] and (answer := answers.by_row[row]):
            question = grid.entries[row].question
            levels = list(question.options)
            if question.gold not in levels:  # It was regraded against a level that it lacks.
                found.measured[index] = False
                continue
            found.gold[index] = gold = levels.index(question.gold or "")
            choice = answer.choice or levels[0 if 2 * gold >= len(levels) else -1]
            found.answer[index] = levels.index(choice)
            vector = answer.probabilities if answer.choice else {choice: 1.0}
            if vector:
                found.rps[index] = ranked_probability_loss([vector.get(x, 0) for x in levels], gold)
    if not answers.has_vector[rows].any():  # Its failures alone would give it a score.
        found.rps[:] = np.nan
    return found


def error_changes(before: Levels, after: Levels) -> Counts:
    """Return each item's change in error, in levels. It is 0 if either side has no level."""
    changes: Counts = (after.errors - before.errors) * (before.measured & after.measured)
    return changes


def ordinal_table(
    grid: Grid, scopes: Sequence[Scope], *, with_failures: bool = False
) -> list[OrdinalRow]:
    scores = [scope for scope in scopes if is_score(grid, scope)]
    return [
        _ordinal_row(grid, answers, scope, levels)
        for answers in grid.run_answers
        for scope in scores
        if (
            levels := levels_of(grid, answers, scope.rows, with_failures=with_failures)
        ).measured.any()
    ]


def _ordinal_row(grid: Grid, answers: RunAnswers, scope: Scope, levels: Levels) -> OrdinalRow:
    gold, answer = levels.gold[levels.measured], levels.answer[levels.measured]
    n = count(levels.measured)
    sample = sample_of(grid, scope.rows)
    sums = sample.cluster_sums(np.stack([levels.errors, levels.measured.astype(np.int64)], 1))
    [(low, high)] = ratio_intervals(sums[:, :1], sums[:, 1:])
    # Resampling can't show errors that were not seen. Each would cost at least one level.
    clusters = count(sums[:, 1] > 0)
    _, wrong_share_high = wilson_bounds(count(answer != gold) * clusters // n, clusters)
    scale, *other_scales = {len(entry.question.options) for entry in grid.at(scope.rows)}
    with_vector = ~np.isnan(levels.rps)
    rps, skill = mean(levels.rps[with_vector]), None
    if rps is not None and not other_scales:
        to_beat = loss_of_base_rates(levels.gold[with_vector], scale)
        skill = 1 - rps / to_beat if to_beat else None
    return OrdinalRow(
        model=answers.model,
        **scope.columns,
        run=answers.run.number,
        n=n,
        mae=int(levels.errors.sum()) / n,
        mae_low=low or 0.0,
        mae_high=max(high or 0.0, wrong_share_high),
        within_one=count(abs(answer - gold) <= 1) / n,
        too_low=count(answer < gold) / n,
        too_high=count(answer > gold) / n,
        rps=rps,
        rps_skill=skill,
        kappa=None if other_scales else quadratic_kappa(gold, answer),
    )


def ordinal_comparisons_table(grid: Grid, scopes: Sequence[Scope]) -> list[OrdinalComparisonRow]:
    table = []
    for scope in (scope for scope in independent(scopes) if is_score(grid, scope)):
        levels = {m: levels_of(grid, answers, scope.rows) for m, answers in grid.first_runs.items()}
        for family, pairs in families(grid).items():
            comparable = [
                (a, b) for a, b in pairs if (levels[a].measured & levels[b].measured).any()
            ]
            table += with_holm([_compare(grid, family, scope, a, b, levels) for a, b in comparable])
    return table


def _compare(
    grid: Grid, family: str, scope: Scope, a: str, b: str, levels: dict[str, Levels]
) -> OrdinalComparisonRow:
    shared = levels[a].measured & levels[b].measured
    differences = (levels[a].rps - levels[b].rps)[shared]
    if by_error := bool(np.isnan(differences).any()):
        differences = (levels[a].errors - levels[b].errors)[shared].astype(np.float64)
    sample = sample_of(grid, scope.rows[shared])
    [(low, high)] = mean_intervals([differences], sample)
    return OrdinalComparisonRow(
        family=family,
        **scope.columns,
        a=a,
        b=b,
        n=len(differences),
        measure="mae" if by_error else "rps",
        difference=mean(differences) or 0.0,
        low=low or 0.0,
        high=high or 0.0,
        p=sign_flip_p(sample.cluster_sums(differences)),
    )
