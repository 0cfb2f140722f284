"""A gate for CI on the `results` table."""

import operator
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from toolkit.errors import BadInput, listed, suggest
from toolkit.replayer.replayed import Replayed
from toolkit.scores.columns import RATE, SCORE, Column, columns_of
from toolkit.scores.grid import build_grid
from toolkit.scores.results import ResultRow, results_table
from toolkit.scores.scopes import all_scopes

_OPERATORS: dict[str, Callable[[float, float], bool]] = {
    ">=": operator.ge,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">": operator.gt,
    "<": operator.lt,
}
_REQUIREMENT = re.compile(
    rf"\s*(\w+)\s*({'|'.join(_OPERATORS)})\s*(-?(?:\d+\.?\d*|\.\d+)(?:[eE]-?\d+)?)\s*"
)


class Check(NamedTuple):
    row: ResultRow
    requirement: str
    value: float | None
    passed: bool


def check_requirements(
    replayed: Replayed, requirements: Sequence[str], filters: Mapping[str, object]
) -> Iterator[Check]:
    """`filters` holds values for the columns that identify a row. Undefined never passes."""
    replayed.require_complete()
    rows = _with_errors_counted(replayed)
    for name, wanted in filters.items():
        values = dict.fromkeys(str(getattr(row, name)) for row in rows)
        if not (rows := [row for row in rows if str(getattr(row, name)) == str(wanted)]):
            raise BadInput(
                f"{replayed.folder.path}: no row has {name} {wanted!r}. Use one of: "
                f"{listed(values, 30)}."
            )
    figures = {name: column for name, column in columns_of(ResultRow).items() if not column.key}
    for requirement, name, holds, bound in [_parse(text, figures) for text in requirements]:
        for row in rows:
            value = getattr(row, name)
            yield Check(row, requirement, value, value is not None and holds(value, bound))


def _parse(
    text: str, figures: dict[str, Column]
) -> tuple[str, str, Callable[[float, float], bool], float]:
    if not (match := _REQUIREMENT.fullmatch(text)):
        raise BadInput(f"Can't read --require {text!r}. Write it in quotes: 'accuracy >= 0.95'.")
    name, sign, bound = match[1], match[2], float(match[3])
    if name not in figures:
        raise BadInput(f"--require: unknown column {name!r}. {suggest(name, figures)}")
    if figures[name].unit in (RATE, SCORE) and bound > 2:
        raise BadInput(f"--require: {name} runs from 0 to 1. Write {bound / 100:g}.")
    return text.strip(), name, _OPERATORS[sign], bound


def _with_errors_counted(replayed: Replayed) -> list[ResultRow]:
    """In production a failed call is a failure, whatever the study does with it."""
    old = replayed.grid
    if old.study.scoring.provider_errors == "wrong":
        return replayed.tables.results
    study = replace(old.study, scoring=replace(old.study.scoring, provider_errors="wrong"))
    grid = build_grid(study, old.items, old.runs)
    return results_table(grid, all_scopes(grid))
