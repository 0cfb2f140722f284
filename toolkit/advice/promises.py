"""`toolkit check --policy`: whether a frozen policy keeps its promises on a recording."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from toolkit.advice.policy import Policy, build_of, questions_of, scope_at
from toolkit.errors import BadInput, listed
from toolkit.replayer.replayed import Replayed
from toolkit.scores.baselines import beats_a_constant
from toolkit.scores.grid import Grid, Sheet
from toolkit.scores.guards import Screened
from toolkit.scores.pairing import Pairing
from toolkit.scores.scopes import Scope
from toolkit.stats.bands import Band
from toolkit.stats.selection import floored
from toolkit.stats.summaries import count

_SLACK = 1e-12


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
    scope, sheet = scope_at(grid, policy.place), grid.first_runs[model.name]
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
    found = f"{listed(reworded)} changed" if reworded else f"{listed(now)} unchanged"
    promises = [Promise(not reworded, "the same questions", found)]
    if policy.kind == "guard":
        checked = list(_of_a_guard(grid, sheet, scope, policy))
    else:
        checked = list(
            (_of_a_verdict if policy.baseline else _of_a_threshold)(replayed, scope, policy)
        )
    if not checked:
        raise BadInput(
            "--policy: it makes no promise. Write it again with toolkit recommend --out."
        )
    if policy.kind != "guard":
        useful = beats_a_constant(grid, sheet, scope.rows)
        if policy.baseline:
            baseline = grid.first_runs[policy.baseline.name]
            useful = Pairing(grid, sheet, baseline, scope).beats_a_constant
        checked.append(Promise(useful, "better than a constant guess", "yes" if useful else "no"))
    return PolicyCheck(promises + checked, list(_changed_builds(replayed, policy)))


def _at_most(what: str, limit: float, events: int, among: int, more: str = "") -> Promise:
    rate = f", or {events / among:.4g}" if among else ""
    kept = bool(among) and events / among <= limit + _SLACK
    return Promise(kept, f"{what} <= {limit:g}", f"{events:,} of {among:,}{rate}{more}")


def _of_a_verdict(replayed: Replayed, scope: Scope, policy: Policy) -> Iterator[Promise]:
    if policy.baseline and (margin := policy.promises.get("margin")):
        names = policy.model.name, replayed.folder.model(policy.baseline.name).name
        cheap, baseline = (replayed.grid.first_runs[name] for name in names)
        pair = Pairing(replayed.grid, cheap, baseline, scope)
        kept = pair.kept_from(-np.inf if policy.kind == "replace" else policy.cuts.get("threshold"))
        lost = count(pair.losses & kept) - count(pair.gains & kept)
        more = f"; {names[0]} answers {count(kept):,}"
        if unsettled := count(pair.open & kept):
            more += f"; {unsettled:,} unlabelled disagreements count as losses"
        yield _at_most(f"net loss against {names[1]}", margin, lost, len(kept), more)


def _of_a_threshold(replayed: Replayed, scope: Scope, policy: Policy) -> Iterator[Promise]:
    if (limit := policy.promises.get("max_error")) and "threshold" in policy.cuts:
        correct, confidence = replayed.grid.first_runs[policy.model.name].calibrated(scope.rows)
        covered = floored(confidence) >= policy.cuts["threshold"]
        yield _at_most("error", limit, count(covered & ~correct), count(covered))


def _of_a_guard(grid: Grid, sheet: Sheet, scope: Scope, policy: Policy) -> Iterator[Promise]:
    _, scores, positive = Screened.of(grid, sheet, scope.rows, policy.positive or "")
    band = Band(policy.cuts.get("allow_below"), policy.cuts.get("block_above"))
    allowed, blocked = band.allows(scores), band.blocks(scores)
    more = f"; {count(~allowed & ~blocked):,} of {len(scores):,} go to review"
    if recall := policy.promises.get("min_recall"):
        missed = count(positive & allowed)
        yield _at_most("positives allowed", 1 - recall, missed, count(positive), more)
    if limit := policy.promises.get("max_false_alarms"):
        yield _at_most("negatives blocked", limit, count(~positive & blocked), count(~positive))


def _changed_builds(replayed: Replayed, policy: Policy) -> Iterator[str]:
    for old in filter(None, (policy.model, policy.baseline)):
        new = build_of(replayed, old.name)
        if old.served and new.served and old.served != new.served:
            yield f"{old.name} is now served as {listed(new.served)}, and was {listed(old.served)}."
        if changed := [
            k for k in old.request | new.request if old.request.get(k) != new.request.get(k)
        ]:
            yield f"{old.name} is now asked with another {listed(changed)}."
