"""Every table, and the columns that identify its rows."""

from collections.abc import Sequence

from toolkit.scores import accounts, baselines, curves, mistakes, rot, sensitivity
from toolkit.scores.comparisons import comparisons_table
from toolkit.scores.grid import Grid, Tables
from toolkit.scores.option_order import option_order_table
from toolkit.scores.recommendations import cascades_table, thresholds_table
from toolkit.scores.repeatability import repeatability_table
from toolkit.scores.results import results_table
from toolkit.scores.scopes import all_scopes, pools_table
from toolkit.scores.warnings import warnings_table

_SCOPE = ("task_set", "padding")
_MODEL = ("model", *_SCOPE)

ROW_KEYS: dict[str, tuple[str, ...]] = {
    "results": (*_MODEL, "run"),
    "comparisons": ("family", *_SCOPE, "a", "b"),
    "repeatability": _MODEL,
    "rot": _MODEL,
    "thresholds": _MODEL,
    "cascades": (*_MODEL, "baseline"),
    "reliability": (*_MODEL, "bin"),
    "risk_coverage": (*_MODEL, "threshold"),
    "sensitivity": ("analysis", *_MODEL),
    "sensitivity_comparisons": ("analysis", "family", *_SCOPE, "a", "b"),
    "frontiers": _MODEL,
    "baselines": _SCOPE,
    "pools": ("pool", "task_set"),
    "lengths": _MODEL,
    "option_order": _MODEL,
    "confusion": (*_MODEL, "gold", "choice"),
    "labels": (*_MODEL, "label"),
    "slices": (*_MODEL, "column", "value"),
    "suspect_items": (*_SCOPE, "item_id"),
    "spend": ("model",),
    "served": ("model", "served_model", "served_provider"),
    "failures": ("model", "status", "cause"),
    "warnings": ("kind", "model", "task_set"),
}


def score(grid: Grid, added_late: Sequence[str], *, complete: bool) -> Tables:
    """A partial recording gets only the tables that rank nothing."""
    scopes = all_scopes(grid)
    tables: Tables = {name: [] for name in ROW_KEYS}
    tables |= {
        "results": results_table(grid, scopes),
        "reliability": curves.reliability_table(grid, scopes),
        "baselines": baselines.baselines_table(grid, scopes),
        "spend": accounts.spend_table(grid),
        "served": accounts.served_table(grid),
        "failures": accounts.failures_table(grid),
    }
    if complete:
        tables |= {
            "comparisons": comparisons_table(grid, scopes),
            "repeatability": repeatability_table(grid, scopes),
            "rot": rot.rot_table(grid),
            "thresholds": thresholds_table(grid, scopes, grid.study.recommend),
            "cascades": cascades_table(grid, scopes, grid.study.recommend),
            "risk_coverage": curves.risk_coverage_table(grid, scopes),
            "sensitivity": sensitivity.sensitivity_table(grid, scopes),
            "sensitivity_comparisons": sensitivity.sensitivity_comparisons_table(grid, scopes),
            "frontiers": baselines.frontiers_table(tables["results"], scopes),
            "pools": pools_table(grid),
            "lengths": rot.lengths_table(grid),
            "option_order": option_order_table(grid),
            "confusion": mistakes.confusion_table(grid),
            "labels": mistakes.labels_table(grid),
            "slices": mistakes.slices_table(grid),
            "suspect_items": mistakes.suspect_items_table(grid),
        }
    tables["warnings"] = warnings_table(grid, tables, added_late)
    return tables
