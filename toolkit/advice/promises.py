"""`toolkit check --policy`: whether a frozen policy keeps its promises on a recording."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from toolkit.advice.policy import Policy, build_of, questions_of, scope_at
from toolkit.errors import BadInput, listed
from toolkit.replayer.replayed import Replayed
from toolkit.scores.baselines import beats_a_constant
from toolkit.scores.grid import Grid
from toolkit.scores.guards import Screened
from toolkit.scores.pairing import Pairing
from toolkit.scores.sampling import Mix
from toolkit.scores.scopes import Scope, spans
from toolkit.stats.bands import Band
from toolkit.stats.calibration import auroc
from toolkit.stats.selection import floored
from toolkit.stats.summaries import Counts, count

_SLACK = 1e-12
PLENTY = 200
_USEFUL = "better than a constant guess"


class Promise(NamedTuple):
    kept: bool
    what: str
    found: str


class PolicyCheck(NamedTuple):
    promises: list[Promise]
    notes: list[str]


def check_policy(replayed: Replayed, policy: Policy) -> PolicyCheck:
    """A promise fails if the rate that is seen is beyond its limit, or if no item can show it."""
    replayed.require_complete()
    grid, model = replayed.grid, replayed.folder.model(policy.model.name)
    scope = scope_at(grid, policy.place)
    now = questions_of(replayed, model, policy)
    reworded = [
        name
        for name in now | policy.questions
        if (old := policy.questions.get(name)) is None
        or (new := now.get(name)) is None
        or any(
            getattr(old, part) not in (None, getattr(new, part))
            for part in ("type", "instructions", "criteria")
        )
    ]
    found = f"reworded: {listed(reworded)}" if reworded else "they are worded as before"
    promises = [Promise(not reworded, "the same questions", found)]
    checks = {"guard": _of_a_guard, "threshold": _of_a_threshold}.get(policy.kind, _of_a_verdict)
    if not (checked := list(checks(replayed, scope, policy))):
        raise BadInput(
            "--policy: it makes no promise. Write it again with toolkit recommend --out."
        )
    judged, seen = _judged(grid, scope, policy), policy.observed
    before = int(seen.get("n") or (seen.get("positives") or 0) + (seen.get("negatives") or 0))
    enough = spans(grid, scope, judged) and 2 * len(judged) >= min(before, PLENTY)
    found = f"{len(judged):,}, where the policy was made from {before:,}"
    promises.append(Promise(enough, "enough items, from every task set", found))
    return PolicyCheck(promises + checked, list(_changed_builds(replayed, policy)))


def _judged(grid: Grid, scope: Scope, policy: Policy) -> Counts:
    """The rows that can show a promise to be broken."""
    sheet = grid.first_runs[policy.model.name]
    if policy.baseline:
        baseline = grid.first_runs[policy.baseline.name]
        return scope.rows[(sheet.present & baseline.valid)[scope.rows]]
    return scope.rows[(sheet.reached & grid.labelled)[scope.rows]]


def _mix(grid: Grid) -> Mix:
    return Mix(grid, grid.study.recommend)


def _whether(what: str, holds: bool) -> Promise:
    return Promise(holds, what, "yes" if holds else "no")


def _at_most(what: str, limit: float, events: float, among: float, more: str = "") -> Promise:
    rate = f", or {events / among:.4g}" if among else ""
    kept = bool(among) and events / among <= limit + _SLACK
    return Promise(kept, f"{what} <= {limit:g}", f"{events:,.0f} of {among:,.0f}{rate}{more}")


def _of_a_verdict(replayed: Replayed, scope: Scope, policy: Policy) -> Iterator[Promise]:
    if policy.baseline and (margin := policy.promises.get("margin")):
        names = policy.model.name, replayed.folder.model(policy.baseline.name).name
        cheap, baseline = (replayed.grid.first_runs[name] for name in names)
        pair = Pairing(replayed.grid, cheap, baseline, scope, _mix(replayed.grid))
        kept = pair.kept_from(-np.inf if policy.kind == "replace" else policy.cuts.get("threshold"))
        lost = pair.sample.total(pair.losses & kept) - pair.sample.total(pair.gains & kept)
        more = f"; {names[0]} answers {count(kept):,}"
        if unsettled := count(pair.open & kept):
            more += f"; {unsettled:,} unlabelled disagreements count as losses"
        if unanswered := count(pair.unanswered & pair.losses & ~pair.open & kept):
            more += f"; {unanswered:,} items that {names[1]} did not answer count as losses"
        yield _at_most(f"net loss against {names[1]}", margin, lost, len(kept), more)
        yield _whether(_USEFUL, pair.beats_a_constant)
        if pair.is_priced:
            yield _whether("a saving", pair.is_a_saving(kept))
        else:
            yield Promise(False, "a saving", "a price is unknown")


def _of_a_threshold(replayed: Replayed, scope: Scope, policy: Policy) -> Iterator[Promise]:
    if (limit := policy.promises.get("max_error")) and "threshold" in policy.cuts:
        grid, sheet = replayed.grid, replayed.grid.first_runs[policy.model.name]
        rows = scope.rows[sheet.scored[scope.rows]]
        total = _mix(grid).sample(rows).total
        covered = floored(sheet.confidence[rows]) >= policy.cuts["threshold"]
        yield _at_most("error", limit, total(covered & ~sheet.correct[rows]), total(covered))
        yield _whether(_USEFUL, beats_a_constant(grid, sheet, scope.rows, _mix(grid)))


def _of_a_guard(replayed: Replayed, scope: Scope, policy: Policy) -> Iterator[Promise]:
    grid, sheet = replayed.grid, replayed.grid.first_runs[policy.model.name]
    rows, scores, positive = Screened.of(grid, sheet, scope.rows, policy.positive or "")
    band = Band(policy.cuts.get("allow_below"), policy.cuts.get("block_above"))
    allowed, blocked = band.allows(scores), band.blocks(scores)
    more = f"; {count(~allowed & ~blocked):,} of {len(scores):,} go to review"
    positives, negatives = positive & sheet.reached[rows], ~positive & sheet.reached[rows]
    if recall := policy.promises.get("min_recall"):
        missed = count(positives & allowed)
        yield _at_most("positives allowed", 1 - recall, missed, count(positives), more)
    if limit := policy.promises.get("max_false_alarms"):
        yield _at_most("negatives blocked", limit, count(negatives & blocked), count(negatives))
    if policy.promises:  # A guard that only fails sends everything to review, and misses nothing.
        answered = ~np.isnan(scores)
        area = auroc(positive[answered], scores[answered]) or 0
        yield _whether(_USEFUL, area > 0.5 and 2 * count(answered) > len(scores))


def _changed_builds(replayed: Replayed, policy: Policy) -> Iterator[str]:
    for old in filter(None, (policy.model, policy.baseline)):
        new = build_of(replayed, old.name)
        if old.served and new.served and old.served != new.served:
            yield f"{old.name} is now served as {listed(new.served)}, and was {listed(old.served)}."
        if changed := [
            k for k in old.request | new.request if old.request.get(k) != new.request.get(k)
        ]:
            yield f"{old.name} is now asked with another {listed(changed)}."
