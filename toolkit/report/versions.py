"""A line about each version of a study."""

from typing import Annotated

from toolkit.report.view import View
from toolkit.scores.columns import COUNT, TEXT, Column, Row, key
from toolkit.scores.measures.accounts import LastStarted

_REASONS = {
    "first": "everything was asked",
    "new": "everything was asked",
    "changed": "the study changed",
    "retry-errors": "provider errors were asked again",
    "import": "imported",
}


class VersionRow(Row, kw_only=True):
    """One row for each version of a study."""

    version: Annotated[str, key("Version", "Its folder's name.")]
    reason: Annotated[str, Column("Reason", TEXT, "Why it was made.")]
    models: Annotated[int, Column("Models", COUNT, "How many it has.")]
    outcomes: Annotated[int, Column("Answers", COUNT, "Failed ones count too.")]
    last_started: LastStarted
    digest: Annotated[str, Column("Digest", TEXT, "What to cite, or `partial`.")]


def version_row(view: View) -> VersionRow:
    return VersionRow(
        version=view.version,
        reason=_REASONS[view.replayed.folder.manifest.origin],
        models=len(view.models),
        outcomes=view.replayed.outcomes,
        last_started=max(filter(None, (r.last_started for r in view.tables.spend)), default=None),
        digest=view.replayed.digest or "partial",
    )
