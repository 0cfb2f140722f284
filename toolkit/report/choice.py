"""The best model of a scope, and the cheapest one that is not shown to be worse."""

from typing import NamedTuple

from toolkit.report.view import View
from toolkit.scores.comparisons import is_significant
from toolkit.scores.results import ResultRow
from toolkit.scores.sampling import sample_of
from toolkit.scores.scopes import Place
from toolkit.stats.paired import SIGNIFICANCE, mcnemar_p, newcombe_interval
from toolkit.stats.proportions import Interval


class Rival(NamedTuple):
    row: ResultRow
    gap: float
    """Its accuracy minus the best model's, on the items that they share."""
    interval: Interval
    is_worse: bool
    """Whether that is shown."""
    in_a_family: bool


class Standings(NamedTuple):
    best: ResultRow
    rivals: list[Rival]

    @property
    def bargain(self) -> Rival | None:
        """The cheapest that costs less than the best, and is not shown to be worse."""
        dearest = self.best.cost_per_1k_usd or 0
        cheaper = [
            one
            for one in self.rivals
            if (cost := one.row.cost_per_1k_usd) is not None and cost < dearest and not one.is_worse
        ]
        return min(cheaper, key=lambda one: one.row.cost_per_1k_usd or 0, default=None)


def standings(view: View, place: Place) -> Standings | None:
    """A pair must be significant in each family that has it. One in none gets Bonferroni's test."""
    if not (rows := view.ranked(place)):
        return None
    grid = view.replayed.grid
    best, runs, items = rows[0], grid.first_runs, view.rows_at(place)
    tested: dict[str, list[bool]] = {}
    for row in place.among(view.tables.comparisons):
        if best.model in (row.a, row.b):
            tested.setdefault(row.b if row.a == best.model else row.a, []).append(
                is_significant(row)
            )
    rivals = []
    for rival in rows[1:]:
        own, theirs = runs[rival.model], runs[best.model]
        shared = items[(own.scored & theirs.scored)[items]]
        table = sample_of(grid, shared).paired(own.correct[shared], theirs.correct[shared])
        if (gap := table.difference) is not None:
            alone = (mcnemar_p(table) or 0) <= SIGNIFICANCE / (len(rows) - 1)
            is_worse = gap < 0 and all(tested.get(rival.model, [alone]))
            rivals.append(
                Rival(rival, gap, newcombe_interval(table), is_worse, rival.model in tested)
            )
    return Standings(best, rivals)
