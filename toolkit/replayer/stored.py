"""Reading and writing scores.json, and comparing a replay's figures with it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from toolkit.cassette.lines import RESTORE
from toolkit.errors import CheckFailed
from toolkit.scores.columns import keys_of
from toolkit.scores.tables import Tables
from toolkit.version import RULES, VERSION

_StoredRow = dict[str, Any]
"""A row as it was stored, with the columns of the release that wrote it."""


class StoredScores(msgspec.Struct, frozen=True):
    rules: int
    toolkit: str
    """The release that computed these figures."""
    tables: dict[str, list[_StoredRow]]


def encode_scores(tables: Tables) -> bytes:
    """Return scores.json, with one row a line so that a diff shows which figures changed."""
    encode = msgspec.json.encode
    blocks = (
        encode(name) + b":[" + b",".join(b"\n" + encode(row) for row in rows) + b"]"
        for name, rows in tables.by_name().items()
    )
    opening = b'{"rules":%d,"toolkit":%s,"tables":{\n' % (RULES, encode(VERSION))
    return opening + b",\n".join(blocks) + b"}}\n"


def decode_scores(data: bytes, path: Path) -> StoredScores:
    try:
        return msgspec.json.decode(data, type=StoredScores)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise CheckFailed(f"{path}: the file is damaged ({error}). {RESTORE}") from None


def differences(stored: StoredScores, tables: Tables) -> Iterator[str]:
    """Describe each stored figure that replay does not give. Newer figures are ignored."""
    replayed = tables.as_dicts()
    for name in stored.tables:
        yield from table_differences(stored, name, replayed.get(name, []))


def table_differences(stored: StoredScores, name: str, replayed: list[_StoredRow]) -> Iterator[str]:
    """Describe each stored figure of one table that replay does not give."""
    if (rows := stored.tables.get(name, [])) == replayed:
        return
    row_type = Tables.row_types().get(name)
    keys = keys_of(row_type) if row_type else []
    by_name = {_row_name(row, keys): row for row in replayed}
    for row in rows:
        row_title = f"{name} ({_row_name(row, keys)})"
        if (replayed_row := by_name.get(_row_name(row, keys))) is None:
            yield f"{row_title}: stored, but replay gives no such row"
            continue
        for column, value in row.items():
            # A warning's wording is not a figure, so a later release may improve it.
            if value != replayed_row.get(column) and (name, column) != ("warnings", "text"):
                replayed_value = replayed_row.get(column)
                yield f"{row_title}, {column}: stored {value!r}, replay gives {replayed_value!r}"


def _row_name(row: _StoredRow, keys: list[str]) -> str:
    return ", ".join(f"{key} {row.get(key)!r}" for key in keys)
