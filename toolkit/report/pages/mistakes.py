"""Where it goes wrong."""

from collections.abc import Iterator
from itertools import islice

from toolkit.report.pages import Contents
from toolkit.report.plots.matrix import confusion_plot
from toolkit.report.view import View
from toolkit.scores.mistakes import ConfusionRow
from toolkit.scores.scopes import Place

MOST_MATRICES = 6
MOST_LABELS_IN_A_MATRIX = 12


def contents(view: View) -> Contents:
    drawn = islice(_small_matrices(view), MOST_MATRICES)
    return {
        "matrices": [(rows[0], confusion_plot(rows, axis, view.models)) for rows, axis in drawn],
        "confusion": sorted(view.tables.confusion, key=lambda r: (r.gold == r.choice, -r.n)),
    }


def _small_matrices(view: View) -> Iterator[tuple[list[ConfusionRow], list[str]]]:
    """Those with few enough labels to draw, from the most accurate model down."""
    for result in view.first_runs(view.featured[0]):
        own = [row for row in view.tables.confusion if row.model == result.model]
        for place in dict.fromkeys(map(Place.of, own)):
            if len(axis := _axis(view, place, rows := place.among(own))) <= MOST_LABELS_IN_A_MATRIX:
                yield rows, axis


def _axis(view: View, place: Place, rows: list[ConfusionRow]) -> list[str]:
    """A score has every level, in order, so that distance from the diagonal is the error."""
    grid = view.replayed.grid
    first = grid.parts[place.task_set][place.question][int(place.padding)][0]
    question = grid.entries[first].question
    levels = list(question.options) if question.type == "score" else []
    seen = {label for row in rows for label in (row.gold, row.choice) if label is not None}
    return [*levels, *sorted(seen.difference(levels))]
