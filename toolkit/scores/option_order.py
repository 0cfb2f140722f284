"""`option_order`: whether rotating the options changes the answer. The item is the unit."""

from collections import Counter, defaultdict
from typing import Annotated

import numpy as np

from toolkit.outcomes.outcome import Outcome
from toolkit.protocols.reading import Answer
from toolkit.scores.columns import COUNT, RATE, WILSON, Column, ModelRow, P, high_end, low_end
from toolkit.scores.grid import Entry, Grid
from toolkit.scores.sampling import sample_of
from toolkit.scores.scopes import Scope, level_scopes, of_single_questions
from toolkit.stats.paired import mcnemar_p
from toolkit.stats.proportions import wilson_bounds
from toolkit.stats.sample import Sample
from toolkit.stats.summaries import Counts, count
from toolkit.study.item import Key

_NO_ORDER = "the order of options is not known"
_Rotated = list[tuple[Entry, dict[int, Answer]]]
"""Each question with its answers, by rotation."""


class OptionOrderRow(ModelRow, kw_only=True):
    """One row for each model on each task set that was asked in several rotations."""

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
            "The place in the list that was chosen most, from 1.",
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
            rows = []
            for row, entry in zip(scope.rows.tolist(), grid.at(scope.rows)):
                orders = _by_order(entry, by_item.get(entry.key, {}))
                if len(orders) > 1 and all(answer.choice for answer in orders.values()):
                    asked.append((entry, orders))
                    rows.append(row)
            if asked and (scope.question is None or asked[0][0].question.type == "choice"):
                table.append(_row(model, scope, asked, sample_of(grid, np.array(rows))))
    return table


def _by_order(entry: Entry, outcomes: dict[int, Outcome]) -> dict[int, Answer]:
    """A narrow question has fewer orders than its item has rotations. Each counts once."""
    first: dict[object, int] = {}
    for by in sorted(outcomes):
        order = tuple(entry.item.rotated(by).questions[entry.place].options) if entry.name else by
        first.setdefault(order, by)
    return {by: outcomes[by].answers[entry.place] for by in first.values()}


def _row(model: str, scope: Scope, asked: _Rotated, sample: Sample) -> OptionOrderRow:
    flips = np.array([len({one.choice for one in orders.values()}) > 1 for _, orders in asked])
    flipped, (low, high) = count(flips), wilson_bounds(*sample.effective_counts(flips))
    # Without the request, only a vector shows the order in which the options were asked.
    in_order = all(e.question.text or a.probabilities for e, by in asked for a in by.values())
    position, position_share, p = _bias(asked, sample) if in_order else (None, None, None)
    return OptionOrderRow(
        model=model,
        **scope.columns,
        rotations=max(len(orders) for _, orders in asked),
        n=len(asked),
        flipped=flipped,
        flip_rate=flipped / len(asked),
        low=low,
        high=high,
        position=position,
        position_share=position_share,
        p=p,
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
            list(answer.probabilities or entry.item.rotated(by).questions[entry.place].options)
            for by, answer in orders.items()
        ]
        choices = [answer.choice or "" for answer in orders.values()]
        picked = Counter(order.index(choice) for order, choice in zip(lists, choices))
        steady = Counter(order.index(c) for order in lists for c in choices if c in order)
        picks += picked
        for position in steady:
            signs[position][at] = np.sign(picked[position] * len(orders) - steady[position])
    best = max(sorted(picks), key=lambda position: int(signs[position].sum()))
    table = sample.paired(signs[best] > 0, signs[best] < 0)
    positions = max(len(entry.question.options) for entry, _ in asked)
    return best + 1, picks[best] / picks.total(), min(1.0, (mcnemar_p(table) or 0.0) * positions)
