"""Whether the probabilities mean what they say."""

from toolkit.errors import listed
from toolkit.report.markup import to_counted_items
from toolkit.report.page import Page
from toolkit.report.plots.curves import reliability_plot, risk_coverage_plot
from toolkit.report.view import Place, View

MOST_CURVES_IN_A_PLOT = 5

_COLUMNS = (
    *("model", "n_probability", "auroc", "auroc_interval", "brier", "ece", "n_confident"),
    *("confident_wrong", "n_near_certain", "not_most_probable"),
)


def write(page: Page, view: View) -> None:
    page.text(
        "Confidence is the probability given to the answer that is scored. AUROC says how well it "
        "ranks right answers above wrong ones (0.5 is chance). Brier and ECE are better when lower."
    )
    giving = {row["model"] for row in view.rows("reliability")}
    if silent := [model for model in view.models if model not in giving]:
        page.text(f"No usable probabilities came from {listed(silent)}.", "tk-note")
    for place in view.featured:
        _scope(page, view, place)
    everything = Place("all", "all")
    if rows := [row for row in view.first_runs(everything) if row["n_probability"]]:
        page.heading("All task sets at every padding")
        page.table("Calibration at every padding", rows, _COLUMNS, to_counted_items)


def _scope(page: Page, view: View, place: Place) -> None:
    name = view.name(place)
    if not (rows := [row for row in view.first_runs(place) if row["n_probability"]]):
        return
    page.heading(f"On {name}")
    page.table(f"Calibration on {name}", rows, _COLUMNS, to_counted_items)

    page.heading("Reliability", 3)
    page.text(
        "Points below the dotted line are overconfident. Whiskers are 95% Wilson intervals, and "
        "pale bars give the share of answers in each bin."
    )
    with page.side_by_side("tk-grid tk-thirds"):
        for row in rows:
            if bins := view.rows("reliability", place, model=row["model"]):
                page.plot(
                    f"Reliability of {row['model']}", reliability_plot(bins, row, view.models)
                )

    if cuts := view.rows("risk_coverage", place):
        page.heading("Risk and coverage", 3)
        page.text("The error if only the most confident answers are kept. Ties stay together.")
        models = list(dict.fromkeys(row["model"] for row in cuts))
        highest = max(row["error"] for row in cuts)
        with page.side_by_side():
            for start in range(0, len(models), MOST_CURVES_IN_A_PLOT):
                some = models[start : start + MOST_CURVES_IN_A_PLOT]
                curves = {model: [row for row in cuts if row["model"] == model] for model in some}
                page.plot("Risk and coverage", risk_coverage_plot(curves, highest, view.models))
