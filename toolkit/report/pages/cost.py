"""Cost and latency."""

from collections.abc import Iterator

from toolkit.report.pages import Contents
from toolkit.report.plots.canvas import Plot, accuracy_of
from toolkit.report.plots.frontier import Spot, frontier_plot
from toolkit.report.view import View
from toolkit.scores.scopes import Place


def contents(view: View) -> Contents:
    return {"frontiers_by_place": {place: _frontiers(view, place) for place in view.featured}}


def _frontiers(view: View, place: Place) -> Iterator[tuple[str, Plot]]:
    flags = {row.model: row for row in place.among(view.tables.frontiers)}
    rows = [(row, flags[row.model]) for row in view.first_runs(place) if row.model in flags]
    costs = [(row, row.cost_per_1k_usd, on.on_cost_frontier) for row, on in rows]
    times = [(row, row.latency_median_s, on.on_latency_frontier) for row, on in rows]
    for unit, priced in (("Cost (USD per 1,000 items)", costs), ("Median latency (s)", times)):
        spots = [
            Spot(row.model, price, accuracy_of(row), on_frontier)
            for row, price, on_frontier in priced
            if price is not None and on_frontier is not None
        ]
        if len({spot.price for spot in spots}) > 1:
            yield unit, frontier_plot(spots, unit, view.models)
