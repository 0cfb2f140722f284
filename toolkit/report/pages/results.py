"""Every row of `results`, with failures by cause and repeatability."""

from functools import partial

from toolkit.protocols.reading import FAILURES
from toolkit.report.pages import Contents
from toolkit.report.plots.intervals import repeatability_plot
from toolkit.report.view import View
from toolkit.scores.scopes import ScopeKey


def contents(view: View) -> Contents:
    rows = view.tables.results
    repeated = [
        row
        for row in view.tables.repeatability
        if row.n and [ScopeKey.of(row)] == view.featured[:1]
    ]
    return {
        "failures_seen": [one for one in FAILURES if any(getattr(row, one) for row in rows)],
        "repeated": repeated,
        "repeatability_plot": partial(repeatability_plot, repeated, view.models),
    }
