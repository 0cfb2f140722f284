"""Whether the probabilities mean what they say."""

from collections.abc import Iterator
from functools import partial

from toolkit.report.pages import Contents
from toolkit.report.plots.canvas import Drawing, Plot
from toolkit.report.plots.curves import (
    MOST_CURVES,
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

MOST_MODELS_DRAWN = 14


def contents(view: View) -> Contents:
    giving = {row.model for row in view.tables.reliability}
    places = [place for place in view.places if _with_probabilities(view, place)]
    drawn = [place for place in view.featured if place in places]
    # A plot for each model of each scope would take long to draw, and longer to read.
    drawn = drawn[: max(1, MOST_MODELS_DRAWN // len(giving))]
    everywhere = _with_probabilities(view, ScopeKey("all", "all"))
    return {
        "silent": [model for model in view.models if model not in giving],
        "findings_at": {place: list(_findings(view, place)) for place in places},
        "tests": [row for row in view.tables.calibration if not view.members(row.task_set)],
        "reliability_at": {place: list(_reliability(view, place)) for place in drawn},
        "curves_at": {place: list(_curves(view, place)) for place in drawn},
        "results": [row for place in places for row in _with_probabilities(view, place)]
        + everywhere,
    }


def _findings(view: View, place: ScopeKey) -> Iterator[str]:
    if not view.members(place.task_set):
        return calibration_findings(place.among(view.tables.calibration))
    parts = {
        ScopeKey(entry.key.task_set, entry.key.padding, entry.name)
        for entry in view.replayed.grid.at(view.rows_at(place))
    }
    return pooled_findings(
        [r for r in view.tables.calibration if ScopeKey.of(r) in parts], view.name
    )


def _with_probabilities(view: View, place: ScopeKey) -> list[ResultRow]:
    first = {model: sheet.run.number for model, sheet in view.replayed.grid.first_runs.items()}
    return [r for r in view.first_runs(place) if r.n_probability and r.run == first[r.model]]


def _reliability(view: View, place: ScopeKey) -> Iterator[tuple[str, Drawing]]:
    def drawn(result: ResultRow) -> Plot:
        bins = [row for row in place.among(view.tables.reliability) if row.model == result.model]
        sheet = view.replayed.grid.first_runs[result.model]
        answers = sheet.correct_and_confidence(
            tested_rows(view.replayed.grid, sheet, view.rows_at(place))
        )
        return reliability_plot(bins, isotonic_curve(*answers), result, view.models)

    for result in _with_probabilities(view, place)[:MOST_MODELS_DRAWN]:
        yield f"Reliability of {result.model}", partial(drawn, result)


def _curves(view: View, place: ScopeKey) -> Iterator[tuple[str, Drawing]]:
    if not (cuts := place.among(view.tables.risk_coverage)):
        return
    results = _with_probabilities(view, place)[:MOST_MODELS_DRAWN]
    highest, runs = max(row.error for row in cuts), view.replayed.grid.first_runs
    for some in (results[at : at + MOST_CURVES] for at in range(0, len(results), MOST_CURVES)):
        curves = {r.model: [row for row in cuts if row.model == r.model] for r in some}
        yield "Risk and coverage", partial(risk_coverage_plot, curves, highest, view.models)
        yield "Coverage and error by cutoff", partial(cutoff_plot, curves, highest, view.models)
        ranked = {
            r.model: runs[r.model].correct_and_confidence(view.rows_at(place))
            for r in some
            if r.auroc is not None
        }
        if ranked:
            axes = "Right answers kept", "Wrong answers kept"
            yield "ROC of right against wrong", partial(roc_plot, ranked, *axes, view.models)
