"""The verdict, guards and thresholds, as `toolkit recommend` gives them with no flags."""

from collections.abc import Iterator
from functools import partial

from toolkit.advice.recommend import Advised
from toolkit.report.pages import Contents
from toolkit.report.pages.slider import slider_json
from toolkit.report.plots.canvas import Drawing
from toolkit.report.plots.curves import MOST_CURVES, precision_recall_plot, roc_plot
from toolkit.report.sentences.advice import NOT_CONFIDENCE, advice_sections
from toolkit.report.view import View
from toolkit.scores.guards import Screened
from toolkit.scores.scopes import Place


def contents(view: View) -> Contents:
    advised = view.advised
    places = dict.fromkeys([*filter(None, [advised.place]), *view.places])
    by_place = {place: own for place in places if (own := advised.at(place)).place}
    return {
        "passages_at": {place: advice_sections(view, own) for place, own in by_place.items()},
        "slider_at": lambda place: slider_json(view, by_place[place], place),
        "guard_plots_at": lambda place: list(_guard_plots(view, by_place[place], place)),
        "tabled": {passage.title: passage for passage in advice_sections(view, advised)},
        "not_confidence": NOT_CONFIDENCE,
        "harms": view.cover.harms(advised.tables.harms),
    }


def _guard_plots(view: View, advised: Advised, place: Place) -> Iterator[tuple[str, Drawing]]:
    grid, label = view.replayed.grid, advised.settings.positive or ""
    curves = {
        row.model: Screened.of(
            grid, grid.first_runs[row.model], view.rows_at(place), label
        ).answered
        for row in advised.tables.guards[:MOST_CURVES]
        if row.class_auroc is not None and place in (view.advised.place, *view.featured)
    }
    if curves:
        share = advised.tables.guards[0].prevalence
        yield (
            "Precision and recall",
            partial(precision_recall_plot, curves, label, share, view.models),
        )
        yield (
            "ROC",
            partial(roc_plot, curves, f"Recall of {label}", "Negatives flagged", view.models),
        )
