"""`option_order`: whether rotating the options, or swapping a pair, changes the answer.

The item is the unit. A swapped pair's answer was relabelled, so it reads as one to rotated options.
"""

from collections import Counter, defaultdict
from typing import Annotated

import numpy as np

from toolkit.outcomes.outcome import Outcome
from toolkit.protocols.reading import Answer
from toolkit.scores.columns import COUNT, FLAG, RATE, WILSON, Column, ModelRow, P, high_end, low_end
from toolkit.scores.grid import Entry, Grid
from toolkit.scores.sampling import sample_of
from toolkit.scores.scopes import Scope, level_scopes, of_single_questions
from toolkit.stats.paired import mcnemar_p
from toolkit.stats.proportions import wilson_bounds
from toolkit.stats.sample import Sample
from toolkit.stats.summaries import Counts, Flags, count, share
from toolkit.study.item import Key

_NO_ORDER = "the order of options is not known"
_NO_GOLD = "no item has a gold"
_Rotated = list[tuple[Entry, dict[int, Answer]]]
"""Each question with its answers, by rotation."""


class OptionOrderRow(ModelRow, kw_only=True):
    """One row for each model on each task set that was asked in several orders."""

    swapped: Annotated[
        bool, Column("Swapped", FLAG, "Whether a pair's candidates moved, and not the options.")
    ]
    rotations: Annotated[int, Column("Rotations", COUNT, "The most orders that an item had.")]
    n: Annotated[int, Column("Items", COUNT, "The items with a valid answer in every order.")]
    flipped: Annotated[int, Column("Flipped", COUNT, "Those whose answer differs between orders.")]
    flip_rate: Annotated[float, Column("Flip rate", RATE, "`flipped` over `n`.")]
    low: Annotated[float, low_end(WILSON, RATE, "")]
    high: Annotated[float, high_end(RATE, "")]
    position: Annotated[
        int | None,
        Column(
            "Most favoured position",
            COUNT,
            "The place in the list, or in the pair, that was chosen most, from 1.",
            _NO_ORDER,
        ),
    ]
    position_share: Annotated[
        float | None,
        Column("Picks there", RATE, "The share of all picks that are there.", _NO_ORDER),
    ]
    p: Annotated[
        float | None,
        Column(
            "p",
            P,
            "A sign test over items for that position, Bonferroni-corrected.",
            "it could not be tested",
        ),
    ]
    steady_accuracy: Annotated[
        float | None,
        Column(
            "Right in every order",
            RATE,
            "Accuracy when all orders must agree: a flip or a failure counts as wrong.",
            _NO_GOLD,
        ),
    ]
    steady_accuracy_low: Annotated[float | None, low_end(WILSON, RATE, _NO_GOLD)]
    steady_accuracy_high: Annotated[float | None, high_end(RATE, _NO_GOLD)]


def option_order_table(grid: Grid) -> list[OptionOrderRow]:
    table = []
    for model, sheet in grid.first_runs.items():
        if not any(key.rotation for key in sheet.run.outcomes):
            continue
        by_item: dict[Key, dict[int, Outcome]] = {}
        for key, outcome in sheet.run.outcomes.items():
            by_item.setdefault(key._replace(rotation=0), {})[key.rotation] = outcome
        for scope in of_single_questions(grid, level_scopes(grid)):
            asked: _Rotated = []
            rows, scored, right = [], [], []
            for row, entry in zip(scope.rows.tolist(), grid.at(scope.rows)):
                orders = _by_order(entry, by_item.get(entry.key, {}))
                if len(orders) > 1 and all(answer.choice for answer in orders.values()):
                    asked.append((entry, orders))
                    rows.append(row)
                left_out = any(a.status in grid.study.scoring.left_out for a in orders.values())
                if len(orders) > 1 and grid.labelled[row] and not left_out:
                    scored.append(row)
                    right.append(all(a.choice == entry.question.gold for a in orders.values()))
            if asked and (scope.question is None or _has_an_order(asked[0][0])):
                sample, part = (
                    sample_of(grid, np.array(some, np.int64)) for some in (rows, scored)
                )
                table.append(_row(model, scope, asked, sample, np.array(right, bool), part))
    return table


def _has_an_order(entry: Entry) -> bool:
    return entry.question.traits.can_rotate or entry.item.swapped is not None


def _options_at(entry: Entry, by: int) -> list[str]:
    """Return the labels in the order of the places that they had in one rotation."""
    question = entry.question
    if entry.item.swapped:
        return [question.other_of_the_pair(label) if by else label for label in question.options]
    return list(entry.item.rotated(by).questions[entry.place].options)


def _by_order(entry: Entry, outcomes: dict[int, Outcome]) -> dict[int, Answer]:
    """A narrow question has fewer orders than its item has rotations. Each counts once."""
    first: dict[object, int] = {}
    for by in sorted(outcomes):
        order = tuple(_options_at(entry, by)) if entry.name else by
        first.setdefault(order, by)
    return {by: outcomes[by].answers[entry.place] for by in first.values()}


def _row(
    model: str, scope: Scope, asked: _Rotated, sample: Sample, right: Flags, scored: Sample
) -> OptionOrderRow:
    """`right` says which of the `scored` items are right in every order."""
    flips = np.array([len({one.choice for one in orders.values()}) > 1 for _, orders in asked])
    flipped, (low, high) = count(flips), wilson_bounds(*sample.effective_counts(flips))
    # Without the request, only a vector shows the order in which the options were asked.
    in_order = all(e.question.text or a.probabilities for e, by in asked for a in by.values())
    position, position_share, p = _bias(asked, sample) if in_order else (None, None, None)
    steady = scored.interval(right)
    return OptionOrderRow(
        model=model,
        **scope.columns,
        swapped=asked[0][0].item.swapped is not None,
        rotations=max(len(orders) for _, orders in asked),
        n=len(asked),
        flipped=flipped,
        flip_rate=flipped / len(asked),
        low=low,
        high=high,
        position=position,
        position_share=position_share,
        p=p,
        steady_accuracy=share(count(right), len(right)),
        steady_accuracy_low=steady.low,
        steady_accuracy_high=steady.high,
    )


def _bias(asked: _Rotated, sample: Sample) -> tuple[int, float, float]:
    """The most favoured position, its share of the picks, and a sign test for it.

    An item counts for a position if that position is picked more often than it would be had the
    model stuck to any of its own answers throughout. So answers that merely vary don't count.
    """
    picks: Counter[int] = Counter()
    signs: defaultdict[int, Counts] = defaultdict(lambda: np.zeros(len(asked), np.int64))
    for at, (entry, orders) in enumerate(asked):
        lists = [
            list(answer.probabilities or _options_at(entry, by)) for by, answer in orders.items()
        ]
        choices = [answer.choice or "" for answer in orders.values()]
        picked = Counter(order.index(choice) for order, choice in zip(lists, choices))
        steady = Counter(order.index(c) for order in lists for c in choices if c in order)
        picks += picked
        for position in steady:
            signs[position][at] = np.sign(picked[position] * len(orders) - steady[position])
    positions = max(len(entry.question.options) for entry, _ in asked)
    places = sorted(picks)
    if asked[0][0].item.swapped:  # A tie is no place.
        positions, places = 2, [0, 1]
    best = max(places, key=lambda position: int(signs[position].sum()))
    table = sample.paired(signs[best] > 0, signs[best] < 0)
    return best + 1, picks[best] / picks.total(), min(1.0, (mcnemar_p(table) or 0.0) * positions)
