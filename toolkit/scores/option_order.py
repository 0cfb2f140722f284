"""`option_order`: whether rotating the options changes the answer. The item is the unit."""

from collections import Counter

from toolkit.replay.outcome import Outcome
from toolkit.scores.grid import Grid, Row
from toolkit.scores.scopes import level_scopes
from toolkit.stats.paired import Paired, mcnemar_p
from toolkit.stats.proportions import wilson_interval
from toolkit.study.item import Item, Key

Orders = dict[int, Outcome]
"""One item's outcomes, by rotation."""


def option_order_table(grid: Grid) -> list[Row]:
    table = []
    for model, answers in grid.first_runs.items():
        if not any(key.rotation for key in answers.run.outcomes):
            continue
        by_item: dict[Key, Orders] = {}
        for key, outcome in answers.run.outcomes.items():
            by_item.setdefault(key._replace(rotation=0), {})[key.rotation] = outcome
        for scope in level_scopes(grid):
            items = (grid.items[row] for row in scope.rows.tolist())
            asked = [
                (item, orders)
                for item in items
                if len(orders := by_item.get(item.key, {})) > 1
                and all(outcome.choice for outcome in orders.values())
            ]
            if asked:
                table.append({"model": model, **scope.columns} | _flips(asked) | _bias(asked, grid))
    return table


def _flips(asked: list[tuple[Item, Orders]]) -> Row:
    flipped = sum(len({outcome.choice for outcome in orders.values()}) > 1 for _, orders in asked)
    low, high = wilson_interval(flipped, len(asked))
    return {
        "rotations": max(len(orders) for _, orders in asked),
        "n": len(asked),
        "flipped": flipped,
        "flip_rate": flipped / len(asked),
        "low": low,
        "high": high,
    }


def _bias(asked: list[tuple[Item, Orders]], grid: Grid) -> Row:
    """A sign test for the most favoured position, with Bonferroni's correction over positions.

    An item counts for a position if that position is picked more often than it would be had the
    model stuck to any of its own answers throughout. So answers that merely vary don't count.
    """
    if grid.imported and not all(o.probabilities for _, orders in asked for o in orders.values()):
        return dict.fromkeys(("position", "position_share", "p"))  # The order is unknown.
    picks: Counter[int] = Counter()
    gains: Counter[int] = Counter()
    losses: Counter[int] = Counter()
    for item, orders in asked:
        lists = [list(o.probabilities or item.rotated(by).options) for by, o in orders.items()]
        choices = [outcome.choice or "" for outcome in orders.values()]
        picked = Counter(order.index(choice) for order, choice in zip(lists, choices))
        steady = Counter(order.index(c) for order in lists for c in choices if c in order)
        picks += picked
        for position in steady:
            excess = picked[position] * len(orders) - steady[position]
            gains[position] += excess > 0
            losses[position] += excess < 0
    best = max(sorted(picks), key=lambda position: gains[position] - losses[position])
    table = Paired(len(asked) - gains[best] - losses[best], gains[best], losses[best], 0)
    positions = max(len(item.options) for item, _ in asked)
    return {
        "position": best + 1,
        "position_share": picks[best] / picks.total(),
        "p": min(1.0, (mcnemar_p(table) or 0.0) * positions),
    }
