"""Labels from several raters, in a column for each rater or in a row for each rating."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from toolkit.errors import BadInput, counted, excerpt
from toolkit.readers.tables import FileRow, FileTable, column_key
from toolkit.tasks.labels import label_key
from toolkit.tasks.source import Draft


def rating_column(label_column: str, rater: str) -> str:
    """Return the key of one rater's labels in a merged row. No real column's key has a space."""
    return f"{label_column} {rater}"


def one_row_for_each_item(
    table: FileTable,
    path: Path,
    *,
    rater: str,
    labels: Collection[str],
    id_column: str | None,
    content: Collection[str],
    used: Collection[str],
) -> tuple[FileTable, list[str]]:
    """Merge the rows of each item, and return them with the raters' names.

    Rows are one item if they share an id. Where no id repeats, the ids are the ratings' own, and
    rows are one item if they share their `content`. They must agree in the `used` columns. Any
    other column in which they differ describes the rating, and is dropped.
    """
    ids = [row.cells.get(id_column or "") for row in table.rows]
    by_id = len(set(filter(None, ids))) < len(list(filter(None, ids)))
    if not (by_id or content):
        raise BadInput(f"{path}: no id repeats, and there is no text. Name the items' columns.id.")
    groups: dict[object, list[FileRow]] = {}
    for row, item_id in zip(table.rows, ids):
        if by_id and not item_id:
            raise BadInput(f"{path}, {row.location}: the id is empty. Give it that of its item.")
        key = item_id if by_id else tuple(row.cells.get(column) for column in content)
        groups.setdefault(key, []).append(row)

    dropped = {rater, *labels}
    if not by_id and len(groups) < len(table.rows):
        dropped.add(id_column or "")
    for row, earlier, column in (c for rows in groups.values() for c in _conflicts(rows)):
        if column in used and column not in dropped:
            raise BadInput(
                f"{path}, {row.location}: its {column} differs from that on {earlier.location}, "
                "which rates the same item. Make them agree, or give each item an id of its own."
            )
        dropped.add(column)

    names = set()
    merged = []
    for rows in groups.values():
        cells = {k: v for row in reversed(rows) for k, v in row.cells.items() if k not in dropped}
        typed = {k: v for row in reversed(rows) for k, v in row.typed.items() if k not in dropped}
        for row, column in ((row, c) for row in rows for c in labels if c in row.cells):
            if not (name := column_key(row.cells.get(rater, ""))):
                raise BadInput(f"{path}, {row.location}: the rater is empty. Fill it in.")
            names.add(name)
            label = row.cells[column]
            if label_key(cells.setdefault(rating_column(column, name), label)) != label_key(label):
                raise BadInput(
                    f"{path}, {row.location}: the rater {excerpt(name)!r} has already given this "
                    "item another label. Keep one, or give each item an id of its own."
                )
        merged.append(FileRow(rows[0].location, cells, typed))
    return table._replace(rows=merged), sorted(names)


def _conflicts(rows: Sequence[FileRow]) -> Iterator[tuple[FileRow, FileRow, str]]:
    """Yield each row, earlier row and column whose cells differ by more than their spelling."""
    first: dict[str, FileRow] = {}
    for row in rows:
        for column, cell in row.cells.items():
            before = (earlier := first.setdefault(column, row)).cells[column]
            if before != cell and label_key(before) != label_key(cell):
                yield row, earlier, column


def conflicting_copies(drafts: Sequence[Draft]) -> Iterator[str]:
    """Warn of one text with several labels, which is how a row for each rating looks."""
    texts = Counter(draft.text for draft in drafts if draft.text)
    golds: dict[object, list[tuple[str | None, ...]]] = {}
    for draft in (draft for draft in drafts if texts[draft.text] > 1):
        asked = repr([(question.text, question.options) for question in draft.questions])
        golds.setdefault((draft.text, asked), []).append(tuple(q.gold for q in draft.questions))
    repeated = [copies for copies in golds.values() if len(copies) > 1]
    if conflicts := sum(
        any(len({*question_golds} - {None}) > 1 for question_golds in zip(*copies))
        for copies in repeated
    ):
        yield (
            f"its file repeats {counted(len(repeated), 'text')}, {conflicts:,} with labels that "
            "conflict, so no model can be right on all. If each row is one person's rating, name "
            "their column as columns.rater, to ask each text once and score it by the majority."
        )
