"""What padding did, in plain sentences. Any claim of a change rests on `p_holm`."""

from collections.abc import Iterator

from toolkit.errors import listed
from toolkit.report.numbers import MINUS, points, significant
from toolkit.report.view import View
from toolkit.scores.comparisons import is_significant
from toolkit.scores.rot import RotRow
from toolkit.scores.scopes import Place


def headline_rot(view: View) -> list[RotRow]:
    """The changes at full padding in the study's first pool, or else in all its task sets."""
    for name in [*(pool.name for pool in view.study.pools), "all"]:
        if rows := Place(name, "full").among(view.tables.rot):
            return rows
    wholes = [row for row in view.tables.rot if row.question is None]
    return Place.of(wholes[-1]).among(wholes) if wholes else []


def _change(row: RotRow) -> float:
    return row.change if row.mae_change is None else row.mae_change


def _size(row: RotRow) -> str:
    if row.mae_change is None:
        return f"{points(row.change)} points"
    return f"{'+' * (row.mae_change > 0)}{significant(row.mae_change)} levels"


def _interval(row: RotRow) -> str:
    low, high = row.interval
    if low is None or high is None or row.mae_change is not None:
        return ""
    return f" (95% interval {points(low)} to {points(high)})"


def rot_findings(view: View) -> Iterator[str]:
    if not (rows := headline_rot(view)):
        return
    where = view.name(rows[0])
    if any(row.question for row in view.tables.rot):
        where = f"whole items of {where}"
    figure = "accuracy" if rows[0].mae_change is None else "the mean error"
    moved = sorted(filter(is_significant, rows), key=_change)
    for verb, sign in (("fell", -1), ("rose", 1)):
        if models := [row for row in moved if _change(row) * sign > 0]:
            sizes = listed(f"{row.model} ({_size(row).lstrip('+' + MINUS)})" for row in models)
            yield f"On {where}, {figure} {verb} significantly from its unpadded level for {sizes}."
    if not moved:
        largest = max(rows, key=lambda row: abs(_change(row)))
        yield (
            f"On {where}, no change from unpadded {figure.removeprefix('the ')} is significant "
            "after Holm's correction, which does not rule one out. The largest was "
            f"{_size(largest)}{_interval(largest)}, for {largest.model}."
        )
    elif steady := [row.model for row in rows if row not in moved]:
        yield f"For {listed(steady)}, a change is neither shown nor ruled out."
    yield from _rot_by_question(view, Place.of(rows[0]))
    warned = {row.model for row in view.tables.warnings if row.kind == "input-cut"}
    if cut := [model for model in view.models if model in warned]:
        yield f"The input of {listed(cut)} was probably cut, so a loss there is not context rot."


def _rot_by_question(view: View, whole: Place) -> Iterator[str]:
    """Whole items can hold steady while one of their questions does not."""
    moved = [
        f"{row.model} on {row.question} ({_size(row)})"
        for row in filter(is_significant, view.tables.rot)
        if row.question and Place(row.task_set, row.padding) == whole
    ]
    if moved:
        yield f"By question, padding made a significant change for {listed(moved)}."
