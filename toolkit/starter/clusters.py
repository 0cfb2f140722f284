"""Proposing the column that names each item's cluster."""

import re
from collections.abc import Sequence

from toolkit.errors import counted
from toolkit.readers.tables import FileTable
from toolkit.starter.columns import cells_of
from toolkit.tasks.counts import read_cluster
from toolkit.tasks.source import Draft

_SOURCES = (
    *("cluster", "conversation", "conv", "dialogue", "dialog", "thread", "session", "chat"),
    *("document", "doc", "article", "passage", "review", "ticket", "case"),
    *("user", "customer", "patient", "author", "source"),
)
_SOURCES_WITHOUT_ID = (
    "cluster",
    "conversation",
    "thread",
    "session",
    "user",
    "customer",
    "patient",
)
"""These need no suffix such as `_id`. The others, such as `review`, more often hold texts."""
MAX_NAME_CHARS = 100
_MIN_SOURCES = 20
_ID_SUFFIX = "_?(?:id|key|uuid|no|number)"


def guess_cluster(table: FileTable) -> str | None:
    """Return a column with a name such as conversation_id, if some of its values repeat."""
    for source in _SOURCES:
        ending = f"(?:{_ID_SUFFIX})?" if source in _SOURCES_WITHOUT_ID else _ID_SUFFIX
        for column in (name for name in table.columns if re.fullmatch(source + ending, name)):
            names = list(filter(None, map(read_cluster, cells_of(table, column))))
            if 1 < len(set(names)) < len(names) and max(map(len, names)) <= MAX_NAME_CHARS:
                return column
    # With few values it names a channel, and with spaces it holds the texts of a translation.
    sources = set(cells_of(table, "source"))
    is_name = all(len(source.split()) == 1 and source.isascii() for source in sources)
    return "source" if is_name and _MIN_SOURCES <= len(sources) < _count_items(table) else None


def _count_items(table: FileTable) -> int:
    return len({row.location for row in table.rows})


def cluster_note(column: str, drafts: Sequence[Draft]) -> str:
    """Return a note that says that the column is taken as the cluster, and how to undo that."""
    clusters = len({draft.cluster or (draft.id,) for draft in drafts})
    return (
        f"Items with the same {column!r} tend to fare alike, so they count as one cluster, which "
        f"makes {counted(clusters, 'cluster')}. If they are unrelated, remove cluster from columns."
    )
