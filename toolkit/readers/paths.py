"""Dotted paths into a cell that holds JSON, such as `question.choices` or `messages.-1.content`."""

import ast
import json
import re
import warnings
from typing import Any


def structure_in(cell: str) -> dict[str, Any] | list[Any] | None:
    """Return the list or object that a cell holds, as JSON or as pandas writes it, or None."""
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
    """Return the value at the end of a path, or None.

    In a list, a number picks one member. Any other step is applied to every member, and `*` keeps
    them all.
    """
    for step in steps:
        if isinstance(value, list) and re.fullmatch(r"-?\d{1,9}", step):
            value = value[int(step)] if -len(value) <= int(step) < len(value) else None
        elif isinstance(value, list):
            found = (follow(member, [step]) for member in value)
            value = [
                x for result in found for x in (result if isinstance(result, list) else [result])
            ]
            value = [result for result in value if result is not None] or None
        elif step != "*":
            value = value.get(step) if isinstance(value, dict) else None
    return value
