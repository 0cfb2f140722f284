"""The first page: what the study is for, in a sentence and a picture, and then the leaderboard."""

from collections.abc import Iterator
from functools import partial
from operator import attrgetter
from typing import NamedTuple

from msgspec.structs import asdict

from toolkit.errors import counted
from toolkit.local.catalogue import MINILM
from toolkit.report.cells import cell_text
from toolkit.report.numbers import cost_ratio
from toolkit.report.pages import Contents
from toolkit.report.pages.cost import frontiers
from toolkit.report.pages.recommendations import band_plots, verdict_bars
from toolkit.report.pages.rot import position_plots
from toolkit.report.plots.canvas import Drawing
from toolkit.report.plots.intervals import (
    accuracy_plot,
    change_plot,
    error_plot,
    rater_plot,
    unseen_plot,
)
from toolkit.report.sentences.finding import Weight
from toolkit.report.sentences.findings import Topic, opening_topics, ordered_places, topics_at
from toolkit.report.sentences.judges import ranked_judges
from toolkit.report.sentences.rot import cut_inputs, headline_rot, pooled_rot, rot_changes
from toolkit.report.sentences.safe_lengths import safe_length_findings
from toolkit.report.view import SummaryRow, View
from toolkit.scores.columns import Row
from toolkit.scores.measures.results import ResultRow
from toolkit.scores.measures.standings import GroupName, Rank
from toolkit.scores.scopes import ScopeKey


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
    model: str | None = None
    """The model whose colour it has."""


class Picture(NamedTuple):
    choice: str
    """Its name on the switch between a topic's pictures."""
    title: str
    drawing: Drawing
    caption: str = ""


class LeaderRow(SummaryRow, kw_only=True):
    """A row of `results`, with its place in `standings`."""

    rank: Rank
    group: GroupName


def contents(view: View) -> Contents:
    changes, places = headline_rot(view), ordered_places(view)
    results = [row for place in places for row in _leaderboard(view, place)]
    return {
        "summary": summary_line(view),
        "weights": Weight,
        "cut": list(cut_inputs(view)),
        "opening": opening_topics(view),
        "rot_changes": list(rot_changes(view)),
        "safe_lengths": list(safe_length_findings(view, is_brief=True)),
        "rot_place": ScopeKey.of(changes[0]) if changes else None,
        "position_plots": position_plots(view),
        "rot_plot": partial(change_plot, changes, pooled_rot(view), view.models),
        "topics_at": {p: topics_at(view, p) for p in places if view.replayed.complete},
        "tiles_of": lambda topic: list(_tiles(view, topic)),
        "pictures_of": lambda topic: list(_pictures(view, topic)),
        "bars_of": lambda topic: verdict_bars(view.advised.at(topic.place)),
        "results": results,
        "known": [
            name
            for name in ("rank", "cost_per_1k_usd", "latency_median_s")
            if any(getattr(row, name) is not None for row in results)
        ],
        "unseen": [row for place in places for row in view.unseen(place)],
        "levels": [row for place in places for row in view.ordinal(place)],
        "similarity_models": [
            model.name
            for model in view.study.models
            if (model.service, model.model) == ("local", MINILM)
        ],
    }


def _leaderboard(view: View, place: ScopeKey) -> Iterator[LeaderRow]:
    ranks = {row.model: row.rank for row in view.standings(place)}
    groups = {model.name: model.group for model in view.study.models}
    for row in view.summaries(place):
        yield LeaderRow(**asdict(row), rank=ranks.get(row.model), group=groups.get(row.model))


def _pictures(view: View, topic: Topic) -> Iterator[Picture]:
    place, where = topic.place, view.name(topic.place)
    drawn = view.featured[:1] if view.tables.rot else view.featured
    if place not in (*drawn, view.advised.scope_key):
        return
    if topic.subject == "Guard":
        for title, drawing in band_plots(view, view.advised.at(place)):
            yield Picture("Band", title, drawing)
    elif topic.subject == "Judge":
        rows = ranked_judges(place.among(view.tables.judges))
        if any(row.shared_gap_high is not None for row in rows):
            caption = "A model is within the margin if its whole line is left of the dashed one."
            drawing = partial(rater_plot, rows, view.models)
            yield Picture("Gap", f"Gap to a rater on {where}", drawing, caption)
    elif topic.subject == "Models" and view.has_labels(place):
        yield from _comparisons(view, place)


def _comparisons(view: View, place: ScopeKey) -> Iterator[Picture]:
    where = view.name(place)
    caption = "Overlapping intervals are no test of a difference." * (len(view.models) > 1)
    if unseen := view.unseen(place):
        drawing = partial(unseen_plot, unseen, view.models)
        yield Picture("Accuracy", f"Accuracy on the unseen items of {where}", drawing, caption)
        return
    if errors := view.ordinal(place):
        drawing = partial(error_plot, errors, view.models)
        yield Picture("Error", f"Error in levels on {where}", drawing, caption)
        return
    against = {one.choice: Picture(*one) for one in frontiers(view, place, is_brief=True)}
    if "Cost" not in against:
        drawing = partial(accuracy_plot, view.first_runs(place), view.baseline(place), view.models)
        yield Picture("Accuracy", f"Accuracy on {where}", drawing, caption)
    yield from against.values()


def _tiles(view: View, topic: Topic) -> Iterator[Tile]:
    if topic.subject != "Models" or view.unseen(topic.place):
        return
    if errors := view.ordinal(topic.place):
        least = errors[0]
        yield Tile(
            "Smallest error", least.model, f"of {counted(len(errors), 'model')}", least.model
        )
        error = f"{cell_text(least, 'mae')} levels"
        yield Tile("Its mean error", error, _interval(least, "mae_low"))
        yield Tile("Within one level", cell_text(least, "within_one"), f"of {least.n:,} answers")
    elif len(rows := view.ranked(topic.place)) > 1:
        best = rows[0]
        [picked] = (
            row for row in topic.place.among(view.tables.frontiers) if row.model == best.model
        )
        note = f"{_interval(picked, 'picked_low')}, as best of {len(view.first_runs(topic.place))}"
        yield Tile(
            "Most accurate", best.model, f"{cell_text(best, 'accuracy')} ({note})", best.model
        )
        yield from _cheapest_within_margin(view, topic.place)
        yield from _least(rows, "Cheapest", "cost_per_1k_usd", "USD {} per 1,000")
        yield from _least(rows, "Fastest", "latency_median_s", "a median of {} s")


def _cheapest_within_margin(view: View, place: ScopeKey) -> Iterator[Tile]:
    best, *rivals = view.standings(place)
    cost = best.cost_per_1k_usd or 0
    cheaper = [r for r in rivals if r.rank and r.cost_per_1k_usd is not None]
    if not (cheaper := [row for row in cheaper if (row.cost_per_1k_usd or 0) < cost]):
        return
    name = f"Cheapest within {best.margin * 100:g} point{'s' * (best.margin != 0.01)} of it"
    if shown := [row for row in cheaper if row.within_margin]:
        row = min(shown, key=lambda row: row.cost_per_1k_usd or 0)
        price = f"{cost_ratio(row.cost_per_1k_usd or 0, cost)} the cost"
        yield Tile(name, row.model, f"{cell_text(row, 'accuracy')}, at {price}", row.model)
    else:
        yield Tile(name, "None", "No cheaper model is shown to be that close.")


def _least(rows: list[ResultRow], name: str, column: str, words: str) -> Iterator[Tile]:
    """`rows` has the most accurate first, so that one is named of any that tie."""
    known = [row for row in rows if getattr(row, column) is not None]
    if len({cell_text(row, column) for row in known}) > 1:
        row = min(known, key=attrgetter(column))
        among = f" of the {len(known)} that are known" * (len(known) < len(rows))
        note = f"{cell_text(row, 'accuracy')}, at {words.format(cell_text(row, column))}"
        yield Tile(name + among, row.model, note, row.model)


def _interval(row: Row, low: str) -> str:
    return f"95% interval {cell_text(row, low)}"
