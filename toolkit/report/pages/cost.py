"""Cost and latency."""

from collections.abc import Iterator
from functools import partial
from operator import attrgetter
from typing import NamedTuple

from toolkit.errors import listed
from toolkit.report.cells import cell_text
from toolkit.report.pages import Contents
from toolkit.report.plots.canvas import Drawing, accuracy_of
from toolkit.report.plots.frontier import Spot, frontier_plot
from toolkit.report.view import View
from toolkit.scores.scopes import ScopeKey

MOST_SCOPES_DRAWN = 2


class Frontier(NamedTuple):
    choice: str
    title: str
    drawing: Drawing
    caption: str


def contents(view: View) -> Contents:
    return {
        "drawn": view.featured[:MOST_SCOPES_DRAWN],
        "frontiers_at": {place: list(frontiers(view, place)) for place in view.places},
        "sentences_at": {place: list(_cheapest_and_fastest(view, place)) for place in view.places},
        "results": [row for place in view.places for row in view.first_runs(place)],
    }


def _cheapest_and_fastest(view: View, place: ScopeKey) -> Iterator[str]:
    for column, word, unit in (
        ("cost_per_1k_usd", "cheapest", "USD {} per 1,000 items"),
        ("latency_median_s", "fastest", "a median of {} s"),
    ):
        known = [row for row in view.first_runs(place) if getattr(row, column) is not None]
        if len({cell_text(row, column) for row in known}) > 1 and view.replayed.complete:
            least, *_, most = sorted(known, key=attrgetter(column))
            accuracy = cell_text(least, "accuracy")
            tied = [row.model for row in known if getattr(row, column) == getattr(least, column)]
            verb = "are" if tied[1:] else "is"
            yield (
                f"On {view.name(place)}, the {word} {verb} {listed(tied)}, at "
                f"{unit.format(cell_text(least, column))}, against "
                f"{cell_text(most, column)} for {most.model}."
                + f" {least.model} scored {accuracy}."
                * bool(least.n)
            )


def frontiers(view: View, place: ScopeKey, *, is_brief: bool = False) -> Iterator[Frontier]:
    """Yield a plot against cost and one against latency, where the models differ in them."""
    flags = {row.model: row for row in place.among(view.tables.frontiers)}
    rows = [(row, flags[row.model]) for row in view.first_runs(place) if row.model in flags]
    costs = [(row, row.cost_per_1k_usd, on.on_cost_frontier) for row, on in rows]
    times = [(row, row.latency_median_s, on.on_latency_frontier) for row, on in rows]
    for choice, unit, better, priced in (
        ("Cost", "USD per 1,000 items", "cheaper", costs),
        ("Latency", "Median latency (s)", "faster", times),
    ):
        spots = [
            Spot(row.model, price, accuracy_of(row), on_frontier)
            for row, price, on_frontier in priced
            if price is not None and on_frontier is not None
        ]
        if len({spot.price for spot in spots}) > 1:
            yield Frontier(
                choice,
                f"Accuracy against {choice.lower()} on {view.name(place)}",
                partial(frontier_plot, spots, unit, view.models, is_brief=is_brief),
                f"Bold models are on the frontier: none is both {better} and more accurate.",
            )
