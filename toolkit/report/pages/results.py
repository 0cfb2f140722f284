"""Every row of `results`, with failures by cause and repeatability."""

from toolkit.protocols.reading import FAILURES
from toolkit.report.columns import varying
from toolkit.report.markup import to_counted_items
from toolkit.report.page import Page
from toolkit.report.view import View


def write(page: Page, view: View) -> None:
    rows = view.rows("results")
    names = ["model", *varying(rows, "task_set", "padding", "run")]
    seen = [status for status in FAILURES if any(row[status] for row in rows)]
    names += ["accuracy", "accuracy_interval", "n", "correct", *seen, "attempts"]
    page.text("Every model, task set, padding and run. The download has every column.")
    page.table("All results", rows, names, to_counted_items)

    page.heading("Baselines")
    baselines = view.rows("baselines")
    names = ["task_set", *varying(baselines, "padding"), "n", "chance", "commonest"]
    page.table("Baselines", baselines, names)

    if failures := view.rows("failures"):
        page.heading("Failures by cause")
        page.text("Over all runs: the attempts that failed, and the outcomes that they decided.")
        page.table("Failures", failures, ("model", "status", "cause", "attempts", "outcomes"))

    if repeats := view.rows("repeatability"):
        page.heading("Repeatability")
        page.text("The same request, asked again. Only items that were valid in every run count.")
        names = ["model", *varying(repeats, "task_set", "padding"), "runs", "n", "agreement"]
        names += ["pairwise_agreement", "same_vector", "same_confidence", "mean_total_variation"]
        page.table("Repeatability", repeats, [*names, "mean_confidence_change"])
