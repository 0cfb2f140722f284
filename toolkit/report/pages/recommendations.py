"""When to trust a model, and whether a cheap one can stand in front of a dear one."""

from toolkit.report.pages import Contents
from toolkit.report.sentences import advice
from toolkit.report.view import View


def contents(view: View) -> Contents:
    giving = {row.model for row in view.tables.reliability}
    thresholds = [row for row in view.tables.thresholds if row.model in giving]
    cascades = [row for row in view.tables.cascades if row.model in giving]
    return {
        "sections": [
            ("Thresholds", thresholds, advice.threshold_advice, advice.THRESHOLD_COLUMNS),
            ("Cascades", cascades, advice.cascade_advice, advice.CASCADE_COLUMNS),
        ]
    }
