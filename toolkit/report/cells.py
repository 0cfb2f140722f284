"""A table's cells as text, on the site and in the terminal."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from toolkit.report.numbers import DASH, p_value, percent, points, significant, unsigned_points
from toolkit.scores.columns import Column, Row, Unit, columns_of

_SHOWN_IF_SET = ("question", "failed", "open_disagreements")
_WRITERS: dict[Unit, Callable[[Any], str]] = {
    Unit.TEXT: str,
    Unit.FLAG: lambda flag: "yes" if flag else "no",
    Unit.DATE: lambda date: date[:16].replace("T", " "),
    Unit.COUNT: lambda count: count if isinstance(count, str) else f"{count:,}",
    Unit.TOKENS: "{:,.0f}".format,
    Unit.RATE: percent,
    Unit.SCORE: "{:.3f}".format,
    Unit.THRESHOLD: repr,  # In full: one that was rounded down would lose its guarantee.
    Unit.P: p_value,
    Unit.CHANGE: points,
    Unit.GAP: unsigned_points,
    Unit.USD: significant,
    Unit.SECONDS: significant,
    Unit.AMOUNT: significant,
}
_WORDS = {
    "reason": {
        "too-few": "too few items",
        "no-saving": "no saving",
        "constant": "no better than a constant guess",
        "worse": "shown to lose more",
        "unpriced": "a cost is unknown",
        "unanswered": "the baseline left items unanswered",
        "unlabelled": "too few labels",
        "seen": "the wording may be fitted to the items",
        "unknown": "some answers are unknown",
    },
    "analysis": {"first-attempt": "first attempts only", "both-valid": "valid answers only"},
    "standing": {
        "within": "within the margin",
        "unsettled": "not settled",
        "seen": "the wording may be fitted to the items",
        "chance": "no better than chance",
        "beyond": "beyond the margin",
        "misses": "beyond it on one label",
        "selected": "the labels are not random",
    },
    "status": {"provider_error": "provider error", "too_long": "too long"},
    "figure": {
        "mae": "error in levels",
        "brier": "Brier score",
        "ece": "ECE",
        "cost_per_1k_usd": "USD per 1,000",
        "latency_mean_s": "mean latency (s)",
    },
    "advice": {"false-alarms": "false alarms"},
}


def in_words(text: str, column: str) -> str:
    """Return one of a column's fixed values as a page says it. Downloads keep the value."""
    return _WORDS[column].get(text, text) if column in _WORDS else text


def cell_text(row: Row, name: str) -> str:
    """Return a cell as text. The low end of an interval stands for the whole interval."""
    column, value = columns_of(type(row))[name], getattr(row, name)
    if value is None:
        return column.null_text or DASH
    write = _WRITERS[column.unit]
    if column.starts_interval:
        return f"{write(value)} to {write(getattr(row, name.removesuffix('low') + 'high'))}"
    return write(value)


def chosen_columns(rows: Sequence[Row], names: str) -> dict[str, Column]:
    """Return the columns `names`, which has spaces between them.

    A name that ends in ? is kept only if the rows differ in it.
    """
    columns = columns_of(type(rows[0]))
    wanted = (varying(rows, name[:-1]) if name.endswith("?") else name for name in names.split())
    return {name: columns[name] for name in wanted if name}


def without_empty(rows: Sequence[Row], columns: dict[str, Column]) -> dict[str, Column]:
    """Return the columns that show anything but dashes and blanks."""
    return {
        name: column
        for name, column in columns.items()
        if column.null_text or any(getattr(row, name) not in (None, "") for row in rows)
    }


def varying(rows: Sequence[Row], names: str) -> str:
    """Return those of `names` that tell the rows apart or name a question, and so need a column."""

    def is_informative(name: str) -> bool:
        values = {getattr(row, name) for row in rows}
        if name == "n_effective":
            return any(getattr(row, name) != getattr(row, "n", None) for row in rows)
        return len(values) > 1 or (name in _SHOWN_IF_SET and any(values))

    return " ".join(filter(is_informative, names.split()))


def dash_reasons(rows: Sequence[Row], columns: dict[str, Column]) -> dict[str, str]:
    """Return, for each column that has a dash, what the dash means."""
    reasons = {}
    for name, column in columns.items():
        is_explained = column.starts_interval or column.null_text
        if not is_explained and any(getattr(row, name) is None for row in rows):
            reasons[name] = column.undefined.replace("`", "")
            if column.of_one_question and "question" in columns:
                reasons[name] += ", or the row covers several questions"
    return reasons


def column_blocks(widths: Mapping[str, float], keys: list[str], room: float) -> list[list[str]]:
    """Split columns into blocks that fit. Each repeats `keys`, which tell the rows apart."""
    blocks: list[list[str]] = [[]]
    for name in widths:
        crowded = sum(widths[column] for column in blocks[-1]) + widths[name] > room
        if crowded and name not in keys and set(blocks[-1]) - set(keys):
            blocks.append(list(keys))
        blocks[-1].append(name)
    return blocks


def filled(rows: Sequence[Row]) -> str:
    """Return the names of the columns that hold anything, with spaces between them."""
    return " ".join(n for n in rows[0].__struct_fields__ if any(getattr(row, n) for row in rows))


def is_text(rows: Sequence[Row], name: str) -> bool:
    """Return whether a column holds words, and so is aligned left."""
    null_text = columns_of(type(rows[0]))[name].null_text
    return bool(null_text) or any(isinstance(getattr(row, name), str) for row in rows)
