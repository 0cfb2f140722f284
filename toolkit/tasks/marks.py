"""Options that are each marked 1 or 0, as in TruthfulQA and BIG-bench."""

from string import ascii_uppercase
from typing import Any, NamedTuple

from toolkit.readers.formats import json_cell
from toolkit.readers.tables import trim


class MarkedOptions(NamedTuple):
    """A row's options, and those of them that are marked 1."""

    options: dict[str, str]
    """The options' texts, by letter."""
    right: list[str]


def marked_options(options: Any, marks: Any) -> MarkedOptions | None:
    """Read options and their marks, or return None if the values have another form.

    They may be two lists of one length, or one object that maps each text to its mark.
    """
    if isinstance(options, dict) and options == marks:
        options, marks = list(options), list(options.values())
    if not (isinstance(options, list) and isinstance(marks, list)):
        return None
    if not 1 < len(options) == len(marks) or not _are_marks(marks) or _are_marks(options):
        return None
    # Published sets have a few blank options, which no model should be offered.
    kept = [(text, mark) for o, mark in zip(options, marks) if (text := trim(json_cell(o))) or mark]
    labels = ascii_uppercase if len(kept) <= 26 else map(str, range(1, len(kept) + 1))
    lettered = dict(zip(labels, kept))
    return MarkedOptions(
        {label: text for label, (text, _) in lettered.items()},
        [label for label, (_, mark) in lettered.items() if mark],
    )


def _are_marks(values: list[Any]) -> bool:
    return all(value in (0, 1) for value in values)
