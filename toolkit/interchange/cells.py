"""Reading the cells of one row of outcomes as numbers, flags and labels."""

import re
from pathlib import Path

import msgspec

from toolkit.errors import BadInput, excerpt, suggest
from toolkit.protocols.documents import Document, parse_object
from toolkit.protocols.reading import STATUSES, Status
from toolkit.readers.numbers import NumberKind, read_number
from toolkit.readers.tables import FileRow, column_key, trim
from toolkit.study.item import YES
from toolkit.tasks.labels import as_yes_no

_KINDS: dict[str, NumberKind] = {
    "input_tokens": "count",
    "padding": "count",
    "confidence": "probability",
    "cost_usd": "usd",
    "cost_all_usd": "usd",
}


class Cells:
    """One row's cells, with errors that name it."""

    __slots__ = ("_cells", "location", "path")

    def __init__(self, row: FileRow, path: Path) -> None:
        self.path, self.location, self._cells = path, row.location, row.cells

    @property
    def where(self) -> str:
        """The file and the row's location in it, as a message opens."""
        return f"{self.path}, {self.location}"

    def error(self, problem: str) -> BadInput:
        return BadInput(f"{self.where}: {problem}")

    def location_seen_from(self, other: "Cells") -> str:
        """Return this row's location, with its file's name if `other` is in another file."""
        return self.location if self.path == other.path else self.where

    def text(self, column: str) -> str:
        return self._cells.get(column, "")

    def required(self, column: str) -> str:
        if not (text := self.text(column)):
            raise self.error(f"{column} is empty. Fill it in or drop the row.")
        return text

    def any_gold(self) -> str:
        return self.text("gold") or self.text("picked_gold")

    def without(self, column: str) -> "Cells":
        """Return a copy in which the column is empty."""
        return Cells(FileRow(self.location, self._cells | {column: ""}), self.path)

    def number(self, column: str) -> float | None:
        if not (text := self._cells.get(column)):
            return None
        try:
            return read_number(text, _KINDS.get(column, "plain"), column)
        except BadInput as error:
            raise self.error(str(error)) from None

    def whole_number(self, column: str, *, minimum: int = 0) -> int | None:
        if (number := self.number(column)) is not None and (number % 1 or number < minimum):
            raise self.error(f"{column} is {number:g}. Write a whole number from {minimum} up.")
        return None if number is None else int(number)

    def flag(self, column: str) -> bool | None:
        if (text := self.text(column)) and not as_yes_no(text):
            raise self.error(f"{column} is {excerpt(text)!r}. Write true or false.")
        return as_yes_no(text) == YES if text else None

    def status(self) -> Status:
        if not ("status" in self._cells and (word := column_key(self.text("status")))):
            return "valid" if self._cells.get("choice") else "invalid"
        if (status := next((known for known in STATUSES if known == word), None)) is None:
            raise self.error(f"unknown status {excerpt(word)!r}. {suggest(word, STATUSES)}")
        return status

    def confidence(self) -> float | None:
        return self.number("confidence")

    def take_vector(self) -> Document | None:
        """Return the probabilities and drop their text, which is half of a row's memory."""
        if not (text := self._cells.pop("probabilities", "")):
            return None
        vector, is_plain = parse_object(text), text.isascii() and "\\" not in text
        if vector is None or (not is_plain and re.search(r"\\u[dD][89a-fA-F]", ascii(vector))):
            raise self.error('can\'t read probabilities. Write JSON, as in {"a": 0.9, "b": 0.1}.')
        return {trim(label): p for label, p in vector.items()} or None

    def levels(self) -> list[str]:
        if not (text := self._cells.get("levels")):
            return []
        try:
            levels = msgspec.json.decode(text, type=list[str | int])
        except msgspec.DecodeError:
            raise self.error('can\'t read levels. Write JSON, as in ["low", "high"].') from None
        return [trim(str(level)) for level in levels]
