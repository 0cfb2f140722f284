"""Dotted paths into a cell that holds JSON, such as `question.choices` or `messages.-1.content`."""

import ast
import json
import re
import warnings
from typing import Any


def structure_in(cell: str) -> dict[str, Any] | list[Any] | None:
    """A list or an object, as JSON or as pandas writes it into a CSV file."""
    if cell[:1] not in ("[", "{"):
        return None
    for parse in (json.loads, ast.literal_eval):
        try:
            with warnings.catch_warnings(action="ignore"):
                value = parse(cell)
            json.dumps(value, ensure_ascii=False).encode()
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
        return value if isinstance(value, dict | list) else None
    return None


def follow(value: Any, steps: list[str]) -> Any:
    """A number picks from a list. Any other step is taken in each member, and `*` stays there."""
    for step in steps:
        if isinstance(value, list) and re.fullmatch(r"-?\d{1,9}", step):
            value = value[int(step)] if -len(value) <= int(step) < len(value) else None
        elif isinstance(value, list):
            found = (follow(member, [step]) for member in value)
            value = [x for one in found for x in (one if isinstance(one, list) else [one])]
            value = [one for one in value if one is not None] or None
        elif step != "*":
            value = value.get(step) if isinstance(value, dict) else None
    return value
