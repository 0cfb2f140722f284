"""Reading Parquet files, in which data sets are often published."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from toolkit.errors import BadInput, excerpt
from toolkit.readers.formats import MAX_ROWS, JsonRecord, json_cell, too_many_rows
from toolkit.textfile import MAX_FILE_MB, read_bytes

ClassNames = dict[str, list[str]]
"""For each column of class numbers, the names that they stand for."""


def parquet_records(path: Path) -> tuple[list[JsonRecord], ClassNames]:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise BadInput(
            f"{path}: Parquet needs the extra 'parquet'. Install toolkit again, as in: "
            "pip install './path/to/checkout[parquet]'"
        ) from None
    try:
        file = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(read_bytes(path)))
        if file.metadata.num_rows > MAX_ROWS:
            raise too_many_rows(path)
        names = _class_names(file.schema_arrow.metadata or {})
        return list(_records(file, names, path)), names
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        raise BadInput(
            f"{path}: not a readable Parquet file ({excerpt(str(error))}). Get it again."
        ) from None


def _class_names(metadata: dict[bytes, bytes]) -> ClassNames:
    """Return the class names that Hugging Face's datasets library stores in the metadata."""
    try:
        features = json.loads(metadata[b"huggingface"])["info"]["features"]
        named = ((c, f) for c, f in features.items() if isinstance(f, dict) and "names" in f)
        return {column: list(map(str, feature["names"])) for column, feature in named}
    except (KeyError, TypeError, AttributeError, ValueError):
        return {}


def _records(file: Any, names: ClassNames, path: Path) -> Iterator[JsonRecord]:
    # pandas' index columns are skipped, and so are images and sounds, which are binary.
    text_columns = [
        f.name for f in file.schema_arrow if "binary" not in str(f.type) and f.name[:2] != "__"
    ]
    number = unpacked_bytes = 0
    for batch in file.iter_batches(1000, columns=text_columns):
        if (unpacked_bytes := unpacked_bytes + batch.nbytes) > MAX_FILE_MB * 1e6:
            raise BadInput(f"{path}: it unpacks to over {MAX_FILE_MB} MB. Use a part of it.")
        for row in batch.to_pylist():
            for column in names.keys() & row.keys():
                if type(index := row[column]) is int:  # A hidden label is -1.
                    row[column] = names[column][index] if 0 <= index < len(names[column]) else None
            number += 1
            values = [_as_json_value(value) for value in row.values()]
            yield JsonRecord(f"row {number}", list(zip(row, map(json_cell, values))), values)


def _as_json_value(value: Any) -> Any:
    """Convert a value to JSON's types, so that a date or a decimal becomes text."""
    if isinstance(value, dict):
        return {key: _as_json_value(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_as_json_value, value))
    return value if isinstance(value, str | int | float | None) else json_cell(value)
