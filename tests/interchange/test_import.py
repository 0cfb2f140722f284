"""Outcomes out to a file, and back in."""

import csv
from pathlib import Path

import pytest

from tests.imports import imported, outcome
from tests.standin import error
from tests.support import gold, run, wrong
from tests.writing import write_csv
from toolkit import replay


def test_export_then_import_gives_the_same_figures(lab):
    def respond(call):
        if call.luck() < 0.05:
            return error(400)
        return call.answer(
            (gold if call.luck(1) < 0.7 else wrong)(call.number), round(call.luck(2), 2)
        )

    lab.server.respond = respond
    items = [{"id": f"={n}", "text": f"case {n}", "label": gold(n)} for n in range(60)]
    models = [
        lab.model("-a", runs=2),
        lab.model("b", "chat", reply="probabilities"),
        lab.model("c", "chat"),
    ]
    lab.write(items, models, {"rotations": 2}, seed=5).record()
    for file in ("out.csv", "out.jsonl"):
        run("export", "cassettes/s", "--format", "outcomes", "--out", file)
        run("import", file, "--name", "back")
        before, after = replay("s").tables, replay("back").tables
        for name in (
            "results",
            "comparisons",
            "reliability",
            "repeatability",
            "thresholds",
            "cascades",
        ):
            for row in before[name] + after[name]:
                row.pop("latency_all_median_s", None)
            assert before[name] == after[name]

    run("export", "cassettes/s", "--format", "tables", "--out", "tables")
    for path in (Path("out.csv"), Path("tables/results.csv")):
        cells = {cell for row in csv.reader(path.read_text().splitlines()) for cell in row}
        assert "'-a" in cells
        assert not any(cell.startswith(("=", "-a")) for cell in cells)
    assert r"task\_set" in Path("tables/results.tex").read_text()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({}, "duplicate of line 2"),
        ({"model": "b", "gold": "C"}, "earlier row"),
        ({"run": "1.5"}, "whole number"),
        ({"run": 2, "cost_usd": "-1"}, "plain number"),
        ({"run": 2, "latency_s": "1,234"}, "plain number"),
        ({"run": 2, "status": "valdi"}, "Did you mean 'valid'"),
        ({"run": 2, "probabilities": "[1]"}, "probabilities"),
        ({"item_id": ""}, "item_id is empty"),
    ],
)
def test_a_bad_row_is_refused_by_line(change, message):
    write_csv("o.csv", [outcome("a", 0, True), outcome("a", 0, True) | change])
    said = run("import", "o.csv", "--name", "i", code=2).stderr
    assert "o.csv, line 3" in said
    assert message in said
    assert not Path("cassettes").exists()


def test_slips_of_case_and_missing_value_marks_change_nothing():
    clean = [outcome("jev", n, True, cost_usd=cost) for n, cost in enumerate([0.5, "", 0.25])]
    typed = [
        clean[0] | {"cost_usd": "$0,5"},
        clean[1] | {"model": "Jev", "cost_usd": "NA"},
        clean[2],
    ]
    assert imported(typed, "typed") == imported(clean)
