"""The first page: the verdict, a few figures, one plot and one table."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from toolkit.errors import counted
from toolkit.local.catalogue import MINILM
from toolkit.report.cells import cell_text
from toolkit.report.choice import standings
from toolkit.report.numbers import cost_ratio, points, significant, span
from toolkit.report.pages import Contents
from toolkit.report.pages.rot import position_plots
from toolkit.report.plots.canvas import Drawing
from toolkit.report.plots.intervals import accuracy_plot, change_plot, error_plot
from toolkit.report.sentences.findings import asked_for_advice, findings_at
from toolkit.report.sentences.rot import cut_inputs, headline_rot, pooled_rot, rot_details, rot_lead
from toolkit.report.view import View
from toolkit.scores.columns import Row
from toolkit.scores.scopes import Place


def summary_line(view: View) -> str:
    ends = (date for row in view.tables.spend for date in (row.first_started, row.last_started))
    dates = sorted({date[:10] for date in ends if date})
    when = " to ".join(dict.fromkeys(dates[:1] + dates[-1:]))
    items = len(set(view.replayed.grid.units.tolist()))
    parts = [counted(len(view.models), "model"), counted(items, "item")]
    parts += [counted(view.replayed.outcomes, "outcome"), when and f"recorded {when}"]
    return " \N{MIDDLE DOT} ".join([view.version, *filter(None, parts)])


class Tile(NamedTuple):
    """One figure of the first screen."""

    name: str
    value: str
    note: str


def contents(view: View) -> Contents:
    ranked, changes = view.replayed.complete, headline_rot(view)
    pooled = pooled_rot(view)
    return {
        "summary": summary_line(view),
        "cut": list(cut_inputs(view)),
        "rot_lead": [*asked_for_advice(view), *rot_lead(view)],
        "rot_details": list(rot_details(view)),
        "rot_place": Place.of(changes[0]) if changes else None,
        "position_plots": position_plots(view),
        "rot_plot": partial(change_plot, changes, pooled, view.models),
        "findings_at": {place: findings_at(view, place) for place in view.places if ranked},
        "tiles_at": partial(_tiles, view),
        "plots": {} if changes or not ranked else dict(_plots(view)),
        "results": [row for place in view.places for row in view.summaries(place)],
        "levels": [row for place in view.places for row in view.ordinal(place)],
        "similarity_models": [
            model.name
            for model in view.study.models
            if (model.service, model.model) == ("local", MINILM)
        ],
    }


def _plots(view: View) -> Iterator[tuple[Place, tuple[str, Drawing]]]:
    for place in filter(view.has_labels, view.featured):
        if errors := view.ordinal(place):
            yield place, ("Error in levels", partial(error_plot, errors, view.models))
        else:
            rows, baseline = view.first_runs(place), view.baseline(place)
            yield place, ("Accuracy", partial(accuracy_plot, rows, baseline, view.models))


def _tiles(view: View, place: Place) -> list[Tile]:
    if errors := view.ordinal(place):
        least = errors[0]
        return [
            Tile("Smallest error", least.model, f"of {counted(len(errors), 'model')}"),
            Tile(
                "Its mean error", f"{cell_text(least, 'mae')} levels", _interval(least, "mae_low")
            ),
            Tile("Within one level", cell_text(least, "within_one"), f"of {least.n:,} answers"),
        ]
    if not (found := standings(view, place)) or not found.rivals:
        return []
    best, other = found.best, found.bargain or found.rivals[0]
    role = "Cheapest not shown to be worse" if found.bargain else "Next most accurate"
    tiles = [
        Tile("Most accurate", best.model, f"{cell_text(best, 'accuracy')} of {best.n:,} items"),
        Tile(role, other.row.model, f"{cell_text(other.row, 'accuracy')} of {other.row.n:,} items"),
        Tile("Its gap", f"{points(other.gap)} points", f"95% interval {span(*other.interval)}"),
    ]
    own, theirs = other.row.cost_per_1k_usd, best.cost_per_1k_usd
    if own is not None and theirs:
        ratio = cost_ratio(own, theirs).removesuffix(" of") if own else "free"
        tiles.append(
            Tile(
                "Its cost", ratio, f"USD {significant(own)} against {significant(theirs)} per 1,000"
            )
        )
    return tiles


def _interval(row: Row, low: str) -> str:
    return f"95% interval {cell_text(row, low)}"
