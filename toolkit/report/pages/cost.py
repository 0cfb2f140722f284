"""Cost and latency."""

from toolkit.report.page import Page
from toolkit.report.plots.frontier import frontier_plot
from toolkit.report.view import Place, View

_COLUMNS = (
    *("model", "accuracy", "cost_per_1k_usd", "cost_all_per_1k_usd", "cost_imputed"),
    *(
        "latency_median_s",
        "latency_p25_s",
        "latency_p75_s",
        "latency_p95_s",
        "latency_all_median_s",
    ),
)
_FRONTIERS = (
    ("cost_per_1k_usd", "on_cost_frontier", "Cost (USD per 1,000 items)"),
    ("latency_median_s", "on_latency_frontier", "Median latency (s)"),
)


def write(page: Page, view: View) -> None:
    page.text(
        "Cost and latency are those of each item's final attempt. That hides the price of a flaky "
        "route, so the figure with retries stands beside each."
    )
    for place in view.featured:
        page.heading(f"On {view.name(place)}")
        _frontiers(page, view, place)
        page.table(f"Cost and latency on {view.name(place)}", view.first_runs(place), _COLUMNS)

    page.heading("Spend")
    page.text(
        "Every exchange of every run, voided ones included. Billed costs come from the reply and "
        "estimated ones from the study's prices. Unpriced exchanges are missing from the sum."
    )
    names = ("model", "spend_usd", "exchanges", "voided", "billed", "estimated", "unpriced")
    page.table("Spend", view.rows("spend"), names)


def _frontiers(page: Page, view: View, place: Place) -> None:
    flags = {row["model"]: row for row in view.rows("frontiers", place)}
    rows = [row | flags[row["model"]] for row in view.first_runs(place) if row["model"] in flags]
    for price, flag, unit in _FRONTIERS:
        known = [row for row in rows if row[flag] is not None]
        if len({row[price] for row in known}) > 1:
            caption = (
                "No model measured better on both counts than one in bold, on the dashed line."
            )
            plot = frontier_plot(known, price, flag, unit, view.models)
            page.plot(f"Accuracy against {unit}", plot, caption)
