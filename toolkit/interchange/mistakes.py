"""The wrong answers as a file."""

import json
from collections.abc import Sequence
from pathlib import Path

import msgspec

from toolkit.interchange.export import csv_bytes
from toolkit.scores.measures.wrong_answers import MistakeRow


def mistakes_file(rows: Sequence[MistakeRow], out: Path) -> bytes:
    """Return JSON Lines if `out` ends in .jsonl, and CSV otherwise."""
    if out.suffix.lower() == ".jsonl":
        lines = (json.dumps(msgspec.to_builtins(row), ensure_ascii=False) + "\n" for row in rows)
        return "".join(lines).encode()
    return csv_bytes(rows) or f"{','.join(MistakeRow.__struct_fields__)}\r\n".encode()
