"""The first page: findings, the one plot that matters, the ranked table and any warnings."""

from toolkit.errors import counted
from toolkit.local.catalogue import MINILM
from toolkit.report.pages import Contents
from toolkit.report.plots.canvas import Plot
from toolkit.report.plots.intervals import accuracy_plot, change_plot, error_plot
from toolkit.report.sentences.findings import findings
from toolkit.report.sentences.rot import headline_rot
from toolkit.report.view import View


def summary_line(view: View) -> str:
    ends = (date for row in view.tables.spend for date in (row.first_started, row.last_started))
    dates = sorted({date[:10] for date in ends if date})
    when = " to ".join(dict.fromkeys(dates[:1] + dates[-1:]))
    items = len(set(view.replayed.grid.units.tolist()))
    parts = [counted(len(view.models), "model"), counted(items, "item")]
    parts += [counted(view.replayed.outcomes, "outcome"), when and f"recorded {when}"]
    return " \N{MIDDLE DOT} ".join([view.version, *filter(None, parts)])


def contents(view: View) -> Contents:
    return {
        "summary": summary_line(view),
        "findings": findings(view),
        "changes": headline_rot(view) if view.replayed.complete else [],
        "headline_plot": _headline_plot(view) if view.replayed.complete and view.featured else None,
        "error_plots": {
            place: error_plot(rows, view.models)
            for place in view.featured
            if place.question and view.replayed.complete and (rows := view.ordinal(place))
        },
        "similarity_models": [
            model.name
            for model in view.study.models
            if (model.service, model.model) == ("local", MINILM)
        ],
    }


def _headline_plot(view: View) -> Plot | None:
    if changes := headline_rot(view):
        return change_plot(changes, view.models)
    if not view.has_labels(place := view.featured[0]):
        return None
    if rows := view.ordinal(place):
        return error_plot(rows, view.models)
    return accuracy_plot(view.first_runs(place), view.baseline(place), view.models)
