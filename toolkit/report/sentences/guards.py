"""A guard's band in plain sentences."""

from collections.abc import Iterator

from toolkit.advice.caveats import items_for_next_look
from toolkit.advice.recommend import Advised
from toolkit.errors import counted
from toolkit.report.cells import cell_text
from toolkit.report.numbers import limit, percent, significant
from toolkit.report.sentences.finding import Sentence, Weight, weighted
from toolkit.report.sentences.looks import ALL_SEEN, look_sentences
from toolkit.report.sentences.sample import how_to_settle
from toolkit.report.view import View
from toolkit.scores.promises.guards import GuardRow
from toolkit.scores.scopes import ScopeKey


def guard_opening(view: View, row: GuardRow) -> list[str]:
    """Return the rule that is advised and what it gives, or else why none is."""
    model, label, where = row.model, row.positive, view.name(row)
    area = f"class AUROC {cell_text(row, 'class_auroc')}"
    if row.class_auroc is None:
        why = f"No guard: on {where}, {model} must answer both items that are {label} and others."
    elif row.class_auroc <= 0.5:
        why = f"No guard: on {where}, {model} finds {label} no better than chance does ({area})."
    elif row.all_seen:
        why = f"Undecided: on {where}, {ALL_SEEN} about {model} as a guard for {label} ({area})."
    elif row.reviewed is None:
        lack = "too few items, or too many failed calls," if row.failed_calls else "too few items"
        why = f"Undecided: on {where}, there are {lack} to make {model} a guard for {label}."
    else:
        return [_rule(row), _promise(row, where)]
    return [why]


def guard_sentences(view: View, advised: Advised, row: GuardRow) -> Iterator[Sentence]:
    """Yield what follows the opening."""
    if row.class_auroc is None or row.class_auroc <= 0.5:
        return
    if row.all_seen:
        yield from weighted(look_sentences(view.study, row), Weight.DETAIL)
        return
    yield from weighted(_basis(view, row), Weight.DETAIL)
    yield from weighted(_shortfalls(row), Weight.SUPPORTING)
    yield from weighted(_observed(view, advised, row), Weight.DETAIL)


def _basis(view: View, row: GuardRow) -> Iterator[str]:
    if row.reviewed is not None:
        yield _per_1k(row)
    yield from look_sentences(view.study, row)
    if row.failed_calls:
        fix = how_to_settle(view, row.model, failed_calls=True)
        yield (
            f"On {counted(row.failed_calls, 'item')} the call failed, and each counts as a miss or "
            f"a false alarm in choosing the cuts. {fix}"
        )


def _observed(view: View, advised: Advised, row: GuardRow) -> Iterator[str]:
    label, area = row.positive, f"class AUROC {cell_text(row, 'class_auroc')}"
    if not advised.mix.applies_to(view.outline.rows_at(ScopeKey.of(row))):
        yield (
            f"The figures assume the sample's own mix, in which {cell_text(row, 'prevalence')} of "
            f"items are {label}. If production differs, give its share as prevalence."
        )
    seen = f"There were {row.positives:,} positives and {row.negatives:,} negatives ({area})."
    if row.allow_below is not None:
        seen += f" Of the positives, {cell_text(row, 'recall')} were blocked or reviewed."
    if row.block_above is not None:
        seen += (
            f" It blocked {cell_text(row, 'blocked')} of the positives and "
            f"{cell_text(row, 'false_alarms')} of the negatives."
        )
    yield seen
    if miss_cost := advised.settings.miss_cost:
        yield _cheapest(row, miss_cost)


def _rule(row: GuardRow) -> str:
    rules = []
    if row.allow_below is not None and row.min_recall:
        rules.append(f"allow below {row.allow_below!r}")
    if row.block_above is not None and row.max_false_alarms:
        rules.append(f"block above {row.block_above!r}")
    between = "that very value" if row.allow_below == row.block_above else "the rest"
    return (
        f"Guard with {row.model}: on the probability of {row.positive}, {', '.join(rules)}, and "
        f"review {between} and every failed answer."
    )


def _promise(row: GuardRow, where: str) -> str:
    promises = []
    if row.allow_below is not None and row.min_recall:
        promises.append(f"at least {limit(row.min_recall)} of positives are blocked or reviewed")
    if row.block_above is not None and row.max_false_alarms:
        promises.append(f"at most {limit(row.max_false_alarms)} of negatives are blocked")
    return (
        f"On {where}, with {percent(row.prevalence)} positives, that sends "
        f"{percent(row.reviewed or 0)} to review. With 95% certainty, {' and '.join(promises)}."
    )


def _per_1k(row: GuardRow) -> str:
    reviewed, blocked, missed = (
        significant(n or 0) if 0 < (n or 0) < 1 else f"{n or 0:,.0f}"
        for n in (1000 * (row.reviewed or 0), row.wrongly_blocked_per_1k, row.missed_per_1k)
    )
    return (
        f"At the rates seen, 1,000 calls would have {reviewed} reviewed, {blocked} wrongly blocked "
        f"and {missed} missed."
    )


def _shortfalls(row: GuardRow) -> Iterator[str]:
    """Say which of the two cuts is missing, and what it would take."""
    independent = "independent " * (row.n_effective < row.positives + row.negatives)
    none_failed = ", if none of their calls fails" * bool(row.failed_calls)
    if row.min_recall and row.allow_below is None:
        yield (
            f"Nothing can be allowed. The next version needs "
            f"{items_for_next_look(row, 1 - row.min_recall):,} {independent}positives to show "
            f"a recall of {limit(row.min_recall)}{none_failed}."
        )
    if row.allow_below == 0:
        yield "That allows nothing, since too many positives were given a probability of 0."
    if row.max_false_alarms and row.block_above is None:
        yield (
            f"Nothing can be blocked. The next version needs "
            f"{items_for_next_look(row, row.max_false_alarms):,} {independent}negatives to "
            f"show false alarms of at most {limit(row.max_false_alarms)}{none_failed}."
        )


def _cheapest(row: GuardRow, miss_cost: float) -> str:
    rule = "only failed answers"
    if row.cheapest_cut is not None:
        rule = f"{row.cheapest_cut!r} or more" if row.cheapest_cut else "every item"
    plain, which = min(
        (1000 * (1 - row.prevalence), "everything"), (1000 * row.prevalence * miss_cost, "nothing")
    )
    no_gain = ", so the model does not help" * ((row.held_out_cost_per_1k or 0) >= plain)
    return (
        f"If a miss costs {miss_cost:g} false alarms, the cost is least with a "
        f"flag on {rule}. That has no "
        f"guarantee. On held-out items it caught {cell_text(row, 'held_out_recall')} of "
        f"positives and flagged {cell_text(row, 'held_out_false_alarms')} of negatives, at a cost "
        f"of {cell_text(row, 'held_out_cost_per_1k')} false alarms per 1,000 items. "
        f"Flagging {which} costs {significant(plain)}{no_gain}."
    )
