"""When to trust a model, and whether a cheap one can stand in front of a dear one."""

from toolkit.report import advice
from toolkit.report.columns import varying
from toolkit.report.page import Page
from toolkit.report.view import View


def write(page: Page, view: View) -> None:
    page.text(
        "These hold for items like the study's, and for the builds that answered. For other "
        "limits, run toolkit recommend with --max-error, --baseline and --margin."
    )
    sections = (
        ("Thresholds", advice.threshold_advice, advice.THRESHOLD_COLUMNS),
        ("Cascades", advice.cascade_advice, advice.CASCADE_COLUMNS),
    )
    giving = {row["model"] for row in view.rows("reliability")}
    for title, sentence, columns in sections:
        if not (rows := [row for row in view.rows(title.lower()) if row["model"] in giving]):
            continue
        page.heading(title)
        for place in view.featured:
            if len(view.featured) > 1:
                page.heading(f"On {view.name(place)}", 3)
            page.bullets(
                sentence(row) for row in rows if (row["task_set"], row["padding"]) == place
            )
        page.table(title, rows, ["model", *varying(rows, "task_set", "padding"), *columns])
