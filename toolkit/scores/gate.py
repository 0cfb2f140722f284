"""A gate for CI on the `results` table."""

import operator
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from toolkit.errors import BadInput, listed, suggest
from toolkit.scores.grid import Row, build_grid
from toolkit.scores.replayed import Replayed
from toolkit.scores.results import results_table
from toolkit.scores.scopes import all_scopes
from toolkit.scores.tables import ROW_KEYS

_OPERATORS: dict[str, Callable[[float, float], bool]] = {
    ">=": operator.ge,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">": operator.gt,
    "<": operator.lt,
}
_RATES = re.compile(r"(accuracy|auroc)(_low|_high)?|brier|ece|mean_confidence")
_REQUIREMENT = re.compile(
    rf"\s*(\w+)\s*({'|'.join(_OPERATORS)})\s*(-?(?:\d+\.?\d*|\.\d+)(?:[eE]-?\d+)?)\s*"
)


class Verdict(NamedTuple):
    row: Row
    requirement: str
    value: float | None
    passed: bool


def check_requirements(
    replayed: Replayed, requirements: Sequence[str], filters: Row
) -> Iterator[Verdict]:
    """`filters` holds values for the columns that identify a row. Undefined never passes."""
    replayed.require_complete()
    rows = _with_errors_counted(replayed)
    figures = [column for column in rows[0] if column not in ROW_KEYS["results"]]
    for column, wanted in filters.items():
        values = dict.fromkeys(str(row[column]) for row in rows)
        if not (rows := [row for row in rows if str(row[column]) == str(wanted)]):
            raise BadInput(
                f"{replayed.folder.path}: no row has {column} {wanted!r}. Use one of: "
                f"{listed(values, 30)}."
            )
    for requirement, column, holds, bound in [_parse(text, figures) for text in requirements]:
        for row in rows:
            value = row[column]
            yield Verdict(row, requirement, value, value is not None and holds(value, bound))


def _parse(text: str, figures: list[str]) -> tuple[str, str, Callable[[float, float], bool], float]:
    if not (match := _REQUIREMENT.fullmatch(text)):
        raise BadInput(f"Can't read --require {text!r}. Write it in quotes: 'accuracy >= 0.95'.")
    column, sign, bound = match[1], match[2], float(match[3])
    if column not in figures:
        raise BadInput(f"--require: unknown column {column!r}. {suggest(column, figures)}")
    if _RATES.fullmatch(column) and bound > 2:
        raise BadInput(f"--require: {column} runs from 0 to 1. Write {bound / 100:g}.")
    return text.strip(), column, _OPERATORS[sign], bound


def _with_errors_counted(replayed: Replayed) -> list[Row]:
    """In production a failed call is a failure, whatever the study does with it."""
    old = replayed.grid
    if old.study.scoring.provider_errors == "wrong":
        return replayed.tables["results"]
    study = replace(old.study, scoring=replace(old.study.scoring, provider_errors="wrong"))
    grid = build_grid(study, old.items, [answers.run for answers in old.runs], old.imported)
    return results_table(grid, all_scopes(grid))
