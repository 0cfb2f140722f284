"""A guard's band in plain sentences."""

from collections.abc import Iterator

from toolkit.report.cells import cell_text
from toolkit.report.numbers import limit, percent, significant
from toolkit.report.view import View
from toolkit.scores.guards import GuardRow
from toolkit.stats.bands import fewest_for
from toolkit.stats.paired import SIGNIFICANCE


def guard_sentences(view: View, row: GuardRow, miss_cost: float | None) -> Iterator[str]:
    model, label, where = row.model, row.positive, view.name(row)
    if row.class_auroc is None:
        yield f"No guard: {where} lacks answered items that are {label}, or that are not."
        return
    area = f"class AUROC {cell_text(row, 'class_auroc')}"
    if row.class_auroc <= 0.5:
        yield f"No guard: on {where}, {model} tells {label} no better than a constant ({area})."
        return
    if row.reviewed is None:
        yield f"Undecided: {where} has too few items to make {model} a guard for {label}."
    else:
        yield _band(row, where)
    yield from _shortfalls(row)
    seen = f"There were {row.positives:,} positives and {row.negatives:,} negatives ({area})."
    if row.reviewed is not None:
        seen += f" Of the positives {cell_text(row, 'recall')} were caught"
        blocked = f", and of the negatives {cell_text(row, 'false_alarms')} blocked"
        seen += f"{blocked if row.block_above is not None else ''}."
    yield seen
    if miss_cost:
        yield _cheapest(row, miss_cost)


def _band(row: GuardRow, where: str) -> str:
    rules, promises = [], []
    if row.allow_below is not None and row.min_recall:
        rules.append(f"allow below {row.allow_below!r}")
        promises.append(f"at least {limit(row.min_recall)} of positives are not allowed")
    if row.block_above is not None and row.max_false_alarms:
        rules.append(f"block above {row.block_above!r}")
        promises.append(f"at most {limit(row.max_false_alarms)} of negatives are blocked")
    return (
        f"Guard with {row.model}: on probabilities[{row.positive}], {', '.join(rules)}, and review "
        f"the rest and every failed answer. On {where}, that sends {percent(row.reviewed or 0)} "
        f"to review. With 95% certainty, {' and '.join(promises)}."
    )


def _shortfalls(row: GuardRow) -> Iterator[str]:
    alpha = SIGNIFICANCE / row.candidates / (2 if row.min_recall and row.max_false_alarms else 1)
    if row.min_recall and row.allow_below is None:
        yield (
            f"Nothing can be allowed: a recall of {limit(row.min_recall)} takes "
            f"{fewest_for(1 - row.min_recall, alpha):,} positives to show."
        )
    if row.allow_below == 0:
        yield "That allows nothing, since too many positives were given a probability of 0."
    if row.max_false_alarms and row.block_above is None:
        yield (
            f"Nothing can be blocked: at most {limit(row.max_false_alarms)} of false alarms takes "
            f"{fewest_for(row.max_false_alarms, alpha):,} negatives to show."
        )


def _cheapest(row: GuardRow, miss_cost: float) -> str:
    rule = "only failed answers"
    if row.cheapest_cut is not None:
        rule = f"from {row.cheapest_cut!r} up" if row.cheapest_cut else "every item"
    n = row.positives + row.negatives
    plain = min(row.positives * miss_cost, row.negatives) * 1000 / n
    return (
        f"If a miss costs {miss_cost:g} false alarms, it is cheapest to flag {rule}, with no "
        f"guarantee. On held-out items that caught {cell_text(row, 'held_out_recall')} of "
        f"positives and flagged {cell_text(row, 'held_out_false_alarms')} of negatives, at a cost "
        f"of {cell_text(row, 'held_out_cost_per_1k')} false alarms per 1,000 items. The better of "
        f"flagging all and flagging none costs {significant(plain)}."
    )
