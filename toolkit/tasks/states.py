"""A task set's `state`, filled in from a row."""

import json
import re
from collections.abc import Iterator
from typing import Any

from toolkit.readers.tables import FileRow, column_key
from toolkit.study.item import Content, strings_in

_PLACEHOLDER = re.compile(r'\{([^{}"\n]+)\}')
_TEXT = "{text}"


class StateTemplate:
    def __init__(self, template: Content, text_column: str) -> None:
        self._template, self._text_column = template, text_column
        self.columns = list(dict.fromkeys(map(self._column, _names(template))))

    def filled(self, row: FileRow, text: str | None = None) -> Content:
        """`text` takes the place of the text column, as it does once that is padded."""
        if text is not None:
            row = FileRow(row.place, row.cells | {self._text_column: text}, row.typed)
        value = self._fill(self._template, row)
        return value if isinstance(value, str | dict | list) else json.dumps(value)

    def text_field(self, row: FileRow) -> str | None:
        """The one string of a JSON state that padding may go into."""
        alone = [one for one in strings_in(self._template) if one == _TEXT]
        once = [*map(self._column, _names(self._template))].count(self._text_column) == 1
        is_text = self._text_column not in row.typed
        return row.cells.get(self._text_column) if alone and once and is_text else None

    def _column(self, name: str) -> str:
        return self._text_column if column_key(name) == "text" else name

    def _fill(self, value: Any, row: FileRow) -> Any:
        if isinstance(value, dict):
            return {key: self._fill(inner, row) for key, inner in value.items()}
        if isinstance(value, list):
            return [self._fill(inner, row) for inner in value]
        if not isinstance(value, str):
            return value
        if (alone := _PLACEHOLDER.fullmatch(value)) and self._key(alone) in row.typed:
            typed = row.typed[self._key(alone)]
            return typed if typed == typed else None  # pandas writes NaN for an empty cell
        return _PLACEHOLDER.sub(lambda name: row.cells.get(self._key(name), ""), value)

    def _key(self, placeholder: re.Match[str]) -> str:
        return column_key(self._column(placeholder[1]))


def _names(template: Content) -> Iterator[str]:
    return (name for text in strings_in(template) for name in _PLACEHOLDER.findall(text))
