"""`rot` and `lengths`: what padding does to accuracy, and how many tokens the host says it read."""

from collections.abc import Iterator
from typing import Annotated

import numpy as np
from msgspec.structs import replace

from toolkit.scores import columns
from toolkit.scores.columns import (
    CHANGE,
    FLAG,
    NOT_IMPORTED,
    RATE,
    TOKENS,
    UNSHARED,
    Column,
    ModelRow,
    high_end,
    low_end,
)
from toolkit.scores.grid import Grid, RunAnswers
from toolkit.scores.measures.comparisons import with_holm
from toolkit.scores.measures.ordinal import error_changes, is_score, levels_of
from toolkit.scores.positions import PositionName, by_position
from toolkit.scores.sampling import sample_of
from toolkit.scores.scopes import Scope, has_clusters, level_scopes, pooled_parts, repeats_items
from toolkit.stats.bootstrap import ratio_intervals, sign_flip_p
from toolkit.stats.paired import SIGNIFICANCE, Paired, mcnemar_p, tango_interval
from toolkit.stats.proportions import Z_95, Interval
from toolkit.stats.sample import Sample
from toolkit.stats.summaries import Counts, Flags, Floats, count, percentiles
from toolkit.study.item import YES

_REPEATED = "an item is there twice"
_HAS_TANGO = "it has Tango's interval"
NONE_VALID = "no item has a valid answer at both lengths"

FromFailures = Annotated[
    bool,
    Column(
        "From failures",
        FLAG,
        "Whether it is not significant, or is reversed, once failed answers are left out.",
    ),
]


class RotRow(ModelRow, kw_only=True):
    """One row for each model at each padding above 0, and at `full` in each pool.

    Several positions get a row each, and one row that pools them.
    """

    position: PositionName = None
    n: Annotated[int, Column("Items", columns.COUNT, "The items scored both padded and unpadded.")]
    unpadded_accuracy: Annotated[float, Column("Unpadded", RATE, "Their accuracy unpadded.")]
    accuracy: Annotated[float, Column("Padded", RATE, "Their accuracy padded.")]
    change: Annotated[
        float, Column("Change (points)", CHANGE, "Padded minus unpadded accuracy, item by item.")
    ]
    low: Annotated[
        float | None,
        low_end(
            "a paired bootstrap, in which a yes/no set resamples each label apart", CHANGE, UNSHARED
        ),
    ]
    high: columns.ChangeHigh
    significant: Annotated[
        bool,
        Column(
            "Bootstrap excludes 0",
            FLAG,
            "Whether `low` to `high` leaves out 0. Unlike `p_holm`, it ignores other tests.",
        ),
    ]
    p: columns.McNemar
    p_holm: columns.Holm = None
    mae_change: columns.ErrorChange = None
    tango_low: Annotated[
        float | None,
        low_end(
            "Tango's (1998) score method, which is safer where few items change",
            CHANGE,
            _REPEATED,
            "95% interval, Tango",
        ),
    ] = None
    tango_high: Annotated[float | None, high_end(CHANGE, _REPEATED)] = None
    widened_low: Annotated[
        float | None,
        low_end(
            "the bootstrap, widened by the reach that Tango's has when no item changes",
            CHANGE,
            _HAS_TANGO,
            "95% interval, widened",
        ),
    ] = None
    widened_high: Annotated[float | None, high_end(CHANGE, _HAS_TANGO)] = None
    failed: Annotated[
        int,
        Column(
            "Failed on one side", columns.COUNT, "Items with a valid answer at only one length."
        ),
    ] = 0
    change_if_valid: Annotated[
        float | None,
        Column("Change without failures", CHANGE, "On items valid at both lengths.", NONE_VALID),
    ] = None
    mae_change_if_valid: Annotated[
        float | None,
        Column(
            "Change in error without failures",
            columns.AMOUNT,
            "As `mae_change`, on those.",
            f"it is no score, or {NONE_VALID}",
        ),
    ] = None
    p_if_valid: Annotated[
        float | None, Column("p without failures", columns.P, "As `p`, on those.", NONE_VALID)
    ] = None
    from_failures: FromFailures = False

    @property
    def interval(self) -> Interval:
        """The interval for sentences and plots. The plain bootstrap can be too narrow."""
        if self.tango_low is None:
            return Interval(self.widened_low, self.widened_high)
        return Interval(self.tango_low, self.tango_high)


class LengthRow(ModelRow, kw_only=True):
    """One row for each model at each level of a padded task set."""

    sent_tokens: Annotated[
        float | None, Column("Tokens sent", TOKENS, "The states' median length.", NOT_IMPORTED)
    ]
    input_tokens: Annotated[
        float | None,
        Column(
            "Tokens reported", TOKENS, "The replies' median count.", "no reply stated its tokens"
        ),
    ]


def unpadded_rows(grid: Grid) -> Counts:
    """Return, for each row, the row of the same question with no padding, or -1."""
    unpadded = {
        (e.key, e.question_index): row for row, e in enumerate(grid.entries) if not e.key.padding
    }
    keys = ((e.key._replace(padding=0, position=""), e.question_index) for e in grid.entries)
    return np.array([unpadded.get(key, -1) for key in keys], np.int64)


def full_padding_scopes(grid: Grid) -> Iterator[Scope]:
    """Yield a scope for each pool, with its padded task sets at their longest padding."""
    for name, question, members in pooled_parts(grid):
        if longest := [levels[max(levels)] for levels in members if max(levels)]:
            yield Scope(name, question, "full", grid.occurrences(np.sort(np.concatenate(longest))))


def rot_table(grid: Grid) -> list[RotRow]:
    """Return each padding's change. Holm's method corrects single and pooled rows separately."""
    if not (padded := [scope for scope in level_scopes(grid) if scope.padding]):
        return []
    unpadded = unpadded_rows(grid)
    single: list[RotRow] = []
    pooled: list[RotRow] = []
    for scope in padded:
        positions = by_position(grid, scope.rows)
        for position, rows in positions.items():
            changes = _changes(grid, scope._replace(rows=rows), unpadded, stratify=True)
            single += [replace(row, position=position) for row in changes]
        if None not in positions:
            pooled += _changes(grid, scope, unpadded, stratify=False)
    table = with_holm(single) + with_holm(pooled)
    for scope in full_padding_scopes(grid):
        table += with_holm(_changes(grid, scope, unpadded, stratify=False))
    return table


def _changes(grid: Grid, scope: Scope, unpadded: Counts, *, stratify: bool) -> list[RotRow]:
    """Return each model's change from no padding. `stratify` resamples yes and no separately."""
    rows = scope.rows[unpadded[scope.rows] >= 0]
    if not len(rows):
        return []
    strata = None
    is_yes_no = grid.entries[rows[0]].question.traits.is_yes_no
    if stratify and is_yes_no and not sample_of(grid, rows).is_clustered:
        is_yes = np.array([entry.question.gold == YES for entry in grid.at(rows)])
        groups = [group for group in (rows[is_yes], rows[~is_yes]) if len(group)]
        rows, strata = np.concatenate(groups), [len(group) for group in groups]

    runs = grid.first_runs.values()
    before_rows, sample = unpadded[rows], sample_of(grid, rows)
    shared = np.stack([s.scored[rows] & s.scored[before_rows] for s in runs], 1).astype(np.int64)
    gains = np.stack([s.correct[rows].astype(np.int64) - s.correct[before_rows] for s in runs], 1)
    sums = sample.cluster_sums
    intervals = ratio_intervals(sums(gains * shared), sums(shared), strata)
    table = []
    for answers, interval in zip(runs, intervals):
        if (scored := answers.scored[rows] & answers.scored[before_rows]).any():
            change, p, tango = _paired_change(grid, answers, rows, before_rows, scored)
            row = RotRow(
                model=answers.model,
                **scope.columns,
                n=count(scored),
                unpadded_accuracy=count(answers.correct[before_rows[scored]]) / count(scored),
                accuracy=count(answers.correct[rows[scored]]) / count(scored),
                change=change,
                low=interval.low,
                high=interval.high,
                significant=interval.excludes_zero,
                p=p,
                tango_low=tango.low,
                tango_high=tango.high,
                failed=count(scored & (answers.valid[rows] != answers.valid[before_rows])),
            )
            if tango.low is None:
                row.widened_low, row.widened_high = _widened(interval, sample.where(scored))
            if (valid := scored & answers.valid[rows] & answers.valid[before_rows]).any():
                figures = _paired_change(grid, answers, rows, before_rows, valid)
                row.change_if_valid, row.p_if_valid, _ = figures
            if is_score(grid, scope):
                _add_changes_in_error(row, grid, rows, before_rows, count(valid))
            sizes = row.change, row.change_if_valid
            if row.mae_change is not None:
                sizes = row.mae_change, row.mae_change_if_valid
            row.from_failures = bool(row.failed) and vanishes_if_valid(*sizes, row.p_if_valid)
            table.append(row)
    return table


def vanishes_if_valid(change: float, if_valid: float | None, p_if_valid: float | None) -> bool:
    """Return whether a change is not significant, or is reversed, once failures are left out."""
    return p_if_valid is None or p_if_valid > SIGNIFICANCE or change * (if_valid or 0) < 0


def _widened(bootstrap: Interval, sample: Sample) -> Interval:
    """Widen a bootstrap interval by the half-width that Tango's has when no item changes.

    The bootstrap has no width at all in that case.
    """
    if bootstrap.low is None or bootstrap.high is None:
        return bootstrap
    extra = Z_95 * Z_95 / (sample.n_clusters + Z_95 * Z_95)
    return Interval(max(-1.0, bootstrap.low - extra), min(1.0, bootstrap.high + extra))


def _paired_change(
    grid: Grid, answers: RunAnswers, rows: Counts, before_rows: Counts, chosen: Flags
) -> tuple[float, float | None, Interval]:
    """Return the change in accuracy on the chosen rows, with its p value and Tango's interval."""
    padded, unpadded = answers.correct[rows[chosen]], answers.correct[before_rows[chosen]]
    change, sample = (count(padded) - count(unpadded)) / len(padded), sample_of(grid, rows[chosen])
    if repeats_items(grid, rows) and not has_clusters(grid, rows):
        gains = sample.cluster_sums(padded.astype(np.int64) - unpadded)
        return change, mcnemar_p(Paired.of(gains > 0, gains < 0)), Interval()
    table = sample.paired(padded, unpadded)
    return change, mcnemar_p(table), tango_interval(table)


def _add_changes_in_error(
    row: RotRow, grid: Grid, rows: Counts, before_rows: Counts, n_valid: int
) -> None:
    """Fill in a score's change of error in levels, and test that instead of its accuracy."""
    answers, sample = grid.first_runs[row.model], sample_of(grid, rows)

    def changes(*, with_failures: bool) -> Floats:
        sides = (
            levels_of(grid, answers, s, with_failures=with_failures) for s in (before_rows, rows)
        )
        return sample.cluster_sums(error_changes(*sides)).astype(np.float64)

    errors = changes(with_failures=True)
    row.mae_change, row.p = float(errors.sum()) / row.n, sign_flip_p(errors)
    if n_valid:
        errors = changes(with_failures=False)
        row.mae_change_if_valid, row.p_if_valid = float(errors.sum()) / n_valid, sign_flip_p(errors)


def lengths_table(grid: Grid) -> list[LengthRow]:
    sent = np.array(
        [e.item.state.tokens or e.key.padding or None for e in grid.entries], np.float64
    )
    return [
        LengthRow(
            model=model,
            **scope.columns,
            sent_tokens=_median(sent[scope.rows]),
            input_tokens=_median(answers.input_tokens[scope.rows]),
        )
        for model, answers in grid.first_runs.items()
        for scope in level_scopes(grid)
        if scope.question is None and max(grid.levels[scope.task_set])
    ]


def _median(values: Floats) -> float | None:
    return percentiles(values[~np.isnan(values)], 0.5)[0]
