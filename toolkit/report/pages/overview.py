"""The first page: what the study is for, in a sentence and a picture, and then the leaderboard."""

from collections.abc import Iterator
from functools import partial
from operator import attrgetter
from typing import NamedTuple

from msgspec.structs import asdict

from toolkit.errors import counted
from toolkit.local.catalogue import MINILM
from toolkit.report.cells import cell_text
from toolkit.report.numbers import cost_ratio, margin_points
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
from toolkit.report.sentences.findings import Topic, opening_topics, ordered_scope_keys, topics_at
from toolkit.report.sentences.judges import ranked_judges
from toolkit.report.sentences.rot import cut_inputs, headline_rot, pooled_rot, rot_changes
from toolkit.report.sentences.safe_lengths import safe_length_findings
from toolkit.report.view import SummaryRow, View
from toolkit.scores.columns import Row
from toolkit.scores.measures.judges import JudgeRow
from toolkit.scores.measures.results import ResultRow
from toolkit.scores.measures.standings import GroupName, Rank
from toolkit.scores.scopes import ScopeKey


def summary_line(view: View) -> str:
    ends = (date for row in view.tables.spend for date in (row.first_started, row.last_started))
    dates = sorted({date[:10] for date in ends if date})
    when = " to ".join(dict.fromkeys(dates[:1] + dates[-1:]))
    parts = [counted(len(view.models), "model"), counted(view.outline.n_items, "item"), when]
    return " \N{MIDDLE DOT} ".join([view.version, *filter(None, parts)])


class KeyFigure(NamedTuple):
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
    """A row of `results`, with its rank in `standings`."""

    rank: Rank
    group: GroupName


def contents(view: View) -> Contents:
    changes, scope_keys = headline_rot(view), ordered_scope_keys(view)
    results = [row for scope_key in scope_keys for row in _leaderboard(view, scope_key)]
    return {
        "summary": summary_line(view),
        "weights": Weight,
        "cut": list(cut_inputs(view)),
        "opening": opening_topics(view),
        "rot_changes": list(rot_changes(view)),
        "safe_lengths": list(safe_length_findings(view, is_brief=True)),
        "rot_scope_key": ScopeKey.of(changes[0]) if changes else None,
        "position_plots": position_plots(view),
        "rot_plot": partial(change_plot, changes, pooled_rot(view), view.models),
        "topics_at": {p: topics_at(view, p) for p in scope_keys if view.replayed.complete},
        "key_figures_of": lambda topic: list(_key_figures(view, topic)),
        "pictures_of": lambda topic: list(_pictures(view, topic)),
        "bars_of": lambda topic: verdict_bars(view.advised.at(topic.scope_key)),
        "results": results,
        "unseen": [row for scope_key in scope_keys for row in view.unseen(scope_key)],
        "levels": [row for scope_key in scope_keys for row in view.ordinal(scope_key)],
        "similarity_models": [
            model.name
            for model in view.study.models
            if (model.service, model.model) == ("local", MINILM)
        ],
    }


def _leaderboard(view: View, scope_key: ScopeKey) -> Iterator[LeaderRow]:
    ranks = {row.model: row.rank for row in view.standings(scope_key)}
    groups = {model.name: model.group for model in view.study.models}
    for row in view.summaries(scope_key):
        yield LeaderRow(**asdict(row), rank=ranks.get(row.model), group=groups.get(row.model))


def _pictures(view: View, topic: Topic) -> Iterator[Picture]:
    scope_key, where = topic.scope_key, view.name(topic.scope_key)
    drawn = view.featured[:1] if view.tables.rot else view.featured
    if scope_key not in (*drawn, view.advised.scope_key):
        return
    if topic.subject == "Guard":
        for title, drawing in band_plots(view, view.advised.at(scope_key)):
            yield Picture("Band", title, drawing)
    elif topic.subject == "Judge":
        rows = ranked_judges(scope_key.among(view.tables.judges))
        if any(row.shared_gap_high is not None for row in rows):
            caption = "A line runs to its 95% bound, and must stay left of the margin."
            drawing = partial(rater_plot, rows, view.models)
            yield Picture("Gap", f"Gap to a rater on {where}", drawing, caption)
    elif topic.subject == "Models" and view.outline.has_labels(scope_key):
        yield from _comparisons(view, scope_key)


def _comparisons(view: View, scope_key: ScopeKey) -> Iterator[Picture]:
    """Yield the plots that compare a scope's models, the leading one first."""
    where = view.name(scope_key)
    caption = "Overlapping intervals are no test of a difference." * (len(view.models) > 1)
    if unseen := view.unseen(scope_key):
        drawing = partial(unseen_plot, unseen, view.models)
        yield Picture("Accuracy", f"Accuracy on the unseen items of {where}", drawing, caption)
        return
    if errors := view.ordinal(scope_key):
        drawing = partial(error_plot, errors, view.models)
        yield Picture("Error", f"Error in levels on {where}", drawing, caption)
        return
    against = list(frontiers(view, scope_key, is_brief=True))
    if not any(one.choice == "Cost" for one in against):
        drawing = partial(
            accuracy_plot, view.first_runs(scope_key), view.baseline(scope_key), view.models
        )
        yield Picture("Accuracy", f"Accuracy on {where}", drawing, caption)
    yield from (Picture(*one) for one in against)


def _key_figures(view: View, topic: Topic) -> Iterator[KeyFigure]:
    if topic.subject == "Judge":
        yield from _agreement_figures(ranked_judges(topic.scope_key.among(view.tables.judges)))
    if topic.subject != "Models" or view.unseen(topic.scope_key):
        return
    if errors := view.ordinal(topic.scope_key):
        least = errors[0]
        yield KeyFigure(
            "Smallest error", least.model, f"of {counted(len(errors), 'model')}", least.model
        )
        error = f"{cell_text(least, 'mae')} levels"
        yield KeyFigure("Its mean error", error, _interval(least, "mae_low"))
        yield KeyFigure(
            "Within one level", cell_text(least, "within_one"), f"of {least.n:,} answers"
        )
    elif len(rows := view.ranked(topic.scope_key)) > 1:
        best = rows[0]
        tied = [row.model for row in rows if row.accuracy == best.accuracy]
        note = f"{cell_text(best, 'accuracy')} ({_interval(best, 'accuracy_low')})"
        yield KeyFigure(
            "Most accurate", view.models.named(tied), note, None if tied[1:] else best.model
        )
        yield from _cheapest_within_margin(view, topic.scope_key)
        yield from _least(rows, "Cheapest", "cost_per_1k_usd", "USD {} per 1,000")
        yield from _least(rows, "Fastest", "latency_median_s", "a median of {} s")


def _agreement_figures(rows: list[JudgeRow]) -> Iterator[KeyFigure]:
    if rows and (best := rows[0]).shared_gap_high is not None:
        note = f"on {counted(best.n_rated, 'item')}"
        yield KeyFigure(f"{best.model} agrees with a rater", cell_text(best, "agreement"), note)
        yield KeyFigure("Raters agree with each other", cell_text(best, "between_raters"), "")


def _cheapest_within_margin(view: View, scope_key: ScopeKey) -> Iterator[KeyFigure]:
    """Yield the cheapest model that is shown to be within the margin of the best, or none."""
    best, *rivals = view.standings(scope_key)
    cost = best.cost_per_1k_usd or 0
    cheaper = [r for r in rivals if r.rank and r.cost_per_1k_usd is not None]
    if not (cheaper := [row for row in cheaper if (row.cost_per_1k_usd or 0) < cost]):
        return
    name = f"Cheapest within {margin_points(best.margin)} of it"
    if shown := [row for row in cheaper if row.within_margin]:
        row = min(shown, key=lambda row: row.cost_per_1k_usd or 0)
        price = f"{cost_ratio(row.cost_per_1k_usd or 0, cost)} the cost"
        yield KeyFigure(name, row.model, f"{cell_text(row, 'accuracy')}, at {price}", row.model)
    else:
        yield KeyFigure(name, "None", "is shown to be.")


def _least(rows: list[ResultRow], name: str, column: str, words: str) -> Iterator[KeyFigure]:
    """Yield the model that is lowest in a column. Of any that tie, the first of `rows` wins."""
    known = [row for row in rows if getattr(row, column) is not None]
    if len({cell_text(row, column) for row in known}) > 1:
        row = min(known, key=attrgetter(column))
        among = f" of the {len(known)} that are known" * (len(known) < len(rows))
        note = f"{cell_text(row, 'accuracy')}, at {words.format(cell_text(row, column))}"
        yield KeyFigure(name + among, row.model, note, row.model)


def _interval(row: Row, low: str) -> str:
    return f"95% interval {cell_text(row, low)}"
