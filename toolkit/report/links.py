"""From a cell of a table to the items behind it."""

from urllib.parse import quote, urlencode

from toolkit.advice.drift import FlipRow
from toolkit.advice.regrade import RelabelledRow
from toolkit.protocols.reading import FAILURES
from toolkit.scores.columns import Row
from toolkit.scores.judges import SplitRow
from toolkit.scores.mistakes import ConfusionRow, SuspectRow
from toolkit.scores.results import ResultRow
from toolkit.scores.scopes import Place
from toolkit.scores.wrong_answers import MistakeRow

_EXPLORER_FILTERS = {
    "n": "scored",
    "correct": "right",
    "wrong": "wrong",
    "failed": "failed",
    "n_confident": "confident",
    "confident_wrong": "confident-wrong",
} | {status: status for status in FAILURES}


def address_of(row: Row, name: str) -> str | None:
    match row:
        case ResultRow() if name in _EXPLORER_FILTERS and getattr(row, name):
            show = _EXPLORER_FILTERS[name]
            return _explorer(Place.of(row), model=row.model, run=row.run, show=show)
        case ConfusionRow() if name == "n":
            answer = {"show": "scored-failed"} if row.choice is None else {"choice": row.choice}
            return _explorer(Place.of(row), model=row.model, gold=row.gold, **answer)
        case MistakeRow() | SuspectRow() | SplitRow() | FlipRow() | RelabelledRow() if (
            name == "item_id"
        ):
            return _explorer(Place.of(row), item=row.item_id)
    return None


def _explorer(place: Place, **filters: object) -> str:
    scope = {name: value for name, value in place._asdict().items() if value is not None}
    return "items.html#" + urlencode(scope | filters, quote_via=quote)
