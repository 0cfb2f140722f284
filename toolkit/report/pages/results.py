"""Every row of `results`, with failures by cause and repeatability."""

from toolkit.protocols.reading import FAILURES
from toolkit.report.pages import Contents
from toolkit.report.view import View


def contents(view: View) -> Contents:
    rows = view.tables.results
    return {"failures_seen": [one for one in FAILURES if any(getattr(row, one) for row in rows)]}
