"""From a cell of a table to the items behind it."""

from urllib.parse import quote, urlencode

from toolkit.advice.drift import FlipRow
from toolkit.advice.regrade import RelabelledRow
from toolkit.protocols.reading import FAILURES
from toolkit.scores.columns import Row
from toolkit.scores.measures.comparisons import ComparisonRow
from toolkit.scores.measures.judges import SplitRow
from toolkit.scores.measures.mistakes import ConfusionRow, SuspectRow
from toolkit.scores.measures.results import ResultRow
from toolkit.scores.measures.slices import SliceRow
from toolkit.scores.scopes import ScopeKey

_EXPLORER_FILTERS = {
    "n": "scored",
    "correct": "right",
    "wrong": "wrong",
    "failed": "failed",
    "n_confident": "confident",
    "confident_wrong": "confident-wrong",
} | {status: status for status in FAILURES}


def address_of(row: Row, name: str) -> str | None:
    """Return the address of the items behind a cell, if the Items page can list them."""
    match row:
        case ResultRow() if name in _EXPLORER_FILTERS and getattr(row, name):
            show = _EXPLORER_FILTERS[name]
            return items_address(ScopeKey.of(row), model=row.model, run=row.run, show=show)
        case ComparisonRow() if name in ("only_a", "only_b") and getattr(row, name):
            show = name.replace("_", "-")
            return items_address(ScopeKey.of(row), model=row.a, versus=row.b, show=show)
        case ConfusionRow() if name == "n":
            answer = {"show": "scored-failed"} if row.choice is None else {"choice": row.choice}
            return items_address(ScopeKey.of(row), model=row.model, gold=row.gold, **answer)
        case SliceRow() if name == "n" and row.n:
            value = {f"column.{row.column}": row.value}
            return items_address(ScopeKey.of(row), model=row.model, show="scored", **value)
        case FlipRow() if name == "item_id":
            return items_address(ScopeKey.of(row), model=row.model, item=row.item_id)
        case SuspectRow() | SplitRow() | RelabelledRow() if name == "item_id":
            return items_address(ScopeKey.of(row), item=row.item_id)
    return None


def items_address(scope_key: ScopeKey, **filters: object) -> str:
    """Return the address of the Items page for a scope. A filter of None is left out."""
    view = {
        name: value for name, value in (scope_key._asdict() | filters).items() if value is not None
    }
    return "items.html#" + urlencode(view, quote_via=quote)
