"""A replayed recording, as its pages look at it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

from msgspec.structs import asdict

from toolkit.replayer.replayed import Replayed
from toolkit.report.privacy import Cover
from toolkit.scores.baselines import BaselineRow
from toolkit.scores.columns import COUNT, Column, Scoped
from toolkit.scores.results import ResultRow, first_run_rows
from toolkit.scores.scopes import Place, all_scopes, independent
from toolkit.scores.tables import Tables
from toolkit.study.schema import Study

MOST_FEATURED = 4


class SummaryRow(ResultRow, kw_only=True):
    """A row of `results`, with two sums that its readers want."""

    wrong: Annotated[int, Column("Wrong", COUNT, "`n` less `correct`.")]
    failed: Annotated[int, Column("Failed", COUNT, "Outcomes with no valid answer.")]


@dataclass
class View:
    replayed: Replayed
    private: bool = False

    @property
    def study(self) -> Study:
        return self.replayed.grid.study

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
    def models(self) -> list[str]:
        return list(self.replayed.grid.first_runs)

    @cached_property
    def padded(self) -> bool:
        return any(map(max, self.replayed.grid.levels.values()))

    @cached_property
    def featured(self) -> list[Place]:
        """The scopes that get plots and sentences, the headline one first. Tables have them all."""
        levels = self.replayed.grid.levels
        answered = set(map(Place.of, self.tables.results))
        scopes = independent(all_scopes(self.replayed.grid))
        places = [scope.place for scope in scopes if scope.place in answered]
        pooled = [place for place in places if place.task_set not in levels]
        single = [place for place in places if place.task_set in levels]
        if len(places) <= MOST_FEATURED:
            return pooled + single
        ends = [
            p for p in single if p.padding in (min(levels[p.task_set]), max(levels[p.task_set]))
        ]
        return (pooled or ends or single)[:MOST_FEATURED]

    @property
    def provenance(self) -> list[str]:
        """What a reader must know of where the figures came from."""
        imported = self.replayed.folder.manifest.is_import
        return ["These outcomes were imported, so no exchanges stand behind them."] * imported

    def first_runs(self, place: Place) -> list[ResultRow]:
        """Each model's results, best first. A partial recording keeps the study's order."""
        rows = first_run_rows(self.tables.results, place)
        if self.replayed.complete:
            rows.sort(key=lambda row: 1 if row.accuracy is None else -row.accuracy)
        return rows

    def summaries(self, place: Place) -> list[SummaryRow]:
        return [
            SummaryRow(**asdict(row), wrong=row.n - row.correct, failed=row.failures)
            for row in self.first_runs(place)
        ]

    def baseline(self, place: Place) -> BaselineRow:
        return place.among(self.tables.baselines)[0]

    def name(self, scope: Place | Scoped) -> str:
        """Such as 'tickets', 'tickets at 4,000 tokens' or 'the easy task sets at full padding'."""
        name = scope.task_set
        if name not in self.replayed.grid.levels:
            name = "all task sets" if name == "all" else f"the {name} task sets"
        if isinstance(scope.padding, str):
            return f"{name} at {scope.padding} padding"
        if scope.padding:
            return f"{name} at {scope.padding:,} tokens"
        return f"{name} without padding" if self.padded else name
