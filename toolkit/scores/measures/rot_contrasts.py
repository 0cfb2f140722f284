"""`rot_contrasts`: which kind of padding, position, model or group loses more."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import combinations
from typing import Annotated, Literal, NamedTuple

import numpy as np

from toolkit.earlier_rules import CONTRAST_CONTINUITY_CORRECTION
from toolkit.scores import columns
from toolkit.scores.columns import CHANGE, FLAG, Column, P, Row, high_end, key, low_end
from toolkit.scores.grid import Grid
from toolkit.scores.measures.comparisons import with_holm
from toolkit.scores.measures.rot import (
    NONE_VALID,
    FromFailures,
    full_padding_scopes,
    unpadded_rows,
    vanishes_if_valid,
)
from toolkit.scores.positions import by_position
from toolkit.scores.sampling import sample_of
from toolkit.scores.scopes import Scope, level_scopes
from toolkit.stats.contrasts import Changes, contrast
from toolkit.stats.summaries import Counts, Flags

MIN_ITEM_OVERLAP = 0.9
"""Two sides count as having the same items if they share this much of them."""
ContrastKind = Literal["padding", "positions", "models", "groups"]


class RotContrastRow(Row, kw_only=True):
    """One row for each contrast at full padding. Holm's method corrects each kind in each pool.

    Positions are contrasted within each task set that has several.
    """

    kind: Annotated[ContrastKind, key("Kind", "`padding`, `positions`, `models` or `groups`.")]
    a: Annotated[str, key("A", "A kind of padding, a position, a model or a group.")]
    b: Annotated[str, key("B", "The other.")]
    model: Annotated[
        str | None,
        key(
            "Model",
            "The model that it is about.",
            undefined="it is about several models",
        )._replace(null_text="(all)"),
    ]
    task_set: Annotated[str, key("Task set", "A pool, or a task set.")]
    question: columns.QuestionName = None
    difference: Annotated[
        float, Column("Difference (points)", CHANGE, "The change of `a` minus that of `b`.")
    ]
    low: Annotated[float, low_end("a normal test with a variance by item or cluster", CHANGE, "")]
    high: Annotated[float, high_end(CHANGE, "")]
    p: Annotated[float | None, Column("p", P, "By the same test.", columns.UNSHARED)]
    p_holm: columns.Holm = None
    same_items: Annotated[
        bool, Column("Same items", FLAG, "If not, the tasks differ as well as what is contrasted.")
    ]
    difference_if_valid: Annotated[
        float | None,
        Column(
            "Difference without failures", CHANGE, "On items valid at both lengths.", NONE_VALID
        ),
    ] = None
    p_if_valid: Annotated[
        float | None, Column("p without failures", P, "By the same test, on those.", NONE_VALID)
    ] = None
    from_failures: FromFailures = False


class _Side(NamedTuple):
    """One side of a contrast: its changes on all scored items, and on those with valid answers."""

    scored: Changes
    valid: Changes


class _ScopeChanges:
    """Each model's changes from no padding, in one scope."""

    def __init__(self, grid: Grid, scope: Scope, unpadded: Counts, rules: int) -> None:
        is_corrected = CONTRAST_CONTINUITY_CORRECTION.applies_to(rules)
        self.contrast = partial(contrast, continuity_correction=is_corrected)
        self.name, rows = scope.task_set, scope.rows[unpadded[scope.rows] >= 0]
        kinds = {task.name: task.pad_with for task in grid.study.tasks}
        self._kinds = np.array([kinds[entry.key.task_set] for entry in grid.at(rows)], object)
        self._positions = np.array([entry.key.position for entry in grid.at(rows)], object)
        self._sums, before = sample_of(grid, rows).cluster_sums, unpadded[rows]
        self.cluster_size = int(grid.cluster_sizes[rows].sum()) / len(rows)
        self.positions_per_item = len(np.unique(rows)) / len(np.unique(before))
        runs = grid.first_runs.items()
        self._scored = {m: s.scored[rows] & s.scored[before] for m, s in runs}
        self._valid = {m: self._scored[m] & s.valid[rows] & s.valid[before] for m, s in runs}
        self._gains = {m: s.correct[rows].astype(np.int64) - s.correct[before] for m, s in runs}

    def side(self, models: Sequence[str], padding: str = "", position: str = "") -> _Side:
        """Return the models' summed changes, for one kind of padding or one position if given."""
        chosen = self._kinds == padding if padding else True
        chosen = self._positions == position if position else chosen

        def changes(counted: dict[str, Flags]) -> Changes:
            gains = np.sum([self._gains[m] * counted[m] for m in models], 0)
            pairs = np.sum([counted[m] for m in models], 0)
            return Changes(*(self._sums(values * chosen) for values in (gains, pairs)))

        return _Side(changes(self._scored), changes(self._valid))


def rot_contrasts_table(grid: Grid, rules: int) -> list[RotContrastRow]:
    """Return the contrasts in each pool at full padding, then those between positions.

    A study with no pool uses its last padded scope instead.
    """
    scopes = (
        list(full_padding_scopes(grid))
        or [s for s in level_scopes(grid) if s.padding and s.question is None][-1:]
    )
    unpadded = unpadded_rows(grid) if scopes else np.zeros(0, np.int64)
    models, groups = list(grid.first_runs), dict[str, list[str]]()
    for model in (model for model in grid.study.models if model.group):
        groups.setdefault(model.group or "", []).append(model.name)
    table = []
    for scope in (s for s in scopes if s.question is None and (unpadded[s.rows] >= 0).any()):
        changes = _ScopeChanges(grid, scope, unpadded, rules)
        table += with_holm(list(_by_padding(changes, models)))
        table += with_holm(list(_between(changes, "groups", groups)))
        table += with_holm(list(_between(changes, "models", {model: [model] for model in models})))
    for name, levels in grid.levels.items():
        rows = grid.occurrences(levels[max(levels)])
        positions = list(filter(None, by_position(grid, rows)))
        if positions and (unpadded[rows] >= 0).any():
            changes = _ScopeChanges(grid, Scope(name, None, max(levels), rows), unpadded, rules)
            table += with_holm(list(_by_position(changes, models, positions)))
    return table


def _by_position(
    changes: _ScopeChanges, models: list[str], positions: list[str]
) -> Iterator[RotContrastRow]:
    for model in models:
        sides = {position: changes.side([model], position=position) for position in positions}
        yield from _rows(changes, "positions", sides, model)


def _by_padding(changes: _ScopeChanges, models: list[str]) -> Iterator[RotContrastRow]:
    # None stands for all the models together.
    for model in [None, *models] if len(models) > 1 else [models[0]]:
        sides = {
            kind: changes.side([model] if model else models, kind)
            for kind in ("look-alike", "filler")
        }
        yield from _rows(changes, "padding", sides, model)


def _between(
    changes: _ScopeChanges, kind: ContrastKind, members: dict[str, list[str]]
) -> Iterator[RotContrastRow]:
    sides = {name: changes.side(models) for name, models in members.items()}
    return _rows(changes, kind, sides, None)


def _rows(
    changes: _ScopeChanges, kind: ContrastKind, sides: dict[str, _Side], model: str | None
) -> Iterator[RotContrastRow]:
    """Yield a contrast for each pair of sides that have items."""
    # The variance adds imaginary clusters, which hold each item at every position of a side.
    size = changes.cluster_size * (1 if kind == "positions" else changes.positions_per_item)
    for a, b in combinations([name for name, side in sides.items() if side.scored.pairs.any()], 2):
        has_a, has_b = sides[a].scored.pairs > 0, sides[b].scored.pairs > 0
        row = RotContrastRow(
            kind=kind,
            a=a,
            b=b,
            model=model,
            task_set=changes.name,
            **changes.contrast(sides[a].scored, sides[b].scored, size)._asdict(),
            same_items=bool((has_a & has_b).sum() >= MIN_ITEM_OVERLAP * (has_a | has_b).sum()),
        )
        if sides[a].valid.pairs.any() and sides[b].valid.pairs.any():
            if_valid = changes.contrast(sides[a].valid, sides[b].valid, size)
            row.difference_if_valid, row.p_if_valid = if_valid.difference, if_valid.p
        has_failures = any(
            (side.valid.pairs < side.scored.pairs).any() for side in (sides[a], sides[b])
        )
        row.from_failures = has_failures and vanishes_if_valid(
            row.difference, row.difference_if_valid, row.p_if_valid
        )
        yield row
