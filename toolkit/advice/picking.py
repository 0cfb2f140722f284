"""The items that are most worth labelling."""

from typing import NamedTuple

import numpy as np

from toolkit.advice.recommend import Advised
from toolkit.errors import BadInput
from toolkit.scores.grid import Grid
from toolkit.scores.pairing import Pairing
from toolkit.scores.scopes import Scope, shortest_scopes
from toolkit.scores.verdicts import VerdictRow
from toolkit.stats.dice import rank
from toolkit.study.item import Item


class Picked(NamedTuple):
    disputed: list[Item]
    random: list[Item]
    still_open: int
    in_vain: bool = False
    """Whether none was picked because no label could change the verdict."""

    @property
    def items(self) -> list[Item]:
        return [*self.disputed, *self.random]


def pick_items(advised: Advised, disputed: int, random: int) -> Picked:
    grid = advised.replayed.grid
    wholes = [scope.rows for scope in shortest_scopes(grid) if scope.question is None]
    scope = Scope("", None, 0, np.concatenate(wholes))
    drawn = _drawn(grid, scope, random)
    if not disputed:
        return Picked([], drawn, 0)
    if not (verdict := advised.verdict):
        raise BadInput("--pick needs two models that can disagree. Use --pick 0 --random K.")
    own = [row for row in advised.tables.verdicts if row.model == verdict.model]
    if any(row.open_disagreements for row in own) and not any(map(_labels_could_help, own)):
        return Picked([], drawn, 0, in_vain=True)
    pair = Pairing(grid, grid.first_runs[verdict.model], grid.first_runs[verdict.baseline], scope)
    # The walk down the thresholds meets the surest ones first.
    order = np.argsort(-np.nan_to_num(pair.confidence, nan=-1), kind="stable")
    taken = {item.key for item in drawn}
    rest = [e.item for e in grid.at(pair.rows[order][pair.open[order]]) if e.key not in taken]
    return Picked(rest[:disputed], drawn, len(rest[disputed:]))


def _labels_could_help(row: VerdictRow) -> bool:
    """Whether a model beats a constant guess depends on the labels too."""
    return row.reason == "constant" or (row.kept_at_best or 0) > row.kept


def _drawn(grid: Grid, scope: Scope, count: int) -> list[Item]:
    """An item with a picked label can be drawn too, or the sample would lack the hard ones."""
    items = [entry.item for entry in grid.at(scope.rows[~grid.labelled[scope.rows]])]
    return sorted(items, key=lambda i: rank(grid.study.seed, "label", i.task_set, i.id))[:count]
