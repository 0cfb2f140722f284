"""The tables that depend on `[recommend]`, which `toolkit recommend` works out for other limits."""

from collections.abc import Sequence

from toolkit.scores.cascades import CascadeRow, widest_cascade
from toolkit.scores.columns import Bundle
from toolkit.scores.grid import Grid
from toolkit.scores.guards import GuardRow, guard_rows
from toolkit.scores.harms import HarmRow, Harms
from toolkit.scores.pairing import Pairing
from toolkit.scores.scopes import Scope, independent, is_asked_about, of_single_questions, spans
from toolkit.scores.thresholds import ThresholdRow, threshold_row
from toolkit.scores.verdicts import VerdictRow, default_baseline, verdict_rows
from toolkit.study.schema import Recommend


class Advice(Bundle, kw_only=True):
    verdicts: list[VerdictRow] = []
    thresholds: list[ThresholdRow] = []
    cascades: list[CascadeRow] = []
    guards: list[GuardRow] = []
    harms: list[HarmRow] = []


def advise(grid: Grid, scopes: Sequence[Scope], settings: Recommend) -> Advice:
    advice, runs = Advice(), grid.first_runs
    baseline = runs[settings.baseline or default_baseline(grid, settings).model]
    chosen = [sheet for sheet in runs.values() if settings.model in (None, sheet.model)]
    # The scope that a verdict is first about comes first.
    for scope in sorted(independent(scopes), key=lambda one: _prominence(grid, one, settings)):
        harms = Harms(grid, scope)
        sheets = [one for one in chosen if spans(grid, scope, scope.rows[one.present[scope.rows]])]
        pairs = {s.model: Pairing(grid, s, baseline, scope) for s in sheets if s is not baseline}
        pairs = {model: pair for model, pair in pairs.items() if spans(grid, scope, pair.rows)}
        for verdict in verdict_rows(list(pairs.values()), settings):
            advice.verdicts.append(verdict)
            advice.harms += harms.of_verdict(verdict, pairs[verdict.model])
        advice.cascades += [
            widest_cascade(pair, settings.margin) for pair in pairs.values() if pair.steps.last
        ]
        if not of_single_questions(grid, [scope]):
            continue
        for sheet in (sheet for sheet in sheets if sheet.scored[scope.rows].any()):
            advice.thresholds.append(
                threshold := threshold_row(grid, sheet, scope, settings.max_error)
            )
            advice.harms += harms.of_threshold(threshold)
        for guard in guard_rows(grid, sheets, scope, settings):
            advice.guards.append(guard)
            advice.harms += harms.of_guard(guard)
    return advice


def _prominence(grid: Grid, scope: Scope, settings: Recommend) -> tuple[bool, ...]:
    own = grid.levels.get(scope.task_set)
    return (
        not is_asked_about(grid, scope, settings),
        scope.padding != (min(own) if own else 0),
        scope.task_set != "all",
        own is None,
        scope.question is not None,
    )
