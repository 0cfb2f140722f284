"""Each model as a judge: against the raters, on the true rate, and on swapped pairs."""

from functools import partial

from toolkit.report.pages import Contents
from toolkit.report.plots.intervals import rater_plot
from toolkit.report.sentences.judges import (
    pair_findings,
    ranked_judges,
    rate_findings,
    trust_findings,
)
from toolkit.report.view import View
from toolkit.scores.scopes import ScopeKey
from toolkit.scores.tables import Tables

MOST_SCOPES_DRAWN = 4


def applies(tables: Tables) -> bool:
    return bool(tables.judges or tables.rates or any(row.swapped for row in tables.option_order))


def contents(view: View) -> Contents:
    rated = dict.fromkeys(map(ScopeKey.of, view.tables.judges))
    judges = {place: ranked_judges(place.among(view.tables.judges)) for place in rated}
    findings = (trust_findings, pair_findings, rate_findings)
    return {
        "sentences_at": {
            place: [sentence for of in findings for sentence in of(view, place)]
            for place in view.places
        },
        "plots": {
            place: partial(rater_plot, rows, view.models)
            for place, rows in list(judges.items())[:MOST_SCOPES_DRAWN]
            if any(row.shared_gap_high is not None for row in rows)
        },
        "judges": [row for rows in judges.values() for row in rows],
        "pairs": [row for row in view.tables.option_order if row.swapped],
    }
