"""Reading amounts as people and spreadsheets write them."""

import re
import unicodedata
from typing import Literal

from toolkit.errors import BadInput, excerpt

UNKNOWN = ("", "na", "n/a", "nan", "null", "none")  # R, pandas and databases write these.
NumberKind = Literal["plain", "count", "usd", "probability"]
_UPPER_BOUND = 1e15
_PLAIN_NUMBER = re.compile(r"[0-9]{1,14}(\.[0-9]+)?(e-[0-9]+)?")
"""Matches a number as programs write it, which needs none of the other steps."""


def read_number(cell: str, kind: NumberKind, what: str) -> float | None:
    """Return the cell's number, or None if it is unknown. `what` opens the error's message."""
    if _PLAIN_NUMBER.fullmatch(cell) and (kind != "probability" or float(cell) <= 1):
        return float(cell)
    if (text := unicodedata.normalize("NFKC", cell)).lower() in UNKNOWN:
        return None
    text = text.removeprefix("$") if kind == "usd" else text
    if kind == "count" and re.fullmatch(r"[1-9]\d{0,2}([, ]\d{3})+", text):
        text = re.sub("[, ]", "", text)
    if re.fullmatch(r"(0|\d{4,}),\d+|\d+,(\d{1,2}|\d{4,})|\d,\d+[eE][-+]?\d+", text):
        # This comma can't separate thousands, so it is a decimal comma.
        text = text.replace(",", ".")
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?%", text) and kind == "probability":
        text = f"{text[:-1]}e-2"
    plain = re.fullmatch(r"\+?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?", text)
    if not plain or float(text) >= _UPPER_BOUND:
        raise BadInput(f"{what} is {excerpt(text)!r}. Write a plain number such as 2.")
    if kind == "probability" and float(text) > 1:
        raise BadInput(f"{what} is {float(text):g}. Write a probability from 0 to 1.")
    return float(text)
