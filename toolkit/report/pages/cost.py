"""Cost and latency."""

from collections.abc import Iterator
from functools import partial
from operator import attrgetter
from typing import Literal, NamedTuple

from toolkit.errors import listed
from toolkit.report.cells import cell_text
from toolkit.report.pages import Contents
from toolkit.report.plots.canvas import Drawing, accuracy_of
from toolkit.report.plots.frontier import ModelPoint, frontier_plot
from toolkit.report.view import View
from toolkit.scores.scopes import ScopeKey

MAX_SCOPES_DRAWN = 2


Axis = Literal["Cost", "Latency"]
_AXES: dict[Axis, tuple[str, str]] = {
    "Cost": ("USD per 1,000 items", "cheaper"),
    "Latency": ("Median latency (s)", "faster"),
}


class Frontier(NamedTuple):
    """A plot of accuracy against cost or latency."""

    choice: Axis
    title: str
    drawing: Drawing
    caption: str


def contents(view: View) -> Contents:
    return {
        "drawn": view.featured[:MAX_SCOPES_DRAWN],
        "frontiers_at": {
            scope_key: list(frontiers(view, scope_key)) for scope_key in view.scope_keys
        },
        "sentences_at": {
            scope_key: list(_cheapest_and_fastest(view, scope_key)) for scope_key in view.scope_keys
        },
        "results": [row for scope_key in view.scope_keys for row in view.first_runs(scope_key)],
    }


def _cheapest_and_fastest(view: View, scope_key: ScopeKey) -> Iterator[str]:
    for column, word, unit in (
        ("cost_per_1k_usd", "cheapest", "USD {} per 1,000 items"),
        ("latency_median_s", "fastest", "a median of {} s"),
    ):
        known = [row for row in view.first_runs(scope_key) if getattr(row, column) is not None]
        if len({cell_text(row, column) for row in known}) > 1 and view.replayed.complete:
            lowest, *_, highest = sorted(known, key=attrgetter(column))
            accuracy = cell_text(lowest, "accuracy")
            tied = [row.model for row in known if getattr(row, column) == getattr(lowest, column)]
            verb = "are" if tied[1:] else "is"
            yield (
                f"On {view.name(scope_key)}, the {word} {verb} {listed(tied)}, at "
                f"{unit.format(cell_text(lowest, column))}, against "
                f"{cell_text(highest, column)} for {highest.model}."
                + f" {lowest.model} scored {accuracy}."
                * bool(lowest.n)
            )


def frontiers(view: View, scope_key: ScopeKey, *, is_brief: bool = False) -> Iterator[Frontier]:
    """Yield a plot against cost and one against latency, where the models differ in them."""
    flags = {row.model: row for row in scope_key.among(view.tables.frontiers)}
    rows = [(row, flags[row.model]) for row in view.first_runs(scope_key) if row.model in flags]
    costs = [
        (row, row.cost_per_1k_usd, flags_of_model.on_cost_frontier) for row, flags_of_model in rows
    ]
    times = [
        (row, row.latency_median_s, flags_of_model.on_latency_frontier)
        for row, flags_of_model in rows
    ]
    for choice, priced in zip(_AXES, (costs, times)):
        unit, better = _AXES[choice]
        spots = [
            ModelPoint(row.model, price, accuracy_of(row), on_frontier)
            for row, price, on_frontier in priced
            if price is not None and on_frontier is not None
        ]
        meaning = "" if is_brief else f": none is both {better} and more accurate"
        if len({spot.price for spot in spots}) > 1:
            yield Frontier(
                choice,
                f"Accuracy against {choice.lower()} on {view.name(scope_key)}",
                partial(frontier_plot, spots, unit, view.models, is_brief=is_brief),
                f"Bold models are on the frontier{meaning}.",
            )
