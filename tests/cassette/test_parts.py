"""Items and imported outcomes that go on in further files."""

from pathlib import Path

import pytest

from tests.imports import imported, outcome
from tests.support import run
from toolkit.cassette import writer


@pytest.fixture
def small_files(monkeypatch):
    return lambda: monkeypatch.setattr(writer, "MAX_FILE_BYTES", 2000)


def joined(folder, stem):
    paths = [folder / f"{stem}.jsonl", *sorted(folder.glob(f"{stem}.?.jsonl"))]
    return b"".join(path.read_bytes() for path in paths)


def test_split_items_resume_replay_and_travel_as_whole_ones_do(lab, small_files):
    lab.write(40).record("--limit", 1, "--cassettes", "whole")
    small_files()
    lab.record("--limit", 9)
    assert len(lab.asked_by()) == 31
    assert (lab.v1 / "items.3.jsonl").exists()
    assert joined(lab.v1, "items") == Path("whole/s/v1/items.jsonl").read_bytes()
    assert (lab.result()["correct"], lab.asked_by()) == (40, [])
    run("export", "s", "--format", "archive", "--out", "s.zip")
    assert lab.replay("s.zip")["reproduced"]


def test_a_split_import_has_the_same_figures(small_files):
    rows = [outcome("a", n, n % 3, 0.5 + n / 100) for n in range(40)]
    whole = imported(rows, "whole")
    small_files()
    assert imported(rows, "split") == whole
    assert Path("cassettes/split/v1/outcomes.3.jsonl").exists()


@pytest.mark.parametrize("limit", [[], ["--limit", 1]], ids=["sealed", "partial"])
def test_a_lost_or_edited_part_is_noticed(lab, small_files, limit):
    small_files()
    lab.write(40).record(*limit)
    last = max(lab.v1.glob("items.?.jsonl"))
    last.write_bytes(last.read_bytes().replace(b"case", b"vase", 1))
    assert f"{last.name}, line 1:" in run("replay", "s", code=1).stderr
    last.unlink()
    assert "items.jsonl" in run("replay", "s", code=1).stderr
