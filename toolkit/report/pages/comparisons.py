"""Paired comparisons, and whether they survive other ways of counting."""

from typing import Annotated, NamedTuple

from msgspec.structs import asdict

from toolkit.report.pages import Contents
from toolkit.report.plots.canvas import Plot
from toolkit.report.plots.matrix import pairwise_plot
from toolkit.report.view import View
from toolkit.scores.columns import FLAG, Column
from toolkit.scores.comparisons import ComparisonRow, is_significant
from toolkit.scores.scopes import Place
from toolkit.scores.sensitivity import SensitivityComparisonRow


class _Matrix(NamedTuple):
    place: Place
    pairs: int
    significant: int
    plot: Plot | None


class _FamilySection(NamedTuple):
    name: str
    rows: list[ComparisonRow]
    matrices: list[_Matrix]


class RecheckedRow(SensitivityComparisonRow, kw_only=True):
    """A row of `sensitivity_comparisons`, held against the main analysis."""

    verdict_changes: Annotated[
        bool, Column("Verdict changes", FLAG, "Another model, or none, is significantly ahead.")
    ]


def contents(view: View) -> Contents:
    rechecked = _rechecked(view)
    changes: dict[str, list[bool]] = {}
    for row in rechecked:
        changes.setdefault(row.analysis, []).append(row.verdict_changes)
    names = dict.fromkeys(row.family for row in view.tables.comparisons)
    return {
        "families": (_family(view, name) for name in names),
        "verdict_changes": changes,
        "rechecked": sorted(rechecked, key=lambda row: not row.verdict_changes),
    }


def _family(view: View, name: str) -> _FamilySection:
    rows = [row for row in view.tables.comparisons if row.family == name]
    return _FamilySection(
        name,
        rows,
        [_matrix(view, place, rows) for place in view.featured if view.has_labels(place)],
    )


def _matrix(view: View, place: Place, family: list[ComparisonRow]) -> _Matrix:
    rows = [row for row in place.among(family) if row.n]
    ranked = [row.model for row in view.first_runs(place)]
    # Pairs that share no model would leave the matrix all but empty.
    overlap = len({model for row in rows for model in (row.a, row.b)}) < 2 * len(rows)
    plot = pairwise_plot(rows, ranked) if overlap else None
    return _Matrix(place, len(rows), sum(map(is_significant, rows)), plot)


def _rechecked(view: View) -> list[RecheckedRow]:
    def pair(row: ComparisonRow | SensitivityComparisonRow) -> tuple[str, Place, str, str]:
        return row.family, Place.of(row), row.a, row.b

    def ahead(row: ComparisonRow | SensitivityComparisonRow) -> str | None:
        return (row.a if row.only_a > row.only_b else row.b) if is_significant(row) else None

    main = {pair(row): ahead(row) for row in view.tables.comparisons}
    return [
        RecheckedRow(**asdict(row), verdict_changes=ahead(row) != main[pair(row)])
        for row in view.tables.sensitivity_comparisons
    ]
