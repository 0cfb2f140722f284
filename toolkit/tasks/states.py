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
    """A string or a table whose placeholders name columns."""

    def __init__(self, template: Content, text_column: str) -> None:
        self._template, self._text_column = template, text_column
        self.columns = list(dict.fromkeys(map(self._column, _placeholder_names(template))))

    def filled(self, row: FileRow, text: str | None = None) -> Content:
        """Return the row's state. `text`, such as a padded text, replaces the text column."""
        if text is not None:
            row = FileRow(row.location, row.cells | {self._text_column: text}, row.typed)
        value = self._fill(self._template, row)
        return value if isinstance(value, str | dict | list) else json.dumps(value)

    def text_field(self, row: FileRow) -> str | None:
        """Return the one string of a JSON state that padding may go into, or None."""
        whole_fields = [string for string in strings_in(self._template) if string == _TEXT]
        is_used_once = [*map(self._column, _placeholder_names(self._template))].count(
            self._text_column
        ) == 1
        is_text = self._text_column not in row.typed
        return (
            row.cells.get(self._text_column) if whole_fields and is_used_once and is_text else None
        )

    def _column(self, name: str) -> str:
        return self._text_column if column_key(name) == "text" else name

    def _fill(self, value: Any, row: FileRow) -> Any:
        if isinstance(value, dict):
            return {key: self._fill(inner, row) for key, inner in value.items()}
        if isinstance(value, list):
            return [self._fill(inner, row) for inner in value]
        if not isinstance(value, str):
            return value
        if (whole_value := _PLACEHOLDER.fullmatch(value)) and self._key(whole_value) in row.typed:
            typed = row.typed[self._key(whole_value)]
            return typed if typed == typed else None  # pandas writes NaN for an empty cell
        return _PLACEHOLDER.sub(lambda name: row.cells.get(self._key(name), ""), value)

    def _key(self, placeholder: re.Match[str]) -> str:
        return column_key(self._column(placeholder[1]))


def _placeholder_names(template: Content) -> Iterator[str]:
    return (name for text in strings_in(template) for name in _PLACEHOLDER.findall(text))
