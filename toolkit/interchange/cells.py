"""The cells of a row of outcomes, each in its type."""

import re
from pathlib import Path

import msgspec

from toolkit.errors import BadInput, excerpt, suggest
from toolkit.interchange.columns import REQUIRED
from toolkit.protocols.documents import Document, parse_object
from toolkit.protocols.reading import STATUSES, Status
from toolkit.readers.numbers import NumberKind, read_number
from toolkit.readers.tables import FileRow, column_key, trim, unguarded
from toolkit.study.item import YES
from toolkit.tasks.labels import as_yes_no

_KINDS: dict[str, NumberKind] = {
    "input_tokens": "count",
    "padding": "count",
    "confidence": "probability",
}


class Cells:
    """One row's cells, with errors that name it."""

    def __init__(self, row: FileRow, path: Path) -> None:
        self.path, self.place, self._cells = path, row.place, row.cells

    def error(self, problem: str) -> BadInput:
        return BadInput(f"{self.path}, {self.place}: {problem}")

    def place_seen_from(self, other: "Cells") -> str:
        return self.place if self.path == other.path else f"{self.path}, {self.place}"

    def text(self, column: str) -> str:
        text = unguarded(self._cells.get(column, ""))
        if not text and column in REQUIRED[:3]:
            raise self.error(f"{column} is empty. Fill it in or drop the row.")
        return text

    def any_gold(self) -> str:
        return self.text("gold") or self.text("picked_gold")

    def without(self, column: str) -> "Cells":
        return Cells(FileRow(self.place, self._cells | {column: ""}), self.path)

    def number(self, column: str) -> float | None:
        kind = _KINDS.get(column, "usd" if column.endswith("_usd") else "plain")
        return read_number(self.text(column), kind, f"{self.path}, {self.place}: {column}")

    def whole(self, column: str, *, least: int = 0) -> int | None:
        if (number := self.number(column)) is not None and (number % 1 or number < least):
            raise self.error(f"{column} is {number:g}. Write a whole number from {least} up.")
        return None if number is None else int(number)

    def flag(self, column: str) -> bool | None:
        if (text := self.text(column)) and not as_yes_no(text):
            raise self.error(f"{column} is {excerpt(text)!r}. Write true or false.")
        return as_yes_no(text) == YES if text else None

    def status(self) -> Status:
        word = column_key(self.text("status")) or ("valid" if self.text("choice") else "invalid")
        if (status := next((known for known in STATUSES if known == word), None)) is None:
            raise self.error(f"unknown status {excerpt(word)!r}. {suggest(word, STATUSES)}")
        return status

    def confidence(self) -> float | None:
        return self.number("confidence")

    def vector(self) -> Document | None:
        if not (text := self.text("probabilities")):
            return None
        if (vector := parse_object(text)) is None or re.search(r"\\u[dD][89a-fA-F]", ascii(vector)):
            raise self.error('can\'t read probabilities. Write JSON, as in {"a": 0.9, "b": 0.1}.')
        return {trim(label): p for label, p in vector.items()} or None

    def levels(self) -> list[str]:
        try:
            given = msgspec.json.decode(self.text("levels") or "[]", type=list[str | int])
        except msgspec.DecodeError:
            raise self.error('can\'t read levels. Write JSON, as in ["low", "high"].') from None
        return [trim(str(level)) for level in given]
