"""The rows of a table on a page. They are many, so they are not left to a template."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache
from operator import attrgetter
from typing import TypeVar

from toolkit.report.cells import cell_text, in_words
from toolkit.report.rendering import escape
from toolkit.scores.columns import Row
from toolkit.scores.scopes import ScopeKey

MAX_ROWS_OF_A_SCOPE, MAX_ROWS_SHOWN = 500, 1500
ShownRow = TypeVar("ShownRow", bound=Row)
_SCOPE = attrgetter(*ScopeKey._fields)
_escaped = lru_cache(maxsize=4096)(lambda text: str(escape(text)))


def shown_rows(rows: Sequence[ShownRow]) -> list[tuple[ShownRow, ScopeKey | None]]:
    """Return the rows to show, each with its scope. Of too many, each scope keeps its first."""
    scoped = rows and {*ScopeKey._fields} <= {*rows[0].__struct_fields__}
    scope_keys = [ScopeKey(*_SCOPE(row)) if scoped else None for row in rows]
    max_rows = min(MAX_ROWS_OF_A_SCOPE, max(30, MAX_ROWS_SHOWN // len({*scope_keys, None})))
    shown, seen = [], Counter[ScopeKey | None]()
    for row, scope_key in zip(rows, scope_keys):
        seen[scope_key] += 1
        if seen[scope_key] <= max_rows or len(rows) <= MAX_ROWS_OF_A_SCOPE:
            shown.append((row, scope_key))
    return shown


def table_row(
    row: Row,
    styles: dict[str, str],
    dashes: dict[str, str],
    link: Callable[[Row, str], str | None],
    anchor: str | None,
    scope: str,
    coloured: Callable[[str], str],
) -> str:
    """Return one row as HTML, with the columns that `styles` names."""
    cells = []
    for name, style in styles.items():
        value, text = getattr(row, name), _escaped(in_words(cell_text(row, name), name))
        if address := link(row, name):
            text = f'<a href="{escape(address)}">{text}</a>'
        attributes = f' class="{style}"' if style else ""
        if name == "model":
            attributes += str(coloured(value))
        if not isinstance(value, str):
            attributes += ' data-sort=""' if value is None else f' data-sort="{value:.8g}"'
        if value is None and name in dashes:
            attributes += f' title="{_escaped(dashes[name])}"'
        cells.append(f"<td{attributes}>{text}</td>")
    named = f' id="{anchor}"' if anchor else ""
    return f"<tr{named}{scope}>{''.join(cells)}</tr>"
