"""The items that are most worth labelling."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from toolkit.advice.policy import scope_at
from toolkit.advice.recommend import Advised
from toolkit.errors import BadInput
from toolkit.scores.grid import Grid
from toolkit.scores.pairing import Pairing
from toolkit.scores.scopes import Place, shortest_scopes
from toolkit.scores.verdicts import VerdictRow
from toolkit.stats.dice import rank
from toolkit.study.item import Item, Question


class Picked(NamedTuple):
    disputed: list[Item]
    random: list[Item]
    still_open: int
    in_vain: bool = False
    """Whether none was picked because no label could change the verdict."""
    verdict: VerdictRow | None = None
    """The one whose disagreements were picked."""

    @property
    def items(self) -> list[Item]:
        return [*self.disputed, *self.random]


def pick_items(
    advised: Advised, disputed: int, random: int, raters: Collection[str] = ()
) -> Picked:
    grid = advised.replayed.grid
    drawn = _drawn(grid, random, raters)
    if not disputed:
        return Picked([], drawn, 0)
    if not (leader := advised.verdict):
        raise BadInput("--pick needs two models that can disagree. Use --random K.")
    rivals = Place.of(leader).among(advised.tables.verdicts)
    if not (verdict := next((row for row in rivals if _labels_could_help(row, leader)), None)):
        return Picked([], drawn, 0, in_vain=any(row.open_disagreements for row in rivals))
    cheap, baseline = grid.first_runs[verdict.model], grid.first_runs[verdict.baseline]
    pair = Pairing(grid, cheap, baseline, scope_at(grid, Place.of(verdict)), advised.mix)
    # The walk down the thresholds meets the surest ones first.
    order = np.argsort(-np.nan_to_num(pair.confidence, nan=-1), kind="stable")
    taken = {item.key for item in drawn}
    disputes = {entry.key: entry.item for entry in grid.at(pair.rows[order][pair.open[order]])}
    rest = [item for key, item in disputes.items() if key not in taken]
    return Picked(rest[:disputed], drawn, len(rest[disputed:]), verdict=verdict)


def _labels_could_help(row: VerdictRow, leader: VerdictRow) -> bool:
    """Whether a model beats a constant guess depends on the labels too."""
    if row.reason == "constant":
        return bool(row.open_disagreements) and not leader.advises_a_change
    if (at_best := row.kept_at_best or 0) <= row.kept:
        return False
    if row is leader or not leader.saving_per_1k_usd:
        return True
    spared = at_best * (row.baseline_cost_per_1k_usd or 0)
    return spared - (row.cost_per_1k_usd or 0) > leader.saving_per_1k_usd


def _drawn(grid: Grid, count: int, raters: Collection[str]) -> list[Item]:
    """An item with a picked label can be drawn too, or the sample would lack the hard ones.

    Raters get the items that one of them has yet to rate, whether or not those have a gold.
    """
    rows = np.concatenate([scope.rows for scope in shortest_scopes(grid) if scope.question is None])
    items = [entry.item for entry in grid.at(np.unique(rows))]
    items = [item for item in items if any(_is_wanted(one, raters) for one in item.questions)]
    return sorted(items, key=lambda i: rank(grid.study.seed, "label", i.task_set, i.id))[:count]


def _is_wanted(question: Question, raters: Collection[str]) -> bool:
    return not question.ratings.keys() >= set(raters) if raters else question.gold is None
