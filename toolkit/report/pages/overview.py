"""The first page: findings, the one plot that matters, the ranked table and any warnings."""

import numpy as np

from toolkit.errors import counted, listed
from toolkit.local.catalogue import MINILM
from toolkit.report.findings import findings, headline_rot
from toolkit.report.markup import to_counted_items
from toolkit.report.page import Page
from toolkit.report.plots.intervals import accuracy_plot, change_plot
from toolkit.report.view import Place, View, with_wrong_and_failed
from toolkit.scores.scopes import units_of

_COLUMNS = (
    *("model", "accuracy", "accuracy_interval", "n", "wrong", "failed", "confident_wrong"),
    *("auroc", "cost_per_1k_usd", "latency_median_s"),
)


def summary_line(view: View) -> str:
    dates = sorted(
        {
            row[end][:10]
            for row in view.rows("spend")
            for end in ("first_started", "last_started")
            if row[end]
        }
    )
    when = " to ".join(dict.fromkeys(dates[:1] + dates[-1:]))
    grid = view.replayed.grid
    items = int(units_of(grid, np.arange(len(grid.items))).max()) + 1
    parts = [counted(len(view.models), "model"), counted(items, "item")]
    parts += [counted(view.replayed.outcomes, "outcome"), when and f"recorded {when}"]
    return " \N{MIDDLE DOT} ".join([view.replayed.folder.path.name, *filter(None, parts)])


def write(page: Page, view: View) -> None:
    if view.study.description:
        page.text(view.study.description)
    if sentences := findings(view):
        page.bullets(sentences, "tk-findings")
    if view.replayed.complete and view.featured:
        _headline_plot(page, view)
    for place in view.featured:
        page.heading(f"Results on {view.name(place)}")
        rows = with_wrong_and_failed(view.first_runs(place))
        page.table(f"Results on {view.name(place)}", rows, _COLUMNS, to_counted_items)
    if view.featured:
        page.text("First runs. Each count links to the items behind it.", "tk-note")

    similar = [
        model.name
        for model in view.study.models
        if (model.service, model.model) == ("local", MINILM)
    ]
    if similar:
        page.text(
            f"{listed(similar)}: a similarity baseline, not a trained decision model.", "tk-note"
        )
    if warnings := view.rows("warnings"):
        page.heading("Warnings")
        page.bullets((row["text"] for row in warnings), "tk-warnings")


def _headline_plot(page: Page, view: View) -> None:
    if rot := headline_rot(view):
        name = view.name(Place(rot[0]["task_set"], rot[0]["padding"]))
        page.plot(
            "Change with padding",
            change_plot(rot, view.models),
            f"On {name}. Unlike the findings, intervals have no correction for many tests.",
        )
    else:
        place = view.featured[0]
        plot = accuracy_plot(view.first_runs(place), view.rows("baselines", place)[0], view.models)
        caption = "Overlapping intervals are no test of a difference; the paired comparisons are."
        page.plot("Accuracy", plot, caption if len(view.models) > 1 else "")
