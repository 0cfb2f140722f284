"""Replay notices every change to a recording, and names it."""

import json
import shutil
import socket
from pathlib import Path

import pytest

from tests.standin import error
from tests.support import cases, everything_in, right, run
from tests.writing import ROOT
from toolkit import use_cassette
from toolkit.cassette import manifest
from toolkit.cassette.lines import encode_line
from toolkit.errors import CheckFailed
from toolkit.replayer import replayed, runs
from toolkit.scores.measures import results
from toolkit.scores.tables import Tables
from toolkit.version import RULES, VERSION

CASSETTE = "m.run1.jsonl"


@pytest.fixture
def sealed(lab):
    lab.server.respond = lambda call: (
        error(500) if (call.number, call.attempt) == (2, 1) else right(call)
    )
    items = cases(5)
    items[4]["text"] += " long" * 1000
    lab.write(items, record={"concurrency": 1}).record()
    return lab


def edit(path, change):
    before = path.read_bytes()
    path.write_bytes(b"".join(change(before.splitlines(True))))
    assert path.read_bytes() != before


def on_line(marker, old, new):
    return lambda lines: [line.replace(old, new) if marker in line else line for line in lines]


def without(*markers):
    return lambda lines: [line for line in lines if not all(marker in line for marker in markers)]


def move_q1_to_the_end(lines):
    return without(b'"q1"')(lines) + [line for line in lines if b'"q1"' in line]


def forged(marker, **changes):
    """Return an edit that also recomputes the line's checksum."""

    def resealed(line):
        record = json.loads(line) | changes
        del record["check"]
        return encode_line(record)

    return lambda lines: [resealed(line) if marker in line else line for line in lines]


@pytest.mark.parametrize(
    ("name", "change", "named"),
    [
        (CASSETTE, without(b'"q1"'), "'q1'"),
        (CASSETTE, without(b'"q2"', b'"attempt":1'), "'q2'"),
        (CASSETTE, without(b'"q2"', b'"attempt":2'), "'q2'"),
        (CASSETTE, on_line(b'"q1"', b"0.01", b"0.02"), "'q1'"),
        (CASSETTE, on_line(b'"q1"', b'"duration_us":', b'"duration_us":1'), "'q1'"),
        (CASSETTE, lambda lines: lines + [line for line in lines if b'"q1"' in line], "'q1'"),
        (CASSETTE, lambda lines: [lines[0], lines[2], lines[1], *lines[3:]], "out of order"),
        (CASSETTE, lambda lines: [*lines, b"{"], "seal"),
        (CASSETTE, lambda lines: lines[1:], "header"),
        (CASSETTE, lambda lines: [lines[0], b"[[[\n", *lines[1:]], "line 2"),
        (CASSETTE, forged(b'"q1"', request="{}"), "'q1'"),
        (CASSETTE, forged(b'"q1"', final=False), "retry rule"),
        (CASSETTE, forged(b'"q1"', duration_us=1), "seal"),
        ("items.jsonl", on_line(b'"q1"', b'"label":"B"', b'"label":"C"'), "'q1'"),
        ("items.jsonl", without(b'"q1"'), "'q1'"),
        ("items.jsonl", lambda lines: [], "'q"),
        ("items.jsonl", move_q1_to_the_end, "seal"),
        ("scores.json", on_line(b'"run":1', b'"accuracy":1.0', b'"accuracy":0.9'), "accuracy"),
        ("scores.json", on_line(b'"run":1', b'"accuracy":1.0,', b""), "seal"),
        ("manifest.json", on_line(b"parse", b"lenient", b"strict"), "edited"),
        ("manifest.json", on_line(b'"rules"', b"3", b"2"), "edited"),
        ("manifest.json", on_line(b"timeout_s", b"120", b"121"), "edited"),
        ("manifest.json", on_line(b'"digest"', b': "', b': "0'), "digest"),
        ("manifest.json", lambda lines: lines[:5], "damaged"),
    ],
)
def test_a_change_is_named(sealed, name, change, named):
    edit(sealed.v1 / name, change)
    message = run("replay", code=1).stderr
    assert name in message
    assert named in message


def test_a_missing_or_edited_file_is_named(sealed):
    files = list(everything_in(sealed.v1))
    assert len(files) == 5
    for path in files:
        data = path.read_bytes()
        path.unlink()
        assert path.name in run("replay", code=1).stderr
        path.write_bytes(data[:-9] + b"x" + data[-8:])
        assert path.name in run("replay", code=1).stderr
        path.write_bytes(data)
    shutil.copy(sealed.v1 / CASSETTE, sealed.v1 / "extra.run1.jsonl")
    assert "extra.run1.jsonl" in run("replay", code=1).stderr


def test_a_cassette_from_another_study_or_run_is_refused(lab):
    lab.write(seed=2).record("--cassettes", "other")
    lab.write(models=[lab.model(runs=2)]).record("--limit", 1)
    shutil.copy(lab.v1 / CASSETTE, lab.v1 / "m.run2.jsonl")
    assert "holds run 1" in run("replay", code=1).stderr
    shutil.copy(Path("other/s/v1", CASSETTE), lab.v1)
    assert "another study" in run("replay", code=1).stderr


def test_replay_needs_nothing_else_and_writes_nothing(sealed, monkeypatch):
    digest = sealed.replay()["digest"]
    for path, data in everything_in(sealed.v1).items():
        path.write_bytes(data.replace(b"\n", b"\r\n"))
    shutil.move(sealed.v1, "moved")
    Path("s.toml").unlink()
    Path("items.csv").unlink()
    before = everything_in(".")
    monkeypatch.setattr(socket, "socket", None)
    run("replay", "moved", "--expect", digest)
    assert everything_in(".") == before
    assert digest in run("replay", "moved", "--expect", "0" * 64, code=1).stderr


def test_a_later_release_lists_its_corrections_and_may_add_figures(sealed, monkeypatch):
    as_dicts = Tables.as_dicts

    def with_more(tables):
        found = as_dicts(tables)
        return found | {"results": [row | {"new": 1} for row in found["results"]], "more": [{}]}

    monkeypatch.setattr(Tables, "as_dicts", with_more)
    assert sealed.replay()["reproduced"] is True

    for module in (manifest, runs, replayed):
        monkeypatch.setattr(module, "RULES", RULES + 1)
    monkeypatch.setattr(runs, "is_final", lambda *args: True)
    monkeypatch.setattr(results.calibration, "brier_loss", lambda *args: 0.5)
    result = run("replay", "--json")
    assert json.loads(result.stdout)["reproduced"] is False
    assert "brier: stored 0.09" in result.stderr
    assert f"toolkit {VERSION}" in result.stderr


def test_a_table_is_computed_and_checked_against_the_seal_when_it_is_first_read(
    sealed, monkeypatch
):
    monkeypatch.setattr(results.calibration, "brier_loss", lambda *args: 0.5)
    tables = replayed.open_recording(sealed.v1).tables
    assert tables.spend
    for _ in range(2):
        with pytest.raises(CheckFailed, match=r"brier: stored 0\.09"):
            _ = tables.results


@pytest.mark.parametrize("name", ["scores.json", "items.jsonl", "m.run1.jsonl", "n.run1.jsonl"])
def test_a_command_that_reads_part_of_a_recording_still_checks_every_hash(lab, name):
    lab.write(models=[lab.model("m"), lab.model("n")]).record()
    commands = [["recommend", "s"], ["show", "s", "q0", "--model", "m"]]
    (lab.v1 / name).write_bytes((lab.v1 / name).read_bytes().rstrip())
    for command in commands:
        assert f"{name}: it no longer matches the seal" in run(*command, code=1).stderr
    (lab.v1 / name).unlink()
    for command in commands:
        assert name in run(*command, code=1).stderr
    with pytest.raises(CheckFailed, match=name), use_cassette(lab.v1, model="m"):
        pass


def test_the_shipped_recordings_replay():
    assert run("replay", "--cassettes", ROOT / "cassettes").stdout.count("was reproduced") == 4
