"""Each model as a judge: against the raters, on the true rate, and on swapped pairs."""

from functools import partial
from typing import Annotated

from msgspec.structs import asdict

from toolkit.report.pages import Contents
from toolkit.report.pages.texts import Texts
from toolkit.report.plots.intervals import rater_plot
from toolkit.report.sentences.judges import ranked_judges
from toolkit.report.view import View
from toolkit.scores.columns import TEXT, Column
from toolkit.scores.measures.judges import SplitRow
from toolkit.scores.scopes import ScopeKey
from toolkit.scores.tables import Tables

MAX_SCOPES_DRAWN = 4


class ShownSplitRow(SplitRow, kw_only=True):
    """A row of `splits`, with its item's text."""

    text: Annotated[str, Column("Text", TEXT, "Its opening.")]


def applies(tables: Tables) -> bool:
    return bool(tables.judges or tables.rates or any(row.swapped for row in tables.option_order))


def contents(view: View) -> Contents:
    rated = dict.fromkeys(map(ScopeKey.of, view.tables.judges))
    judges = {scope_key: ranked_judges(scope_key.among(view.tables.judges)) for scope_key in rated}
    texts = Texts(view)
    return {
        "plots": {
            scope_key: partial(rater_plot, rows, view.models)
            for scope_key, rows in list(judges.items())[:MAX_SCOPES_DRAWN]
            if scope_key not in view.featured  # The first page draws those.
            and any(row.shared_gap_high is not None for row in rows)
        },
        "judges": [row for rows in judges.values() for row in rows],
        "splits": [
            ShownSplitRow(**asdict(row), text=texts.opening((row.task_set, row.item_id)))
            for row in view.tables.splits
        ],
        "pairs": [row for row in view.tables.option_order if row.swapped],
    }
