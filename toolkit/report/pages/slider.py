"""What each threshold did on these items, for the slider on "When to trust"."""

from typing import NamedTuple

import msgspec

from toolkit.advice.observed import Observed, observed_at_thresholds
from toolkit.advice.recommend import Advised
from toolkit.report.numbers import DASH, limit, percent, significant
from toolkit.report.view import View
from toolkit.scores.scopes import ScopeKey

MAX_MODELS = 16


class _Mark(NamedTuple):
    promise: str
    is_looser: bool
    """Whether it is for a looser limit than the study's own."""
    is_verdict: bool
    """Whether it is the verdict's, on which the slider opens."""


class _Stop(NamedTuple):
    threshold: float
    coverage: str
    error: str
    cost: str
    """Empty if it is free or unknown."""
    saving: str
    """Against the baseline alone, as a share of its cost."""
    marks: list[_Mark]


class _Track(msgspec.Struct):
    model: str
    baseline: str | None
    baseline_cost: str | None
    stops: list[_Stop]


def slider_json(view: View, advised: Advised, scope_key: ScopeKey) -> str | None:
    """Return each model's stops as JSON, or None if no model gives probabilities."""
    costs = {row.model: row.baseline_cost_per_1k_usd for row in advised.tables.verdicts}
    rows, tracks = view.outline.rows_at(scope_key), []
    for model, marks in _marks(advised).items():
        baseline = advised.verdict.baseline if advised.verdict else None
        baseline, cost = None if baseline == model else baseline, costs.get(model)
        observed = observed_at_thresholds(advised, rows, model, baseline, marks)
        if stops := [_stop(at, cost, marks.get(at.threshold, [])) for at in observed]:
            tracks.append(
                _Track(model, baseline, None if cost is None else significant(cost), stops)
            )
    return msgspec.json.encode(tracks[:MAX_MODELS]).decode() if tracks else None


def _marks(advised: Advised) -> dict[str, dict[float, list[_Mark]]]:
    """Return what is promised at each threshold of each model. Replacing is a threshold of 0."""
    marks: dict[str, dict[float, list[_Mark]]] = {}

    def add(
        model: str, threshold: float, promise: str, *, is_looser: bool, is_verdict: bool = False
    ) -> None:
        marks[model].setdefault(threshold, []).append(_Mark(promise, is_looser, is_verdict))

    for verdict in advised.tables.verdicts:
        marks[verdict.model] = {}
        if verdict.advises_a_change or verdict.margin_shown:
            threshold = verdict.threshold or verdict.threshold_then or 0.0
            margin = verdict.margin_shown or verdict.margin
            what = "a cascade" if threshold else f"replacing {verdict.baseline}"
            promise = f"{what} loses at most {margin * 100:g} points"
            add(
                verdict.model,
                threshold,
                promise,
                is_looser=margin > verdict.margin,
                is_verdict=True,
            )
    for row in advised.tables.thresholds:
        marks.setdefault(row.model, {})
        if (cut := row.threshold_then if row.error_shown else row.threshold) is not None:
            promise = f"the error is at most {limit(row.error_shown or row.max_error)}"
            add(row.model, cut, promise, is_looser=bool(row.error_shown))
    return marks


def _stop(observed: Observed, baseline_cost: float | None, marks: list[_Mark]) -> _Stop:
    threshold, coverage, error, cost = observed
    saving = ""
    if cost is not None and baseline_cost:
        share = 1 - cost / baseline_cost
        saving = f"{percent(abs(share))} {'less' if share >= 0 else 'more'}"
    return _Stop(
        threshold,
        percent(coverage),
        DASH if error is None else percent(error),
        significant(cost) if cost else "",
        saving,
        marks,
    )
