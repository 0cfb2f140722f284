"""The tag that points a question at one record in a padded state.

Recordings hold these words, so they must not change.
"""

import re
from typing import Any

from toolkit.study.item import Content, Item, State, as_text

_POINTER = re.compile(r"Answer about record (\w+) only\.")
_PLACED_POINTER = re.compile(rf'(?:"record": )?"{_POINTER.pattern}", |{_POINTER.pattern} ')


def as_record(tag: str, text: str) -> str:
    """Return a text marked with its tag, and with its end marked if it has several lines."""
    return f"[Record {tag}] {text}" + (" [End of record]" if "\n" in text else "")


def with_pointer(question: Content, tag: str) -> Content:
    """Return the question with an opening that tells the model which record it is about."""
    pointer = f"Answer about record {tag} only."
    if isinstance(question, str):
        return f"{pointer} {question}"
    return [pointer, *question] if isinstance(question, list) else {"record": pointer, **question}


def tag_of(question: Content) -> str | None:
    """Return the tag of the record that a question points at, if it points at one."""
    return match[1] if (match := _POINTER.search(as_text(question))) else None


def untagged(question: Content) -> str:
    """Return the question without its pointer. The result is fit only for comparing."""
    text = as_text(question)
    return _PLACED_POINTER.sub("", text) if tag_of(text) else text  # The search is far quicker.


def bare_state(item: Item) -> State:
    """Return the state without the padding and the tag around a file's row."""
    if not (tag := tag_of(item.questions[0].text)):
        return item.state
    return State.of(_unpadded(item.state.content, f"[Record {tag}] "))


def bare_text(item: Item) -> str:
    """Return the text of `bare_state`."""
    return bare_state(item).text


def _unpadded(value: Any, opening: str) -> Any:
    """Replace each string that holds the tagged record with that record's text."""
    if isinstance(value, dict):
        return {key: _unpadded(inner, opening) for key, inner in value.items()}
    if isinstance(value, list):
        return [_unpadded(inner, opening) for inner in value]
    if not isinstance(value, str) or opening not in value:
        return value
    record = value.partition(opening)[2].partition("\n[Record ")[0]
    lines, ended, _ = record.partition(" [End of record]")
    return lines if ended else record.partition("\n")[0]
