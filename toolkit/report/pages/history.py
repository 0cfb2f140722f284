"""A study's versions, and what changed since the one before."""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import Annotated, Any

from msgspec.structs import asdict

from toolkit.advice.drift import FlipRow, diff_and_changes
from toolkit.advice.regrade import RelabelledRow, counterparts
from toolkit.errors import excerpt
from toolkit.report.links import items_address
from toolkit.report.pages import Contents
from toolkit.report.pages.texts import HELD_OUT, TEXT_CHARS, Texts
from toolkit.report.sentences.changes import change_sentence
from toolkit.report.sentences.movement import diff_columns, drift_sentences
from toolkit.report.versions import VersionRow
from toolkit.report.view import View
from toolkit.scores.columns import TEXT, Column, ItemId, Padding, Row, TaskSetName
from toolkit.scores.scopes import ScopeKey

CHARS_BEFORE_AN_EDIT = 60
_Text = Annotated[str, Column("Text", TEXT, "Its opening.")]


class ShownFlipRow(FlipRow, kw_only=True):
    """A changed answer, with its item's text."""

    text: _Text


class ShownRelabelledRow(RelabelledRow, kw_only=True):
    """A corrected label, with its item's text."""

    text: _Text


class EditedRow(Row, kw_only=True):
    """One row for each item whose text was edited."""

    task_set: TaskSetName
    padding: Padding
    item_id: ItemId
    old: Annotated[str, Column("Old text", TEXT, "From just before the first difference.")]
    new: Annotated[str, Column("New text", TEXT, "The same, now.")]


def contents(view: View, versions: Sequence[VersionRow], before: View | None) -> Contents:
    listing: Contents = {"versions": versions, "to_version": _to_version, "diff": None}
    if not (before and view.replayed.complete):
        return listing
    diff, changes = diff_and_changes(before.replayed, view.replayed)
    diff = view.privacy.diff(diff, before.privacy)
    texts, columns = Texts(view), diff_columns(diff)
    flips = [row for row in diff.flips if (row.task_set, row.item_id) not in texts.held_out]

    def with_text(row: FlipRow | RelabelledRow) -> dict[str, Any]:
        return asdict(row) | {"text": texts.opening((row.task_set, row.item_id))}

    columns |= {name: f"{columns[name]} text" for name in ("flips", "relabelled")}
    return listing | {
        "before": before.version,
        "diff": diff,
        "sentences": drift_sentences(diff),
        "changes": list(map(change_sentence, view.privacy.changes(changes))),
        "columns": columns,
        "flips": [ShownFlipRow(**with_text(row)) for row in flips],
        "held_out_flips": len(diff.flips) - len(flips),
        "relabelled": [ShownRelabelledRow(**with_text(row)) for row in diff.relabelled],
        "edited": list(_edited(before, view, texts)),
        "to_edited": _to_edited,
    }


def _edited(before: View, view: View, texts: Texts) -> Iterator[EditedRow]:
    """Yield each item whose text changed, quoted from just before the first difference."""
    grid, old_texts = view.replayed.grid, Texts(before)
    for task_set, earlier in counterparts(before.replayed.grid, grid)[1].items():
        padding = min(grid.levels[task_set])
        for item_id in dict.fromkeys(e.item.id for e in grid.at(grid.levels[task_set][padding])):
            old, new = old_texts.whole((earlier, item_id)), texts.whole((task_set, item_id))
            if old and old != new and HELD_OUT not in (old, new):
                edit = next(at for at in count() if old[at : at + 1] != new[at : at + 1])
                start = max(0, edit - CHARS_BEFORE_AN_EDIT)
                old, new = ("…" * bool(start) + excerpt(t[start:], TEXT_CHARS) for t in (old, new))
                yield EditedRow(
                    task_set=task_set, padding=padding, item_id=item_id, old=old, new=new
                )


def _to_version(row: VersionRow, name: str) -> str | None:
    return f"../{row.version}/index.html" if name == "version" else None


def _to_edited(row: EditedRow, name: str) -> str | None:
    scope_key = ScopeKey(row.task_set, row.padding)
    return items_address(scope_key, item=row.item_id) if name == "item_id" else None
