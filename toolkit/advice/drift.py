"""What changed between two recordings."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np

from toolkit.advice.regrade import RelabelledRow, counterparts, regrade_for_comparison
from toolkit.errors import BadInput, listed
from toolkit.replayer.replayed import Replayed, without_cycle_collection
from toolkit.scores import columns
from toolkit.scores.columns import (
    AMOUNT,
    CHANGE,
    COUNT,
    FLAG,
    TEXT,
    Column,
    ModelRow,
    Row,
    TableGroup,
    high_end,
    key,
    low_end,
)
from toolkit.scores.grid import Grid, RunAnswers
from toolkit.scores.measures.comparisons import is_significant, with_holm
from toolkit.scores.measures.ordinal import Levels, error_changes, is_score, levels_of
from toolkit.scores.sampling import sample_of
from toolkit.scores.scopes import (
    Scope,
    all_scopes,
    independent,
    level_scopes,
    single_question_scopes,
)
from toolkit.stats.bootstrap import mean_intervals, sign_flip_p
from toolkit.stats.calibration import calibration_error
from toolkit.stats.paired import mcnemar_p, tango_interval
from toolkit.stats.proportions import Interval
from toolkit.stats.summaries import Counts, Floats, count, mean, share
from toolkit.study.changes import Change, all_changes

_UNTESTED = "the figure has no test, as `ece` has none, or a side lacks it"
_UNNAMED = "the replies name no model"


class DriftRow(ModelRow, kw_only=True):
    """One row for each model in each scope. All rows are one Holm family."""

    n: Annotated[int, Column("Items", COUNT, "The items that count on both sides.")]
    n_labelled: Annotated[int, Column("Labelled", COUNT, "Those that accuracy is compared on.")]
    changed: Annotated[int, Column("Changed", COUNT, "The items whose answer changed.")]
    fixed: Annotated[int, Column("Fixed", COUNT, "Those that were wrong and are right.")]
    broken: Annotated[int, Column("Broken", COUNT, "Those that were right and are wrong.")]
    difference: Annotated[
        float | None,
        Column("Difference (points)", CHANGE, "New minus old accuracy.", columns.NO_LABELS),
    ]
    low: Annotated[float | None, low_end("Tango's (1998) score method", CHANGE, columns.NO_LABELS)]
    high: Annotated[float | None, high_end(CHANGE, columns.NO_LABELS)]
    p: columns.McNemar
    p_holm: columns.Holm = None
    mae_change: columns.ErrorChange = None
    same_replies: Annotated[
        bool, Column("Same replies", FLAG, "All were carried over, and none was asked again.")
    ] = False

    @property
    def is_worse(self) -> bool:
        return (self.difference or 0) < 0 if self.mae_change is None else self.mae_change > 0

    @property
    def interval(self) -> Interval:
        return Interval(self.low, self.high)


class ShiftRow(ModelRow, kw_only=True):
    """One row for each of `mae`, `brier`, `cost_per_1k_usd`, `latency_mean_s` and `ece`."""

    figure: Annotated[str, key("Figure", "Which it is. One that is not known has no row.")]
    old: Annotated[float, Column("Old", AMOUNT, "Its value before.")]
    new: Annotated[float, Column("New", AMOUNT, "Its value now.")]
    low: Annotated[
        float | None,
        low_end("a paired bootstrap of the change", AMOUNT, _UNTESTED, "Change, 95% interval"),
    ]
    high: Annotated[float | None, high_end(AMOUNT, _UNTESTED)]
    moved: Annotated[
        bool | None,
        Column("Moved", FLAG, "The interval excludes 0, with no correction.", _UNTESTED),
    ]


class FlipRow(ModelRow, kw_only=True):
    """One row for each answer that changed."""

    item_id: columns.ItemId
    gold: columns.GoldIfKnown
    old: Annotated[str, Column("Old", TEXT, "The answer before, or its status if it failed.")]
    new: Annotated[str, Column("New", TEXT, "The same, now.")]


class BuildRow(Row, kw_only=True):
    """One row for each model that both recordings have."""

    model: columns.ModelName
    old: Annotated[str | None, Column("Old", TEXT, "Who answered before.", _UNNAMED)]
    new: Annotated[str | None, Column("New", TEXT, "Who answers now.", _UNNAMED)]


class ChangeRow(Row, kw_only=True):
    """One row for each change to the study or to its items."""

    change: Annotated[str, key("Change", "The change in words.")]


class Diff(TableGroup, kw_only=True):
    """The tables that `toolkit diff` gives."""

    drift: list[DriftRow]
    shifts: list[ShiftRow]
    flips: list[FlipRow]
    relabelled: list[RelabelledRow]
    builds: list[BuildRow]
    changes: list[ChangeRow]

    @property
    def regressions(self) -> list[DriftRow]:
        return [row for row in self.drift if row.is_worse and is_significant(row)]

    def require_overlap(self, old: Path, new: Path) -> None:
        if not self.drift:
            raise BadInput(
                f"{old} and {new} have nothing to compare. Give two recordings that asked "
                "one model the same items."
            )


class _Matched(NamedTuple):
    """One model's first run in both recordings, on the items that count in both."""

    scope: Scope
    old: RunAnswers
    new: RunAnswers
    old_rows: Counts
    new_rows: Counts
    levels: tuple[Levels, Levels] | None
    """Before and now, for a score whose levels are the same on both sides."""

    @property
    def labelled(self) -> "_Matched":
        both = self.old.scored[self.old_rows] & self.new.scored[self.new_rows]
        return self._replace(old_rows=self.old_rows[both], new_rows=self.new_rows[both])


def compare_recordings(old: Replayed, new: Replayed) -> Diff:
    """Return what changed between two recordings. Both are scored against the newer gold."""
    return diff_and_changes(old, new)[0]


@without_cycle_collection()
def diff_and_changes(old: Replayed, new: Replayed) -> tuple[Diff, list[Change]]:
    """Return `compare_recordings`, and the values that its table `changes` has as text."""
    models, task_sets = counterparts(old.grid, new.grid)
    before, relabelled = regrade_for_comparison(old.grid, new.grid, models, task_sets)
    matched = list(_match(before, new.grid, independent(all_scopes(new.grid))))
    by_padding = _match(before, new.grid, single_question_scopes(new.grid, level_scopes(new.grid)))
    changes = all_changes(
        old.grid.study, old.grid.items, new.grid.study, new.grid.items, models, task_sets
    )
    changes = [*_describe_uncompared(before, new.grid), *changes]
    diff = Diff(
        drift=with_holm([_drift_row(match, new.grid) for match in matched]),
        shifts=[row for match in matched for row in _shift_rows(match, new.grid)],
        flips=[row for match in by_padding for row in _flip_rows(match, new.grid)],
        relabelled=relabelled,
        builds=[
            BuildRow(
                model=model, old=_served_names(old, models[model]), new=_served_names(new, model)
            )
            for model in new.grid.first_runs
            if model in models
        ],
        changes=[ChangeRow(change=str(change)) for change in changes],
    )
    return diff, changes


def _match(old: Grid, new: Grid, scopes: list[Scope]) -> Iterator[_Matched]:
    """Yield, for each model and scope, the rows that both recordings can be compared on."""
    old_row_of = {(entry.key, entry.question.name): row for row, entry in enumerate(old.entries)}
    old_index = np.array(
        [old_row_of.get((entry.key, entry.question.name), -1) for entry in new.entries], np.int64
    )
    for model, now in new.first_runs.items():
        if old.entries and (before := old.first_runs.get(model)):
            # If only the new side has a label, the question changed too, so the row is left out.
            only_new_has_label = now.scored & ~before.scored[old_index]
            shared = (
                (old_index >= 0) & now.counted & before.counted[old_index] & ~only_new_has_label
            )
            for scope in scopes:
                # Each item counts once, or one reply that varies would pass for many changes.
                if len(rows := np.unique(scope.rows[shared[scope.rows]])):
                    match = _Matched(scope, before, now, old_index[rows], rows, None)
                    labelled = match.labelled
                    sides = (old, before, labelled.old_rows), (new, now, labelled.new_rows)
                    has_levels = len(labelled.new_rows) and is_score(new, scope)
                    yield match._replace(levels=_comparable_levels(*sides) if has_levels else None)


def _comparable_levels(*sides: tuple[Grid, RunAnswers, Counts]) -> tuple[Levels, Levels] | None:
    """Return both sides' levels, or None if their scales differ."""
    old_scales, new_scales = (
        [(entry.question.type, *entry.question.options) for entry in grid.at(rows)]
        for grid, _, rows in sides
    )
    if old_scales != new_scales:
        return None
    before, now = (levels_of(*side, with_failures=True) for side in sides)
    return before, now


def _describe_uncompared(old: Grid, new: Grid) -> Iterator[str]:
    if added := [model for model in new.first_runs if model not in old.first_runs]:
        yield f"not compared, since the older recording lacks them: {listed(added)}"
    for task_set in (name for name in new.parts if old.parts.get(name)):
        if unshared := old.parts[task_set].keys() ^ new.parts[task_set].keys():
            names = listed(sorted(filter(None, unshared)))
            yield f"on {task_set}, whole items are not compared, nor {names}, which one side lacks"


def _changed_rows(match: _Matched) -> list[tuple[int, int]]:
    """Return the old row and the new row of each answer that changed."""
    rows = zip(match.old_rows.tolist(), match.new_rows.tolist())
    return [(old, new) for old, new in rows if match.old.choices[old] != match.new.choices[new]]


def _drift_row(match: _Matched, grid: Grid) -> DriftRow:
    labelled = match.labelled
    now, before = match.new.correct[labelled.new_rows], match.old.correct[labelled.old_rows]
    sample = sample_of(grid, labelled.new_rows)
    table = sample.paired(now, before)
    errors = error_changes(*match.levels).astype(np.float64) if match.levels else None
    return DriftRow(
        model=match.new.model,
        **match.scope.columns,
        n=len(match.new_rows),
        n_labelled=len(now),
        changed=len(_changed_rows(match)),
        fixed=count(now & ~before),
        broken=count(before & ~now),
        difference=share(count(now) - count(before), len(now)),
        **tango_interval(table)._asdict(),
        p=mcnemar_p(table) if errors is None else sign_flip_p(sample.cluster_sums(errors)),
        mae_change=None if errors is None else mean(errors),
        same_replies=_has_the_same_replies(match),
    )


def _has_the_same_replies(match: _Matched) -> bool:
    """Return whether every reply was carried over, and none was requested again.

    Latencies show it, since a second request would not take the same number of microseconds.
    """
    latencies = match.old.latency_s[match.old_rows], match.new.latency_s[match.new_rows]
    reuses_replies = any(
        answers.run.traffic and answers.run.traffic.reused for answers in (match.old, match.new)
    )
    return reuses_replies and np.array_equal(*latencies, equal_nan=True)


def _flip_rows(match: _Matched, new: Grid) -> Iterator[FlipRow]:
    for before, now in _changed_rows(match):
        yield FlipRow(
            model=match.new.model,
            **match.scope.columns,
            item_id=new.entries[now].item.id,
            gold=new.entries[now].question.gold,
            old=match.old.choices[before] or match.old.status[before],
            new=match.new.choices[now] or match.new.status[now],
        )


def _values_by_figure(
    answers: RunAnswers, rows: Counts, labelled: Counts, levels: Levels | None
) -> dict[str, Floats]:
    """Return each item's value for each figure that is a mean. An unknown value is NaN."""
    figures = {"mae": np.where(answers.valid[labelled], levels.errors, np.nan)} if levels else {}
    gaps = answers.confidence[labelled] - answers.correct[labelled]
    return figures | {
        "brier": gaps * gaps,
        "cost_per_1k_usd": answers.cost_usd[rows] * 1000,
        "latency_mean_s": answers.latency_s[rows],
    }


def _shift_rows(match: _Matched, grid: Grid) -> Iterator[ShiftRow]:
    old_levels, new_levels = match.levels or (None, None)
    before = _values_by_figure(match.old, match.old_rows, match.labelled.old_rows, old_levels)
    now = _values_by_figure(match.new, match.new_rows, match.labelled.new_rows, new_levels)
    results: dict[str, tuple[float | None, float | None, Interval | None]] = {}
    changes = {figure: now[figure] - before[figure] for figure in before}
    # Figures that are known for the same items share their resamples.
    by_known_items: dict[bytes, list[str]] = {}
    for figure, change in changes.items():
        by_known_items.setdefault(np.isnan(change).tobytes(), []).append(figure)
    for figures in by_known_items.values():
        if (known := ~np.isnan(changes[figures[0]])).any():
            rows = match.new_rows if len(known) == len(match.new_rows) else match.labelled.new_rows
            sample = sample_of(grid, rows[known])
            intervals = mean_intervals([changes[figure][known] for figure in figures], sample)
            for figure, bounds in zip(figures, intervals):
                results[figure] = mean(before[figure][known]), mean(now[figure][known]), bounds
    # The grouping above changed the figures' order, so restore it.
    results = {figure: results[figure] for figure in before if figure in results}
    old_ece = calibration_error(*match.old.correct_and_confidence(match.old_rows))
    results["ece"] = (
        old_ece,
        calibration_error(*match.new.correct_and_confidence(match.new_rows)),
        None,
    )
    for figure, (old, new, interval) in results.items():
        if old is not None and new is not None:
            yield ShiftRow(
                model=match.new.model,
                **match.scope.columns,
                figure=figure,
                old=old,
                new=new,
                low=interval.low if interval else None,
                high=interval.high if interval else None,
                moved=interval.excludes_zero if interval else None,
            )


def _served_names(replayed: Replayed, model: str) -> str | None:
    """Return the names under which the model answered, or None if its replies give none."""
    names = [
        row.served_model + (f" at {row.served_provider}" if row.served_provider else "")
        for row in replayed.tables.served
        if row.model == model
    ]
    return ", ".join(names) or None
