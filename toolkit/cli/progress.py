"""Showing a recording as it goes: live bars in a terminal, a line now and then otherwise."""

import sys
import time
from contextlib import ExitStack
from typing import TYPE_CHECKING

from toolkit.cli.output import tell, warn
from toolkit.errors import counted, listed
from toolkit.planner.versions import Version
from toolkit.recorder.live import Watcher
from toolkit.recorder.work import Work

if TYPE_CHECKING:
    from rich.live import Live
    from rich.table import Table

LINE_INTERVAL_S = 15
MAX_CHANGES_SHOWN = 12


def tell_version(version: Version) -> None:
    tell(
        {
            "finished": f"{version.path} is finished and up to date. --new asks it all again.",
            "resume": f"Resuming {version.path}.",
            "update": f"Updating {version.path} in place, which loses no answer.",
            "create": f"New version: {version.path}.",
        }[version.action]
    )
    functions = [model.name for model in version.prepared.study.models if model.function]
    if functions and version.action in ("finished", "resume"):
        tell(f"If you changed the data that {listed(functions)} can read, set a new revision.")
    for change in version.changes[:MAX_CHANGES_SHOWN]:
        tell(f"  changed: {change}")
    if (more := len(version.changes) - MAX_CHANGES_SHOWN) > 0:
        tell(f"  and {counted(more, 'more change')}")


def _status(work: Work) -> str:
    is_unknown = work.meter.known_usd is None and work.meter.unpriced
    spend = "spend unknown" if is_unknown else f"USD {work.meter.known_usd or 0:.4f}"
    parts = [f"{len(work.done):,}/{work.total:,} done", f"{len(work.failed):,} failed"]
    parts += [f"{len(work.failing):,} to ask again"] if work.failing else []
    parts.append(spend)
    if work.stopped:
        parts.append("stopped")
    elif (cause := work.waiting_on) and not work.has_ended:
        parts.append(f"retrying after {cause}")
    return ", ".join(parts)


class Progress(Watcher, ExitStack):
    """Shows the progress of `toolkit record` on standard error."""

    def __init__(self) -> None:
        super().__init__()
        self._live: Live | None = None
        self._next_line_at = time.monotonic() + LINE_INTERVAL_S
        self._reported: set[str] = set()

    def warned(self, text: str) -> None:
        warn(text)

    def chose(self, version: Version, works: list[Work]) -> None:
        self._tell_version(version)
        if works:
            asking = sum(len(work.pending) for work in works)
            kept = sum(work.total for work in works) - asking
            tell(f"To ask: {asking:,}." + (f" Already recorded: {kept:,}." if kept else ""))

    def _tell_version(self, version: Version) -> None:
        tell_version(version)

    def progressed(self, works: list[Work]) -> None:
        if sys.stderr.isatty():
            self._display().update(_bars(works), refresh=True)
            return
        due = time.monotonic() >= self._next_line_at
        if due:
            self._next_line_at = time.monotonic() + LINE_INTERVAL_S
        for work in works:
            ended = work.has_ended or work.stopped
            if work.pending and (due or ended) and work.model.name not in self._reported:
                tell(f"{work.model.name}: {_status(work)}")
                if ended:
                    self._reported.add(work.model.name)

    def was_overloaded(self) -> None:
        tell(
            "Replies came faster than this machine could take them, so the recorded latencies are "
            "too high. If they matter, lower the concurrency."
        )

    def _display(self) -> "Live":
        from rich.console import Console
        from rich.live import Live

        if not self._live:
            self._live = self.enter_context(Live(console=Console(stderr=True), auto_refresh=False))
        return self._live


class AuditProgress(Progress):
    """Shows the progress of `toolkit watch`."""

    def _tell_version(self, version: Version) -> None:
        """Say nothing, since `toolkit watch` looks after its versions itself."""


def _bars(works: list[Work]) -> "Table":
    from rich.progress_bar import ProgressBar
    from rich.table import Table
    from rich.text import Text

    table = Table.grid(padding=(0, 2))
    for work in works:
        status = Text(_status(work), style="red" if work.stopped else "")
        table.add_row(
            Text(work.model.name), ProgressBar(work.total, len(work.done), width=20), status
        )
    return table
