"""Where it goes wrong."""

from collections import Counter

from toolkit.report.columns import varying
from toolkit.report.markup import explorer_address, to_item
from toolkit.report.page import Page
from toolkit.report.plots.matrix import confusion_plot
from toolkit.report.view import View
from toolkit.scores.grid import Row

MOST_MATRICES = 12
MOST_LABELS_IN_A_MATRIX = 12


def write(page: Page, view: View) -> None:
    page.text("First runs, with each task set at its shortest padding.")
    if suspects := view.rows("suspect_items"):
        page.heading("Items that every model gets confidently wrong")
        page.text("Such items are often mislabelled. Correcting a label costs no new request.")
        names = [*varying(suspects, "task_set"), "item_id", "gold", "choice", "models"]
        page.table("Suspect items", suspects, [*names, "lowest_confidence"], to_item)
    _confusion(page, view)

    page.heading("Precision and recall")
    labels = view.rows("labels")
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
    drawn = 0
    with page.side_by_side():
        for task in view.study.tasks:
            ranked = Counter(dict.fromkeys(view.models, 0))
            for row in view.rows("labels", task_set=task.name):
                ranked[row["model"]] += row["correct"]
            for model, _ in ranked.most_common():
                rows = view.rows("confusion", model=model, task_set=task.name)
                labels = {row[side] for row in rows for side in ("gold", "choice")} - {None}
                if 0 < len(labels) <= MOST_LABELS_IN_A_MATRIX and drawn < MOST_MATRICES:
                    drawn += 1
                    page.plot(
                        f"Confusion of {model}",
                        confusion_plot(rows, view.models),
                        f"On {task.name}.",
                    )
    page.text("Every confusion of every model, commonest first, then the right answers.")
    cells = sorted(cells, key=lambda row: (row["gold"] == row["choice"], -row["n"]))
    names = ["model", *varying(cells, "task_set"), "gold", "choice", "n"]
    page.table("Confusion", cells, names, _to_confused_items)


def _to_confused_items(row: Row, name: str) -> str | None:
    if name != "n":
        return None
    filters = {key: row[key] for key in ("model", "task_set", "padding", "gold")}
    answer = {"show": "scored-failed"} if row["choice"] is None else {"choice": row["choice"]}
    return explorer_address(**filters, **answer)
