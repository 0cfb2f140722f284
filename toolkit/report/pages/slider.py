"""What each threshold did on these items, for the slider on "When to trust"."""

from collections.abc import Iterator

import msgspec
import numpy as np

from toolkit.advice.recommend import Advised
from toolkit.report.numbers import DASH, limit, percent, significant
from toolkit.report.view import View
from toolkit.scores.grid import Sheet
from toolkit.scores.looks import look_at
from toolkit.scores.sampling import Mix
from toolkit.scores.scopes import Place
from toolkit.stats.selection import floored
from toolkit.stats.summaries import Counts

MOST_STOPS, MOST_MODELS = 25, 16


class _Track(msgspec.Struct):
    model: str
    baseline: str | None
    stops: list[tuple[float, str, str, str, str]]
    """A threshold, its coverage, error and cost, and what is guaranteed there."""


def slider_json(view: View, advised: Advised, place: Place) -> str | None:
    grid, rows, tables = view.replayed.grid, view.rows_at(place), advised.tables
    baseline = grid.first_runs[advised.verdict.baseline] if advised.verdict else None
    promised: dict[str, dict[float, list[str]]] = {}
    for verdict in tables.verdicts:
        marks = promised.setdefault(verdict.model, {})
        if verdict.threshold is not None:
            words = f"a cascade loses at most {verdict.margin * 100:g} points"
            marks.setdefault(verdict.threshold, []).append(words)
    for row in tables.thresholds:
        marks = promised.setdefault(row.model, {})
        if row.threshold is not None:
            marks.setdefault(row.threshold, []).append(
                f"the error is at most {limit(row.max_error)}"
            )
    tracks = []
    for model, marks in promised.items():
        sheet = grid.first_runs[model]
        behind = None if baseline is sheet else baseline
        unseen = look_at(grid, rows, [model], behind.model if behind else None).rows
        if stops := list(_stops(view, advised.mix, sheet, behind, unseen, marks)):
            tracks.append(_Track(model, behind.model if behind else None, stops))
    return msgspec.json.encode(tracks[:MOST_MODELS]).decode() if tracks else None


def _stops(
    view: View,
    mix: Mix,
    sheet: Sheet,
    baseline: Sheet | None,
    rows: Counts,
    marks: dict[float, list[str]],
) -> Iterator[tuple[float, str, str, str, str]]:
    rows = rows[sheet.present[rows]]
    confidence, labelled = floored(sheet.least_confidence[rows]), view.replayed.grid.labelled[rows]
    sample = mix.sample(rows)
    known = np.sort(confidence[~np.isnan(confidence)])
    spaced = known[np.linspace(0, len(known) - 1, MOST_STOPS).astype(int)] if len(known) else known
    for threshold in sorted({*spaced.tolist(), *marks}):
        kept = confidence >= threshold
        error = sample.share(~sheet.correct[rows], among=kept & labelled)
        cost, asked = sheet.billed_usd[rows], np.ones(len(rows), bool)
        if baseline:
            cost, asked = (
                cost + np.where(kept, 0, baseline.billed_usd[rows]),
                baseline.present[rows],
            )
        usd = sample.where(asked).mean(1000 * cost[asked])
        yield (
            threshold,
            percent(sample.share(kept) or 0),
            DASH if error is None else percent(error),
            DASH if usd is None else significant(usd),
            " and ".join(marks.get(threshold, ())),
        )
