"""`option_order`: whether rotating the options, or swapping a pair, changes the answer.

Figures count items, not requests. A swapped pair's answers were relabelled when they were read, so
they can be treated like answers to rotated options.
"""

from collections import Counter, defaultdict
from typing import Annotated

import numpy as np

from toolkit.protocols.reading import Answer
from toolkit.scores.columns import COUNT, FLAG, RATE, WILSON, Column, ModelRow, P, high_end, low_end
from toolkit.scores.grid import Entry, Grid
from toolkit.scores.outcome import Outcome
from toolkit.scores.sampling import sample_of
from toolkit.scores.scopes import Scope, level_scopes, single_question_scopes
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
            "The position in the list, or in the pair, that was chosen most, from 1.",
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
    for model, answers in grid.first_runs.items():
        if not any(key.rotation for key in answers.run.outcomes):
            continue
        by_item: dict[Key, dict[int, Outcome]] = {}
        for key, outcome in answers.run.outcomes.items():
            by_item.setdefault(key.unrotated, {})[key.rotation] = outcome
        for scope in single_question_scopes(grid, level_scopes(grid)):
            asked: _Rotated = []
            rows, scored, right = [], [], []
            for row, entry in zip(scope.rows.tolist(), grid.at(scope.rows)):
                orders = _answers_by_order(entry, by_item.get(entry.key, {}))
                if len(orders) > 1 and all(answer.choice for answer in orders.values()):
                    asked.append((entry, orders))
                    rows.append(row)
                left_out = any(a.status in grid.study.scoring.left_out for a in orders.values())
                if len(orders) > 1 and grid.labelled[row] and not left_out:
                    scored.append(row)
                    right.append(all(a.choice == entry.question.gold for a in orders.values()))
            if asked and (scope.question is None or _has_an_order(asked[0][0])):
                sample, scored_sample = (
                    sample_of(grid, np.array(chosen, np.int64)) for chosen in (rows, scored)
                )
                table.append(
                    _row(model, scope, asked, sample, np.array(right, bool), scored_sample)
                )
    return table


def _has_an_order(entry: Entry) -> bool:
    return entry.question.traits.can_rotate or entry.item.swapped is not None


def _options_at(entry: Entry, rotation: int) -> list[str]:
    """Return the labels in the order in which one rotation showed them."""
    question = entry.question
    if entry.item.swapped:
        return [
            question.other_of_the_pair(label) if rotation else label for label in question.options
        ]
    return list(entry.item.rotated(rotation).questions[entry.question_index].options)


def _answers_by_order(entry: Entry, outcomes: dict[int, Outcome]) -> dict[int, Answer]:
    """Return the answer to each distinct order, by the first rotation that has that order.

    A question with few options has fewer orders than its item has rotations.
    """
    first_rotation: dict[object, int] = {}
    for rotation in sorted(outcomes):
        order = tuple(_options_at(entry, rotation)) if entry.name else rotation
        first_rotation.setdefault(order, rotation)
    return {
        rotation: outcomes[rotation].answers[entry.question_index]
        for rotation in first_rotation.values()
    }


def _row(
    model: str, scope: Scope, asked: _Rotated, sample: Sample, right: Flags, scored: Sample
) -> OptionOrderRow:
    """Return one model's row. `right` marks the `scored` items that are right in every order."""
    flips = np.array(
        [len({answer.choice for answer in orders.values()}) > 1 for _, orders in asked]
    )
    flipped, (low, high) = count(flips), wilson_bounds(*sample.effective_counts(flips))
    # Without the request, only a vector shows the order in which the options were asked.
    is_order_known = all(
        e.question.text or a.probabilities for e, orders in asked for a in orders.values()
    )
    position, position_share, p = (
        _position_bias(asked, sample) if is_order_known else (None, None, None)
    )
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


def _position_bias(asked: _Rotated, sample: Sample) -> tuple[int, float, float]:
    """Return the most favoured position, its share of the picks, and a sign test's p value.

    An item counts for a position if that position is picked more often than it would be had the
    model kept to any one of its answers throughout. So answers that merely vary don't count.
    """
    picks: Counter[int] = Counter()
    signs: defaultdict[int, Counts] = defaultdict(lambda: np.zeros(len(asked), np.int64))
    for index, (entry, orders) in enumerate(asked):
        shown = [
            list(answer.probabilities or _options_at(entry, rotation))
            for rotation, answer in orders.items()
        ]
        choices = [answer.choice or "" for answer in orders.values()]
        picked = Counter(order.index(choice) for order, choice in zip(shown, choices))
        steady = Counter(order.index(c) for order in shown for c in choices if c in order)
        picks += picked
        for position in steady:
            signs[position][index] = np.sign(picked[position] * len(orders) - steady[position])
    n_positions = max(len(entry.question.options) for entry, _ in asked)
    positions = sorted(picks)
    if asked[0][0].item.swapped:  # The option for a tie has no position in the pair.
        n_positions, positions = 2, [0, 1]
    best = max(positions, key=lambda position: int(signs[position].sum()))
    table = sample.paired(signs[best] > 0, signs[best] < 0)
    return best + 1, picks[best] / picks.total(), min(1.0, (mcnemar_p(table) or 0.0) * n_positions)
