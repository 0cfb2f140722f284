"""A replayed recording, as its pages look at it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from toolkit.protocols.reading import FAILURES
from toolkit.report.privacy import Cover
from toolkit.scores.baselines import first_run_rows
from toolkit.scores.grid import Row, Tables
from toolkit.scores.replayed import Replayed
from toolkit.scores.scopes import all_scopes, independent
from toolkit.study.schema import Study

MOST_FEATURED = 4


class Place(NamedTuple):
    """A scope, by name."""

    task_set: str
    padding: int | str


def with_wrong_and_failed(rows: list[Row]) -> list[Row]:
    return [
        row | {"wrong": row["n"] - row["correct"], "failed": sum(row[s] for s in FAILURES)}
        for row in rows
    ]


@dataclass
class View:
    replayed: Replayed
    private: bool = False

    @property
    def study(self) -> Study:
        return self.replayed.grid.study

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
        answered = {(row["task_set"], row["padding"]) for row in self.rows("results")}
        scopes = independent(all_scopes(self.replayed.grid))
        places = [
            Place(s.task_set, s.padding) for s in scopes if (s.task_set, s.padding) in answered
        ]
        pooled = [place for place in places if place.task_set not in levels]
        single = [place for place in places if place.task_set in levels]
        if len(places) <= MOST_FEATURED:
            return pooled + single
        ends = [
            p for p in single if p.padding in (min(levels[p.task_set]), max(levels[p.task_set]))
        ]
        return (pooled or ends or single)[:MOST_FEATURED]

    @cached_property
    def cover(self) -> Cover:
        return Cover(self.replayed.grid if self.private else None)

    @cached_property
    def _tables(self) -> Tables:
        return self.cover.tables(self.replayed.tables)

    def rows(self, table: str, place: Place | None = None, **equal: object) -> list[Row]:
        wanted = (place._asdict() if place else {}) | equal
        rows = self._tables[table]
        return [row for row in rows if all(row[name] == wanted[name] for name in wanted)]

    def first_runs(self, place: Place) -> list[Row]:
        """Each model's results, best first. A partial recording keeps the study's order."""
        rows = first_run_rows(self.rows("results"), *place)
        if self.replayed.complete:
            rows.sort(key=lambda row: 1 if row["accuracy"] is None else -row["accuracy"])
        return rows

    def name(self, place: Place) -> str:
        """Such as 'tickets', 'tickets at 4,000 tokens' or 'the easy task sets at full padding'."""
        name = place.task_set
        if name not in self.replayed.grid.levels:
            name = "all task sets" if name == "all" else f"the {name} task sets"
        if isinstance(place.padding, str):
            return f"{name} at {place.padding} padding"
        if place.padding:
            return f"{name} at {place.padding:,} tokens"
        return f"{name} without padding" if self.padded else name
