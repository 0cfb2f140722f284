"""The difference between two recordings in plain sentences, for `toolkit diff` and the site."""

from toolkit.errors import counted
from toolkit.report.columns import p_value, unsigned_points
from toolkit.report.findings import is_significant
from toolkit.scores.grid import Tables

DRIFT_COLUMNS = ("n", "changed", "fixed", "broken", "difference", "p", "p_holm")
SHIFT_COLUMNS = ("figure", "old", "new", "shift_interval", "moved")


def drift_sentences(tables: Tables) -> list[str]:
    if not tables["drift"]:
        return ["The two share no model with the same items, so no answers can be compared."]
    sentences = []
    for row in filter(is_significant, tables["drift"]):
        verb = "fell" if row["difference"] < 0 else "rose"
        padding = f" at padding {row['padding']}" if row["padding"] else ""
        sentences.append(
            f"The accuracy of {row['model']} {verb} by {unsigned_points(row['difference'])} points "
            f"on {row['task_set']}{padding} (p = {p_value(row['p_holm'])} after Holm's correction)."
        )
    sentences = sentences or ["No change in accuracy is significant."]
    sentences.append(f"{counted(len(tables['flips']), 'answer')} changed.")
    if relabelled := len(tables["relabelled"]):
        sentences.append(
            f"The right label changed for {counted(relabelled, 'item')}. Both recordings are "
            "scored against the newer labels."
        )
    return sentences + [
        f"{row['model']} was answered by {row['new']}, where it had been {row['old']}."
        for row in tables["builds"]
        if row["old"] and row["new"] and row["old"] != row["new"]
    ]
