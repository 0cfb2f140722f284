"""The fields of a query, a form or a multipart body."""

import hashlib
import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import parse_qsl

_FORM = re.compile(r"(?:[\w.%\[\]+-]++=[^&\s]*+(?:&|\Z))++")
_BOUNDARY = re.compile(r"--[^\r\n]{1,70}(?=\r\n)")
_PART_NAME = re.compile(r'\bname="([^"]*)"')
_PLAIN_PART = re.compile(r'content-disposition: form-data; name="[^"]*"', re.IGNORECASE)


def query_fields(query: str) -> dict[str, Any]:
    return _by_name(parse_qsl(query, keep_blank_values=True, errors="backslashreplace"))


def form_fields(body: str) -> dict[str, Any] | None:
    """None if it is no form. A multipart boundary is random, and so is left out."""
    if _FORM.fullmatch(body):
        return query_fields(body)
    if (boundary := _BOUNDARY.match(body)) and body.rstrip().endswith(f"{boundary[0]}--"):
        return _by_name(map(_part_field, f"\r\n{body}".split(f"\r\n{boundary[0]}")[1:-1]))
    return None


def _part_field(part: str) -> tuple[str, Any]:
    head, _, content = part.removeprefix("\r\n").partition("\r\n\r\n")
    name = found[1] if (found := _PART_NAME.search(head)) else ""
    return name, content if _PLAIN_PART.fullmatch(head) else {"headers": head, "value": content}


def _by_name(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    values: dict[str, list[Any]] = {}
    for name, value in pairs:
        values.setdefault(name, []).append(value)
    return {name: found[0] if len(found) == 1 else found for name, found in sorted(values.items())}


def as_text(body: bytes) -> str:
    """What is not text, such as an uploaded image, gives way to its SHA-256."""
    try:
        return body.decode()
    except UnicodeDecodeError:
        boundary = _BOUNDARY.match(body[:80].decode("latin-1"))
    if not boundary or not boundary[0].isascii():
        return digest_of(body)
    between = f"\r\n{boundary[0]}"
    return between.join(map(_part_as_text, body.split(between.encode())))


def _part_as_text(part: bytes) -> str:
    head, gap, content = part.partition(b"\r\n\r\n")
    try:
        text = content.decode()
    except UnicodeDecodeError:
        text = digest_of(content)
    return (head + gap).decode(errors="backslashreplace") + text


def digest_of(data: bytes) -> str:
    return f"<{len(data)} bytes, SHA-256 {hashlib.sha256(data).hexdigest()}>"
