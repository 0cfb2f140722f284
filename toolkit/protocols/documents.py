"""Parsing JSON that a server or a model wrote, and which may be anything."""

import json
from typing import Any

import msgspec

from toolkit.textfile import too_deep

Document = dict[str, Any]

_decode, _encode = msgspec.json.Decoder().decode, msgspec.json.Encoder().encode

AMBIGUOUS = object()
"""Stands for the value of a key that is given twice."""


def parse_object(text: str) -> Document | None:
    """Return the JSON object in `text`, or None if it is not exactly one object."""
    if too_deep(text):
        return None
    try:
        value = _decode(text)
        # The fast parser drops repeated keys silently, which shows as fewer colons.
        fast_parse_is_right = _encode(value).count(b":") == text.count(":")
    except (msgspec.DecodeError, UnicodeError):
        # The slow parser accepts NaN and lone surrogates, which need not spoil the answer.
        fast_parse_is_right = False
    if not fast_parse_is_right:
        try:
            value = json.loads(text, object_pairs_hook=_mark_repeated_keys)
        except ValueError:
            return None
    return value if isinstance(value, dict) else None


def _mark_repeated_keys(pairs: list[tuple[str, Any]]) -> Document:
    document: Document = {}
    for key, value in pairs:
        document[key] = AMBIGUOUS if key in document else value
    return document


def child(document: Document, key: str) -> Document:
    """Return the object under `key`, or an empty one."""
    value = document.get(key)
    return value if isinstance(value, dict) else {}


def first_child(document: Document, key: str) -> Document:
    """Return the first object of the list under `key`, or an empty one."""
    value = document.get(key)
    return value[0] if isinstance(value, list) and value and isinstance(value[0], dict) else {}


def children(document: Document, key: str) -> list[Document]:
    """Return the objects in the list under `key`."""
    value = document.get(key)
    return [entry for entry in value if isinstance(entry, dict)] if isinstance(value, list) else []


def amount(value: Any) -> float | None:
    """Return the value if it is a finite number that is not negative, or else None."""
    return float(value) if type(value) in (int, float) and 0 <= value < 1e15 else None


def integer_amount(value: Any) -> int | None:
    """Return the same as `amount`, rounded down to an integer."""
    return int(value) if type(value) in (int, float) and 0 <= value < 1e15 else None


def value_at(document: Document, path: str) -> object:
    """Return the value at a dotted path such as `results.0.label`, or None."""
    if path in document:
        return document[path]
    value: object = document
    for step in path.split("."):
        if isinstance(value, list):
            value = {str(index): inner for index, inner in enumerate(value)}
        value = value.get(step) if isinstance(value, dict) else None
    return value


def text_in_parts(content: object) -> str:
    """Return the text of content that is a string or a list of parts, without any thinking."""
    if not isinstance(content, list):
        return content if isinstance(content, str) else ""
    parts = (part for part in content if isinstance(part, dict) and part.get("type") == "text")
    return "".join(text for part in parts if isinstance(text := part.get("text"), str))
