"""`init --from` on files of simulated ratings."""

import json
import tomllib
from pathlib import Path

import pytest

from tests.judges.test_raters import RATERS, one_row_for_each_rating, simulated
from tests.support import run, shared
from tests.writing import write_csv


def started(rows, *flags):
    said = run("init", "p", "--from", write_csv("r.csv", rows), *flags).stdout
    return said, tomllib.loads(Path("p/tasks/r.toml").read_text())


def renamed(rows, **names):
    return [{names.get(name, name): cell for name, cell in row.items()} for row in rows]


def test_a_column_for_each_rater_beside_a_judge():
    rows = simulated(31, 0.8)
    rows[-1] |= dict.fromkeys(RATERS, "")
    said, study = started(renamed(rows, r1="Rater 1", r2="rater_2", r3="annotator_c"))
    assert study["tasks"][0]["raters"] == ["rater_1", "rater_2", "annotator_c"]
    assert [(m["name"], m["service"]) for m in study["models"]] == [
        ("judge", "column"),
        ("minilm", "local"),
    ]
    assert "3 raters labelled 30 items more than once" in said
    assert "In all: 31 requests" in run("record", "p/tasks/r.toml", "--dry-run").stdout


@pytest.mark.parametrize(("name", "flags"), [("Annotator ID", []), ("who", ["--rater", "who"])])
def test_a_row_for_each_rating(name, flags):
    rows = one_row_for_each_rating(simulated(30, 0.8))
    said, study = started(renamed(rows, who=name, label="rating"), *flags)
    assert study["tasks"][0]["columns"]["rater"] == name.lower().replace(" ", "_")
    assert "Read 30 items" in said


def test_raters_with_other_names_are_asked_about():
    rows = [row | {"id": ""} for row in one_row_for_each_rating(simulated(30, 0.8))]
    assert "--rater" in run("init", "p", "--from", write_csv("r.csv", rows), code=2).stderr
    _, study = started(simulated(30, 0.8), *(x for name in RATERS for x in ("--rater", name)))
    assert study["tasks"][0]["raters"] == RATERS


def test_the_name_of_each_items_one_rater_changes_nothing():
    rows = [{"text": f"case {n}", "label": "ab"[n % 2], "annotator": n % 3} for n in range(12)]
    assert "rater" not in started(rows)[1]["tasks"][0]["columns"]


def test_the_case_of_twelve_texts_on_three_rows_each():
    said = run("init", "p", "--from", shared("cases/24-one-row-for-each-rater/rated.csv")).stdout
    assert "3 raters labelled 12 items more than once" in said
    assert "In all: 12 requests" in run("record", "p/tasks/rated.toml", "--dry-run").stdout


def test_the_published_ratings_which_have_no_texts():
    folder = shared("published/rated-framing")
    run("init", "p", "--from", folder / "ratings.csv", "--cluster", "source")
    run("record", "p/tasks/ratings.toml")
    rows = json.loads(Path("cassettes/ratings/v1/scores.json").read_text())["tables"]["judges"]
    expected = json.loads((folder / "expected.json").read_text())["models"].values()
    assert [row["kappa"] for row in rows] == pytest.approx([e["kappa"] for e in expected], abs=1e-6)
