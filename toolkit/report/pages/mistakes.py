"""Where it goes wrong."""

from collections.abc import Iterator
from itertools import islice

from toolkit.errors import listed
from toolkit.report.columns import varying
from toolkit.report.markup import explorer_address, to_item
from toolkit.report.page import Page
from toolkit.report.plots.matrix import confusion_plot
from toolkit.report.view import View
from toolkit.scores.grid import Row

MOST_MATRICES = 6
MOST_LABELS_IN_A_MATRIX = 12


def write(page: Page, view: View) -> None:
    page.text("First runs, with each task set at its shortest padding.")
    if suspects := view.rows("suspect_items"):
        page.heading("Items that every model gets confidently wrong")
        page.text("Where good models agree against a label, it is often the label that is wrong.")
        names = [*varying(suspects, "task_set"), "item_id", "gold", "choice", "models"]
        page.table("Suspect items", suspects, [*names, "lowest_confidence"], to_item)
    if hidden := sorted(view.cover.task_sets):
        page.text(
            f"Each item of {listed(hidden)} has its own options, which are private. So there are "
            "no counts by label for them."
        )
    if labels := view.rows("labels"):
        _confusion(page, view)
        page.heading("Precision and recall")
        names = ["model", *varying(labels, "task_set"), "label", "n", "chosen", "correct"]
        page.table("Precision and recall", labels, [*names, "precision", "recall"])
    if not view.private and (slices := view.rows("slices")):
        page.heading("Slices")
        page.text(
            "Accuracy by the task file's other columns. Among many slices, some differ by chance."
        )
        names = [*varying(slices, "task_set"), "column", "value", "model", "n"]
        page.table("Slices", slices, [*names, "accuracy", "accuracy_interval"])

    if orders := view.rows("option_order"):
        page.heading("Order of options")
        page.text("An item flips if its answer differs between rotations. Each item counts once.")
        names = ["model", *varying(orders, "task_set", "padding"), "rotations", "n", "flip_rate"]
        page.table(
            "Order of options", orders, [*names, "rate_interval", "position", "position_share", "p"]
        )


def _confusion(page: Page, view: View) -> None:
    page.heading("Confusion")
    cells = view.rows("confusion")
    with page.side_by_side():
        for rows in islice(_small_matrices(view), MOST_MATRICES):
            label, caption = f"Confusion of {rows[0]['model']}", f"On {rows[0]['task_set']}."
            page.plot(label, confusion_plot(rows, view.models), caption)
    page.text("The most accurate models are drawn. The table has all, commonest mistake first.")
    cells = sorted(cells, key=lambda row: (row["gold"] == row["choice"], -row["n"]))
    names = ["model", *varying(cells, "task_set"), "gold", "choice", "n"]
    page.table("Confusion", cells, names, _to_confused_items)


def _small_matrices(view: View) -> Iterator[list[Row]]:
    """Those with few enough labels to draw, from the most accurate model down."""
    for result in view.first_runs(view.featured[0]):
        for task in view.study.tasks:
            rows = view.rows("confusion", model=result["model"], task_set=task.name)
            labels = {row[side] for row in rows for side in ("gold", "choice")} - {None}
            if 0 < len(labels) <= MOST_LABELS_IN_A_MATRIX:
                yield rows


def _to_confused_items(row: Row, name: str) -> str | None:
    if name != "n":
        return None
    filters = {key: row[key] for key in ("model", "task_set", "padding", "gold")}
    answer = {"show": "scored-failed"} if row["choice"] is None else {"choice": row["choice"]}
    return explorer_address(**filters, **answer)
