"""The verdict in plain sentences."""

from collections.abc import Iterator

from toolkit.advice.caveats import VerdictCaveats, is_far_behind
from toolkit.errors import counted
from toolkit.report.numbers import cost_ratio, margin_points, percent, significant
from toolkit.report.sentences.finding import Sentence, Weight, weighted
from toolkit.report.sentences.looks import ALL_SEEN, look_sentences
from toolkit.report.view import View
from toolkit.scores.promises.pairing import MIN_TIME_SAVED_SHARE
from toolkit.scores.promises.verdicts import VerdictRow
from toolkit.scores.scopes import ScopeKey


def verdict_opening(view: View, row: VerdictRow) -> list[str]:
    """Return the change that is advised and what it gives, or else why none is."""
    has_several = view.outline.has_several_questions(ScopeKey.of(row))
    where = f"whole items of {view.name(row)}" if has_several else view.name(row)
    if not row.advises_a_change:
        return [_why_no_change(row, where)]
    gives = (
        f"With 95% certainty, that loses at most {margin_points(row.margin)} of accuracy on "
        f"{where}. {_saving(row)}"
    )
    if row.verdict == "replace":
        return [f"Replace {row.baseline} with {row.model}.", gives]
    action = (
        f"Cascade: ask {row.model} first, and keep its answer if that has a probability of "
        f"{row.threshold!r} or more{' for every question' if has_several else ''}."
    )
    shares = f"It then answers {percent(row.kept)} of items, and {row.baseline} the rest."
    return [action, shares, gives]


def _why_no_change(row: VerdictRow, where: str) -> str:
    model, baseline, margin = row.model, row.baseline, margin_points(row.margin)
    if row.reason == "too-few" and not row.items_needed and is_far_behind(row):
        return (
            f"Undecided: on {where}, {model} is too far behind {baseline} to replace it, and these "
            f"{_items(row)} show no cascade within {margin} of accuracy."
        )
    no_better = "does no better" if row.n_labelled == row.n else "matches it no better"
    dearer = (
        f"is not {MIN_TIME_SAVED_SHARE:.0%} faster" if row.cost_per_1k_usd == 0 else "costs no less"
    )
    unknown = model if row.cost_per_1k_usd is None else baseline
    unpriced = f"the cost of {unknown} is unknown. Give it a price, which is 0 if it is free"
    if row.cost_per_1k_usd == row.baseline_cost_per_1k_usd == 0:
        unpriced = "both are free, and their latency is unknown"
    return {
        "no-saving": f"Keep {baseline}: {model} {dearer} on {where}.",
        "constant": f"Keep {baseline}: on {where}, {model} {no_better} than always giving the "
        "commonest label.",
        "worse": f"Keep {baseline}: on {where}, each way of saving with {model} is shown to lose "
        f"more than {margin} of accuracy.",
        "unpriced": f"Undecided: {unpriced}.",
        "unanswered": f"Undecided: on {where}, {baseline} left too many items without a valid "
        f"answer ({row.unanswered:,}) to show a loss of at most {margin}.",
        "unlabelled": f"Undecided: on {where}, {model} and {baseline} disagree too often to show a "
        f"loss of at most {margin} without more labels.",
        "seen": f"Undecided: on {where}, {ALL_SEEN} about {model} in place of {baseline}.",
        "too-few": f"Undecided: on {where}, there are too few {_items(row)} to show whether "
        f"{model} could stand in for {baseline} within {margin} of accuracy.",
    }[row.reason or "too-few"]


def _items(row: VerdictRow) -> str:
    if row.n_effective == row.n:
        return f"items ({row.n:,})"
    return f"independent items (about {row.n_effective:,} of {row.n:,})"


def _saving(row: VerdictRow) -> str:
    seconds = significant(abs(row.saving_s or 0))
    if not (row.saving_per_1k_usd and row.baseline_cost_per_1k_usd):
        return f"Both are free, and it saves a mean of {seconds} s an item."
    share = percent(row.saving_per_1k_usd / row.baseline_cost_per_1k_usd)
    month = row.saving_per_month_usd
    money = f"It saves USD {significant(row.saving_per_1k_usd)} per 1,000 items ({share})"
    money += f", which is USD {month:,.{0 if month >= 100 else 2}f} a month" if month else ""
    if not row.saving_s:
        return f"{money}."
    return f"{money}, and {'saves' if row.saving_s > 0 else 'adds'} a mean of {seconds} s an item."


def evidence(view: View, row: VerdictRow, caveats: VerdictCaveats) -> Iterator[str]:
    """Say what was observed, and on which items."""
    items, price = counted(row.n, "item"), _price(row, caveats)
    if row.n_labelled < row.n or row.accuracy is None or row.baseline_accuracy is None:
        if not caveats.model_answered_all:
            items = "the items that it answered"
        same = f"gave the same answer as {row.baseline} on {percent(row.agreement or 0)}"
        yield f"Of {items}, {row.model} {same}{price}. That is agreement, not accuracy."
    else:
        of_model, of_baseline = percent(row.accuracy), percent(row.baseline_accuracy)
        scored = f"scored {of_model} against {of_baseline} for {row.baseline}"
        if row.accuracy == row.baseline_accuracy:
            scored = f"tied {row.baseline} at {of_model}"
        weighting = ", weighted to production's mix" if caveats.is_weighted else ""
        yield f"Alone on {counted(row.n_scored, 'item')}{weighting}, {row.model} {scored}{price}."
    yield from look_sentences(view.study, row)
    if row.kept_at_best is not None:
        yield _unlabelled(row, row.kept_at_best)
    if row.reason == "unpriced" and row.margin_shown:
        yield (
            f"On accuracy alone, it could answer {percent(row.kept_then or 0)} of items within "
            f"{margin_points(row.margin_shown)}{_from_threshold(row)}."
        )


def what_would_settle(row: VerdictRow) -> Iterator[Sentence]:
    """Say what looser margin, or how many items, would settle an undecided verdict."""
    if row.reason not in ("too-few", "unlabelled", "unanswered", "seen"):
        return
    if row.margin_shown and row.kept_then:
        weight = Weight.SUPPORTING if row.saving_then_per_1k_usd else Weight.DETAIL
        yield Sentence(_looser_margin(row), weight)
    yield from weighted(_items_needed(row), Weight.DETAIL)


def _items_needed(row: VerdictRow) -> Iterator[str]:
    if (fewest := row.fewest_items) and (row.all_seen or row.n_effective < fewest):
        kind = f"{'independent ' * (row.n_effective < row.n)}{'new ' * row.all_seen}items"
        yield (
            f"Even if the two never differed, {margin_points(row.margin)} would take {fewest:,} "
            f"{kind} in the next version."
        )
    if row.items_needed:
        more = ", besides those left out," * bool(row.n_seen)
        yield f"A study of {row.items_needed:,} such items{more} would very likely show a saving."


def _looser_margin(row: VerdictRow) -> str:
    """Say what an undecided verdict would be at the least margin that the items support."""
    does = f"answer {percent(row.kept_then or 0)} of items{_from_threshold(row)}"
    saves = ""
    if (saving := row.saving_then_per_1k_usd) and (cost := row.baseline_cost_per_1k_usd):
        saves = f", and save USD {significant(saving)} per 1,000 ({percent(saving / cost)})"
    return (
        f"These items do support a margin of {margin_points(row.margin_shown or 0)}, at which "
        f"{row.model} could {'replace it' if row.threshold_then is None else does}{saves}."
    )


def _from_threshold(row: VerdictRow) -> str:
    return "" if row.threshold_then is None else f", at a threshold of {row.threshold_then!r}"


def _unlabelled(row: VerdictRow, at_best: float) -> str:
    is_single = row.open_disagreements == 1
    opening = (
        f"{counted(row.open_disagreements, 'disagreement')} still "
        f"{'has' if is_single else 'have'} no label, "
        f"and {'it' if is_single else 'each'} counts as a loss."
    )
    if at_best <= row.kept:
        return f"{opening} Labels could not raise the share that {row.model} answers."
    return (
        f"{opening} At most, labels could raise the share that {row.model} answers to "
        f"{percent(at_best)}. toolkit label picks the ones that matter most."
    )


def _price(row: VerdictRow, caveats: VerdictCaveats) -> str:
    of_model, of_baseline = row.cost_per_1k_usd, row.baseline_cost_per_1k_usd
    if of_model is None or not of_baseline:
        return ""
    retries = " with retries" if caveats.has_billed_retries else ""
    return (
        f", at {cost_ratio(of_model, of_baseline)} the cost{retries}"
        if of_model
        else ", at no cost"
    )
