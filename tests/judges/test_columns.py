"""Models whose answers are already in the task file."""

import json
import re
from pathlib import Path

import pytest

from tests.support import cases, gold, run, wrong

COLUMN_MODEL = {"name": "today", "service": "column", "answers": "Old verdict"}


def answered(count=8, **columns):
    """Return rows whose column of answers is right for all but the first item."""
    return [
        row
        | {"Old verdict": gold(n).lower() if n else wrong(n)}
        | {name: cell(n) for name, cell in columns.items()}
        for n, row in enumerate(cases(count))
    ]


def test_a_column_is_scored_and_priced_with_no_request(lab):
    lab.write(answered(), [COLUMN_MODEL | {"price": {"request": 0.002}}])
    assert "no raw replies stand behind them" in lab.record().stdout
    row = lab.result()
    assert (row["correct"], row["cost_per_1k_usd"], row["latency_median_s"]) == (7, 2, None)
    assert (lab.server.calls, lab.table("slices")) == ([], [])
    assert {path.name for path in lab.v1.glob("*.jsonl")} == {"items.jsonl"}
    Path("items.csv").unlink()
    assert lab.replay()["reproduced"]


def test_it_is_the_baseline_of_a_live_model(lab):
    models = [COLUMN_MODEL | {"price": {"request": 0.01}}, lab.model(price={"request": 0.001})]
    lab.write(answered(200), models, recommend={"baseline": "today"})
    assert "In all: 200 requests" in lab.record("--dry-run").stdout
    assert len(lab.asked_by("--budget", "0.5")) == 200
    [verdict] = lab.table("verdicts")
    assert (verdict["baseline"], verdict["saving_per_1k_usd"]) == ("today", pytest.approx(9))
    run("recommend", "cassettes/s", "--out", "policy.json")
    run("check", "cassettes/s", "--policy", "policy.json")
    assert "today" in run("show", "cassettes/s", "q0").stdout


def test_an_empty_cell_of_the_baseline_is_settled_in_the_task_file(lab):
    rows = answered(200)
    rows[5]["Old verdict"] = ""
    models = [COLUMN_MODEL | {"price": {"request": 0.01}}, lab.model(price={"request": 0.001})]
    lab.write(rows, models, recommend={"baseline": "today"}).record()
    said = " ".join(run("recommend", "s").stdout.split())
    assert "give today an answer for each in the task file" in said
    assert "--retry-errors" not in said


def test_a_corrected_cell_makes_a_new_version_and_asks_nothing(lab):
    lab.write(answered(), [COLUMN_MODEL, lab.model()]).record()
    lab.write(
        [row | {"Old verdict": row["label"]} for row in answered()], [COLUMN_MODEL, lab.model()]
    )
    assert lab.asked_by() == []
    assert "1 item answered otherwise in the file" in lab.last.stderr
    assert [row["correct"] for row in lab.table("results")] == [8, 8]
    assert "today" in run("diff", "cassettes/s/v1", "cassettes/s/v2").stdout


def test_the_files_probability_cost_and_latency(lab):
    vector = json.dumps({"a": 0.1, "B": 0.9})
    rows = answered(
        p=lambda n: "80%" if n else vector,
        usd=lambda n: "$0.004" if n % 2 else "",
        wait_ms=lambda _: "1,500",
    )
    keys = {"probability": "p", "cost": "usd", "latency": "wait_ms", "price": {"request": 0.002}}
    lab.write(rows, [COLUMN_MODEL | keys]).record()
    row = lab.result()
    assert (row["cost_per_1k_usd"], row["latency_median_s"]) == (pytest.approx(3), 1.5)
    assert (row["n_confident"], row["confident_wrong"], row["auroc"]) == (1, 1, 0)


def test_the_probability_of_one_label_is_never_read_as_confidence(lab):
    rows = [
        {"text": f"case {n}", "label": "yes" if n % 2 else "no", "said": n % 2 == 1, "p": p}
        for n, p in enumerate([0.05, 0.95] * 4)
    ]
    model = {"name": "m", "service": "column", "answers": "said", "probability": "p"}
    task = {"type": "yes-no", "options": None}
    assert 'probability_of = "yes"' in lab.write(rows, [model], task).record(code=2).stderr
    lab.write(rows, [model | {"probability_of": "yes"}], task).record()
    assert (lab.result()["correct"], lab.result()["n_confident"]) == (8, 8)


def test_empty_and_unreadable_cells_are_failures_and_are_named(lab):
    rows = answered()
    rows[2]["Old verdict"], rows[5]["Old verdict"] = "", "I can't say"
    said = lab.write(rows, [COLUMN_MODEL]).record().stderr
    assert "is empty in 1 row, the first on line 4" in said
    assert "names no option in 1 row, the first on line 7" in said
    row = lab.result()
    assert (row["n"], row["correct"], row["provider_error"], row["invalid"]) == (8, 5, 1, 1)
    assert lab.record("--retry-errors").stderr.count("up to date") == 1


def test_several_questions_have_a_column_each(lab):
    rows = [{"text": f"case {n}", "a": "yes", "b": "no", "x": "yes", "y": "yes"} for n in range(4)]
    questions = {name: {"question": "So?", "type": "yes-no"} for name in "ab"}
    task = {"question": None, "options": None, "questions": questions}
    lab.write(rows, [COLUMN_MODEL | {"answers": {"a": "x", "b": "y"}}], task).record()
    assert {r["question"]: r["correct"] for r in lab.table("results")} == {None: 0, "a": 4, "b": 0}
    lab.write(rows, [COLUMN_MODEL | {"answers": "x"}], task)
    assert 'answers = { a = "x" }' in lab.record(code=2).stderr


@pytest.mark.parametrize(
    ("model", "task", "message"),
    [
        ({"answers": "verdict"}, {}, "there is no column 'verdict'"),
        ({"answers": "text"}, {}, "no cell of text is an option"),
        ({"answers": ""}, {}, "name the column that holds its answers"),
        ({"price": {"input": 1}}, {}, "a column counts no tokens"),
        ({"cost": "text"}, {}, "line 2: text is 'case 0 here'. Write a plain number"),
        ({}, {"padding": [0, 100]}, "has none for t, which is padded"),
        ({"service": "systemone"}, {}, "answers applies only to column"),
    ],
)
def test_bad_input(lab, model, task, message):
    assert message in lab.write(answered(), [COLUMN_MODEL | model], task).record(code=2).stderr


def test_its_outcomes_go_out_and_come_back_under_the_same_study(lab):
    lab.write(answered(), [COLUMN_MODEL]).record()
    run("export", "cassettes/s", "--format", "outcomes", "--out", "out.csv")
    run("import", "out.csv", "--name", "back", "--study", lab.path)
    assert lab.replay("cassettes/back")["tables"]["results"][0]["correct"] == 7


def test_a_tuning_run_shows_nothing_of_a_columns_held_out_items(lab):
    lab.write(answered(40), [COLUMN_MODEL, lab.model()], {"tuning": 0.33})
    assert "40" not in re.findall(r"\d+", lab.record("--tuning").stdout)


def test_a_function_with_a_price_has_that_cost(lab):
    Path("rule.py").write_text("def answer(state, question):\n    return 'A'\n")
    model = {"name": "f", "service": "python", "function": "rule:answer", "price": {"request": 0.5}}
    lab.write(models=[model]).record()
    assert lab.result()["cost_per_1k_usd"] == 500
