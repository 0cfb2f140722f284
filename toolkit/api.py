"""The Python API. Each function imports what it needs, so `import toolkit` stays instant."""

from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from toolkit.replayer.replayed import Replayed


class Recording:
    """A replayed recording. Get one from `record` or `replay`."""

    def __init__(self, replayed: "Replayed") -> None:
        self._replayed = replayed

    @property
    def path(self) -> Path:
        """The version's folder."""
        return self._replayed.folder.path

    @property
    def digest(self) -> str | None:
        """The SHA-256 to cite. None while the recording is partial."""
        return self._replayed.digest

    @property
    def complete(self) -> bool:
        """Whether it is finished and sealed."""
        return self._replayed.complete

    @property
    def reproduced(self) -> bool:
        """Whether this release gives every stored figure."""
        return self._replayed.reproduced

    @cached_property
    def tables(self) -> dict[str, list[dict[str, Any]]]:
        """Each table's rows, by name, as `toolkit replay --json` gives them."""
        return self._replayed.tables.as_dicts()

    @property
    def outcomes(self) -> list[dict[str, Any]]:
        """A row for each outcome, as `toolkit export --format outcomes` gives them."""
        from msgspec import to_builtins

        from toolkit.interchange.export import outcome_rows

        return list(map(to_builtins, outcome_rows(self._replayed)))

    def __repr__(self) -> str:
        return f"<Recording {self.path}: {self.digest or 'partial'}>"


def record(
    study: str | PathLike[str],
    *,
    cassettes: str | PathLike[str] = "cassettes",
    models: Sequence[str] = (),
    limit: int | None = None,
    budget_usd: float | None = None,
    concurrency: int | None = None,
    new: bool = False,
    retry_errors: bool = False,
    accept_errors: bool = False,
) -> Recording:
    """Run a study live, as `toolkit record` does. It also works inside a running event loop.

    Raises `Unfinished` if a model stops early. Calling it again resumes.
    """
    from toolkit.recorder.flags import RecordFlags
    from toolkit.recorder.live import Watcher, record_study

    names = [models] if isinstance(models, str) else models
    flags = RecordFlags(
        Path(cassettes), names, limit, budget_usd, concurrency, new, retry_errors, accept_errors
    )
    return Recording(record_study(Path(study), flags, Watcher()))


def replay(recording: str | PathLike[str], *, expect: str | None = None) -> Recording:
    """Rescore a recording offline. Raises `CheckFailed` on any mismatch, or another digest."""
    from toolkit.cassette.versions import find_recording
    from toolkit.replayer.replayed import replay_recording

    replayed = replay_recording(find_recording(Path(recording)))
    if expect is not None:
        replayed.require_digest(expect)
    return Recording(replayed)


def use_cassette(
    path: str | PathLike[str],
    *,
    model: str | None = None,
    run: int | None = None,
    repeat: bool = False,
    record: bool | None = None,
    ignore_hosts: Collection[str] = (),
) -> AbstractContextManager[list[Exception]]:
    """Answer the block's HTTP calls from a recording, or from a `.jsonl` cassette of its own.

    A miss raises `CassetteMiss`, and again at the end of the block in case it was swallowed. The
    block gets the list of misses so far; a test that expects one clears it.
    """
    from toolkit.fixtures.playback import playing

    return playing(
        Path(path), model=model, run=run, repeat=repeat, record=record, ignore_hosts=ignore_hosts
    )


def register_vcr(recorder: Any) -> None:
    """Give a `vcr.VCR` our persister, serializer and matcher, and make them its defaults."""
    from toolkit.fixtures.bridge import register

    register(recorder)
