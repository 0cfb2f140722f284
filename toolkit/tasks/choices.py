"""Multiple choice as data sets publish it: each row's options, and the one its label names."""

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
from toolkit.tasks.options import checked_options

READINGS: tuple[LabelIs, ...] = ("text", "letter", "index", "number")
_LABEL_FIELDS, _TEXT_FIELDS = ("label", "key", "id"), ("text", "content", "value")
_LETTERED_TEXT = re.compile(
    r"[(\uff08]?([A-Za-z])\s*[).:\uff09\uff0e\uff1a\u3001]\s*(\S.*)", re.DOTALL
)
_OPTION_COLUMN = re.compile(r"(.*?)_?\(?([a-j]|\d)[).]?")
_OPTION_STEM = re.compile(r"(^|_)(option|opt|op|choice|answer|ans|ending|sol|candidate)$|^$")


def row_options(cell: str, label_is: LabelIs | None, where: str, *, in_columns: bool) -> Options:
    """Read the options in a row's cell.

    If the row's label names an option by letter or number, or the options came from several
    columns, they become A, B, C and so on, with their texts as descriptions.
    """
    parsed = _parse_options(cell, where)
    if isinstance(parsed, dict) or not (in_columns or label_is not in (None, "text")):
        return checked_options(parsed, where)
    while parsed and not trim(parsed[-1]):
        parsed.pop()
    if len(parsed) > len(ascii_uppercase):
        return checked_options(parsed, where)
    if not all(map(trim, parsed)):
        raise BadInput(f"{where}: an option is empty, and a later one is not. Fill it in.")
    return checked_options(
        dict(zip(ascii_uppercase, _without_letters(list(map(trim, parsed))))), where
    )


def _parse_options(cell: str, where: str) -> Options | list[str]:
    if cell[0] not in "[{":
        return cell.split("|")
    try:
        structure = _pair_labels_with_texts(structure_in(cell))
        if isinstance(structure, dict):
            return msgspec.convert(structure, Options)
        return list(
            map(json_cell, msgspec.convert(structure, list[str | int | float | bool | None]))
        )
    except (msgspec.ValidationError, ValueError):
        raise BadInput(
            f'{where}: can\'t read the options. Write a|b, ["a", "b"] or {{"a": "meaning"}}.'
        ) from None


def _pair_labels_with_texts(value: Any) -> Any:
    """Convert parallel lists, or a list of objects, to a mapping from label to text.

    Objects with texts but no labels become a list of texts. Repeated labels give None, and any
    other value is returned as it is.
    """
    is_object_of_lists = isinstance(value, dict) and all(
        isinstance(entry, list) for entry in value.values()
    )
    if is_object_of_lists and _first_present(value, _TEXT_FIELDS):
        value = [dict(zip(value, row)) for row in zip(*value.values(), strict=True)]
    if not (isinstance(value, list) and value and all(isinstance(entry, dict) for entry in value)):
        return value
    label, text = _first_present(value[0], _LABEL_FIELDS), _first_present(value[0], _TEXT_FIELDS)
    if not (label and text):
        return [entry.get(text) for entry in value] if text else value
    options = {json_cell(entry.get(label)): json_cell(entry.get(text)) for entry in value}
    return options if len(options) == len(value) else None


def _first_present(entry: dict[str, Any], names: Sequence[str]) -> str | None:
    return next((name for name in names if name in entry), None)


def _without_letters(texts: list[str]) -> list[str]:
    """Remove the (A) or A. before each text, if all have one and the letters are in order."""
    matches = [_LETTERED_TEXT.fullmatch(text) for text in texts]
    lettered = all(m and m[1].upper() == letter for m, letter in zip(matches, ascii_uppercase))
    return [match[2] for match in matches if match] if lettered else texts


def named_option(
    label: str, options: Options, label_is: LabelIs | None, *, by_text: bool
) -> str | None:
    """Return the option that a label names in the way that `label_is` says, or None.

    With `by_text`, the options' letters were added by us, so a text label can't mean one.
    """
    labels, bare = list(options), label_key(label).strip("().")
    if label_is in (None, "text"):
        if not by_text and (found := find_label(label, options)):
            return found
        texts = [meaning if isinstance(meaning, str) else "" for meaning in options.values()]
        text = find_label(label, texts)
        return labels[texts.index(text)] if text and texts.count(text) == 1 else None
    if label_is == "letter":
        index = ascii_uppercase.find(bare.upper()) if len(bare) == 1 else -1
        return (index >= 0 and find_label(bare, options)) or _label_at(labels, index)
    if not re.fullmatch("[0-9]{1,4}", bare):
        return None
    return _label_at(labels, int(bare) - 1 if label_is == "number" else int(bare))


def _label_at(labels: list[str], index: int) -> str | None:
    return labels[index] if 0 <= index < len(labels) else None


def option_columns(columns: Sequence[str]) -> list[str]:
    """Return the columns that are named like options, such as A to D or choice_1 to choice_4."""
    by_stem: dict[str, dict[str, str]] = {}
    for name in columns:
        if match := _OPTION_COLUMN.fullmatch(name):
            by_stem.setdefault(match[1], {})[match[2]] = name
    for stem, by_suffix in sorted(by_stem.items(), key=lambda pair: -len(pair[1])):
        suffixes = "".join(sorted(by_suffix))
        is_lettered = "abcdefghij".startswith(suffixes)
        is_in_order = (
            is_lettered or "0123456789".startswith(suffixes) or "123456789".startswith(suffixes)
        )
        # In any language, three lettered columns are options. Two may be a pair of sentences.
        has_option_names = _OPTION_STEM.search(stem) or (is_lettered and len(suffixes) > 2)
        if len(suffixes) > 1 and is_in_order and has_option_names:
            return [by_suffix[suffix] for suffix in suffixes]
    return []
