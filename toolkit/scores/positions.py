"""The rows of a padded task set, by length and by the task's position in its padding."""

from collections.abc import Iterator
from typing import Annotated, get_args

import numpy as np

from toolkit.scores.columns import key
from toolkit.scores.grid import Grid
from toolkit.scores.scopes import Scope, pools
from toolkit.stats.summaries import Counts
from toolkit.study.item import Position

PositionName = Annotated[
    str | None,
    key(
        "Position",
        "Where the task stands in its padding, if its task set has several positions.",
        undefined="it has one position, or the row pools them",
    )._replace(null_text="(all)"),
]


def by_position(grid: Grid, rows: Counts) -> dict[str | None, Counts]:
    """Split `rows` by position, from start to end. None stands for a task set's only position."""
    positions = np.array([entry.key.position for entry in grid.at(rows)], object)
    parts = {name or None: rows[positions == name] for name in ("", *get_args(Position))}
    return {name: position_rows for name, position_rows in parts.items() if len(position_rows)}


def longer_parts(grid: Grid, scope: Scope) -> Iterator[tuple[str, Counts]]:
    """Yield a name and the rows for each longer padding of the scope's items, at each position."""
    if not isinstance(scope.padding, int):
        return
    if scope.task_set not in grid.levels:
        members = (grid.parts[name].get(scope.question, {}) for name in pools(grid)[scope.task_set])
        at_this_padding = [levels for levels in members if scope.padding in levels]
        if any(max(levels) for levels in at_this_padding):
            longest = np.concatenate([levels[max(levels)] for levels in at_this_padding])
            yield "full padding, pooled", grid.occurrences(np.sort(longest))
        return
    for level, rows in grid.parts[scope.task_set][scope.question].items():
        if level <= scope.padding:
            continue
        for position, position_rows in by_position(grid, rows).items():
            where = f", position {position}" if position else ""
            yield f"{level:,} tokens{where}", grid.occurrences(position_rows)
