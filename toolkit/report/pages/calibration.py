"""Whether the probabilities mean what they say."""

from collections.abc import Iterator
from functools import partial

from toolkit.report.pages import Contents
from toolkit.report.plots.canvas import Drawing, Plot
from toolkit.report.plots.curves import (
    MAX_CURVES,
    cutoff_plot,
    reliability_plot,
    risk_coverage_plot,
    roc_plot,
)
from toolkit.report.sentences.calibration import calibration_findings, pooled_findings
from toolkit.report.view import View
from toolkit.scores.measures.calibration import tested_rows
from toolkit.scores.measures.results import ResultRow
from toolkit.scores.scopes import ScopeKey
from toolkit.stats.recalibration import isotonic_curve

MAX_MODELS_DRAWN = 14


def contents(view: View) -> Contents:
    with_probabilities = {row.model for row in view.tables.reliability}
    scope_keys = [
        scope_key for scope_key in view.scope_keys if _with_probabilities(view, scope_key)
    ]
    drawn = [scope_key for scope_key in view.featured if scope_key in scope_keys]
    # A plot for each model of each scope would take long to draw, and longer to read.
    drawn = drawn[: max(1, MAX_MODELS_DRAWN // len(with_probabilities))]
    everywhere = _with_probabilities(view, ScopeKey("all", "all"))
    return {
        "silent": [model for model in view.models if model not in with_probabilities],
        "findings_at": {scope_key: list(_findings(view, scope_key)) for scope_key in scope_keys},
        "tests": [row for row in view.tables.calibration if not view.members(row.task_set)],
        "reliability_at": {scope_key: list(_reliability(view, scope_key)) for scope_key in drawn},
        "curves_at": {scope_key: list(_curves(view, scope_key)) for scope_key in drawn},
        "results": [row for scope_key in scope_keys for row in _with_probabilities(view, scope_key)]
        + everywhere,
    }


def _findings(view: View, scope_key: ScopeKey) -> Iterator[str]:
    if not view.members(scope_key.task_set):
        return calibration_findings(scope_key.among(view.tables.calibration))
    parts = view.outline.pooled_scopes(scope_key)
    return pooled_findings(
        [r for r in view.tables.calibration if ScopeKey.of(r) in parts], view.name
    )


def _with_probabilities(view: View, scope_key: ScopeKey) -> list[ResultRow]:
    first = view.outline.first_runs
    return [r for r in view.first_runs(scope_key) if r.n_probability and r.run == first[r.model]]


def _reliability(view: View, scope_key: ScopeKey) -> Iterator[tuple[str, Drawing]]:
    def drawn(result: ResultRow) -> Plot:
        bins = [
            row for row in scope_key.among(view.tables.reliability) if row.model == result.model
        ]
        grid = view.replayed.grid
        answers = grid.first_runs[result.model]
        rows = tested_rows(grid, answers, view.outline.rows_at(scope_key))
        curve = isotonic_curve(*answers.correct_and_confidence(rows))
        return reliability_plot(bins, curve, result, view.models)

    for result in _with_probabilities(view, scope_key)[:MAX_MODELS_DRAWN]:
        yield f"Reliability of {result.model}", partial(drawn, result)


def _curves(view: View, scope_key: ScopeKey) -> Iterator[tuple[str, Drawing]]:
    if not (cuts := scope_key.among(view.tables.risk_coverage)):
        return
    results = _with_probabilities(view, scope_key)[:MAX_MODELS_DRAWN]
    highest, runs = max(row.error for row in cuts), view.replayed.grid.first_runs
    for batch in (
        results[start : start + MAX_CURVES] for start in range(0, len(results), MAX_CURVES)
    ):
        curves = {r.model: [row for row in cuts if row.model == r.model] for r in batch}
        yield "Risk and coverage", partial(risk_coverage_plot, curves, highest, view.models)
        yield "Coverage and error by cutoff", partial(cutoff_plot, curves, highest, view.models)
        ranked = {
            r.model: runs[r.model].correct_and_confidence(view.outline.rows_at(scope_key))
            for r in batch
            if r.auroc is not None
        }
        if ranked:
            axes = "Right answers kept", "Wrong answers kept"
            yield "ROC of right against wrong", partial(roc_plot, ranked, *axes, view.models)
