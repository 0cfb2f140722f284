"""What changed between two recordings: `drift`, `shifts`, `flips` and the rest."""

import dataclasses
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from toolkit.scores.comparisons import with_holm
from toolkit.scores.grid import Answers, Grid, Row, Tables, build_grid
from toolkit.scores.replayed import Replayed
from toolkit.scores.scopes import Scope, all_scopes, independent, level_scopes
from toolkit.stats.bootstrap import mean_interval
from toolkit.stats.calibration import calibration_error
from toolkit.stats.paired import SIGNIFICANCE, Paired, mcnemar_p
from toolkit.stats.summaries import Counts, Floats, mean
from toolkit.study.changes import all_changes
from toolkit.study.item import Item
from toolkit.study.renames import (
    earlier_models,
    earlier_task_sets,
    renamed_items,
    renamed_study,
    today,
)


class _Matched(NamedTuple):
    """One model's first run in both recordings, on the items that both scored."""

    names: Row
    old: Answers
    new: Answers
    old_rows: Counts
    new_rows: Counts


def compare_recordings(old: Replayed, new: Replayed) -> Tables:
    """Both sides are scored against the newer gold. All rows of `drift` are one Holm family."""
    models = earlier_models(old.grid.study, new.grid.study)
    before, relabelled = _on_new_terms(old.grid, new.grid)
    matched = list(_match(before, new.grid, independent(all_scopes(new.grid))))
    by_level = _match(before, new.grid, level_scopes(new.grid))
    changes = all_changes(old.grid.study, old.grid.items, new.grid.study, new.grid.items)
    return {
        "drift": with_holm([_drift(one) for one in matched]),
        "shifts": [row for one in matched for row in _shifts(one)],
        "flips": [row for one in by_level for row in _flips(one, new)],
        "relabelled": relabelled,
        "builds": [
            {"model": model, "old": _builds(old, models[model]), "new": _builds(new, model)}
            for model in new.grid.first_runs
            if model in models
        ],
        "changes": [{"change": change} for change in changes],
    }


def _on_new_terms(old: Grid, new: Grid) -> tuple[Grid, list[Row]]:
    """The old answers under the new names and the new gold, and the items whose gold changed."""
    models = earlier_models(old.study, new.study)
    task_sets = earlier_task_sets(old.items, new.items)
    twins = {item.key: item for item in new.items}
    items, relabelled = renamed_items(old.items, task_sets), {}
    for item in items:  # The shortest padding comes first. Longer ones may move with a label.
        twin, identity = twins.get(item.key), (item.task_set, item.id)
        if twin and identity not in relabelled and _is_corrected(item, twin):
            place = {"task_set": item.task_set, "padding": item.padding, "item_id": item.id}
            relabelled[identity] = place | {"old": item.label, "new": twin.label}
    items = [
        replace(item, label=row["new"])
        if (row := relabelled.get((item.task_set, item.id)))
        else item
        for item in items
    ]
    names = {name: today(name, task_sets) or "" for name in old.levels}
    runs = [
        dataclasses.replace(
            answers.run,
            model=model,
            outcomes={
                key._replace(task_set=names[key.task_set]): outcome
                for key, outcome in answers.run.outcomes.items()
            },
        )
        for answers in old.runs
        if (model := today(answers.model, models))
    ]
    study = renamed_study(old.study, models, task_sets)
    return build_grid(study, items, runs, old.imported), list(relabelled.values())


def _is_corrected(old: Item, new: Item) -> bool:
    """Whether the same text has another right answer, and not the same one by another name."""
    meaning = old.options[old.label]
    moved = meaning is not None and meaning == new.options[new.label]
    renamed = old.label not in new.options and new.label not in old.options
    imported = not new.text  # Its options are only the labels that were seen.
    return old.label != new.label and old.text == new.text and (imported or not (moved or renamed))


def regressions(drift: list[Row]) -> list[Row]:
    return [row for row in drift if row["difference"] < 0 and row["p_holm"] <= SIGNIFICANCE]


def _match(old: Grid, new: Grid, scopes: list[Scope]) -> Iterator[_Matched]:
    old_row = {item.key: row for row, item in enumerate(old.items)}
    twins = np.array([old_row.get(item.key, -1) for item in new.items], np.int64)
    for model, now in new.first_runs.items():
        if old.items and (before := old.first_runs.get(model)):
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
