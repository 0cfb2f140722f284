"""Whether the probabilities mean what they say."""

from collections.abc import Iterator
from typing import NamedTuple

from toolkit.report.pages import Contents
from toolkit.report.plots.canvas import Plot
from toolkit.report.plots.curves import MOST_CURVES, reliability_plot, risk_coverage_plot
from toolkit.report.sentences.calibration import calibration_findings
from toolkit.report.view import View
from toolkit.scores.results import ResultRow
from toolkit.scores.scopes import Place
from toolkit.stats.recalibration import isotonic_curve


class _ScopeSection(NamedTuple):
    place: Place
    rows: list[ResultRow]
    reliability: Iterator[tuple[str, Plot]]
    risk_coverage: list[Plot]


def contents(view: View) -> Contents:
    giving = {row.model for row in view.tables.reliability}
    return {
        "silent": [model for model in view.models if model not in giving],
        "findings_of": lambda rows: list(calibration_findings(rows)),
        "scopes": (
            _ScopeSection(place, rows, _reliability(view, place), _risk_coverage(view, place))
            for place in view.featured
            if (rows := _with_probabilities(view, place))
        ),
        "everywhere": _with_probabilities(view, Place("all", "all")),
    }


def _with_probabilities(view: View, place: Place) -> list[ResultRow]:
    return [row for row in view.first_runs(place) if row.n_probability]


def _reliability(view: View, place: Place) -> Iterator[tuple[str, Plot]]:
    every_bin = place.among(view.tables.reliability)
    for result in view.first_runs(place):
        if bins := [row for row in every_bin if row.model == result.model]:
            sheet = view.replayed.grid.first_runs[result.model]
            curve = isotonic_curve(*sheet.calibrated(view.rows_at(place)))
            yield result.model, reliability_plot(bins, curve, result, view.models)


def _risk_coverage(view: View, place: Place) -> list[Plot]:
    cuts = place.among(view.tables.risk_coverage)
    models = list(dict.fromkeys(row.model for row in cuts))
    plots = []
    for start in range(0, len(models), MOST_CURVES):
        some = models[start : start + MOST_CURVES]
        curves = {model: [row for row in cuts if row.model == model] for model in some}
        plots.append(risk_coverage_plot(curves, max(row.error for row in cuts), view.models))
    return plots
