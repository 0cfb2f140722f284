"""Outcomes as arrays over one list of items, which is what every table reads."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from toolkit.replay.outcome import Outcome, Run
from toolkit.stats.summaries import Counts, Flags, Floats, mean
from toolkit.study.distinct import distinct_items
from toolkit.study.item import Item
from toolkit.study.schema import Study

Row = dict[str, Any]
Tables = dict[str, list[Row]]


def known_mean(values: Floats) -> float | None:
    """The mean, or None if any value is unknown."""
    return None if np.isnan(values).any() else mean(values)


def per_1k(costs_usd: Floats) -> float | None:
    each = known_mean(costs_usd)
    return None if each is None else each * 1000


class Answers:
    """One run's outcomes at rotation 0, in the order of the grid's items. NaN means unknown."""

    def __init__(self, run: Run, items: Sequence[Item], keys: Iterable[Any], study: Study) -> None:
        self.run = run
        self.model = run.model
        self.outcomes: list[Outcome | None] = list(map(run.outcomes.get, keys))
        self.status = np.array([o.status if o else "" for o in self.outcomes], dtype=object)
        self.present: Flags = self.status != ""
        self.valid: Flags = self.status == "valid"
        self.scored = self.present.copy()
        if study.scoring.provider_errors == "left-out":
            self.scored &= self.status != "provider_error"
        self.choices = [o.choice if o else None for o in self.outcomes]
        self.correct: Flags = np.array([c == i.label for c, i in zip(self.choices, items)], bool)
        self.confidence = self.column("confidence")
        self.has_probability: Flags = ~np.isnan(self.confidence)
        self.cost_usd = self.column("cost_usd")
        self.cost_all_usd = self.column("cost_all_usd")
        self.latency_s = self.column("latency_s")
        self.cost_imputed = np.zeros(len(items), bool)
        self.latency_imputed = np.zeros(len(items), bool)

    def column(self, name: str) -> Floats:
        values = [getattr(outcome, name) if outcome else None for outcome in self.outcomes]
        return np.array(values, dtype=np.float64)

    def calibrated(self, rows: Counts) -> tuple[Flags, Floats]:
        """Rightness and confidence of those of `rows` that have a usable probability."""
        rows = rows[self.has_probability[rows]]
        return self.correct[rows], self.confidence[rows]


@dataclass
class Grid:
    study: Study
    items: list[Item]
    """Sorted by id, so the order of a task file's rows can't move a bootstrap."""
    runs: list[Answers]
    imported: bool

    @cached_property
    def first_runs(self) -> dict[str, Answers]:
        first: dict[str, Answers] = {}
        for answers in self.runs:
            first.setdefault(answers.model, answers)
        return first

    @cached_property
    def units(self) -> Counts:
        """Which item each row is. Task sets may hold the very same items, padded or asked anew."""
        return np.array(distinct_items(self.items, self.study), np.int64)

    def runs_of(self, model: str) -> list[Answers]:
        return [answers for answers in self.runs if answers.model == model]

    @cached_property
    def levels(self) -> dict[str, dict[int, Counts]]:
        """The rows of each task set at each padding, shortest first."""
        found: dict[str, dict[int, list[int]]] = {task.name: {} for task in self.study.tasks}
        for row, item in enumerate(self.items):
            found[item.task_set].setdefault(item.padding, []).append(row)
        return {
            name: {level: np.array(rows[level], np.int64) for level in sorted(rows)}
            for name, rows in found.items()
        }


def build_grid(study: Study, items: Iterable[Item], runs: Sequence[Run], imported: bool) -> Grid:
    ordered = sorted(items, key=lambda item: item.key)
    keys = [item.key for item in ordered]
    grid = Grid(study, ordered, [Answers(run, ordered, keys, study) for run in runs], imported)
    for model in grid.first_runs:
        for levels in grid.levels.values():
            _impute(grid.runs_of(model), np.concatenate(list(levels.values())))
    return grid


def _impute(runs: list[Answers], rows: Counts) -> None:
    """A missing cost or duration takes the mean of the model's observed ones in the task set."""

    def observed_mean(columns: Iterable[Floats]) -> float | None:
        values = np.concatenate([column[rows] for column in columns])
        return mean(values[~np.isnan(values)])

    cost = observed_mean(answers.cost_usd for answers in runs)
    latency = observed_mean(answers.latency_s for answers in runs)
    for answers in runs:
        asked = rows[answers.present[rows]]
        if latency is not None:
            missing = asked[np.isnan(answers.latency_s[asked])]
            answers.latency_s[missing], answers.latency_imputed[missing] = latency, True
        if cost is not None:
            missing = asked[np.isnan(answers.cost_usd[asked])]
            answers.cost_usd[missing], answers.cost_imputed[missing] = cost, True
        unpriced = answers.column("unpriced_attempts")
        lacking = asked[unpriced[asked] > 0]
        known = np.nan_to_num(answers.cost_all_usd[lacking])
        answers.cost_all_usd[lacking] = np.nan if cost is None else known + unpriced[lacking] * cost
