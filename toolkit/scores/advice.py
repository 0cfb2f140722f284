"""The tables that depend on `[recommend]`, which `toolkit recommend` works out for other limits."""

from collections.abc import Sequence

from toolkit.earlier_rules import MOST_ACCURATE_BASELINE, UNSHARED_THRESHOLD_RISK
from toolkit.scores.cascades import CascadeRow, widest_cascade
from toolkit.scores.columns import Bundle
from toolkit.scores.default_baseline import default_baseline
from toolkit.scores.grid import Grid
from toolkit.scores.guards import GuardRow, guard_rows
from toolkit.scores.harms import HarmRow, Harms
from toolkit.scores.looks import look_at
from toolkit.scores.pairing import Pairing
from toolkit.scores.sampling import Mix
from toolkit.scores.scopes import Scope, independent, is_asked_about, of_single_questions, spans
from toolkit.scores.thresholds import ThresholdRow, threshold_row
from toolkit.scores.verdicts import VerdictRow, verdict_rows
from toolkit.study.schema import Recommend
from toolkit.version import RULES


class Advice(Bundle, kw_only=True):
    verdicts: list[VerdictRow] = []
    thresholds: list[ThresholdRow] = []
    cascades: list[CascadeRow] = []
    guards: list[GuardRow] = []
    harms: list[HarmRow] = []


def advise(grid: Grid, scopes: Sequence[Scope], settings: Recommend, rules: int = RULES) -> Advice:
    """Return the advice for every scope, starting with the one that `settings` ask about."""
    if grid.study.watch:  # Audits mix the requests before a change with those after it.
        return Advice()
    advice, runs, mix = Advice(), grid.first_runs, Mix(grid, settings)
    if settings.baseline:
        baseline, baselines = runs[settings.baseline], 1
    else:
        # No model is within a negative margin, which leaves the most accurate one.
        margin = -1 if MOST_ACCURATE_BASELINE.applies_to(rules) else settings.margin
        default = default_baseline(grid, settings, margin)
        baseline, baselines = runs[default.model], default.chosen_among
    chosen = [sheet for sheet in runs.values() if settings.model in (None, sheet.model)]
    for scope in sorted(independent(scopes), key=lambda one: _prominence(grid, one, settings)):
        harms = Harms(grid, scope)
        sheets = [one for one in chosen if spans(grid, scope, scope.rows[one.present[scope.rows]])]
        pairings = (Pairing(grid, s, baseline, scope, mix) for s in sheets if s is not baseline)
        pairs = {pair.cheap.model: pair for pair in pairings if spans(grid, scope, pair.rows)}
        for verdict in verdict_rows([*pairs.values()], settings, baselines, rules):
            advice.verdicts.append(verdict)
            advice.harms += harms.of_verdict(verdict, pairs[verdict.model])
        advice.cascades += [
            widest_cascade(pair, settings.margin) for pair in pairs.values() if pair.steps.last
        ]
        if not of_single_questions(grid, [scope]):
            continue
        rivals = sum(bool(sheet.has_probability[scope.rows].any()) for sheet in sheets)
        candidates = 1 if UNSHARED_THRESHOLD_RISK.applies_to(rules) else max(1, rivals)
        for sheet in (sheet for sheet in sheets if sheet.scored[scope.rows].any()):
            threshold = threshold_row(
                grid, sheet, scope, mix, settings.max_error, candidates, rules
            )
            advice.thresholds.append(threshold)
            advice.harms += _unseen(harms, grid, scope, sheet.model).of_threshold(threshold)
        for guard in guard_rows(grid, sheets, scope, mix, settings):
            advice.guards.append(guard)
            advice.harms += _unseen(harms, grid, scope, guard.model).of_guard(guard)
    return advice


def _unseen(harms: Harms, grid: Grid, scope: Scope, model: str) -> Harms:
    """Return the search for harms among the scope's items that the model's advice rests on."""
    look = look_at(grid, scope.rows, [model])
    return Harms(grid, scope._replace(rows=look.rows)) if look.n_seen else harms


def _prominence(grid: Grid, scope: Scope, settings: Recommend) -> tuple[bool, ...]:
    own = grid.levels.get(scope.task_set)
    return (
        not is_asked_about(grid, scope, settings),
        scope.padding != (min(own) if own else 0),
        scope.task_set != "all",
        own is None,
        scope.question is not None,
    )
