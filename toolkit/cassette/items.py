"""items.jsonl: each item at each padding, as asked."""

import hashlib
from collections.abc import Iterable, Iterator
from sys import intern
from typing import Any

import msgspec
from msgspec.structs import replace

from toolkit.cassette.blobs import MIN_BLOB_CHARS, Blob, Blobs
from toolkit.cassette.format1 import ItemLine
from toolkit.cassette.format2 import QuestionsLine, StoredQuestion
from toolkit.cassette.lines import (
    RESTORE,
    NumberedLine,
    encode_line,
    is_intact,
    refuse_newer_line,
    sha256,
)
from toolkit.errors import CheckFailed
from toolkit.study.item import Item, Question

_decode_format1 = msgspec.json.Decoder(ItemLine).decode


def encode_items(items: Iterable[Item], blobs: Blobs | None = None) -> Iterator[bytes]:
    """Yield the file's lines. Long texts are named by hash, and stored if `blobs` is given."""
    return (encode_line(_line(item, blobs)) for item in items)


def items_hash(items: Iterable[Item]) -> str:
    """Return the SHA-256 that the file would have, with all its parts joined."""
    digest = hashlib.sha256()
    for line in encode_items(items):
        digest.update(line)
    return digest.hexdigest()


def _line(item: Item, blobs: Blobs | None) -> ItemLine | QuestionsLine:
    """Return an item's line, in format 1's form if that can hold it, to keep its hash the same."""
    text, first = _stored(item.state.text, blobs), item.questions[0]
    plain = {label: m for label, m in first.options.items() if m is None or isinstance(m, str)}
    if (
        not (item.has_named_questions or item.state.is_json)
        and first.type in ("choice", "yes-no")
        and isinstance(first.text, str)
        and first.gold is not None
        and len(plain) == len(first.options)
        and (item.cluster, item.count, item.position) == (None, 1, "")
        and not (first.ratings or item.swapped or item.answered or item.call_columns)
    ):
        return ItemLine(
            task_set=item.task_set,
            id=item.id,
            padding=item.padding,
            type=first.type,
            text=text,
            question=first.text,
            options=plain,
            label=first.gold,
            tokens=item.state.tokens,
            extra=item.extra,
        )
    return QuestionsLine(
        task_set=item.task_set,
        id=item.id,
        padding=item.padding,
        position=item.position,
        state=text,
        json=item.state.is_json,
        tokens=item.state.tokens,
        questions=[
            StoredQuestion(
                name=q.name,
                type=q.type,
                question=q.text,
                options=q.options,
                gold=q.gold,
                picked_gold=q.picked_gold,
                ratings=q.ratings,
            )
            for q in item.questions
        ],
        extra=item.extra,
        cluster=item.cluster,
        count=item.count,
        swapped=_stored(item.swapped.text, blobs) if item.swapped else None,
        answered=item.answered,
        call_columns=item.call_columns,
    )


def _decode(line: bytes) -> ItemLine | QuestionsLine:
    try:
        return _decode_format1(line)
    except msgspec.ValidationError:
        return msgspec.json.decode(line, type=QuestionsLine)


def _stored(text: str, blobs: Blobs | None) -> str | Blob:
    """Return a short text as it is, and a long one as a reference to its blob."""
    if len(text) < MIN_BLOB_CHARS:
        return text
    return blobs.put(text) if blobs else Blob(sha256(msgspec.json.encode(text)))


def decode_items(lines: Iterable[NumberedLine], blobs: Blobs) -> list[Item]:
    items = []
    empty: dict[str, Any] = {}  # One for all items, to save memory.
    alike: dict[bytes, tuple[Question, ...]] = {}  # Most items ask what many others do.
    for line in lines:
        try:
            item = _decode(line.data).to_item(blobs)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            refuse_newer_line(line.data, error, line.path)
            raise CheckFailed(f"{line.location}: the line is damaged. {RESTORE}") from None
        if not is_intact(line.data):
            raise CheckFailed(f"{line.location}: {item.key} was edited. {RESTORE}")
        questions = alike.setdefault(msgspec.json.encode(item.questions), item.questions)
        items.append(
            replace(
                item,
                task_set=intern(item.task_set),
                questions=questions,
                extra=item.extra or empty,
                answered=item.answered or empty,
                call_columns=item.call_columns or empty,
            )
        )
    return items
