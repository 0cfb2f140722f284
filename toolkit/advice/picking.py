"""The items that are most worth labelling."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from toolkit.advice.policy import scope_at
from toolkit.advice.recommend import Advised
from toolkit.errors import BadInput
from toolkit.scores.grid import Grid
from toolkit.scores.promises.pairing import Pairing
from toolkit.scores.promises.verdicts import VerdictRow
from toolkit.scores.scopes import ScopeKey, shortest_scopes
from toolkit.stats.dice import rank
from toolkit.study.item import Item, Question


class PickedItems(NamedTuple):
    """The items chosen for a label sheet."""

    disputed: list[Item]
    """Items on which the two models disagree."""
    random: list[Item]
    still_open: int
    """How many unlabelled disagreements were not picked."""
    labels_cannot_help: bool = False
    """Whether none was picked because no label could change the verdict."""
    verdict: VerdictRow | None = None
    """The verdict whose disagreements were picked."""

    @property
    def items(self) -> list[Item]:
        return [*self.disputed, *self.random]


def pick_items(
    advised: Advised, disputed: int, random: int, raters: Collection[str] = ()
) -> PickedItems:
    """Pick up to `disputed` items on which two models disagree, and `random` more by chance."""
    grid = advised.replayed.grid
    drawn = _draw_at_random(grid, random, raters)
    if not disputed:
        return PickedItems([], drawn, 0)
    if not (leader := advised.verdict):
        raise BadInput("--pick needs two models that can disagree. Use --random K.")
    verdicts = ScopeKey.of(leader).among(advised.tables.verdicts)
    if not (verdict := next((row for row in verdicts if _labels_could_help(row, leader)), None)):
        return PickedItems(
            [], drawn, 0, labels_cannot_help=any(row.open_disagreements for row in verdicts)
        )
    cheap, baseline = grid.first_runs[verdict.model], grid.first_runs[verdict.baseline]
    pair = Pairing(grid, cheap, baseline, scope_at(grid, ScopeKey.of(verdict)), advised.mix)
    # Thresholds are tested from the highest down, so the most confident answers matter first.
    order = np.argsort(-np.nan_to_num(pair.confidence, nan=-1), kind="stable")
    drawn_keys = {item.key for item in drawn}
    disputes = {
        entry.key: entry.item for entry in grid.at(pair.rows[order][pair.open_disagreements[order]])
    }
    undrawn = [item for key, item in disputes.items() if key not in drawn_keys]
    return PickedItems(undrawn[:disputed], drawn, len(undrawn[disputed:]), verdict=verdict)


def _labels_could_help(row: VerdictRow, leader: VerdictRow) -> bool:
    """Return whether labelling the row's disagreements could improve on the leading verdict."""
    if row.reason == "constant":  # Whether a model beats a constant guess depends on labels too.
        return bool(row.open_disagreements) and not leader.advises_a_change
    if (at_best := row.kept_at_best or 0) <= row.kept:
        return False
    if row is leader or not leader.saving_per_1k_usd:
        return True
    baseline_cost_avoided = at_best * (row.baseline_cost_per_1k_usd or 0)
    return baseline_cost_avoided - (row.cost_per_1k_usd or 0) > leader.saving_per_1k_usd


def _draw_at_random(grid: Grid, count: int, raters: Collection[str]) -> list[Item]:
    """Draw `count` unlabelled items, or with `raters`, items that one of them has yet to rate.

    An item with a picked label can be drawn too, or the sample would lack the hard ones.
    """
    rows = np.concatenate([scope.rows for scope in shortest_scopes(grid) if scope.question is None])
    items = [entry.item for entry in grid.at(np.unique(rows))]
    items = [
        item for item in items if any(_needs_label(question, raters) for question in item.questions)
    ]
    return sorted(items, key=lambda item: rank(grid.study.seed, "label", item.task_set, item.id))[
        :count
    ]


def _needs_label(question: Question, raters: Collection[str]) -> bool:
    return not question.ratings.keys() >= set(raters) if raters else question.gold is None
