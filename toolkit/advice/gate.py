"""A gate for CI on the figures of a model, or of one of its labels."""

import operator
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, get_args

import numpy as np
from msgspec.structs import replace

from toolkit.errors import BadInput, listed, suggest
from toolkit.replayer.replayed import Replayed
from toolkit.scores.columns import CHANGE, FLAG, RATE, SCORE, TEXT, Column, ModelRow, columns_of
from toolkit.scores.grid import Grid, build_grid
from toolkit.scores.measures.judges import JudgeRow, Standing, judges_table
from toolkit.scores.measures.mistakes import LabelRow, labels_table
from toolkit.scores.measures.option_order import OptionOrderRow, option_order_table
from toolkit.scores.measures.ordinal import OrdinalRow, is_score, ordinal_table
from toolkit.scores.measures.rates import RateRow, rates_table
from toolkit.scores.measures.results import RESAMPLED_COLUMNS, ResultRow, results_table
from toolkit.scores.sampling import Mix
from toolkit.scores.scopes import ScopeKey, all_scopes, shortest_scopes, single_question_scopes
from toolkit.study.mix import check_prevalence
from toolkit.study.schema import ALL

_OPERATORS: dict[str, Callable[[Any, Any], bool]] = {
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
_STANDING_REQUIREMENT = re.compile(r"\s*standing\s*(==|!=)\s*(\w+)\s*")

_LABEL_COLUMNS = columns_of(RateRow) | columns_of(LabelRow)
# Maps a requirement's name to a column of `option_order`, where `low` alone would be unclear.
_OPTION_ORDER_NAMES = {
    name: name for name in columns_of(OptionOrderRow) if name.startswith(("flip", "steady"))
}
_OPTION_ORDER_NAMES |= {"flip_rate_low": "low", "flip_rate_high": "high"}
_MODEL_COLUMNS = {
    name: columns_of(OptionOrderRow)[column] for name, column in _OPTION_ORDER_NAMES.items()
}
_MODEL_COLUMNS |= columns_of(JudgeRow) | columns_of(OrdinalRow) | columns_of(ResultRow)
_Parsed = tuple[str, str, Callable[[Any, Any], bool], float | str]
"""A requirement's text, column, comparison and bound."""


class Check(NamedTuple):
    """The result of one requirement on one row."""

    row: ResultRow
    requirement: str
    value: float | str | None
    passed: bool


def check_requirements(
    replayed: Replayed,
    requirements: Sequence[str],
    filters: Mapping[str, object],
    label: str | None = None,
    prevalence: float | None = None,
) -> Iterator[Check]:
    """Yield the result of each requirement on each row. An undefined value never passes.

    `filters` holds values for the columns that identify a row.
    """
    replayed.require_complete()
    grid = _with_errors_counted(replayed.grid)
    resample = any(name in text for text in requirements for name in RESAMPLED_COLUMNS)
    rows = results_table(grid, all_scopes(grid), resample=resample)
    for name, wanted in filters.items():
        known = dict.fromkeys(value for row in rows for value in _filter_values(grid, row, name))
        if not (rows := [row for row in rows if str(wanted) in _filter_values(grid, row, name)]):
            raise BadInput(
                f"{replayed.folder.path}: no row has {name} {wanted!r}. Use one of: "
                f"{listed(known, 30)}."
            )
    mix = _mix(replayed, filters, label, prevalence)
    columns = _LABEL_COLUMNS if label else _MODEL_COLUMNS
    figures = {
        name: column
        for name, column in columns.items()
        if not column.key and column.unit not in (TEXT, FLAG)
    }
    parsed = [
        (not label and _parse_standing(text)) or _parse(text, figures) for text in requirements
    ]
    for requirement, name, holds, bound in parsed:
        found = (
            _label_values(grid, rows, name, label, mix)
            if label
            else _model_values(grid, rows, name)
        )
        if not (values := list(found)):
            raise BadInput(f"--require: none of these rows can have {name}. Choose a --question.")
        for row, value in values:
            yield Check(row, requirement, value, value is not None and holds(value, bound))


def _mix(
    replayed: Replayed, filters: Mapping[str, object], label: str | None, prevalence: float | None
) -> Mix:
    """Return the study's mix, with `prevalence` as the label's share if it is given."""
    settings = replayed.grid.study.recommend
    if prevalence:
        question = str(filters.get("question", ALL))
        settings = replace(settings, positive=label, prevalence=prevalence, question=question)
        check_prevalence(settings, replayed.grid.items, "--prevalence")
    return Mix(replayed.grid, settings)


def assumed_share(
    replayed: Replayed,
    filters: Mapping[str, object],
    label: str,
    prevalence: float | None,
    row: ResultRow,
) -> str:
    """Say which share of the label the row's figures assume, and where that comes from."""
    grid, mix = replayed.grid, _mix(replayed, filters, label, prevalence)
    [rows] = (scope.rows for scope in shortest_scopes(grid) if scope.key == ScopeKey.of(row))
    rows = rows[grid.labelled[rows]]
    has_label = np.array([entry.question.gold == label for entry in grid.at(rows)], bool)
    share = mix.sample(rows).share(has_label) or 0
    if mix.applies_to(rows):
        return f"weighted to a share of {share:.3g}"
    return f"at the sample's own share of {share:.3g}, which --prevalence replaces"


def _filter_values(grid: Grid, row: ResultRow, column: str) -> list[str]:
    """Return the values of a filter on `column` that select this row.

    A task set's only question has no rows of its own, so its name selects the whole item's.
    """
    if (value := getattr(row, column)) is not None:
        return [str(value)]
    if len(parts := grid.parts.get(row.task_set, {})) != 1:
        return [ALL]
    return [ALL, grid.entries[parts[None][int(row.padding)][0]].question.name]


def _model_values(
    grid: Grid, rows: list[ResultRow], name: str
) -> Iterator[tuple[ResultRow, float | None]]:
    """Yield each row to which the column `name` applies, with its value."""
    scopes = all_scopes(grid)
    # A score has a kappa with or without raters.
    has_raters = any(entry.question.ratings for entry in grid.entries)
    if name in _OPTION_ORDER_NAMES:
        yield from _first_run_values(
            grid, rows, option_order_table(grid), _OPTION_ORDER_NAMES[name], "swap or rotations"
        )
        return
    if (
        name not in columns_of(ResultRow)
        and name in columns_of(JudgeRow)
        and (has_raters or name not in columns_of(OrdinalRow))
    ):
        yield from _first_run_values(grid, rows, judges_table(grid), name, "raters")
        return
    if name in columns_of(ResultRow):
        if columns_of(ResultRow)[name].of_one_question:
            scopes = single_question_scopes(grid, scopes)
        found = {(row.model, row.run, ScopeKey.of(row)): getattr(row, name) for row in rows}
    else:
        scopes = [scope for scope in scopes if is_score(grid, scope)]
        ordinal = ordinal_table(grid, scopes, with_failures=True)
        found = {(row.model, row.run, ScopeKey.of(row)): getattr(row, name) for row in ordinal}
    scope_keys = {scope.key for scope in scopes}
    for row in (row for row in rows if ScopeKey.of(row) in scope_keys):
        yield row, found.get((row.model, row.run, ScopeKey.of(row)))


def _first_run_values(
    grid: Grid, rows: list[ResultRow], table: Sequence[ModelRow], name: str, needs: str
) -> Iterator[tuple[ResultRow, float | None]]:
    """Yield each row with its value from `table`, which covers first runs in some scopes."""
    if not table:
        raise BadInput(f"--require: this recording has no such figure, which needs {needs}.")
    found = {(row.model, ScopeKey.of(row)): getattr(row, name) for row in table}
    scope_keys = {scope_key for _, scope_key in found}
    for row in rows:
        if ScopeKey.of(row) in scope_keys and row.run == grid.first_runs[row.model].run.number:
            yield row, found.get((row.model, ScopeKey.of(row)))


def is_true_rate(requirement: str) -> bool:
    """Return whether the requirement is about `rates`, which no mix or prevalence weights."""
    return _parse(requirement, _LABEL_COLUMNS)[1] not in columns_of(LabelRow)


def _label_values(
    grid: Grid, rows: list[ResultRow], name: str, label: str, mix: Mix
) -> Iterator[tuple[ResultRow, float | None]]:
    """Yield each row with the label's value, for first runs at the shortest padding."""
    options = {
        scope.key: {option for entry in grid.at(scope.rows) for option in entry.question.options}
        for scope in shortest_scopes(grid)
    }
    rows = [row for row in rows if row.run == grid.first_runs[row.model].run.number]
    known = sorted({option for row in rows for option in options.get(ScopeKey.of(row), ())})
    if label not in known:
        hint = suggest(label, known) if known else "Choose a task set, at its shortest padding."
        raise BadInput(f"--label: these rows have no label {label!r}. {hint}")
    if name not in columns_of(LabelRow):
        rates = [row for row in rates_table(grid) if row.label == label]
        yield from _first_run_values(grid, rows, rates, name, "both labelled and unlabelled items")
        return
    found = {
        (r.model, ScopeKey.of(r)): getattr(r, name)
        for r in labels_table(grid, mix)
        if r.label == label
    }
    for row in (row for row in rows if label in options.get(ScopeKey.of(row), ())):
        yield row, found.get((row.model, ScopeKey.of(row)))


def _parse_standing(text: str) -> _Parsed | None:
    """Parse a requirement on a judge's standing, the only one that compares words."""
    if not (match := _STANDING_REQUIREMENT.fullmatch(text)):
        return None
    if match[2] not in (known := get_args(Standing)):
        raise BadInput(f"--require: there is no standing {match[2]!r}. {suggest(match[2], known)}")
    return text.strip(), "standing", _OPERATORS[match[1]], match[2]


def _parse(text: str, figures: dict[str, Column]) -> _Parsed:
    if not (match := _REQUIREMENT.fullmatch(text)):
        raise BadInput(f"Can't read --require {text!r}. Write it in quotes: 'accuracy >= 0.95'.")
    name, sign, bound = match[1], match[2], float(match[3])
    if name not in figures:
        is_label_column = name in _LABEL_COLUMNS
        hint = (
            "It is a figure of one label, so give --label."
            if is_label_column
            else suggest(name, figures)
        )
        raise BadInput(f"--require: unknown column {name!r}. {hint}")
    if figures[name].unit in (RATE, SCORE) and bound > 2:
        raise BadInput(f"--require: {name} runs from 0 to 1. Write {bound / 100:g}.")
    if figures[name].unit == CHANGE and abs(bound) >= 1:
        raise BadInput(f"--require: {name} is a share, and not points. Write {bound / 100:g}.")
    return text.strip(), name, _OPERATORS[sign], bound


def _with_errors_counted(old: Grid) -> Grid:
    """Return the grid with failed calls counted as wrong, as they would be in production."""
    if not old.study.scoring.left_out:
        return old
    scoring = replace(old.study.scoring, provider_errors="wrong", too_long="wrong")
    return build_grid(replace(old.study, scoring=scoring), old.items, old.runs)
