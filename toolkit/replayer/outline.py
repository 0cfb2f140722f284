"""What a recording asked, and of whom. Pages read this and the tables, and not the answers."""

from collections import Counter
from functools import cached_property

from toolkit.scores.grid import Grid
from toolkit.scores.scopes import Scope, ScopeKey, all_scopes, independent, single_question_scopes
from toolkit.stats.summaries import Counts
from toolkit.study.tuning import items_of_tuned_sets


class Outline:
    """A recording's models, paddings, questions and scopes. It holds no result."""

    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self.first_runs = {model: first.run.number for model, first in grid.first_runs.items()}
        """The number of each model's first run, in the study's order."""
        self.paddings = {task_set: list(levels) for task_set, levels in grid.levels.items()}
        """Each task set's lengths in tokens. A pool's name is no key."""
        self.questions = {task_set: list(parts) for task_set, parts in grid.parts.items()}
        """Each task set's named questions, with None for its whole items."""

    @cached_property
    def scopes(self) -> dict[ScopeKey, Scope]:
        """The scopes that hold each item only once, and have an outcome."""
        return {
            scope.key: scope
            for scope in independent(all_scopes(self._grid))
            if any(answers.present[scope.rows].any() for answers in self._grid.run_answers)
        }

    def rows_at(self, key: ScopeKey) -> Counts:
        return self.scopes[key].rows

    def size(self, key: ScopeKey) -> int:
        """Return a scope's number of items, each counted as often as it occurred."""
        return len(self.rows_at(key))

    def has_labels(self, key: ScopeKey) -> bool:
        return bool(self._grid.labelled[self.rows_at(key)].any())

    def has_several_questions(self, key: ScopeKey) -> bool:
        """Return whether a scope's items are right only if all their answers are."""
        return not single_question_scopes(self._grid, [self.scopes[key]])

    def pooled_scopes(self, pool: ScopeKey) -> set[ScopeKey]:
        """Return the scopes of single task sets that a pool's scope joins."""
        entries = self._grid.at(self.rows_at(pool))
        return {ScopeKey(entry.key.task_set, entry.key.padding, entry.name) for entry in entries}

    def score_levels(self, key: ScopeKey) -> list[str]:
        """Return the levels of one task set's score question, in order. Other types have none."""
        first = self._grid.parts[key.task_set][key.question][int(key.padding)][0]
        return list(self._grid.entries[first].question.levels)

    @property
    def has_any_label(self) -> bool:
        return bool(self._grid.labelled.any())

    @property
    def is_all_labelled(self) -> bool:
        return bool(self._grid.labelled.all())

    @property
    def n_items(self) -> int:
        """The number of distinct items, whatever their paddings and task sets."""
        return len(set(self._grid.units.tolist()))

    def n_items_in(self, task_set: str) -> int:
        return len({item.id for item in self._grid.items if item.task_set == task_set})

    def n_raters_in(self, task_set: str) -> int:
        items = (item for item in self._grid.items if item.task_set == task_set)
        return len({rater for item in items for asked in item.questions for rater in asked.ratings})

    def tuning_and_held_out(self) -> tuple[Counter[str], Counter[str]]:
        """Return how many tuning items and how many held-out items each task set has."""
        grid = self._grid
        tuning = items_of_tuned_sets(grid.items, grid.study) - grid.held_out
        return (
            Counter(task_set for task_set, _ in tuning),
            Counter(task_set for task_set, _ in grid.held_out),
        )

    @cached_property
    def with_positions(self) -> set[str]:
        """The task sets that were asked at several positions."""
        return {item.task_set for item in self._grid.items if item.position}

    @property
    def captured_models(self) -> list[str]:
        """The models whose answers were captured from an application's traffic."""
        return [run.model for run in self._grid.runs if run.traffic and run.traffic.captured]

    @property
    def n_unchecked_errors(self) -> int:
        """The number of provider errors that were accepted with no check of the server."""
        return sum(run.traffic.accepted for run in self._grid.runs if run.traffic)

    def service_tiers(self, model: str) -> set[str | None]:
        """Return the service tiers that answered for a model."""
        runs = (run for run in self._grid.runs if run.model == model)
        return {tier for run in runs if run.traffic for tier in run.traffic.service_tiers}
