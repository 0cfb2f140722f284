"""What each threshold did on these items, for the slider on "When to trust"."""

from collections.abc import Iterator
from typing import NamedTuple

import msgspec
import numpy as np

from toolkit.advice.recommend import Advised
from toolkit.report.numbers import DASH, limit, percent, significant
from toolkit.report.view import View
from toolkit.scores.grid import RunAnswers
from toolkit.scores.looks import look_at
from toolkit.scores.sampling import Mix
from toolkit.scores.scopes import ScopeKey
from toolkit.stats.selection import floored
from toolkit.stats.summaries import Counts

MOST_STOPS, MOST_MODELS = 25, 16


class _Mark(NamedTuple):
    promise: str
    is_looser: bool
    """Whether it is for a looser limit than the study's own."""


class _Stop(NamedTuple):
    threshold: float
    coverage: str
    error: str
    cost: str
    saving: str
    """Against the baseline alone, as a share of its cost."""
    marks: list[_Mark]


class _Track(msgspec.Struct):
    model: str
    baseline: str | None
    baseline_cost: str | None
    stops: list[_Stop]


def slider_json(view: View, advised: Advised, place: ScopeKey) -> str | None:
    grid, rows = view.replayed.grid, view.rows_at(place)
    baseline = grid.first_runs[advised.verdict.baseline] if advised.verdict else None
    costs = {row.model: row.baseline_cost_per_1k_usd for row in advised.tables.verdicts}
    tracks = []
    for model, marks in _marks(advised).items():
        sheet, cost = grid.first_runs[model], costs.get(model)
        behind = None if baseline is sheet else baseline
        name = behind.model if behind else None
        unseen = look_at(grid, rows, [model], name).rows
        if stops := list(_stops(view, advised.mix, sheet, behind, cost, unseen, marks)):
            tracks.append(_Track(model, name, None if cost is None else significant(cost), stops))
    return msgspec.json.encode(tracks[:MOST_MODELS]).decode() if tracks else None


def _marks(advised: Advised) -> dict[str, dict[float, list[_Mark]]]:
    """Return what is promised at each threshold of each model. Replacing is a threshold of 0."""
    marks: dict[str, dict[float, list[_Mark]]] = {}

    def add(model: str, threshold: float, promise: str, *, is_looser: bool) -> None:
        marks[model].setdefault(threshold, []).append(_Mark(promise, is_looser))

    for verdict in advised.tables.verdicts:
        marks[verdict.model] = {}
        if verdict.advises_a_change or verdict.margin_shown:
            threshold = verdict.threshold or verdict.threshold_then or 0.0
            margin = verdict.margin_shown or verdict.margin
            what = "a cascade" if threshold else f"replacing {verdict.baseline}"
            promise = f"{what} loses at most {margin * 100:g} points"
            add(verdict.model, threshold, promise, is_looser=margin > verdict.margin)
    for row in advised.tables.thresholds:
        marks.setdefault(row.model, {})
        if (cut := row.threshold_then if row.error_shown else row.threshold) is not None:
            promise = f"the error is at most {limit(row.error_shown or row.max_error)}"
            add(row.model, cut, promise, is_looser=bool(row.error_shown))
    return marks


def _stops(
    view: View,
    mix: Mix,
    sheet: RunAnswers,
    baseline: RunAnswers | None,
    baseline_cost: float | None,
    rows: Counts,
    marks: dict[float, list[_Mark]],
) -> Iterator[_Stop]:
    rows = rows[sheet.present[rows]]
    confidence, labelled = (
        floored(sheet.min_question_confidence[rows]),
        view.replayed.grid.labelled[rows],
    )
    sample = mix.sample(rows)
    if not len(known := np.sort(confidence[~np.isnan(confidence)])):
        return
    spaced = known[np.linspace(0, len(known) - 1, MOST_STOPS).astype(int)]
    for threshold in sorted({*spaced.tolist(), *marks}):
        kept = confidence >= threshold if threshold else np.ones(len(rows), bool)
        error = sample.share(~sheet.correct[rows], among=kept & labelled)
        cost, asked = sheet.billed_usd[rows], np.ones(len(rows), bool)
        if baseline:
            cost, asked = (
                cost + np.where(kept, 0, baseline.billed_usd[rows]),
                baseline.present[rows],
            )
        usd, saving = sample.where(asked).mean(1000 * cost[asked]), ""
        if usd is not None and baseline_cost:
            share = 1 - usd / baseline_cost
            saving = f"{percent(abs(share))} {'less' if share >= 0 else 'more'}"
        yield _Stop(
            threshold,
            percent(sample.share(kept) or 0),
            DASH if error is None else percent(error),
            DASH if usd is None else significant(usd),
            saving,
            marks.get(threshold, []),
        )
