"""A replayed recording, as its pages look at it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

from msgspec.structs import asdict

from toolkit.advice.recommend import Advised, recommend_for
from toolkit.errors import listed
from toolkit.replayer.replayed import Replayed
from toolkit.report.privacy import Cover
from toolkit.report.roster import Roster
from toolkit.scores.columns import COUNT, Column, Scoped
from toolkit.scores.looks import LookRow
from toolkit.scores.measures.baselines import BaselineRow, rankable_models
from toolkit.scores.measures.ordinal import OrdinalRow
from toolkit.scores.measures.results import ResultRow, first_run_rows
from toolkit.scores.measures.rot import RotRow
from toolkit.scores.measures.standings import StandingRow, best_first
from toolkit.scores.scopes import Scope, ScopeKey, all_scopes, independent, single_question_scopes
from toolkit.scores.tables import Tables
from toolkit.stats.summaries import Counts
from toolkit.study.schema import Study

MOST_FEATURED = 4
MOST_FEATURED_WITH_QUESTIONS = 12
PLACED = {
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
    replayed: Replayed
    private: bool = False

    @cached_property
    def study(self) -> Study:
        return self.cover.study(self.replayed.grid.study)

    @property
    def version(self) -> str:
        return self.replayed.folder.path.name

    @cached_property
    def cover(self) -> Cover:
        return Cover(self.replayed.grid, private=self.private)

    @cached_property
    def tables(self) -> Tables:
        return self.cover.tables(self.replayed.tables)

    @cached_property
    def models(self) -> Roster:
        groups = {model.name: model.group for model in self.study.models}
        return Roster({model: groups.get(model) for model in self.replayed.grid.first_runs})

    @cached_property
    def padded(self) -> bool:
        return any(map(max, self.replayed.grid.levels.values()))

    @cached_property
    def _scopes(self) -> dict[ScopeKey, Scope]:
        grid = self.replayed.grid
        return {
            scope.key: scope
            for scope in independent(all_scopes(grid))
            if any(sheet.present[scope.rows].any() for sheet in grid.run_answers)
        }

    @cached_property
    def featured(self) -> list[ScopeKey]:
        """The scopes that get plots, the headline one first."""
        places = [one for place in self._wholes() for one in (place, *self.questions_of(place))]
        places += (
            [part for part in self.parts_of(places[0]) if part not in places] if places else []
        )
        return places[:MOST_FEATURED_WITH_QUESTIONS]

    @cached_property
    def places(self) -> list[ScopeKey]:
        """Every scope that can be tested, the featured ones first."""
        return list(dict.fromkeys([*self.featured, *self._scopes]))

    @cached_property
    def advised(self) -> Advised:
        return recommend_for(self.replayed, {})

    def _wholes(self) -> list[ScopeKey]:
        levels = self.replayed.grid.levels
        places = [place for place in self._scopes if place.question is None]
        pooled = [place for place in places if place.task_set not in levels]
        single = [place for place in places if place.task_set in levels]
        if len(places) <= MOST_FEATURED:
            return pooled + single
        ends = [
            p for p in single if p.padding in (min(levels[p.task_set]), max(levels[p.task_set]))
        ]
        return (pooled or ends or single)[:MOST_FEATURED]

    def questions_of(self, whole: ScopeKey) -> list[ScopeKey]:
        return [p for p in self._scopes if p.question and p.whole == whole]

    def parts_of(self, whole: ScopeKey) -> list[ScopeKey]:
        """Its questions, and what else one figure for a pool would hide: scores and wordings."""
        pooled = self.questions_of(whole)
        told = {
            place.question for place in (*pooled, whole) if place.question or self._special(place)
        }
        members = self.members(whole.task_set)
        return pooled + [
            place
            for place in self._scopes
            if place.task_set in members and place.padding == whole.padding
            if place.question not in told and (place.question or self._special(place))
        ]

    def _special(self, place: ScopeKey) -> bool:
        return bool(place.among(self.tables.ordinal) or place.among(self.tables.wordings))

    def has_several_questions(self, place: ScopeKey) -> bool:
        """Whether its rows are about items that are right only if all their answers are."""
        return not single_question_scopes(self.replayed.grid, [self._scopes[place]])

    def has_labels(self, place: ScopeKey) -> bool:
        return bool(self.replayed.grid.labelled[self.rows_at(place)].any())

    def rows_at(self, place: ScopeKey) -> Counts:
        return self._scopes[place].rows

    def ordinal(self, place: ScopeKey) -> list[OrdinalRow]:
        """Each model's first run on a score question, best first."""
        first = {(row.model, row.run) for row in self.first_runs(place)}
        rows = [row for row in place.among(self.tables.ordinal) if (row.model, row.run) in first]
        ranked = rankable_models({row.model: row.n for row in rows})
        by_error = sorted(rows, key=lambda row: (row.model not in ranked, row.mae))
        return by_error if self.replayed.complete else rows

    @property
    def provenance(self) -> list[str]:
        """What a reader must know of where the figures came from."""
        manifest = self.replayed.folder.manifest
        if manifest.is_import:
            return ["These outcomes were imported, so no raw replies stand behind them."]
        skipped = [model for model in manifest.study.models if model.skip]
        absent = [model.name for model in skipped if not model.kept_runs]
        notes = [f"Skipped, and so in no figure: {listed(absent)}."] if absent else []
        if columns := [model.name for model in self.study.models if model.is_column]:
            notes.append(
                f"The answers of {listed(columns)} came from the task file, so no raw replies "
                "stand behind them."
            )
        if captured := [
            run.model for run in self.replayed.grid.runs if run.traffic and run.traffic.captured
        ]:
            notes.append(
                f"The answers of {listed(captured)} were captured from an application's traffic, "
                "with its costs and latencies."
            )
        return notes + [
            f"{model.name} was skipped after {model.kept_runs} of its {model.runs} runs."
            for model in skipped
            if 0 < (model.kept_runs or 0) < model.runs
        ]

    def first_runs(self, place: ScopeKey) -> list[ResultRow]:
        """Each model's results, best first. A partial recording keeps the study's order."""
        rows = first_run_rows(self.tables.results, place)
        return best_first(rows) if self.replayed.complete else rows

    def ranked(self, place: ScopeKey) -> list[ResultRow]:
        """The same, without the models that answered too few items to be called best or worst."""
        rows = self.first_runs(place)
        enough = rankable_models({row.model: row.n for row in rows})
        return [row for row in rows if row.model in enough]

    def standings(self, place: ScopeKey) -> list[StandingRow]:
        return place.among(self.tables.standings)

    def unseen(self, place: ScopeKey) -> list[LookRow]:
        """Each model's accuracy on unseen items, best first, if that on all items flatters any."""
        rows = [row for row in place.among(self.tables.looks) if row.accuracy is not None]
        rows.sort(key=lambda row: -(row.accuracy or 0))
        return rows if any(row.n_seen for row in rows) else []

    def summaries(self, place: ScopeKey) -> list[SummaryRow]:
        return [
            SummaryRow(**asdict(row), wrong=row.n - row.correct, failed=row.failures)
            for row in self.first_runs(place)
        ]

    def baseline(self, place: ScopeKey) -> BaselineRow:
        return place.among(self.tables.baselines)[0]

    @property
    def positions_note(self) -> str:
        """For a table of results, which has no column for the position."""
        if not self.with_positions:
            return ""
        return f"The padded rows of {listed(sorted(self.with_positions))} pool the positions."

    def members(self, pool: str) -> list[str]:
        """The pool's task sets. A name that is no pool's has none."""
        return [row.task_set for row in self.tables.pools if row.pool == pool]

    def padded_members(self, pool: str) -> list[str]:
        return [name for name in self.members(pool) if max(self.replayed.grid.levels[name])]

    def name_of_change(self, scope: ScopeKey | Scoped) -> str:
        """A pool's change with padding leaves out its task sets that have none."""
        if (padded := self.padded_members(scope.task_set)) == self.members(scope.task_set):
            return self.name(scope)
        return f"{listed(padded)}{' (pooled)' * (len(padded) > 1)} at {scope.padding} padding"

    def name(self, scope: ScopeKey | Scoped) -> str:
        """Such as 'tickets', 'tickets at 4,000 tokens' or 'all task sets (pooled)'."""
        name = scope.task_set
        if name not in self.replayed.grid.levels:
            name = "all task sets (pooled)" if name == "all" else f"the {name} task sets (pooled)"
        if scope.question:
            name = f"the {scope.question} question of {name}"
        if isinstance(scope.padding, str):
            return f"{name}{self._position_of(scope)} at {scope.padding} padding"
        if scope.padding:
            return f"{name} at {scope.padding:,} tokens{self._position_of(scope)}"
        return f"{name} without padding" if self.padded else name

    def _position_of(self, scope: ScopeKey | Scoped) -> str:
        if isinstance(scope, RotRow) and scope.position:
            return f" with the task {PLACED[scope.position]}"
        return " (positions pooled)" if scope.task_set in self.with_positions else ""

    @cached_property
    def with_positions(self) -> set[str]:
        """The task sets that were asked at several positions."""
        return {item.task_set for item in self.replayed.grid.items if item.position}
