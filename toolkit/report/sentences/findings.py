"""A study's findings in plain sentences. Any claim of a difference rests on `p_holm`."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from toolkit.errors import counted, listed
from toolkit.report.cells import cell_text
from toolkit.report.choice import Rival, standings
from toolkit.report.numbers import cost_ratio, percent, points, span
from toolkit.report.sentences.advice import advice_sections
from toolkit.report.sentences.judges import pair_findings, rate_findings, trust_findings
from toolkit.report.sentences.levels import against_the_others, level_findings
from toolkit.report.sentences.looks import unseen_accuracy
from toolkit.report.sentences.rot import rot_findings
from toolkit.report.sentences.steadiness import is_steady, uncorrected, within
from toolkit.report.sentences.wordings import wording_findings
from toolkit.report.view import View
from toolkit.scores.results import ResultRow
from toolkit.scores.scopes import Place
from toolkit.scores.verdicts import VerdictRow
from toolkit.study.schema import Recommend

MOST_QUESTIONS = 6
MOST_GROUPS = 3
MOST_NAMED = 40
_VITAL = ("Beware", "The next best", "Nothing can be", "That allows nothing")
_LEFT_OUT = {"provider_error": "provider errors", "too_long": "items rejected as too long"}


class Findings(NamedTuple):
    lead: list[str]
    """For the first screen."""
    rest: list[str]


def findings(view: View) -> list[str]:
    """Those of the headline scope, the main one first."""
    if not view.replayed.complete or not view.featured:
        return []
    lead, rest = findings_at(view, view.featured[0])
    return list(dict.fromkeys([*asked_for_advice(view), *rot_findings(view), *lead, *rest]))


def asked_for_advice(view: View) -> list[str]:
    """What goes above the findings on padding, in a study that sets out to decide something."""
    if not (view.tables.rot and view.replayed.complete):
        return []
    trust, place = list(trust_findings(view, view.featured[0])), view.advised.place
    return trust + (_advice(view, place) if place and view.study.recommend != Recommend() else [])


def judge_findings(view: View, place: Place) -> Findings:
    """The true rate leads only where the study has no choice between models to make first."""
    lead = [*trust_findings(view, place), *pair_findings(view, place)]
    rates = list(rate_findings(view, place))
    if rates and not lead and _advice(view, place):
        return Findings([], rates)
    return Findings([*lead, *rates], [])


def findings_at(view: View, place: Place) -> Findings:
    judging, models = judge_findings(view, place), _model_findings(view, place)
    return Findings([*judging.lead, *models.lead], [*models.rest, *judging.rest])


def _model_findings(view: View, place: Place) -> Findings:
    advice, failures = _advice(view, place), _failures(view, view.first_runs(place))
    if not view.has_labels(place):
        return Findings([*advice, *_without_labels(view, place)], list(failures))
    if not (rows := [row for row in view.first_runs(place) if row.accuracy is not None]):
        return Findings(["No item was scored, since every call ended in a provider error."], [])
    best, *standing = _standing(view, place)
    if view.ordinal(place):
        lead = [best, *who_is_ahead(view, place), *advice]
    else:
        lead = [*advice, best, *_best_of_groups(view, place), *_cost(view, place)]
    lead += unseen_accuracy(place.among(view.tables.looks))
    lead += _spread(view, place)
    rest = [*_share_labelled(view, place), *_by_question(view, place), *_confidence(rows)]
    return Findings(lead, [*(one for one in standing if one not in lead), *rest, *failures])


def who_is_ahead(view: View, place: Place) -> list[str]:
    """What the paired tests say of the best model."""
    if errors := view.ordinal(place):
        return list(against_the_others(view, place, errors[0].model))
    return list(_lead(view, place))


def _best_of_groups(view: View, place: Place) -> Iterator[str]:
    group_of = {model.name: model.group for model in view.study.models}
    best: dict[str, ResultRow] = {}
    for row in (rows := view.ranked(place)):
        if group := group_of[row.model]:
            best.setdefault(group, row)
    for group, row in list(best.items())[:MOST_GROUPS]:
        if row.accuracy != rows[0].accuracy and len(best) < len(rows):
            accuracy = cell_text(row, "accuracy")
            yield f"The best of the {group} models was {row.model}, at {accuracy}."


def _advice(view: View, place: Place) -> list[str]:
    """The first guard and the verdict, with their warnings, unless there is nothing to decide."""
    own = view.advised.at(place)
    on_questions = map(view.advised.at, view.questions_of(place))
    wanted = [(one, "Guard") for one in (own, *on_questions) if one.guard][:1]
    if _is_a_choice(own.verdict):
        wanted.insert(1 if own.guard else 0, (own, "Verdict"))
    sentences = []
    for advised, title in wanted:
        passage = next(one for one in advice_sections(view, advised) if one.title == title)
        first, *rest = passage.sentences
        sentences += [first, *(sentence for sentence in rest if sentence.startswith(_VITAL))]
    return sentences


def _is_a_choice(verdict: VerdictRow | None) -> bool:
    if not verdict or verdict.reason in ("no-saving", "unpriced"):
        return False
    return None not in (verdict.cost_per_1k_usd, verdict.baseline_cost_per_1k_usd)


def _without_labels(view: View, place: Place) -> Iterator[str]:
    where = view.name(place)
    if pairs := place.among(view.tables.agreement):
        row, n = max(pairs, key=lambda row: row.agreement * row.n), len(view.rows_at(place))
        items = "items" if row.n == n else f"the {row.n:,} items, out of {n:,}, that both answered"
        yield (
            f"On {where}, {row.a} and {row.b} gave the same answer on "
            f"{cell_text(row, 'agreement')} of {items} (95% interval {cell_text(row, 'low')})"
            f"{', the most of any pair' * (len(pairs) > 1)}. Both may be wrong."
        )
    yield f"The accuracy on {where} is unknown, since no item has a label that was drawn at random."


def _spread(view: View, place: Place) -> Iterator[str]:
    """How the best model differs among a pool's task sets, or among lengths that `rot` lacks."""
    members = view.members(place.task_set)
    parts = [place._replace(task_set=name) for name in members]
    if not (members or view.tables.rot):
        parts = [place._replace(padding=n) for n in view.replayed.grid.levels[place.task_set]]
    best = [row.model for row in view.ranked(place)[:1]]
    rows = [row for part in parts for row in view.first_runs(part) if row.n and row.model in best]
    rows.sort(key=lambda row: row.accuracy or 0)
    if rows and (rows[0].accuracy_high or 0) < (rows[-1].accuracy_low or 0):
        ends = (f"{cell_text(row, 'accuracy')} on {view.name(row)}" for row in (rows[-1], rows[0]))
        yield f"The accuracy of {best[0]} varies widely, from {' to '.join(ends)}."


def _share_labelled(view: View, place: Place) -> Iterator[str]:
    if (labelled := view.baseline(place).n) < (n := len(view.rows_at(place))):
        yield f"Accuracy rests on the {labelled:,} of {n:,} items that have a label for it."


def _by_question(view: View, whole: Place) -> Iterator[str]:
    places = list(filter(view.has_labels, view.parts_of(whole)))
    for place in places[:MOST_QUESTIONS]:
        yield " ".join(_standing(view, place))
    if more := places[MOST_QUESTIONS:]:
        yield f"The Results page has {counted(len(more), 'more question')}."


def _standing(view: View, place: Place) -> Iterator[str]:
    """Who did best in one scope, and whether that is shown."""
    if errors := view.ordinal(place):
        yield from level_findings(view, place, errors)
    elif rows := view.ranked(place):
        yield _accuracy(view, place, rows)
        yield from _lead(view, place)
        if few := [row for row in view.first_runs(place) if row.n and row not in rows]:
            counts = listed(f"{row.model} ({row.n:,} of {rows[0].n:,})" for row in few)
            yield f"Too few items were scored to rank {counts}."
    yield from wording_findings(place.among(view.tables.wordings))


def _accuracy(view: View, place: Place, rows: list[ResultRow]) -> str:
    best, worst = rows[0], rows[-1]
    score = f"{cell_text(best, 'accuracy')} (95% interval {cell_text(best, 'accuracy_low')})"
    constant = percent(view.baseline(place).commonest)
    ending = f"Always giving the commonest label would score {constant}."
    if view.has_several_questions(place):
        ending = "An item counts as right only if all its answers are."
    if len(rows) == 1:
        return f"{best.model} scored {score} on {view.name(place)}. {ending}"
    [picked] = (row for row in place.among(view.tables.frontiers) if row.model == best.model)
    interval = f"95% interval {cell_text(picked, 'picked_low')}, allowing for being the best"
    score = f"{cell_text(best, 'accuracy')} ({interval})"
    leaders = listed([row.model for row in rows if row.accuracy == best.accuracy], 3)
    lowest = f"The lowest was {cell_text(worst, 'accuracy')}, by {worst.model}. "
    lowest = "" if worst.accuracy == best.accuracy else lowest
    return f"The highest accuracy on {view.name(place)} was {score}, by {leaders}. {lowest}{ending}"


def _lead(view: View, place: Place) -> Iterator[str]:
    if not (found := standings(view, place)):
        return
    leader, rivals = found.best.model, [one for one in found.rivals if one.in_a_family]
    if beaten := [one.row.model for one in rivals if one.is_worse]:
        yield f"After Holm's correction, {leader} is significantly ahead of {_all(beaten)}."
    if level := [one for one in rivals if not one.is_worse and is_steady(one.interval)]:
        names = _all(f"{one.row.model} ({within(one.interval)})" for one in level)
        yield f"Level with {leader}, at 95% certainty: {names}."
    if others := [one for one in rivals if not one.is_worse and one not in level]:
        yield (
            f"{leader} is not shown to be more accurate than these, which does not make them "
            f"equal: {_all(map(_gap, others))}.{uncorrected(one.interval for one in others)}"
        )
    if untested := [one.row.model for one in found.rivals if not one.in_a_family]:
        alone = ""
        if (bargain := found.bargain) and not bargain.in_a_family:
            alone = f" So {bargain.row.model} was tested against it with Bonferroni's correction."
        yield f"The study's families do not compare {leader} with {_all(untested)}.{alone}"


def _all(names: Iterable[str]) -> str:
    return listed(names, MOST_NAMED)


def _gap(rival: Rival) -> str:
    return f"{rival.row.model} ({points(rival.gap)} points, 95% interval {span(*rival.interval)})"


def _confidence(rows: list[ResultRow]) -> Iterator[str]:
    counts = [(r.model, r.confident_wrong or 0, r.n_confident) for r in rows if r.n_confident]
    counts.sort(key=lambda one: one[1] / one[2])
    shares = [f"{percent(wrong / n)} ({model}, {wrong:,} of {n:,})" for model, wrong, n in counts]
    if counts and not any(wrong for _, wrong, _ in counts):
        total = sum(n for _, _, n in counts)
        yield f"None of the {counted(total, 'answer')} given 0.90 or more was wrong."
    elif len(shares) > 1:
        span = f"from {shares[0]} to {shares[-1]}"
        yield f"Of answers given 0.90 or more, the share wrong ran {span}."
    elif shares:
        yield f"Of answers given 0.90 or more, the share wrong was {shares[0]}."


def _cost(view: View, place: Place) -> Iterator[str]:
    if not (found := standings(view, place)) or (cost := found.best.cost_per_1k_usd) is None:
        return
    best, priced = found.best, [r.row for r in found.rivals if r.row.cost_per_1k_usd is not None]
    if not (cheapest := min(priced, key=lambda row: row.cost_per_1k_usd or 0, default=None)):
        return
    least = cheapest.cost_per_1k_usd or 0
    own = f"USD {cell_text(best, 'cost_per_1k_usd')} per 1,000 items"
    others = [row for row in view.first_runs(place) if row not in (best, *priced)]
    unranked = _all(row.model for row in others)
    caveat = f" That leaves out {unranked}, for want of a cost or of answers." if others else ""
    if bargain := found.bargain:
        caveat += uncorrected([bargain.interval])
        yield (
            f"The cheapest model that is not shown to be worse is {_gap(bargain)}, at "
            f"{cost_ratio(bargain.row.cost_per_1k_usd or 0, cost)} the cost.{caveat}"
        )
    elif least < cost:
        yield (
            f"Every cheaper model is shown to be worse. {best.model} costs {own}, and the "
            f"cheapest, {cheapest.model}, scored {cell_text(cheapest, 'accuracy')} at "
            f"{f'{cost_ratio(least, cost)} that' if least else 'no cost'}.{caveat}"
        )
    elif least > cost:
        yield (
            f"{best.model} is also the cheapest, at {own}, which is {cost_ratio(cost, least)} what "
            f"the next cheapest, {cheapest.model}, costs.{caveat}"
        )


def _failures(view: View, rows: list[ResultRow]) -> Iterator[str]:
    if failed := sum(row.failures for row in rows):
        left_out = [
            f"{_LEFT_OUT[status]} ({count:,})"
            for status in view.study.scoring.left_out
            if (count := sum(getattr(row, status) for row in rows))
        ]
        rule = "Each counts as wrong."
        if left_out:
            kinds = " and ".join(left_out).capitalize()
            rule = f"{kinds} are left out, and any others count as wrong."
        if not view.replayed.grid.labelled.all():
            rule = f"Where the label is known: {rule[0].lower()}{rule[1:]}"
        some = " to some question" if view.has_several_questions(Place.of(rows[0])) else ""
        yield f"Of these outcomes, {failed:,} ended without a valid answer{some}. {rule}"
