"""A study's versions, and what changed since the one before."""

from collections.abc import Sequence

from toolkit.report.columns import varying
from toolkit.report.markup import to_item
from toolkit.report.movement import DRIFT_COLUMNS, SHIFT_COLUMNS, drift_sentences
from toolkit.report.page import Page
from toolkit.report.view import View
from toolkit.scores.drift import compare_recordings
from toolkit.scores.grid import Row
from toolkit.scores.replayed import Replayed

_REASONS = {
    "new": "everything was asked",
    "changed": "the study changed",
    "retry-errors": "provider errors were asked again",
    "import": "imported",
}


def version_row(replayed: Replayed) -> Row:
    dates = [row["last_started"] for row in replayed.tables["spend"] if row["last_started"]]
    return {
        "version": replayed.folder.path.name,
        "reason": _REASONS[replayed.folder.manifest.origin],
        "models": len(replayed.grid.first_runs),
        "outcomes": replayed.outcomes,
        "last_started": max(dates, default=None),
        "digest": replayed.digest or "partial",
    }


def write(page: Page, view: View, versions: Sequence[Row], before: Replayed | None) -> None:
    def to_version(row: Row, name: str) -> str | None:
        return f"../{row[name]}/index.html" if name == "version" else None

    page.table("Versions", versions, list(versions[0]), to_version)
    if not (before and view.replayed.complete):
        return
    tables = view.cover.tables(compare_recordings(before, view.replayed))
    page.heading(f"Since {before.folder.path.name}")
    page.bullets(drift_sentences(tables), "tk-findings")
    if tables["changes"]:
        page.heading("What changed in the study", 3)
        changes = (row["change"] for row in tables["changes"])
        page.bullets(change.partition(": ")[0] if view.private else change for change in changes)

    scope = ["model", *varying(tables["drift"], "task_set", "padding")]
    for title, name, columns in (
        ("Accuracy", "drift", [*scope, *DRIFT_COLUMNS]),
        ("Calibration, cost and latency", "shifts", [*scope, *SHIFT_COLUMNS]),
        ("Builds that answered", "builds", ["model", "old", "new"]),
        (
            "Items that were relabelled",
            "relabelled",
            [*varying(tables["relabelled"], "task_set"), "item_id", "old", "new"],
        ),
        ("Items that flipped", "flips", [*scope, "item_id", "gold", "old", "new"]),
    ):
        if tables[name]:
            page.heading(title, 3)
            page.table(title, tables[name], columns, to_item)
