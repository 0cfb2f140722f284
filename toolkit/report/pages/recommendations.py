"""The verdict, guards and thresholds, as `toolkit recommend` gives them with no flags."""

from toolkit.advice.recommend import Advised, recommend_for
from toolkit.report.pages import Contents
from toolkit.report.plots.canvas import Plot
from toolkit.report.plots.curves import MOST_CURVES, precision_recall_plot, roc_plot
from toolkit.report.sentences.advice import NOT_CONFIDENCE, advice_sections
from toolkit.report.view import View
from toolkit.scores.guards import Screened
from toolkit.scores.scopes import Place


def contents(view: View) -> Contents:
    advised = recommend_for(view.replayed, {})
    return {
        "sections": advice_sections(view, advised),
        "not_confidence": NOT_CONFIDENCE,
        "positive": advised.settings.positive,
        "guard_plots": _guard_plots(view, advised),
        "harms": view.cover.harms(advised.tables.harms),
        "cascades": [row for row in advised.tables.cascades if row.non_inferior],
    }


def _guard_plots(view: View, advised: Advised) -> list[tuple[str, Plot]]:
    if not (lead := advised.guard):
        return []
    grid, place = view.replayed.grid, Place.of(lead)
    curves = {
        row.model: Screened.of(
            grid, grid.first_runs[row.model], view.rows_at(place), row.positive
        ).answered
        for row in place.among(advised.tables.guards)[:MOST_CURVES]
        if row.class_auroc is not None
    }
    plots = {"Precision and recall": precision_recall_plot, "ROC": roc_plot} if curves else {}
    return [(label, draw(curves, lead.positive, view.models)) for label, draw in plots.items()]
