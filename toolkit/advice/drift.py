"""What changed between two recordings."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np

from toolkit.advice.regrade import RelabelledRow, counterparts, on_new_terms
from toolkit.errors import BadInput, listed
from toolkit.replayer.replayed import Replayed, without_cycle_collection
from toolkit.scores import columns
from toolkit.scores.columns import (
    AMOUNT,
    CHANGE,
    COUNT,
    FLAG,
    TEXT,
    Bundle,
    Column,
    ModelRow,
    Row,
    high_end,
    key,
    low_end,
)
from toolkit.scores.comparisons import is_significant, with_holm
from toolkit.scores.grid import Grid, Sheet
from toolkit.scores.ordinal import Levels, error_changes, is_score, levels_of
from toolkit.scores.sampling import sample_of
from toolkit.scores.scopes import Scope, all_scopes, independent, level_scopes, of_single_questions
from toolkit.stats.bootstrap import mean_intervals, sign_flip_p
from toolkit.stats.calibration import calibration_error
from toolkit.stats.paired import mcnemar_p, tango_interval
from toolkit.stats.proportions import Interval
from toolkit.stats.summaries import Counts, Floats, count, mean, share
from toolkit.study.changes import all_changes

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


class Diff(Bundle, kw_only=True):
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
    old: Sheet
    new: Sheet
    old_rows: Counts
    new_rows: Counts
    levels: tuple[Levels, Levels] | None
    """Before and now, for a score whose levels are the same on both sides."""

    @property
    def labelled(self) -> "_Matched":
        both = self.old.scored[self.old_rows] & self.new.scored[self.new_rows]
        return self._replace(old_rows=self.old_rows[both], new_rows=self.new_rows[both])


@without_cycle_collection()
def compare_recordings(old: Replayed, new: Replayed) -> Diff:
    """Both sides are scored against the newer gold."""
    models, task_sets = counterparts(old.grid, new.grid)
    before, relabelled = on_new_terms(old.grid, new.grid, models, task_sets)
    matched = list(_match(before, new.grid, independent(all_scopes(new.grid))))
    by_level = _match(before, new.grid, of_single_questions(new.grid, level_scopes(new.grid)))
    changes = all_changes(
        old.grid.study, old.grid.items, new.grid.study, new.grid.items, models, task_sets
    )
    return Diff(
        drift=with_holm([_drift(one, new.grid) for one in matched]),
        shifts=[row for one in matched for row in _shifts(one, new.grid)],
        flips=[row for one in by_level for row in _flips(one, new.grid)],
        relabelled=relabelled,
        builds=[
            BuildRow(model=model, old=_builds(old, models[model]), new=_builds(new, model))
            for model in new.grid.first_runs
            if model in models
        ],
        changes=[ChangeRow(change=change) for change in (*_uncompared(before, new.grid), *changes)],
    )


def _match(old: Grid, new: Grid, scopes: list[Scope]) -> Iterator[_Matched]:
    old_row = {(entry.key, entry.question.name): row for row, entry in enumerate(old.entries)}
    twins = np.array([old_row.get((e.key, e.question.name), -1) for e in new.entries], np.int64)
    for model, now in new.first_runs.items():
        if old.entries and (before := old.first_runs.get(model)):
            # Where only the new side has a label, its question changed too, so it is left out.
            lone_label = now.scored & ~before.scored[twins]
            shared = (twins >= 0) & now.counted & before.counted[twins] & ~lone_label
            for scope in scopes:
                # Each item counts once, or one reply that varies would pass for many changes.
                if len(rows := np.unique(scope.rows[shared[scope.rows]])):
                    one = _Matched(scope, before, now, twins[rows], rows, None)
                    known = one.labelled
                    sides = (old, before, known.old_rows), (new, now, known.new_rows)
                    has_levels = len(known.new_rows) and is_score(new, scope)
                    yield one._replace(levels=_levels(*sides) if has_levels else None)


def _levels(*sides: tuple[Grid, Sheet, Counts]) -> tuple[Levels, Levels] | None:
    old, new = (
        [(e.question.type, *e.question.options) for e in g.at(rows)] for g, _, rows in sides
    )
    if old != new:
        return None
    before, now = (levels_of(*side, with_failures=True) for side in sides)
    return before, now


def _uncompared(old: Grid, new: Grid) -> Iterator[str]:
    if added := [model for model in new.first_runs if model not in old.first_runs]:
        yield f"not compared, since the older recording lacks them: {listed(added)}"
    for task_set in (name for name in new.parts if old.parts.get(name)):
        if lone := old.parts[task_set].keys() ^ new.parts[task_set].keys():
            names = listed(sorted(filter(None, lone)))
            yield f"{task_set}: whole items are not compared, nor {names}, which one side lacks"


def _changed(one: _Matched) -> list[tuple[int, int]]:
    rows = zip(one.old_rows.tolist(), one.new_rows.tolist())
    return [(old, new) for old, new in rows if one.old.choices[old] != one.new.choices[new]]


def _drift(one: _Matched, grid: Grid) -> DriftRow:
    known = one.labelled
    now, before = one.new.correct[known.new_rows], one.old.correct[known.old_rows]
    sample = sample_of(grid, known.new_rows)
    table = sample.paired(now, before)
    errors = error_changes(*one.levels).astype(np.float64) if one.levels else None
    return DriftRow(
        model=one.new.model,
        **one.scope.columns,
        n=len(one.new_rows),
        n_labelled=len(now),
        changed=len(_changed(one)),
        fixed=count(now & ~before),
        broken=count(before & ~now),
        difference=share(count(now) - count(before), len(now)),
        **tango_interval(table)._asdict(),
        p=mcnemar_p(table) if errors is None else sign_flip_p(sample.cluster_sums(errors)),
        mae_change=None if errors is None else mean(errors),
        same_replies=_has_the_same_replies(one),
    )


def _has_the_same_replies(one: _Matched) -> bool:
    """A reply that was asked for again would not take the same microseconds."""
    sides = one.old.latency_s[one.old_rows], one.new.latency_s[one.new_rows]
    carries = any(sheet.run.traffic and sheet.run.traffic.reused for sheet in (one.old, one.new))
    return carries and np.array_equal(*sides, equal_nan=True)


def _flips(one: _Matched, new: Grid) -> Iterator[FlipRow]:
    for before, now in _changed(one):
        yield FlipRow(
            model=one.new.model,
            **one.scope.columns,
            item_id=new.entries[now].item.id,
            gold=new.entries[now].question.gold,
            old=one.old.choices[before] or one.old.status[before],
            new=one.new.choices[now] or one.new.status[now],
        )


def _figures(sheet: Sheet, rows: Counts, known: Counts, levels: Levels | None) -> dict[str, Floats]:
    figures = {"mae": np.where(sheet.valid[known], levels.errors, np.nan)} if levels else {}
    gaps = sheet.confidence[known] - sheet.correct[known]
    return figures | {
        "brier": gaps * gaps,
        "cost_per_1k_usd": sheet.cost_usd[rows] * 1000,
        "latency_mean_s": sheet.latency_s[rows],
    }


def _shifts(one: _Matched, grid: Grid) -> Iterator[ShiftRow]:
    old_levels, new_levels = one.levels or (None, None)
    before = _figures(one.old, one.old_rows, one.labelled.old_rows, old_levels)
    now = _figures(one.new, one.new_rows, one.labelled.new_rows, new_levels)
    found: dict[str, tuple[float | None, float | None, Interval | None]] = {}
    changes = {figure: now[figure] - before[figure] for figure in before}
    alike: dict[bytes, list[str]] = {}  # Figures known for the same items share their resamples.
    for figure, change in changes.items():
        alike.setdefault(np.isnan(change).tobytes(), []).append(figure)
    for figures in alike.values():
        if (known := ~np.isnan(changes[figures[0]])).any():
            rows = one.new_rows if len(known) == len(one.new_rows) else one.labelled.new_rows
            sample = sample_of(grid, rows[known])
            intervals = mean_intervals([changes[figure][known] for figure in figures], sample)
            for figure, interval in zip(figures, intervals):
                found[figure] = mean(before[figure][known]), mean(now[figure][known]), interval
    found = {figure: found[figure] for figure in before if figure in found}  # in order again
    old_ece = calibration_error(*one.old.calibrated(one.old_rows))
    found["ece"] = old_ece, calibration_error(*one.new.calibrated(one.new_rows)), None
    for figure, (old, new, reach) in found.items():
        if old is not None and new is not None:
            yield ShiftRow(
                model=one.new.model,
                **one.scope.columns,
                figure=figure,
                old=old,
                new=new,
                low=reach.low if reach else None,
                high=reach.high if reach else None,
                moved=reach.excludes_zero if reach else None,
            )


def _builds(replayed: Replayed, model: str) -> str | None:
    names = [
        row.served_model + (f" at {row.served_provider}" if row.served_provider else "")
        for row in replayed.tables.served
        if row.model == model
    ]
    return ", ".join(names) or None
