"""`init --from` on files of simulated ratings."""

import json
import tomllib
from pathlib import Path

import pytest

from tests.judges.test_raters import RATERS, one_row_for_each_rating, rows_of, simulated
from tests.support import run, shared
from tests.writing import write_csv

RATER_COLUMNS = {name: f"rater_{name[1]}" for name in RATERS}


def init_from(rows, *flags):
    said = run("init", "p", "--from", write_csv("r.csv", rows), *flags).stdout
    return said, tomllib.loads(Path("p/tasks/r.toml").read_text())


def renamed(rows, **names):
    return [{names.get(name, name): cell for name, cell in row.items()} for row in rows]


def test_a_column_for_each_rater_beside_a_judge():
    rows = simulated(31, 0.8)
    rows[-1] |= dict.fromkeys(RATERS, "")
    said, study = init_from(renamed(rows, r1="Rater 1", r2="rater_2", r3="annotator_c"))
    assert study["tasks"][0]["raters"] == ["rater_1", "rater_2", "annotator_c"]
    assert [(m["name"], m["service"]) for m in study["models"]] == [("judge", "column")]
    assert "3 raters labelled 30 items more than once" in said


@pytest.mark.parametrize(("name", "flags"), [("Annotator ID", []), ("who", ["--rater", "who"])])
def test_a_row_for_each_rating(name, flags):
    rows = one_row_for_each_rating(simulated(30, 0.8))
    said, study = init_from(renamed(rows, who=name, label="rating"), *flags)
    assert study["tasks"][0]["columns"]["rater"] == name.lower().replace(" ", "_")
    assert "Read 30 items" in said


@pytest.mark.parametrize(("cell", "taken"), [("0,9", "judge_confidence"), ("4", None)])
def test_a_judges_confidence_is_taken_if_it_is_a_probability(cell, taken):
    rows = [row | {"Judge confidence": cell} for row in simulated(20, 0.8)]
    _, study = init_from(renamed(rows, **RATER_COLUMNS, judge="Judge Verdict"))
    assert study["models"][0].get("probability") == taken


def test_ratings_in_whole_numbers_are_levels():
    rows = rows_of("0001", "3323", "1130", "2222", options=["1", "2", "4", "5"])
    said, study = init_from(renamed(rows, **RATER_COLUMNS))
    assert (study["tasks"][0]["type"], study["tasks"][0]["options"]) == ("score", [*"12345"])
    assert "are taken as levels" in said


def test_verdicts_that_nobody_has_rated_yet():
    rows = [{"text": f"case {n}", "Verdict": ["pass", "fail"][n % 2]} for n in range(12)]
    _, study = init_from(rows, "--unlabelled")
    assert (list(study["tasks"][0]["options"]), study["tasks"][0]["columns"]) == (
        ["fail", "pass"],
        {"text": "text"},
    )
    run("record", "p/tasks/r.toml")
    assert "Wrote 5" in run("label", "cassettes/r", "--random", 5, "--out", "a.csv").stdout


@pytest.mark.parametrize(("sources", "cluster"), [(20, "source"), (3, None), (40, None)])
def test_many_sources_that_repeat_are_clusters(sources, cluster):
    rows = [row | {"source": n % sources} for n, row in enumerate(simulated(40, 0.8))]
    assert (
        init_from(renamed(rows, **RATER_COLUMNS))[1]["tasks"][0]["columns"].get("cluster")
        == cluster
    )


def test_a_question_shows_the_files_own_rows_and_columns():
    path = write_csv("r.csv", renamed(simulated(30, 0.8), **RATER_COLUMNS, text="output"))
    Path(path).write_text(Path(path).read_text().replace("case", "a reply to case"))
    shown = run("init", "p", "--from", path, code=2).stderr
    assert (shown.count("case 0"), "label" in shown) == (1, False)


def test_raters_with_other_names_are_asked_about():
    rows = [row | {"id": ""} for row in one_row_for_each_rating(simulated(30, 0.8))]
    assert "--rater" in run("init", "p", "--from", write_csv("r.csv", rows), code=2).stderr
    _, study = init_from(simulated(30, 0.8), *(x for name in RATERS for x in ("--rater", name)))
    assert study["tasks"][0]["raters"] == RATERS


def test_the_name_of_each_items_one_rater_changes_nothing():
    rows = [{"text": f"case {n}", "label": "ab"[n % 2], "annotator": n % 3} for n in range(12)]
    assert "rater" not in init_from(rows)[1]["tasks"][0]["columns"]


def test_the_case_of_twelve_texts_on_three_rows_each():
    said = run("init", "p", "--from", shared("cases/24-one-row-for-each-rater/rated.csv")).stdout
    assert "3 raters labelled 12 items more than once" in said
    assert "In all: 12 requests" in run("record", "p/tasks/rated.toml", "--dry-run").stdout


def test_the_published_ratings_which_have_no_texts():
    folder = shared("published/rated-framing")
    run("init", "p", "--from", folder / "ratings.csv")
    assert 'cluster = "source"' in Path("p/tasks/ratings.toml").read_text()
    run("record", "p/tasks/ratings.toml")
    rows = json.loads(Path("cassettes/ratings/v1/scores.json").read_text())["tables"]["judges"]
    expected = json.loads((folder / "expected.json").read_text())["models"].values()
    assert [row["kappa"] for row in rows] == pytest.approx([e["kappa"] for e in expected], abs=1e-6)
