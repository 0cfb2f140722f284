"""Swapped pairs, judged by simulated models whose bias is known."""

import json
import re

import pytest

from tests.support import run

TASK = {"state": {"a": "{one}", "b": "{two}"}, "swap": ["a", "b"], "options": ["A", "B", "tie"]}


def pairs(count=40):
    """Return pairs whose better candidate has the higher number, and is first half the time."""
    return [
        {"id": n, "one": f"v{2 * n + n % 2}", "two": f"v{2 * n + 1 - n % 2}", "label": "BA"[n % 2]}
        for n in range(count)
    ]


def judging(choose):
    def respond(call):
        first, second = map(int, re.findall(r"v(\d+)", json.dumps(call.body["state"])))
        return call.answer(choose(first, second))

    return respond


def fair(first, second):
    return "A" if first > second else "B"


@pytest.mark.parametrize(
    "task", [TASK, TASK | {"state": "A: {one}\nB: {two}", "swap": ["One", "two"]}]
)
def test_a_fair_judge_never_flips(lab, task):
    lab.server.respond = judging(fair)
    assert len(lab.write(pairs(), task=task).asked_by()) == 80
    [row] = lab.table("option_order")
    assert (row["flipped"], row["steady_accuracy"], row["p"], lab.warnings()) == (
        0,
        1,
        1,
        ["unpriced"],
    )
    assert lab.result()["n"] == 40


@pytest.mark.parametrize(("label", "position"), [("A", "first"), ("B", "second")])
def test_a_judge_that_takes_one_position_half_the_time(lab, label, position):
    lab.server.respond = judging(lambda a, b: label if a < 40 else fair(a, b))
    said = lab.write(pairs(), task=TASK).record().stdout
    [row] = lab.table("option_order")
    assert (row["flip_rate"], row["steady_accuracy"], lab.result()["accuracy"]) == (0.5, 0.5, 0.75)
    assert re.search(f"favours the {position} .* 75.0%", said)
    run("check", "cassettes/s", "--require", "flip_rate_high <= 0.1", code=1)

    run("export", "cassettes/s", "--format", "outcomes", "--out", "out.csv")
    run("import", "out.csv", "--name", "back")
    [back] = lab.replay("cassettes/back")["tables"]["option_order"]
    assert (back["flip_rate"], back["position"]) == (0.5, row["position"])


def test_a_tie_in_both_orders_is_no_flip_and_a_failure_is_wrong(lab):
    lab.server.respond = judging(lambda a, b: "tie" if a < 4 else "?" if a == 5 else fair(a, b))
    lab.write(pairs(), task=TASK, record={"retries": 0}).record()
    [row] = lab.table("option_order")
    assert (row["n"], row["flipped"], row["steady_accuracy"]) == (39, 0, 37 / 40)


def test_a_judge_gains_nothing_by_where_the_better_candidate_stands(lab):
    lab.server.respond = judging(lambda *_: "A")
    rows = [row | {"x": "A", "y": "A"} for row in pairs()]
    lab.write(rows, task=TASK | {"raters": ["x", "y"]}).record()
    [row] = lab.table("judges")
    assert (lab.result()["accuracy"], row["agreement"], row["standing"]) == (1, 0.5, "beyond")


def test_the_archive_of_long_pairs_replays(lab):
    lab.write([row | {"one": row["one"] + " long" * 1000} for row in pairs(2)], task=TASK)
    lab.server.respond = judging(fair)
    lab.record()
    run("export", "s", "--format", "archive", "--out", "s.zip")
    assert lab.replay("s.zip")["reproduced"]


def test_adding_swap_asks_only_the_other_order(lab):
    lab.server.respond = judging(fair)
    lab.write(pairs(4), task=TASK | {"swap": None}).record()
    assert len(lab.write(pairs(4), task=TASK).asked_by()) == 4


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"swap": ["a"]}, "swap takes two fields"),
        ({"swap": ["a", "c"]}, "the state, which has a, b"),
        ({"options": None}, "list the options"),
        ({"options": ["tie", "A", "B"]}, "begin with the two that stand for a and b"),
        ({"rotations": 2}, "can't go with rotations"),
    ],
)
def test_bad_input(lab, change, message):
    assert message in lab.write(pairs(4), task=TASK | change).record(code=2).stderr
