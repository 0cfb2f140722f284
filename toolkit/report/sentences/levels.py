"""A score question's findings. They lead with the error in levels, since exact match misleads."""

from collections.abc import Iterator

from toolkit.errors import counted, listed
from toolkit.report.cells import cell_text
from toolkit.report.view import View
from toolkit.scores.measures.baselines import rankable_models
from toolkit.scores.measures.comparisons import is_significant
from toolkit.scores.measures.ordinal import OrdinalComparisonRow, OrdinalRow
from toolkit.scores.scopes import ScopeKey

_MEASURES = {"rps": "ranked probability score", "mae": "error in levels"}


def level_findings(view: View, scope_key: ScopeKey, rows: list[OrdinalRow]) -> Iterator[str]:
    """Yield the smallest error and what it leaves out. `rows` has the smallest error first."""
    enough = rankable_models({row.model: row.n for row in rows})
    rows = [row for row in rows if row.model in enough]
    best, worst = rows[0], rows[-1]
    error = f"{cell_text(best, 'mae')} levels (95% interval {cell_text(best, 'mae_low')})"
    near = f"{cell_text(best, 'within_one')} of its answers were within one level"
    if any(row.failures for row in view.first_runs(scope_key) if row.model == best.model):
        error += f" over the {counted(best.n, 'answer')} that gave a level"
    constant = cell_text(view.baseline(scope_key), "median_level_mae")
    ending = f"Always giving the median level would be off by {constant}."
    if len(rows) == 1:
        where = view.name(scope_key)
        yield f"On {where}, {best.model} was off by a mean of {error}, and {near}. {ending}"
    else:
        tied = [row.model for row in rows[1:] if row.mae == best.mae]
        tie = f" That ties with {listed(tied, 3)}." if tied else ""
        largest = f" The largest was {cell_text(worst, 'mae')}, by {worst.model}."
        yield (
            f"The smallest mean error on {view.name(scope_key)} was {error}, by {best.model}, and "
            f"{near}.{tie}{largest if worst.mae > best.mae else ''} {ending}"
        )
    if lacking := [row for row in view.first_runs(scope_key) if row.failures]:
        counts = listed(f"{row.failures:,} of {row.model}" for row in lacking)
        yield f"These errors leave out the answers that gave no level: {counts}."


def against_the_others(view: View, scope_key: ScopeKey, leader: str) -> Iterator[str]:
    """Yield what the paired tests say of the leader, whose probabilities may yet be worse."""
    rivals: dict[str, list[OrdinalComparisonRow]] = {}
    for row in scope_key.among(view.tables.ordinal_comparisons):
        if leader in (row.a, row.b):
            rivals.setdefault(row.b if row.a == leader else row.a, []).append(row)
    verdicts: dict[tuple[str, str], list[str]] = {}
    for rival, rows in rivals.items():
        better = (rows[0].difference < 0) == (rows[0].a == leader)
        verdict = "significantly better" if better else "significantly worse"
        if not all(map(is_significant, rows)):
            verdict = "not shown to be better or worse"
        verdicts.setdefault((rows[0].measure, verdict), []).append(rival)
    for (measure, verdict), models in verdicts.items():
        yield f"By the {_MEASURES[measure]}, {leader} is {verdict} than {listed(models, 4)}."
