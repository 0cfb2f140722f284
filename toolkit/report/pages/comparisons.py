"""Paired comparisons, and whether they survive other ways of counting."""

from collections.abc import Iterator
from functools import partial
from typing import Annotated, NamedTuple

from msgspec.structs import asdict

from toolkit.report.pages import Contents
from toolkit.report.plots.canvas import Drawing
from toolkit.report.plots.matrix import pairwise_plot
from toolkit.report.rows import shown_rows
from toolkit.report.sentences.findings import who_is_ahead
from toolkit.report.view import View
from toolkit.scores.columns import COUNT, FLAG, TEXT, Column, Row, key
from toolkit.scores.measures.comparisons import ComparisonRow, is_significant
from toolkit.scores.measures.sensitivity import SensitivityComparisonRow
from toolkit.scores.scopes import ScopeKey

MAX_MATRICES, MAX_MODELS_IN_A_MATRIX = 2, 40


class PairRow(ComparisonRow, kw_only=True):
    """A row of `comparisons`, with both names in one column that stays in view."""

    pair: Annotated[str, Column("Pair", TEXT, "`a`, then `b`.")]


class _Matrix(NamedTuple):
    family: str
    significant: int
    pairs: int
    drawing: Drawing | None


class RecheckedRow(SensitivityComparisonRow, kw_only=True):
    """A row of `sensitivity_comparisons`, held against the main analysis."""

    verdict_changes: Annotated[
        bool, Column("Verdict changes", FLAG, "Another model, or none, is significantly ahead.")
    ]


class AnalysisRow(Row, kw_only=True):
    """One row for each other way of counting."""

    analysis: Annotated[str, key("Analysis", "As in `sensitivity_comparisons`.")]
    pairs: Annotated[int, Column("Comparisons", COUNT, "Those that it repeats.")]
    changes: Annotated[int, Column("Verdicts changed", COUNT, "Those that come out otherwise.")]


def contents(view: View) -> Contents:
    rechecked = _rechecked(view)
    changes: dict[str, list[bool]] = {}
    for row in rechecked:
        changes.setdefault(row.analysis, []).append(row.verdict_changes)
    pairs = [
        PairRow(**asdict(row), pair=f"{row.a} against {row.b}") for row in view.tables.comparisons
    ]
    anchors = {id(row): f"pair-{number}" for number, (row, _) in enumerate(shown_rows(pairs))}
    return {
        "matrices_at": {
            p: list(_matrices(view, p, pairs, anchors)) for p in view.scope_keys if p.among(pairs)
        },
        "drawn": view.featured[:MAX_MATRICES],
        "ahead_at": partial(who_is_ahead, view),
        "pairs": pairs,
        "anchor": lambda row: anchors.get(id(row)),
        "analyses": [
            AnalysisRow(analysis=analysis, pairs=len(changed), changes=sum(changed))
            for analysis, changed in changes.items()
        ],
        "rechecked": sorted(rechecked, key=lambda row: not row.verdict_changes),
    }


def _matrices(
    view: View, scope_key: ScopeKey, pairs: list[PairRow], anchors: dict[int, str]
) -> Iterator[_Matrix]:
    """Yield each family's count of significant pairs, with its matrix where one is drawn."""

    def address(row: ComparisonRow) -> str | None:
        return f"#{anchor}" if (anchor := anchors.get(id(row))) else None

    ranked = [row.model for row in view.first_runs(scope_key)][:MAX_MODELS_IN_A_MATRIX]
    for family in dict.fromkeys(row.family for row in pairs):
        rows = [row for row in scope_key.among(pairs) if row.n and row.family == family]
        drawn: list[ComparisonRow] = [row for row in rows if row.a in ranked and row.b in ranked]
        # Pairs that share no model would leave the matrix all but empty.
        overlap = len({model for row in drawn for model in (row.a, row.b)}) < 2 * len(drawn)
        drawing = partial(pairwise_plot, drawn, ranked, address)
        shown = overlap and scope_key in view.featured[:MAX_MATRICES]
        yield _Matrix(family, sum(map(is_significant, rows)), len(rows), drawing if shown else None)


def _rechecked(view: View) -> list[RecheckedRow]:
    """Return each pair under each other analysis, with whether its verdict changes."""

    def pair(row: ComparisonRow | SensitivityComparisonRow) -> tuple[str, ScopeKey, str, str]:
        return row.family, ScopeKey.of(row), row.a, row.b

    def ahead(row: ComparisonRow | SensitivityComparisonRow) -> str | None:
        return (row.a if row.only_a > row.only_b else row.b) if is_significant(row) else None

    main = {pair(row): ahead(row) for row in view.tables.comparisons}
    return [
        RecheckedRow(**asdict(row), verdict_changes=ahead(row) != main[pair(row)])
        for row in view.tables.sensitivity_comparisons
    ]
