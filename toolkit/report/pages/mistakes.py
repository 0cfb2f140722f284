"""Where it goes wrong."""

from collections.abc import Iterator
from itertools import islice

from toolkit.report.pages import Contents
from toolkit.report.plots.matrix import confusion_plot, labels_in
from toolkit.report.view import View
from toolkit.scores.mistakes import ConfusionRow
from toolkit.scores.scopes import Place

MOST_MATRICES = 6
MOST_LABELS_IN_A_MATRIX = 12


def contents(view: View) -> Contents:
    drawn = islice(_small_matrices(view), MOST_MATRICES)
    return {
        "matrices": [(rows[0], confusion_plot(rows, view.models)) for rows in drawn],
        "confusion": sorted(view.tables.confusion, key=lambda r: (r.gold == r.choice, -r.n)),
    }


def _small_matrices(view: View) -> Iterator[list[ConfusionRow]]:
    """Those with few enough labels to draw, from the most accurate model down."""
    for result in view.first_runs(view.featured[0]):
        own = [row for row in view.tables.confusion if row.model == result.model]
        for place in dict.fromkeys(map(Place.of, own)):
            if len(labels_in(rows := place.among(own))) <= MOST_LABELS_IN_A_MATRIX:
                yield rows
