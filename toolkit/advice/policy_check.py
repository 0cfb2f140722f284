"""`toolkit check --policy`: whether a frozen policy keeps its promises on a recording.

A promise holds if the data show it even when every unknown outcome goes against it. It is broken if
it fails even when every unknown outcome goes its way. Otherwise it is not settled.
"""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from toolkit.advice.policy import (
    Policy,
    build_of,
    changed_settings,
    items_at,
    reworded_questions,
    scope_at,
)
from toolkit.advice.recommend import refuse_audits
from toolkit.errors import BadInput, counted, listed
from toolkit.replayer.replayed import Replayed
from toolkit.scores.grid import Grid
from toolkit.scores.measures.baselines import beats_a_constant
from toolkit.scores.promises.guards import PositiveScores
from toolkit.scores.promises.pairing import Pairing
from toolkit.scores.sampling import Mix
from toolkit.scores.scopes import Scope, spans
from toolkit.stats.bands import Band
from toolkit.stats.calibration import auroc
from toolkit.stats.cascade import passes, shown_beyond
from toolkit.stats.paired import SIGNIFICANCE
from toolkit.stats.proportions import binomial_tails
from toolkit.stats.sample import Sample
from toolkit.stats.selection import floored
from toolkit.stats.summaries import Counts, Flags, count

PolicyAnswer = Literal["holds", "not settled", "broken"]
MIN_ITEMS_TO_BREAK = 100
"""With fewer, a lost saving or a model no better than a constant guess may well be chance."""
_BEATS_A_CONSTANT = "better than a constant guess"


class Promise(NamedTuple):
    """The result of testing one promise: the answer, the claim, and the figures found."""

    answer: PolicyAnswer
    claim: str
    found: str


class PolicyCheck(NamedTuple):
    """The result of testing all of a policy's promises."""

    promises: list[Promise]
    to_label: list[str]
    """The ids of the items whose labels could settle it, the most useful first."""
    failed_calls: int
    """How many failed calls count against the policy until they are made again."""
    mix: str
    """The shares of labels to which the figures are weighted, in words."""
    notes: list[str]

    @property
    def answer(self) -> PolicyAnswer:
        answers = {promise.answer for promise in self.promises}
        return "broken" if "broken" in answers else _answer(answers == {"holds"}, broken=False)


def check_policy(replayed: Replayed, policy: Policy) -> PolicyCheck:
    refuse_audits(replayed)
    replayed.require_complete()
    grid, model = replayed.grid, replayed.folder.model(policy.model.name)
    scope, mix = scope_at(grid, policy.scope_key), Mix(grid, grid.study.recommend, policy.mix)
    answers, rows = grid.first_runs[model.name], scope.rows
    judged, to_label = rows[(answers.reached & grid.labelled)[rows]], rows[~grid.labelled[rows]]
    failed = ~answers.reached[rows] & (policy.kind == "guard")
    if policy.baseline:
        baseline = grid.first_runs[replayed.folder.model(policy.baseline.name).name]
        pair = Pairing(grid, answers, baseline, scope, mix)
        kept = pair.kept_from(policy.kept_from)
        judged, failed = pair.rows[~pair.unanswered], kept & ~baseline.reached[pair.rows]
        surest_first = np.argsort(-np.nan_to_num(pair.confidence, nan=-1), kind="stable")
        to_label = pair.rows[surest_first][(pair.open_disagreements & kept)[surest_first]]
        promises = list(_verdict_promises(pair, policy, len(judged)))
    else:
        promises_of = _guard_promises if policy.kind == "guard" else _threshold_promises
        promises = list(promises_of(grid, scope, mix, policy, len(judged)))
    if not promises:
        raise BadInput(
            "--policy: it makes no promise. Write it again with toolkit recommend --out."
        )
    reworded = reworded_questions(items_at(grid, policy.scope_key), model, policy)
    found = f"reworded: {listed(reworded)}" if reworded else "they are worded as before"
    promises.append(Promise(_answer(not reworded, broken=True), "the same questions", found))
    if len(judged) and not spans(grid, scope, judged):
        promises.append(Promise("not settled", "items from every task set", "one has none"))
    shares = (
        f"{name} = {share:.3g}"
        for shares_of_mix in mix.shares_at(rows)
        for name, share in shares_of_mix.items()
    )
    notes = list(_describe_changed_builds(replayed, policy))
    return PolicyCheck(
        promises, _item_ids(grid, to_label), count(failed), listed(shares, 10), notes
    )


def _item_ids(grid: Grid, rows: Counts) -> list[str]:
    return [key.item for key in dict.fromkeys(entry.key for entry in grid.at(rows))]


def _answer(holds: bool, *, broken: bool) -> PolicyAnswer:
    return "holds" if holds else "broken" if broken else "not settled"


def _yes_no_promise(claim: str, holds: bool, judged: int, found: str = "") -> Promise:
    """Return a promise that holds or not. A failure on too few `judged` items is not settled."""
    answer = _answer(holds, broken=judged >= MIN_ITEMS_TO_BREAK)
    return Promise(answer, claim, found or ("yes" if holds else "no"))


def _describe_rate(sample: Sample, errors: Flags, gains: Flags | None = None) -> str:
    """Return the count of errors less gains, and then their rate, which may be weighted."""
    gains = np.zeros_like(errors) if gains is None else gains
    found = f"{count(errors) - count(gains):,} of {sample.n:,}"
    if not sample.n:
        return found
    rate = (sample.total(errors) - sample.total(gains)) / sample.n
    return f"{found}, or {rate:.4g}" + (" when weighted" if sample.is_weighted else "")


def _verdict_promises(pair: Pairing, policy: Policy, judged: int) -> Iterator[Promise]:
    if not (margin := policy.promises.get("margin")):
        return
    kept, baseline = pair.kept_from(policy.kept_from), pair.baseline.model
    claim = f"net loss against {baseline} <= {margin:g}"
    if not judged:
        yield Promise("not settled", claim, f"{baseline} answered none of the same items")
        return
    found = _describe_rate(pair.sample, pair.losses & kept, pair.gains & kept)
    if unsettled := count(pair.open_disagreements & kept):
        found += f"; {counted(unsettled, 'unlabelled disagreement')} counted as lost"
    if unanswered := count(pair.unanswered & pair.losses & ~pair.open_disagreements & kept):
        found += f"; {counted(unanswered, 'item')} that {baseline} did not answer counted as lost"
    if kept.any():
        step = count(pair.steps.thresholds >= policy.kept_from) - 1
        holds = bool(passes(pair.steps, margin, SIGNIFICANCE)[step]) and not pair.look.all_seen
        broken = bool(shown_beyond(pair.steps_at_best, margin)[step])
        yield Promise(_answer(holds, broken=broken), claim, found)
    yield _saving_promise(pair, kept, policy, judged)
    yield _yes_no_promise(_BEATS_A_CONSTANT, pair.beats_a_constant, judged)


def _saving_promise(pair: Pairing, kept: Flags, policy: Policy, judged: int) -> Promise:
    found = f"{pair.cheap.model} keeps {pair.sample.share(kept):.1%}"
    if share := policy.observed.get("kept"):
        found += f", and kept {share:.1%}"
    if not pair.is_priced:
        return Promise("not settled", "a saving", f"{found}; a price is unknown")
    saved = pair.per_1k(pair.baseline.billed_usd[pair.rows] - pair.cost_usd(kept))
    if (before := policy.observed.get("saving_per_1k_usd")) and saved is not None:
        found += f"; it saves USD {saved:.3g} per 1,000, and saved {before:.3g}"
    return _yes_no_promise("a saving", pair.is_a_saving(kept), judged, found)


def _error_rate_promise(
    claim: str, limit: float, sample: Sample, errors: Flags, unknown: Flags, alpha: float
) -> Promise:
    """Test that an error rate is at most `limit`.

    `alpha` is the chance of calling a sound promise broken.
    """
    holds = broken = False
    if sample.n:
        worst_case_errors, n = sample.effective_counts(errors | unknown)
        holds = bool(binomial_tails(worst_case_errors, n, limit) <= SIGNIFICANCE)
        right, n = sample.effective_counts(~errors)
        broken = bool(binomial_tails(right, n, 1 - limit) <= alpha)
    found = _describe_rate(sample, errors | unknown)
    if unknown.any():
        found += f"; {counted(count(unknown), 'failed call')} counted among them"
    return Promise(_answer(holds, broken=broken), f"{claim} <= {limit:g}", found)


def _threshold_promises(
    grid: Grid, scope: Scope, mix: Mix, policy: Policy, judged: int
) -> Iterator[Promise]:
    if (limit := policy.promises.get("max_error")) and "threshold" in policy.cuts:
        answers = grid.first_runs[policy.model.name]
        rows = scope.rows[answers.scored[scope.rows]]
        covered = floored(answers.confidence[rows]) >= policy.cuts["threshold"]
        sample, errors = mix.sample(rows).where(covered), ~answers.correct[rows][covered]
        error = _error_rate_promise(
            "error", limit, sample, errors, np.zeros_like(errors), SIGNIFICANCE
        )
        yield error._replace(found=f"{error.found}; it answers {sample.n:,} of {len(rows):,}")
        yield _yes_no_promise(
            _BEATS_A_CONSTANT, judged > 0 and beats_a_constant(grid, answers, rows, mix), judged
        )


def _guard_promises(
    grid: Grid, scope: Scope, mix: Mix, policy: Policy, judged: int
) -> Iterator[Promise]:
    answers = grid.first_runs[policy.model.name]
    rows, scores, positive = PositiveScores.of(grid, answers, scope.rows, policy.positive or "")
    band = Band(policy.cuts.get("allow_below"), policy.cuts.get("block_above"))
    allowed, blocked = band.allows(scores), band.blocks(scores)
    sample, failed = mix.sample(rows), ~answers.reached[rows]

    def rate_promise(claim: str, limit: float, errors: Flags, among: Flags) -> Promise:
        alpha = SIGNIFICANCE / len(policy.promises)
        return _error_rate_promise(
            claim, limit, sample.where(among), errors[among], failed[among], alpha
        )

    if recall := policy.promises.get("min_recall"):
        yield rate_promise("positives allowed", 1 - recall, allowed, positive)
    if limit := policy.promises.get("max_false_alarms"):
        yield rate_promise("negatives blocked", limit, blocked, ~positive)
    if policy.promises:  # A guard that only fails sends everything to review, and misses nothing.
        answered = ~np.isnan(scores)
        area = auroc(positive[answered], scores[answered])
        found = f"to review: {_describe_rate(sample, ~allowed & ~blocked)}"
        useful = (area or 0) > 0.5 and 2 * count(answered) > judged
        has_both_classes = positive.any() and not positive.all()
        yield _yes_no_promise(_BEATS_A_CONSTANT, useful, judged if has_both_classes else 0, found)


def _describe_changed_builds(replayed: Replayed, policy: Policy) -> Iterator[str]:
    for old in filter(None, (policy.model, policy.baseline)):
        new = build_of(replayed, old.name)
        if old.served and new.served and old.served != new.served:
            yield f"{old.name} is now served as {listed(new.served)}, and was {listed(old.served)}."
        if changed := changed_settings(old, replayed.folder.model(old.name)):
            yield f"{old.name} is now asked with another {listed(changed)}."
