"""The tables that depend on `[recommend]`. `toolkit recommend` recomputes them for other limits."""

from collections.abc import Sequence

from toolkit.earlier_rules import MOST_ACCURATE_BASELINE, UNSHARED_THRESHOLD_RISK
from toolkit.scores.columns import TableGroup
from toolkit.scores.grid import Grid
from toolkit.scores.looks import look_at
from toolkit.scores.promises.cascades import CascadeRow, widest_cascade
from toolkit.scores.promises.default_baseline import default_baseline
from toolkit.scores.promises.guards import GuardRow, guard_rows
from toolkit.scores.promises.harms import HarmRow, Harms
from toolkit.scores.promises.pairing import Pairing
from toolkit.scores.promises.thresholds import ThresholdRow, threshold_row
from toolkit.scores.promises.verdicts import VerdictRow, verdict_rows
from toolkit.scores.sampling import Mix
from toolkit.scores.scopes import Scope, independent, is_asked_about, single_question_scopes, spans
from toolkit.study.schema import Recommend
from toolkit.version import RULES


class Advice(TableGroup, kw_only=True):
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
        baseline, n_baselines = runs[settings.baseline], 1
    else:
        # No model is within a negative margin, which leaves the most accurate one.
        margin = -1 if MOST_ACCURATE_BASELINE.applies_to(rules) else settings.margin
        default = default_baseline(grid, settings, margin)
        baseline, n_baselines = runs[default.model], default.chosen_among
    chosen = [answers for answers in runs.values() if settings.model in (None, answers.model)]
    for scope in sorted(independent(scopes), key=lambda s: _scope_order(grid, s, settings)):
        harms = Harms(grid, scope)
        covering = [s for s in chosen if spans(grid, scope, scope.rows[s.present[scope.rows]])]
        pairings = (Pairing(grid, s, baseline, scope, mix) for s in covering if s is not baseline)
        pairs = {pair.cheap.model: pair for pair in pairings if spans(grid, scope, pair.rows)}
        for verdict in verdict_rows([*pairs.values()], settings, n_baselines, rules):
            advice.verdicts.append(verdict)
            advice.harms += harms.of_verdict(verdict, pairs[verdict.model])
        advice.cascades += [
            widest_cascade(pair, settings.margin) for pair in pairs.values() if pair.steps.last
        ]
        if not single_question_scopes(grid, [scope]):
            continue
        n_with_probability = sum(
            bool(answers.has_probability[scope.rows].any()) for answers in covering
        )
        candidates = 1 if UNSHARED_THRESHOLD_RISK.applies_to(rules) else max(1, n_with_probability)
        for answers in (answers for answers in covering if answers.scored[scope.rows].any()):
            threshold = threshold_row(
                grid, answers, scope, mix, settings.max_error, candidates, rules
            )
            advice.thresholds.append(threshold)
            unseen = _harms_on_unseen_items(harms, grid, scope, answers.model)
            advice.harms += unseen.of_threshold(threshold)
        for guard in guard_rows(grid, covering, scope, mix, settings):
            advice.guards.append(guard)
            advice.harms += _harms_on_unseen_items(harms, grid, scope, guard.model).of_guard(guard)
    return advice


def _harms_on_unseen_items(harms: Harms, grid: Grid, scope: Scope, model: str) -> Harms:
    """Return `harms`, narrowed to the items that the model's wording was not fitted to."""
    look = look_at(grid, scope.rows, [model])
    return Harms(grid, scope._replace(rows=look.rows)) if look.n_seen else harms


def _scope_order(grid: Grid, scope: Scope, settings: Recommend) -> tuple[bool, ...]:
    """Return a sort key: the scope asked about first, then the shortest and the broadest."""
    paddings = grid.levels.get(scope.task_set)
    return (
        not is_asked_about(grid, scope, settings),
        scope.padding != (min(paddings) if paddings else 0),
        scope.task_set != "all",
        paddings is None,
        scope.question is not None,
    )
