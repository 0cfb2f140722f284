"""The Python API. Each function imports what it needs, so `import toolkit` stays instant."""

from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from toolkit.advice.drift import Diff
    from toolkit.advice.recommend import Advised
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

    @property
    def items(self) -> list[dict[str, Any]]:
        """A row for each item at each padding, with its text and the task file's other columns.

        A column whose name `outcomes` has too gets the prefix `item_`. Where the study has tuning
        items, `tuning` says which they are.
        """
        from toolkit.interchange.export import item_rows

        return list(item_rows(self._replayed))

    def __repr__(self) -> str:
        return f"<Recording {self.path}: {self.digest or 'partial'}>"


class Recommendation:
    """What `recommend` advises."""

    def __init__(self, advised: "Advised") -> None:
        from toolkit.report.sentences.advice import advice_sections
        from toolkit.report.view import View

        self._advised, self._view = advised, View(advised.replayed)
        self._sections = advice_sections(self._view, advised)

    @property
    def verdict(self) -> str:
        """The answer in words, as the command opens with it."""
        return self._sections[0].sentences[0]

    @cached_property
    def tables(self) -> dict[str, list[dict[str, Any]]]:
        """As `toolkit recommend --json` gives them. The leading row of each comes first."""
        return self._advised.tables.as_dicts()

    @property
    def markdown(self) -> str:
        """The advice as Markdown, as `toolkit recommend --markdown` gives it."""
        from toolkit.report.markdown import advice_markdown

        return advice_markdown(self._view, self._sections)

    @property
    def policy(self) -> dict[str, Any] | None:
        """What `--out` writes, or None if nothing is advised."""
        from msgspec import json

        from toolkit.advice.policy import policy_for, policy_row

        return (
            json.decode(policy_for(self._advised).encoded()) if policy_row(self._advised) else None
        )

    def __repr__(self) -> str:
        return f"<Recommendation: {self.verdict}>"


class Drift:
    """What `diff` found."""

    def __init__(self, differences: "Diff") -> None:
        self._differences = differences

    @cached_property
    def tables(self) -> dict[str, list[dict[str, Any]]]:
        """As `toolkit diff --json` gives them."""
        return self._differences.as_dicts()

    @property
    def regressed(self) -> bool:
        """Whether any model got significantly worse, for which the command exits 1."""
        return bool(self._differences.regressions)

    def __repr__(self) -> str:
        from toolkit.report.sentences.movement import drift_sentences

        return f"<Drift: {drift_sentences(self._differences)[0]}>"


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
    tuning: bool = False,
) -> Recording:
    """Run a study live, as `toolkit record` does. It also works inside a running event loop.

    Raises `Unfinished` if a model stops early. Calling it again resumes.
    """
    from toolkit.recorder.flags import RecordFlags
    from toolkit.recorder.live import Watcher, record_study

    names = [models] if isinstance(models, str) else models
    flags = RecordFlags(
        Path(cassettes),
        names,
        limit,
        budget_usd,
        concurrency,
        new,
        retry_errors,
        accept_errors,
        tuning,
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


def recommend(
    recording: Recording | str | PathLike[str],
    *,
    baseline: str | None = None,
    model: str | None = None,
    margin: float | None = None,
    max_error: float | None = None,
    volume: int | None = None,
    task_set: str | None = None,
    question: str | None = None,
    positive: str | None = None,
    min_recall: float | None = None,
    max_false_alarms: float | None = None,
    miss_cost: float | None = None,
    prevalence: float | None = None,
) -> Recommendation:
    """Advise as `toolkit recommend` does. The study's `[recommend]` gives the defaults."""
    arguments = {key: value for key, value in locals().items() if key != "recording"}
    from toolkit.advice.recommend import recommend_for

    # A figure worked out with pandas is a numpy scalar.
    overrides = {
        k: v.item() if hasattr(v, "item") else v for k, v in arguments.items() if v is not None
    }
    return Recommendation(recommend_for(_replayed(recording), overrides))


def diff(old: Recording | str | PathLike[str], new: Recording | str | PathLike[str]) -> Drift:
    """Compare two finished recordings, as `toolkit diff` does."""
    from toolkit.advice.drift import compare_recordings

    before, after = _replayed(old), _replayed(new)
    before.require_complete()
    after.require_complete()
    differences = compare_recordings(before, after)
    differences.require_overlap(before.folder.path, after.folder.path)
    return Drift(differences)


def _replayed(recording: Recording | str | PathLike[str]) -> "Replayed":
    from toolkit.cassette.versions import find_recording
    from toolkit.replayer.replayed import open_recording

    if isinstance(recording, Recording):
        return recording._replayed
    return open_recording(find_recording(Path(recording)))


def use_cassette(
    path: str | PathLike[str],
    *,
    model: str | None = None,
    run: int | None = None,
    repeat: bool = False,
    record: bool | None = None,
    ignore_hosts: Collection[str] = (),
    ignore_fields: Collection[str] = (),
    ignore_patterns: Collection[str] = (),
    secret_names: Collection[str] = (),
) -> AbstractContextManager[list[Exception]]:
    """Answer the block's HTTP calls from a recording, or from a `.jsonl` cassette of its own.

    A miss raises `CassetteMiss`, and again at the end of the block in case it was swallowed. The
    block gets the list of misses so far; a test that expects one clears it.
    """
    from toolkit.fixtures.playback import playing

    return playing(
        Path(path),
        model=model,
        run=run,
        repeat=repeat,
        record=record,
        ignore_hosts=ignore_hosts,
        ignore_fields=ignore_fields,
        ignore_patterns=ignore_patterns,
        secret_names=secret_names,
    )


def register_vcr(recorder: Any) -> None:
    """Give a `vcr.VCR` our persister, serializer and matcher, and make them its defaults."""
    from toolkit.fixtures.bridge import register

    register(recorder)
