"""The verdict in plain sentences."""

from collections.abc import Iterator

from toolkit.errors import counted
from toolkit.report.numbers import cost_ratio, percent, significant
from toolkit.report.sentences.looks import ALL_SEEN, look_sentences
from toolkit.report.view import View
from toolkit.scores.promises.pairing import MIN_TIME_SAVED_SHARE
from toolkit.scores.promises.verdicts import VerdictRow
from toolkit.scores.scopes import ScopeKey
from toolkit.stats.proportions import wilson_bounds


def _points(margin: float) -> str:
    return f"{margin * 100:g} point{'' if margin == 0.01 else 's'}"


def verdict_action(view: View, row: VerdictRow) -> str:
    """Return the change that is advised, if any."""
    if row.verdict == "cascade":
        each = " for every question" * view.has_several_questions(ScopeKey.of(row))
        return (
            f"Cascade: ask {row.model} first, and keep its answer if that has a probability of "
            f"{row.threshold!r} or more{each}."
        )
    return f"Replace {row.baseline} with {row.model}." if row.verdict == "replace" else ""


def verdict_sentence(view: View, row: VerdictRow) -> str:
    model, baseline, margin = row.model, row.baseline, _points(row.margin)
    several = view.has_several_questions(ScopeKey.of(row))
    where = f"whole items of {view.name(row)}" if several else view.name(row)
    promise = f"With 95% certainty, that loses at most {margin} of accuracy on {where}."
    if row.verdict == "replace":
        return f"{verdict_action(view, row)} {promise} {_saving(row)}"
    if row.verdict == "cascade":
        shares = f"It then answers {percent(row.kept)} of items, and {baseline} the rest."
        return f"{verdict_action(view, row)} {shares} {promise} {_saving(row)}"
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


def is_far_behind(row: VerdictRow) -> bool:
    """Say whether the two accuracies' 95% intervals lie more than the margin apart."""
    if row.accuracy is None or row.baseline_accuracy is None or not row.n_effective:
        return False
    n = row.n_scored * row.n_effective / row.n
    own, theirs = (wilson_bounds(one * n, n) for one in (row.accuracy, row.baseline_accuracy))
    return own[1] + row.margin < theirs[0]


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


def evidence(view: View, row: VerdictRow) -> Iterator[str]:
    """Say what was observed, on which items, and what would settle an open question."""
    items, price = counted(row.n, "item"), _price(view, row)
    if row.n_labelled < row.n or row.accuracy is None or row.baseline_accuracy is None:
        if not view.replayed.grid.first_runs[row.model].valid[view.rows_at(ScopeKey.of(row))].all():
            items = "the items that it answered"
        same = f"gave the same answer as {row.baseline} on {percent(row.agreement or 0)}"
        yield f"Of {items}, {row.model} {same}{price}. That is agreement, not accuracy."
    else:
        own, theirs = percent(row.accuracy), percent(row.baseline_accuracy)
        scored = f"scored {own} against {theirs} for {row.baseline}"
        if row.accuracy == row.baseline_accuracy:
            scored = f"tied {row.baseline} at {own}"
        yield f"Alone on {counted(row.n_scored, 'item')}, {row.model} {scored}{price}."
    yield from look_sentences(view.study, row)
    if row.kept_at_best is not None:
        yield _unlabelled(row, row.kept_at_best)
    if row.reason == "unpriced" and row.margin_shown:
        yield (
            f"On accuracy alone, it could answer {percent(row.kept_then or 0)} of items within "
            f"{_points(row.margin_shown)}{_from_threshold(row)}."
        )
    if row.reason not in ("too-few", "unlabelled", "unanswered", "seen"):
        return
    if row.margin_shown and row.kept_then:
        yield looser_margin(row)
    if (fewest := row.fewest_items) and (row.all_seen or row.n_effective < fewest):
        kind = f"{'independent ' * (row.n_effective < row.n)}{'new ' * row.all_seen}items"
        yield (
            f"Even if the two never differed, {_points(row.margin)} would take {fewest:,} {kind} "
            "at the next look."
        )
    if row.items_needed:
        more = ", besides those left out," * bool(row.n_seen)
        yield f"A study of {row.items_needed:,} such items{more} would very likely show a saving."


def looser_margin(row: VerdictRow) -> str:
    """Say what an undecided verdict would be at the least margin that the items support."""
    does = f"answer {percent(row.kept_then or 0)} of items{_from_threshold(row)}"
    saves = ""
    if (saving := row.saving_then_per_1k_usd) and (cost := row.baseline_cost_per_1k_usd):
        saves = f", and save USD {significant(saving)} per 1,000 ({percent(saving / cost)})"
    return (
        f"These items do support a margin of {_points(row.margin_shown or 0)}, at which "
        f"{row.model} could {'replace it' if row.threshold_then is None else does}{saves}."
    )


def _from_threshold(row: VerdictRow) -> str:
    return "" if row.threshold_then is None else f", at a threshold of {row.threshold_then!r}"


def _unlabelled(row: VerdictRow, at_best: float) -> str:
    one = row.open_disagreements == 1
    opening = (
        f"{counted(row.open_disagreements, 'disagreement')} still {'has' if one else 'have'} no "
        f"label, and {'it' if one else 'each'} counts as a loss."
    )
    if at_best <= row.kept:
        return f"{opening} Labels could not raise the share that {row.model} answers."
    return (
        f"{opening} At most, labels could raise the share that {row.model} answers to "
        f"{percent(at_best)}. toolkit label picks the ones that matter most."
    )


def _price(view: View, row: VerdictRow) -> str:
    own, theirs = row.cost_per_1k_usd, row.baseline_cost_per_1k_usd
    if own is None or not theirs:
        return ""
    grid, rows = view.replayed.grid, view.rows_at(ScopeKey.of(row))
    sheets = (grid.first_runs[model] for model in (row.model, row.baseline))
    retries = " with retries" * any((s.billed_usd > s.cost_usd)[rows].any() for s in sheets)
    return f", at {cost_ratio(own, theirs)} the cost{retries}" if own else ", at no cost"
