"""Multiple choice as it is published: a row's own options, and the one that its label names."""

import re
from collections.abc import Sequence
from string import ascii_uppercase
from typing import Any

import msgspec

from toolkit.errors import BadInput
from toolkit.readers.formats import json_cell
from toolkit.readers.paths import structure_in
from toolkit.readers.tables import trim
from toolkit.study.item import Options
from toolkit.study.schema import LabelIs
from toolkit.tasks.labels import find_label, label_key
from toolkit.tasks.options import checked

READINGS: tuple[LabelIs, ...] = ("text", "letter", "index", "number")
_LABEL_FIELDS, _TEXT_FIELDS = ("label", "key", "id"), ("text", "content", "value")
_MARKED = re.compile(r"[(\uff08]?([A-Za-z])\s*[).:\uff09\uff0e\uff1a\u3001]\s*(\S.*)", re.DOTALL)
_OPTION_COLUMN = re.compile(r"(.*?)_?\(?([a-j]|\d)[).]?")
_OPTION_STEM = re.compile(r"(^|_)(option|opt|op|choice|answer|ans|ending|sol|candidate)$|^$")


def own_options(cell: str, label_is: LabelIs | None, where: str, *, in_columns: bool) -> Options:
    """Options that a label names by their place get letters, and their texts describe them."""
    given = _parsed(cell, where)
    if isinstance(given, dict) or not (in_columns or label_is not in (None, "text")):
        return checked(given, where)
    while given and not trim(given[-1]):
        given.pop()
    if len(given) > len(ascii_uppercase):
        return checked(given, where)
    if not all(map(trim, given)):
        raise BadInput(f"{where}: an option is empty, and a later one is not. Fill it in.")
    return checked(dict(zip(ascii_uppercase, _unmarked(list(map(trim, given))))), where)


def _parsed(cell: str, where: str) -> Options | list[str]:
    if cell[0] not in "[{":
        return cell.split("|")
    try:
        given = _labelled(structure_in(cell))
        if isinstance(given, dict):
            return msgspec.convert(given, Options)
        return list(map(json_cell, msgspec.convert(given, list[str | int | float | bool | None])))
    except (msgspec.ValidationError, ValueError):
        raise BadInput(
            f'{where}: can\'t read the options. Write a|b, ["a", "b"] or {{"a": "meaning"}}.'
        ) from None


def _labelled(given: Any) -> Any:
    """Labels beside their texts, as two lists or as a list of objects."""
    of_lists = isinstance(given, dict) and all(isinstance(one, list) for one in given.values())
    if of_lists and _field(given, _TEXT_FIELDS):
        given = [dict(zip(given, row)) for row in zip(*given.values(), strict=True)]
    if not (isinstance(given, list) and given and all(isinstance(one, dict) for one in given)):
        return given
    label, text = _field(given[0], _LABEL_FIELDS), _field(given[0], _TEXT_FIELDS)
    if not (label and text):
        return [one.get(text) for one in given] if text else given
    options = {json_cell(one.get(label)): json_cell(one.get(text)) for one in given}
    return options if len(options) == len(given) else None


def _field(entry: dict[str, Any], names: Sequence[str]) -> str | None:
    return next((name for name in names if name in entry), None)


def _unmarked(texts: list[str]) -> list[str]:
    """Without the (A) or A. before each, if all have their own."""
    marks = [_MARKED.fullmatch(text) for text in texts]
    lettered = all(m and m[1].upper() == letter for m, letter in zip(marks, ascii_uppercase))
    return [match[2] for match in marks if match] if lettered else texts


def named_option(
    label: str, options: Options, label_is: LabelIs | None, *, by_text: bool
) -> str | None:
    """`by_text` is for options whose letters are ours, so that the label can only be a text."""
    labels, bare = list(options), label_key(label).strip("().")
    if label_is in (None, "text"):
        if not by_text and (found := find_label(label, options)):
            return found
        texts = [meaning if isinstance(meaning, str) else "" for meaning in options.values()]
        text = find_label(label, texts)
        return labels[texts.index(text)] if text and texts.count(text) == 1 else None
    if label_is == "letter":
        place = ascii_uppercase.find(bare.upper()) if len(bare) == 1 else -1
        return (place >= 0 and find_label(bare, options)) or _at(labels, place)
    return (
        _at(labels, int(bare) - (label_is == "number"))
        if re.fullmatch("[0-9]{1,4}", bare)
        else None
    )


def _at(labels: list[str], place: int) -> str | None:
    return labels[place] if 0 <= place < len(labels) else None


def option_columns(columns: Sequence[str]) -> list[str]:
    """Columns that are named as options are, such as A to D or choice_1 to choice_4."""
    by_stem: dict[str, dict[str, str]] = {}
    for name in columns:
        if match := _OPTION_COLUMN.fullmatch(name):
            by_stem.setdefault(match[1], {})[match[2]] = name
    for stem, marks in sorted(by_stem.items(), key=lambda pair: -len(pair[1])):
        run = "".join(sorted(marks))
        is_lettered = "abcdefghij".startswith(run)
        is_in_order = is_lettered or "0123456789".startswith(run) or "123456789".startswith(run)
        # In any language, three lettered columns are options. Two may be a pair of sentences.
        is_named_so = _OPTION_STEM.search(stem) or (is_lettered and len(run) > 2)
        if len(run) > 1 and is_in_order and is_named_so:
            return [marks[mark] for mark in run]
    return []
