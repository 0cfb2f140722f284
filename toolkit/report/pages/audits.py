"""The first page of a recording of audits."""

from functools import partial

from toolkit.report.pages import Contents
from toolkit.report.plots.audits import audits_plot
from toolkit.report.sentences.watch import watch_sentences
from toolkit.report.view import View


def contents(view: View) -> Contents:
    [watch], rows = view.tables.watch, view.tables.audits
    return {
        "template": "audits",
        "watch": watch,
        "sentences": watch_sentences(view.tables),
        "over_time": partial(audits_plot, watch, rows, view.models),
    }
