"""A replayed recording, as its pages look at it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

from msgspec.structs import asdict

from toolkit.advice.recommend import Advised, recommend_for
from toolkit.errors import listed
from toolkit.replayer.outline import Outline
from toolkit.replayer.replayed import Replayed
from toolkit.report.models import ModelList
from toolkit.report.privacy import PrivacyFilter
from toolkit.scores.columns import COUNT, Column, Scoped
from toolkit.scores.looks import LookRow
from toolkit.scores.measures.baselines import BaselineRow, rankable_models
from toolkit.scores.measures.ordinal import OrdinalRow
from toolkit.scores.measures.results import ResultRow, first_run_rows
from toolkit.scores.measures.rot import RotRow
from toolkit.scores.measures.standings import StandingRow, best_first
from toolkit.scores.scopes import ScopeKey
from toolkit.scores.tables import Tables
from toolkit.study.schema import Study

MAX_FEATURED = 4
MAX_FEATURED_WITH_QUESTIONS = 12
POSITION_WORDS = {
    "start": "at the start",
    "middle": "in the middle",
    "end": "at the end",
    "spread": "spread throughout",
}


class SummaryRow(ResultRow, kw_only=True):
    """A row of `results`, with two sums that its readers want."""

    wrong: Annotated[int, Column("Wrong", COUNT, "`n` less `correct`.")]
    failed: Annotated[int, Column("Failed", COUNT, "Outcomes with no valid answer.")]


@dataclass
class View:
    """A recording's tables and outline, as far as its site may show them."""

    replayed: Replayed
    private: bool = False

    @cached_property
    def study(self) -> Study:
        return self.privacy.study(self.replayed.folder.study)

    @property
    def version(self) -> str:
        return self.replayed.folder.path.name

    @cached_property
    def privacy(self) -> PrivacyFilter:
        return PrivacyFilter(self.replayed.grid, private=self.private)

    @cached_property
    def outline(self) -> Outline:
        return Outline(self.replayed.grid)

    @cached_property
    def tables(self) -> Tables:
        return self.privacy.tables(self.replayed.tables)

    @cached_property
    def models(self) -> ModelList:
        groups = {model.name: model.group for model in self.study.models}
        return ModelList({model: groups.get(model) for model in self.outline.first_runs})

    @cached_property
    def padded(self) -> bool:
        return any(map(max, self.outline.paddings.values()))

    @cached_property
    def featured(self) -> list[ScopeKey]:
        """The scopes that get plots, the headline one first."""
        scope_keys = [
            key
            for scope_key in self._featured_whole_scopes()
            for key in (scope_key, *self.questions_of(scope_key))
        ]
        scope_keys += (
            [part for part in self.parts_of(scope_keys[0]) if part not in scope_keys]
            if scope_keys
            else []
        )
        return scope_keys[:MAX_FEATURED_WITH_QUESTIONS]

    @cached_property
    def scope_keys(self) -> list[ScopeKey]:
        """Every scope that can be tested, the featured ones first."""
        return list(dict.fromkeys([*self.featured, *self.outline.scopes]))

    @cached_property
    def advised(self) -> Advised:
        return recommend_for(self.replayed, {})

    def _featured_whole_scopes(self) -> list[ScopeKey]:
        """Return the scopes of whole items that get plots: all of a few, or else the pools."""
        levels = self.outline.paddings
        scope_keys = [scope_key for scope_key in self.outline.scopes if scope_key.question is None]
        pooled = [scope_key for scope_key in scope_keys if scope_key.task_set not in levels]
        single = [scope_key for scope_key in scope_keys if scope_key.task_set in levels]
        if len(scope_keys) <= MAX_FEATURED:
            return pooled + single
        ends = [
            p for p in single if p.padding in (min(levels[p.task_set]), max(levels[p.task_set]))
        ]
        return (pooled or ends or single)[:MAX_FEATURED]

    def questions_of(self, whole: ScopeKey) -> list[ScopeKey]:
        """Return the scopes of the questions of some whole items."""
        return [p for p in self.outline.scopes if p.question and p.whole == whole]

    def parts_of(self, whole: ScopeKey) -> list[ScopeKey]:
        """Return a scope's questions, and the scores and wordings that a pool's figure hides."""
        pooled = self.questions_of(whole)
        covered = {
            scope_key.question
            for scope_key in (*pooled, whole)
            if scope_key.question or self._has_levels_or_wordings(scope_key)
        }
        members = self.members(whole.task_set)
        return pooled + [
            scope_key
            for scope_key in self.outline.scopes
            if scope_key.task_set in members and scope_key.padding == whole.padding
            if scope_key.question not in covered
            and (scope_key.question or self._has_levels_or_wordings(scope_key))
        ]

    def _has_levels_or_wordings(self, scope_key: ScopeKey) -> bool:
        return bool(scope_key.among(self.tables.ordinal) or scope_key.among(self.tables.wordings))

    def ordinal(self, scope_key: ScopeKey) -> list[OrdinalRow]:
        """Return each model's first run on a score question, best first."""
        first = {(row.model, row.run) for row in self.first_runs(scope_key)}
        rows = [
            row for row in scope_key.among(self.tables.ordinal) if (row.model, row.run) in first
        ]
        ranked = rankable_models({row.model: row.n for row in rows})
        by_error = sorted(rows, key=lambda row: (row.model not in ranked, row.mae))
        return by_error if self.replayed.complete else rows

    @property
    def provenance(self) -> list[str]:
        """What a reader must know of where the figures came from."""
        manifest = self.replayed.folder.manifest
        if manifest.is_import:
            return ["These answers were imported, so no raw replies stand behind them."]
        skipped = [model for model in manifest.study.models if model.skip]
        absent = [model.name for model in skipped if not model.kept_runs]
        notes = [f"Skipped, and so in no figure: {listed(absent)}."] if absent else []
        if columns := [model.name for model in self.study.models if model.is_column]:
            notes.append(
                f"The answers of {listed(columns)} came from the task file, so no raw replies "
                "stand behind them."
            )
        if captured := self.outline.captured_models:
            notes.append(
                f"The answers of {listed(captured)} were captured from an application's traffic, "
                "with its costs and latencies."
            )
        return notes + [
            f"{model.name} was skipped after {model.kept_runs} of its {model.runs} runs."
            for model in skipped
            if 0 < (model.kept_runs or 0) < model.runs
        ]

    def first_runs(self, scope_key: ScopeKey) -> list[ResultRow]:
        """Return each model's results, best first. A partial recording keeps the study's order."""
        rows = first_run_rows(self.tables.results, scope_key)
        return best_first(rows) if self.replayed.complete else rows

    def ranked(self, scope_key: ScopeKey) -> list[ResultRow]:
        """Return `first_runs` without the models that answered too few items to be ranked."""
        rows = self.first_runs(scope_key)
        enough = rankable_models({row.model: row.n for row in rows})
        return [row for row in rows if row.model in enough]

    def standings(self, scope_key: ScopeKey) -> list[StandingRow]:
        return scope_key.among(self.tables.standings)

    def unseen(self, scope_key: ScopeKey) -> list[LookRow]:
        """Return each model's accuracy on unseen items, best first, if any item is seen."""
        rows = [row for row in scope_key.among(self.tables.looks) if row.accuracy is not None]
        rows.sort(key=lambda row: -(row.accuracy or 0))
        return rows if any(row.n_seen for row in rows) else []

    def summaries(self, scope_key: ScopeKey) -> list[SummaryRow]:
        return [
            SummaryRow(**asdict(row), wrong=row.n - row.correct, failed=row.failures)
            for row in self.first_runs(scope_key)
        ]

    def baseline(self, scope_key: ScopeKey) -> BaselineRow:
        return scope_key.among(self.tables.baselines)[0]

    @property
    def positions_note(self) -> str:
        """A note that a table of results pools the positions, if there are several."""
        if not self.outline.with_positions:
            return ""
        return (
            f"The padded rows of {listed(sorted(self.outline.with_positions))} pool the positions."
        )

    def members(self, pool: str) -> list[str]:
        """Return a pool's task sets. A name that is no pool's has none."""
        return [row.task_set for row in self.tables.pools if row.pool == pool]

    def padded_members(self, pool: str) -> list[str]:
        return [name for name in self.members(pool) if max(self.outline.paddings[name])]

    def name_of_change(self, scope: ScopeKey | Scoped) -> str:
        """Return the name of a change with padding, which leaves out the unpadded task sets."""
        if self.padded_members(scope.task_set) == self.members(scope.task_set):
            return self.name(scope)
        return f"{self.name_of_padded_sets(scope.task_set)} at {scope.padding} padding"

    def name_of_padded_sets(self, task_set: str) -> str:
        """Return the name of a task set or pool, or of those of its members that have padding."""
        if (padded := self.padded_members(task_set)) == self.members(task_set):
            return self._name_of_task_set(task_set) + self._position_of(ScopeKey(task_set, "full"))
        return f"{listed(padded)}{' (pooled)' * (len(padded) > 1)}"

    def _name_of_task_set(self, name: str) -> str:
        if name in self.outline.paddings:
            return name
        return "all task sets (pooled)" if name == "all" else f"the {name} task sets (pooled)"

    def name(self, scope: ScopeKey | Scoped) -> str:
        """Return a name such as 'tickets at 4,000 tokens' or 'all task sets (pooled)'."""
        name = self._name_of_task_set(scope.task_set)
        if scope.question:
            name = f"the {scope.question} question of {name}"
        if isinstance(scope.padding, str):
            return f"{name}{self._position_of(scope)} at {scope.padding} padding"
        if scope.padding:
            return f"{name} at {scope.padding:,} tokens{self._position_of(scope)}"
        return f"{name} without padding" if self.padded else name

    def _position_of(self, scope: ScopeKey | Scoped) -> str:
        if isinstance(scope, RotRow) and scope.position:
            return f" with the task {POSITION_WORDS[scope.position]}"
        return " (positions pooled)" if scope.task_set in self.outline.with_positions else ""
