"""HTML for tables and text. Everything from a study, an item or a model passes through `escape`."""

from collections.abc import Callable, Sequence
from urllib.parse import quote, urlencode

from toolkit.protocols.reading import FAILURES
from toolkit.report.columns import DASH, cell_text, column, value_of
from toolkit.scores.grid import Row

LONG_CELL_CHARS = 48
TALL_TABLE_ROWS = 32

Link = Callable[[Row, str], str | None]
"""The address behind a row's cell, if it has one."""

# Beyond HTML's own, these mean something to Markdown, Jinja, Liquid or a math plugin.
_ENTITIES = {ord(char): f"&#{ord(char)};" for char in "&<>\"'`*_{}[]\\$#|~^!\n"}
_ENTITIES |= {code: "\ufffd" for code in range(32) if code not in (9, 10)}

_EXPLORER_FILTERS = {
    "n": "scored",
    "correct": "right",
    "wrong": "wrong",
    "failed": "failed",
    "n_confident": "confident",
    "confident_wrong": "confident-wrong",
} | {status: status for status in FAILURES}


def escape(text: object) -> str:
    return str(text).translate(_ENTITIES)


def explorer_address(**filters: object) -> str:
    return "items.html#" + urlencode(filters, quote_via=quote)


def to_counted_items(row: Row, name: str) -> str | None:
    """Links a count in `results` to the items that it counts."""
    if name not in _EXPLORER_FILTERS or not row[name]:
        return None
    scope = {key: row[key] for key in ("model", "task_set", "padding", "run")}
    return explorer_address(**scope, show=_EXPLORER_FILTERS[name])


def to_item(row: Row, name: str) -> str | None:
    if name != "item_id":
        return None
    return explorer_address(task_set=row["task_set"], padding=row["padding"], item=row[name])


def table_html(rows: Sequence[Row], names: Sequence[str], label: str, link: Link | None) -> str:
    textual = {name for name in names if any(isinstance(value_of(row, name), str) for row in rows)}
    kinds = {name: ' class="text"' if name in textual else "" for name in names}
    for name in textual:
        if any(len(str(row[name])) > LONG_CELL_CHARS for row in rows):
            kinds[name] = ' class="text long"'
    head = "".join(f'<th scope="col"{kinds[n]}>{escape(column(n).heading)}</th>' for n in names)
    body = "".join(
        "<tr>" + "".join(_cell(row, name, kinds[name], link) for name in names) + "</tr>"
        for row in rows
    )
    tall = " tk-tall" if len(rows) > TALL_TABLE_ROWS else ""
    return (
        f'<div class="tk-scroll{tall}" tabindex="0" role="region" aria-label="{escape(label)}">'
        f'<table class="tk-table"><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>'
    )


def _cell(row: Row, name: str, kind: str, link: Link | None) -> str:
    value = value_of(row, name)
    if value is None:
        return f'<td{kind} data-sort="" title="{escape(column(name).undefined)}">{DASH}</td>'
    text = escape(cell_text(row, name))
    if address := link and link(row, name):
        text = f'<a href="{escape(address)}">{text}</a>'
    sort = "" if isinstance(value, str) else f' data-sort="{float(value):.8g}"'
    return f"<td{kind}{sort}>{text}</td>"


def dash_reasons(rows: Sequence[Row], names: Sequence[str]) -> str:
    """Why cells are empty, in words, since a tooltip is lost on a phone and on a keyboard."""
    reasons: dict[str, list[str]] = {}
    for name in names:
        if not column(name).ends and any(row[name] is None for row in rows):
            reasons.setdefault(column(name).undefined, []).append(column(name).heading)
    return " ".join(f"A dash under {', '.join(heads)}: {why}." for why, heads in reasons.items())
