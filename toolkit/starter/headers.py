"""Whether a file's first row is a header, and what to call its columns if it is not."""

import re
from pathlib import Path
from string import ascii_uppercase

from toolkit.errors import BadInput, excerpt, listed
from toolkit.readers.tables import FileTable, column_key
from toolkit.starter.columns import KNOWN_NAMES, cells_of
from toolkit.tasks.labels import label_key


def refuse_data_as_header(table: FileTable, path: Path) -> None:
    named = [cell for cell in table.header if column_key(cell)]
    recurs = any(label_key(c) in map(label_key, cells_of(table, c)) for c in named)
    unlike_names = any(len(c.split()) > 3 or re.fullmatch(r"-?[\d.]+", c.strip()) for c in named)
    if recurs or (unlike_names and not {*map(column_key, named)} & {*KNOWN_NAMES}):
        names = _as_multiple_choice(table) or _as_text_and_label(table, named)
        raise BadInput(
            f"{path}: is its first row ({listed(map(excerpt, named), 3)}) data or a header? If it "
            f"is data, name the columns, as in --header {','.join(names)}. If it is a header, "
            "give --text and --label."
        )


def _as_multiple_choice(table: FileTable) -> list[str]:
    """A question, its options, and the letter of the right one."""
    letters, last = ascii_uppercase[: len(table.header[2:])], table.header[-1]
    answers = {cell.strip().upper() for cell in (last, *cells_of(table, last))}
    fits = 2 <= len(letters) <= 10 and answers <= {*letters}
    return ["question", *letters, "answer"] if fits else []


def _as_text_and_label(table: FileTable, named: list[str]) -> list[str]:
    longest = max(table.header, key=lambda cell: sum(map(len, cells_of(table, cell))))
    rest = [cell for cell in named if cell != longest]
    label = min(rest, key=lambda cell: len({*cells_of(table, cell)}), default=None)
    return [
        {longest: "text", label: "label"}.get(cell, f"column_{n}")
        for n, cell in enumerate(table.header, 1)
    ]
