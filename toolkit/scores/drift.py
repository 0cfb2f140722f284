"""What changed between two recordings: `drift`, `shifts`, `flips`, `builds` and `changes`."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from toolkit.scores.comparisons import with_holm
from toolkit.scores.grid import Answers, Row, Tables
from toolkit.scores.replayed import Replayed
from toolkit.scores.scopes import Scope, all_scopes, independent, level_scopes
from toolkit.stats.bootstrap import mean_interval
from toolkit.stats.calibration import calibration_error
from toolkit.stats.paired import SIGNIFICANCE, Paired, mcnemar_p
from toolkit.stats.summaries import Counts, Floats, mean
from toolkit.study.changes import item_changes, study_changes


class _Matched(NamedTuple):
    """One model's first run in both recordings, on the items that both scored."""

    names: Row
    old: Answers
    new: Answers
    old_rows: Counts
    new_rows: Counts


def compare_recordings(old: Replayed, new: Replayed) -> Tables:
    """All rows of `drift` are one Holm family."""
    matched = list(_match(old, new, independent(all_scopes(new.grid))))
    changes = study_changes(old.grid.study, new.grid.study)
    changes += item_changes(old.grid.items, new.grid.items)
    return {
        "drift": with_holm([_drift(one) for one in matched]),
        "shifts": [row for one in matched for row in _shifts(one)],
        "flips": [
            row for one in _match(old, new, level_scopes(new.grid)) for row in _flips(one, new)
        ],
        "builds": [
            {"model": model, "old": _builds(old, model), "new": _builds(new, model)}
            for model in new.grid.first_runs
            if model in old.grid.first_runs
        ],
        "changes": [{"change": change} for change in changes],
    }


def regressions(drift: list[Row]) -> list[Row]:
    return [row for row in drift if row["difference"] < 0 and row["p_holm"] <= SIGNIFICANCE]


def _match(old: Replayed, new: Replayed, scopes: list[Scope]) -> Iterator[_Matched]:
    old_row = {item.key: row for row, item in enumerate(old.grid.items)}
    twins = np.array([old_row.get(item.key, -1) for item in new.grid.items], np.int64)
    for model, now in new.grid.first_runs.items():
        if before := old.grid.first_runs.get(model):
            shared = (twins >= 0) & now.scored & before.scored[twins]
            for scope in scopes:
                if len(rows := scope.rows[shared[scope.rows]]):
                    yield _Matched(
                        {"model": model, **scope.columns}, before, now, twins[rows], rows
                    )


def _changed(one: _Matched) -> list[tuple[int, int]]:
    rows = zip(one.old_rows.tolist(), one.new_rows.tolist())
    return [(old, new) for old, new in rows if one.old.choices[old] != one.new.choices[new]]


def _drift(one: _Matched) -> Row:
    table = Paired.of(one.new.correct[one.new_rows], one.old.correct[one.old_rows])
    return one.names | {
        "n": table.n,
        "changed": len(_changed(one)),
        "fixed": table.only_a,
        "broken": table.only_b,
        "difference": table.difference,
        "p": mcnemar_p(table),
    }


def _flips(one: _Matched, new: Replayed) -> Iterator[Row]:
    for before, now in _changed(one):
        item = new.grid.items[now]
        yield one.names | {
            "item_id": item.id,
            "gold": item.label,
            "old": one.old.choices[before] or one.old.status[before],
            "new": one.new.choices[now] or one.new.status[now],
        }


def _figures(answers: Answers, rows: Counts) -> dict[str, Floats]:
    gaps = answers.confidence[rows] - answers.correct[rows]
    return {
        "brier": gaps * gaps,
        "cost_per_1k_usd": answers.cost_usd[rows] * 1000,
        "latency_mean_s": answers.latency_s[rows],
    }


def _shifts(one: _Matched) -> Iterator[Row]:
    """Calibration, cost and latency, each with a paired bootstrap of the change in its mean."""
    before, now = _figures(one.old, one.old_rows), _figures(one.new, one.new_rows)
    for figure in before:
        changes = now[figure] - before[figure]
        if (known := ~np.isnan(changes)).any():
            interval = mean_interval(changes[known])
            yield one.names | {
                "figure": figure,
                "old": mean(before[figure][known]),
                "new": mean(now[figure][known]),
                **interval._asdict(),
                "moved": interval.excludes_zero,
            }
    old_ece = calibration_error(*one.old.calibrated(one.old_rows))
    new_ece = calibration_error(*one.new.calibrated(one.new_rows))
    if old_ece is not None and new_ece is not None:
        untested = dict.fromkeys(("low", "high", "moved"))
        yield one.names | {"figure": "ece", "old": old_ece, "new": new_ece} | untested


def _builds(replayed: Replayed, model: str) -> str | None:
    names = [
        row["served_model"] + (f" at {row['served_provider']}" if row["served_provider"] else "")
        for row in replayed.tables["served"]
        if row["model"] == model
    ]
    return ", ".join(names) or None
