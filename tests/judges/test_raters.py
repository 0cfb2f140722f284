"""Simulated raters, in both shapes of file, and what is made of them."""

import csv
import json
import random
import re
from dataclasses import replace
from pathlib import Path

import pytest
from sklearn.metrics import cohen_kappa_score

from tests.support import run, shared
from tests.writing import write_csv
from toolkit.replayer.replayed import replay_recording
from toolkit.report.sentences.findings import findings
from toolkit.report.view import View
from toolkit.scores.measures.judges import judges_table
from toolkit.scores.measures.rates import rates_table
from toolkit.study.tuning import Seen

RATERS = ["r1", "r2", "r3"]
JUDGE = {"name": "judge", "service": "column", "answers": "judge"}
PASS_FAIL = {"options": ["pass", "fail"], "raters": RATERS}


def rows_of(*lines, options=("pass", "fail")):
    """Return a row for each line: three raters' option indexes, then the judge's. - is none."""
    return [
        {"id": f"q{n}", "text": f"case {n}"}
        | {who: "" if c == "-" else options[int(c)] for who, c in zip([*RATERS, "judge"], line)}
        for n, line in enumerate(lines)
    ]


def simulated(count, judge_right, passing=0.6):
    rng = random.Random(1)

    def line(truth):
        return "".join(str(truth ^ (rng.random() > p)) for p in (0.9, 0.9, 0.9, judge_right))

    return rows_of(*(line(int(rng.random() > passing)) for _ in range(count)))


def one_row_for_each_rating(rows, raters=RATERS):
    return [
        {name: cell for name, cell in row.items() if name not in raters}
        | {"who": rater, "label": row[rater], "at": f"{rater} {number}"}
        for rater in raters
        for number, row in enumerate(rows)
        if row[rater]
    ]


def test_the_figures_of_a_table_worked_by_hand(lab):
    lab.write(rows_of("0000", "0011", "1111", "01-0", "1--1", "110-"), [JUDGE], PASS_FAIL).record()
    [row] = lab.table("judges")
    assert (row["n"], row["n_rated"], lab.result()["correct"]) == (5, 5, 3)
    assert row["agreement"] == pytest.approx((1 + 1 / 3 + 1 + 1 / 2 + 0) / 5)
    assert row["between_raters"] == pytest.approx((1 + 1 / 3 + 1 + 0 + 1 / 3) / 5)
    assert row["kappa"] == pytest.approx(cohen_kappa_score([0, 0, 1, 1, 1], [0, 1, 1, 1, 2]))
    assert [(r["item_id"], r["gold"], r["votes"]) for r in lab.table("splits")] == [
        ("q3", None, "pass (1), fail (1)"),
        ("q1", "pass", "pass (2), fail (1)"),
        ("q5", "fail", "pass (1), fail (2)"),
    ]
    assert lab.table("rates") == [], "a tie is no unlabelled item"


def test_a_score_is_weighted_by_distance(lab):
    levels = ["bad", "poor", "fair", "good"]
    rows = rows_of("0001", "3323", "1130", "222-", options=levels)
    lab.write(rows, [JUDGE], {"type": "score", "options": levels, "raters": RATERS}).record()
    [row] = lab.table("judges")
    expected = cohen_kappa_score([0, 3, 1, 2], [1, 3, 0, 0], weights="quadratic")
    assert row["kappa"] == pytest.approx(expected)
    assert row["agreement"] == pytest.approx((2 / 3 + 8 / 9 + 4 / 9 + 0) / 4)
    assert row["between_raters"] == pytest.approx((1 + 7 / 9 + 5 / 9 + 1) / 4)


@pytest.mark.parametrize("ids", ["of items", "of ratings", "none"])
def test_both_shapes_of_file_give_the_same_figures(lab, ids):
    wide = simulated(40, 0.8)
    wide[3]["r2"] = ""
    lab.write(wide, [JUDGE], PASS_FAIL).record()
    [expected] = lab.table("judges")
    rows = one_row_for_each_rating(wide)
    for number, row in enumerate(rows if ids != "of items" else ()):
        row["id"] = number if ids == "of ratings" else ""
    lab.write(rows, [JUDGE], {"options": ["pass", "fail"], "columns": {"rater": "who"}}).record()
    assert (lab.table("judges"), lab.table("slices")) == ([pytest.approx(expected)], [])


@pytest.mark.parametrize("shape", ["wide", "long"])
def test_the_published_ratings(lab, shape):
    folder = shared("published/rated-framing")
    expected = json.loads((folder / "expected.json").read_text())
    rows = list(csv.DictReader((folder / "ratings.csv").read_text().splitlines()))
    raters = [f"rater_{n}" for n in range(1, 5)]
    task = {"options": None, "raters": raters, "columns": {"cluster": "source"}}
    if shape == "long":
        rows = one_row_for_each_rating(rows, raters)
        task = {"options": None, "columns": {"cluster": "source", "rater": "who"}}
    models = [JUDGE | {"name": name, "answers": name} for name in expected["models"]]
    lab.write(rows, models, task).record()
    tables = json.loads((lab.v1 / "scores.json").read_text())["tables"]
    assert len(tables["judges"]) == 6
    for judge, result in zip(tables["judges"], tables["results"]):
        found = {name: (result | judge)[name] for name in ("accuracy", "kappa", "agreement")}
        assert found == pytest.approx(expected["models"][judge["model"]], abs=1e-6)
        assert judge["between_raters"] == pytest.approx(expected["between_raters"], abs=1e-6)
        assert (judge["n"], judge["n_rated"]) == (expected["with_a_majority"], expected["items"])


@pytest.mark.parametrize(
    ("rows", "standing", "opening"),
    [
        (simulated(300, 0.92), "within", "judge can be trusted on t overall: it is shown to b"),
        (simulated(20, 0.92), "unsettled", "judge can't be trusted on t yet"),
        (simulated(300, 0.65), "beyond", "shown to fall more than 5 points short"),
        ([r | {"judge": "pass"} for r in simulated(300, 1, 0.97)], "chance", "than by chance"),
        ([r | {"r2": "", "r3": ""} for r in simulated(30, 1)], None, "since no item has two"),
    ],
)
def test_the_first_sentence_says_whether_to_trust_the_judge(lab, rows, standing, opening):
    said = lab.write(rows, [JUDGE], PASS_FAIL).record().stdout
    assert lab.table("judges")[0]["standing"] == standing
    assert opening in next(line for line in said.splitlines() if line.startswith("- "))


def test_a_judge_that_misses_a_rare_label_is_not_trusted(lab):
    rows = rows_of(*["0000"] * 270, *["0010"] * 12, *["1110"] * 12, *["1111"] * 6)
    said = " ".join(lab.write(rows, [JUDGE], PASS_FAIL).record().stdout.split())
    [row] = lab.table("judges")
    assert (row["standing"], row["weakest_label"]) == ("misses", "fail")
    assert (row["label_agreement"], row["label_between_raters"]) == pytest.approx(
        (18 / 66, 54 / 66)
    )
    assert re.search("says fail.* 27.3%.* 81.8%", said)
    assert "unpriced" not in said
    run("check", "cassettes/s", "--require", "standing == within", code=1)


def test_a_private_site_hides_a_weakest_label_that_is_an_items_own(lab):
    rows = [
        rows_of("0001", options=options)[0]
        | {"id": options[0], "options": json.dumps(dict.fromkeys(options))}
        for options in (["hush", "b"], ["quiet", "c"])
    ]
    lab.write(rows, [JUDGE], {"options": None, "raters": RATERS}).record()
    views = (View(replay_recording(lab.v1), private=private) for private in (False, True))
    assert [view.tables.judges[0].weakest_label for view in views] == ["hush", None]


def test_labels_on_only_what_the_judge_failed_give_no_rate_and_no_standing(lab):
    rows = rows_of(*["1111"] * 20, *["0001"] * 10, *["---0"] * 70)
    said = " ".join(lab.write(rows, [JUDGE], PASS_FAIL).record().stdout.split())
    assert re.search("fail on 100.0% of the 30 .* 30.0% of all 100", said)
    assert "nearly one answer on the labelled items of t" in said
    assert [(r["standing"], r["gap_high"]) for r in lab.table("judges")] == [("selected", None)]
    assert [row["corrected"] for row in lab.table("rates")] == [None, None]
    run("check", "cassettes/s", "--label", "pass", "--require", "low >= 0", code=1)


def test_the_true_shares_of_two_labels_add_up_although_verdicts_are_missing(lab):
    rows = rows_of(*["0000"] * 6, *["1111"] * 4, *["---0"] * 6, *["---1"] * 4, *["----"] * 5)
    lab.write(rows, [JUDGE], PASS_FAIL).record()
    passing, failing = lab.table("rates")
    assert (passing["corrected"], failing["corrected"]) == pytest.approx((0.6, 0.4))
    assert passing["low"] == pytest.approx(1 - failing["high"])


def test_the_studys_own_margin_and_the_gate(lab):
    said = lab.write(simulated(300, 0.8), [JUDGE], PASS_FAIL, recommend={"margin": 0.2}).record()
    assert "is shown to be within 20 points" in said.stdout
    assert "no effect" not in said.stderr
    check = ("check", "cassettes/s", "--require")
    run(*check, "gap_high <= 0.2", "--require", "kappa_low > 0.3")
    run(*check, "gap_high <= 0.05", code=1)
    assert "('within';" in run(*check, "standing == within").stdout
    assert "no standing 'withn'" in run(*check, "standing == withn", code=2).stderr
    assert "Write 0.05" in run(*check, "gap_high <= 5", code=2).stderr
    assert "needs swap or rotations" in run(*check, "flip_rate < 0.1", code=2).stderr


def test_several_judges_share_the_five_percent(lab):
    rows = [*simulated(100, 0.9), rows_of("01-0")[0] | {"id": "tie"}]
    said = lab.write(rows, [JUDGE, JUDGE | {"name": "twin"}], PASS_FAIL).record().stdout
    assert "Agreement" not in said, "a tie brings no table of the models' agreement"
    assert all(r["shared_gap_high"] > r["gap_high"] > r["gap"] for r in lab.table("judges"))


def test_items_that_a_wording_was_fitted_to_are_left_out(lab):
    rows = simulated(200, 0.9) + [r | {"id": f"u{r['id']}"} for r in rows_of(*["---0"] * 50)]
    lab.write(rows, [JUDGE], PASS_FAIL).record()
    replayed = replay_recording(lab.v1)

    def after_seeing(some):
        seen = Seen(models=["judge"], task_set="t", why="changed", ids=[r["id"] for r in some])
        grid = replace(replayed.grid, seen=[seen])
        return *judges_table(grid), rates_table(grid)

    row, rates = after_seeing(rows[:80])
    assert (row.n, row.n_rated, row.n_seen, rates[0].n_labelled) == (120, 120, 80, 120)
    row, rates = after_seeing(rows)
    assert (row.standing, row.gap_high, rates) == ("seen", None, [])
    replayed.tables.judges = [row]
    assert "can't be trusted on t yet: the wording" in findings(View(replayed))[0]


def test_the_true_rate_counts_a_tie_as_half(lab):
    rows = rows_of(*["0000"] * 6, "1110", "01-0", "1111", "1111", *["---0"] * 10, *["---1"] * 20)
    assert "The true share of pass on t" in lab.write(rows, [JUDGE], PASS_FAIL).record().stdout
    passing, failing = lab.table("rates")
    assert (passing["raw"], passing["n_labelled"], passing["alone"]) == (18 / 40, 10, 0.65)
    assert passing["corrected"] == pytest.approx(18 / 40 * 6.5 / 8)
    assert (failing["low"], failing["high"]) == pytest.approx(
        (1 - passing["high"], 1 - passing["low"])
    )
    check = ("check", "cassettes/s", "--label", "pass", "--require")
    assert "own share" not in run(*check, "corrected < 0.4").stdout
    run(*check, "low >= 0.3", code=1)


def fill(path, label_of):
    rows = list(csv.DictReader(Path(path).read_text("utf-8-sig").splitlines()))
    assert {row["label"] for row in rows} == {""}
    write_csv(path, [row | {"label": label_of(n)} for n, row in enumerate(rows)])
    return [row["id"] for row in rows]


def test_a_sheet_for_each_rater(lab):
    rows = [{"id": f"q{n}", "text": f"case {n}", "judge": "pass"} for n in range(30)]
    task = {"options": ["pass", "fail"], "unlabelled": True}
    lab.write(rows, [JUDGE], task).record()
    label = ("label", "cassettes/s", "--random", 10, "--rater", "One", "--rater", "two", "--out")
    assert 'labels = ["r-one.csv", "r-two.csv"]' in run(*label, "r.csv").stdout
    assert "r-one.csv: it is there already" in run(*label, "r.csv", code=2).stderr
    first = fill("r-one.csv", lambda _: "pass")
    assert fill("r-two.csv", lambda n: "fail" if n < 2 else "Pass") == first
    lab.write(rows, [JUDGE], task | {"labels": ["r-one.csv", "r-two.csv"]}).record()
    [row] = lab.table("judges")
    assert (row["n"], row["n_rated"], row["between_raters"]) == (8, 10, 0.8)
    assert lab.table("rates")[0]["corrected"] == pytest.approx(0.9)

    run(*label, "more.csv")
    assert not {*fill("more-one.csv", lambda _: "")} & {*first}
    run("label", "cassettes/s", "--random", 10, "--rater", "three", "--out", "r.csv")
    assert fill("r-three.csv", lambda _: "fail") == first
    sheets = ["r-one.csv", "r-two.csv", "r-three.csv"]
    lab.write(rows, [JUDGE], task | {"labels": sheets}).record()
    assert (lab.result()["n"], lab.result()["correct"]) == (10, 8)


def test_one_text_with_several_labels_is_pointed_out(lab):
    rows = [r | {"id": ""} for r in one_row_for_each_rating(rows_of("0010", "1111", "0000"))]
    said = lab.write(rows, [JUDGE], {"options": None}).record().stderr
    assert "repeats 3 texts, 1 with labels that conflict" in said


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"who": "R1", "label": "fail"}, "line 4: the rater 'r1' has already given this item"),
        ({"who": ""}, "line 4: the rater is empty"),
        ({"text": "other"}, "line 4: its text differs from that on line 2"),
        ({"judge": "fail"}, "line 4: its judge differs from that on line 2"),
        ({"label": "pas"}, "rater 'r2': the label 'pas' is not an option"),
    ],
)
def test_bad_rows_of_ratings(lab, change, message):
    rows = one_row_for_each_rating(rows_of("0000", "1111"))
    rows[2] |= change
    lab.write(rows, [JUDGE], {"options": ["pass", "fail"], "columns": {"rater": "who"}})
    assert message in lab.record(code=2).stderr


@pytest.mark.parametrize(
    ("task", "message"),
    [
        ({"columns": {"label": "r1"}}, "takes the place of label"),
        ({"columns": {"rater": "id"}}, "takes the place of columns.rater"),
        ({"label_is": "list"}, "raters can't give lists"),
        ({"raters": ["r1", "r9"]}, "there is no column 'r9'"),
    ],
)
def test_bad_keys(lab, task, message):
    assert message in lab.write(rows_of("0000"), [JUDGE], PASS_FAIL | task).record(code=2).stderr
