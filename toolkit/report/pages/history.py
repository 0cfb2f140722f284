"""A study's versions, and what changed since the one before."""

from collections.abc import Sequence

from toolkit.advice.drift import compare_recordings
from toolkit.report.pages import Contents
from toolkit.report.sentences.movement import diff_columns, drift_sentences
from toolkit.report.versions import VersionRow
from toolkit.report.view import View


def contents(view: View, versions: Sequence[VersionRow], before: View | None) -> Contents:
    listing: Contents = {"versions": versions, "to_version": _to_version, "diff": None}
    if not (before and view.replayed.complete):
        return listing
    diff = view.cover.diff(compare_recordings(before.replayed, view.replayed), before.cover)
    return listing | {
        "before": before.version,
        "diff": diff,
        "sentences": drift_sentences(diff),
        "changes": [row.change for row in diff.changes],
        "columns": diff_columns(diff),
    }


def _to_version(row: VersionRow, name: str) -> str | None:
    return f"../{row.version}/index.html" if name == "version" else None
