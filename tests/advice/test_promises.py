"""`check --policy` passes only what the later recording really shows."""

import json
import random

import pytest

import toolkit
from tests.imports import imported, outcome
from tests.standin import Reply
from tests.support import run

DOWN = {"choice": "", "status": "provider_error", "probabilities": ""}


def pair(costs=(0.001, 0.01), seconds=(1, 1)):
    return [
        outcome(model, i, True, 0.9, cost_usd=cost, latency_s=time)
        for model, cost, time in zip(("cheap", "llm"), costs, seconds)
        for i in range(300)
    ]


def failures(first, later, *flags, **study):
    imported(first, "first")
    run("recommend", "first", "--out", "p.json", *flags)
    run("check", "first", "--policy", "p.json")
    imported(later, "later", **study)
    said = run("check", "later", "--policy", "p.json", code=1).stdout
    return [line.removeprefix("FAIL  ") for line in said.splitlines() if "FAIL" in line]


@pytest.mark.parametrize(
    ("first", "later", "found"),
    [
        (pair(), pair((None, 0.01)), "a price is unknown"),
        (pair(), pair((0.001, 0)), "no"),
        (pair((0, 0), (0.1, 1)), pair((0, 0), (5, 1)), "no"),
    ],
)
def test_a_saving_that_is_gone(first, later, found):
    assert failures(first, later) == [f"a saving  ({found})"]


def test_items_on_which_the_baseline_was_down_are_not_enough():
    later = pair()[:304] + [row | DOWN for row in pair()[304:]]
    assert failures(pair(), later) == [
        "enough items, from every task set  (4, where the policy was made from 300)"
    ]


def test_items_with_no_label_are_not_enough_for_a_threshold():
    first = pair()[:300]
    later = first[:4] + [row | {"gold": ""} for row in first[4:]]
    [failure] = failures(first, later, tasks=[{"name": "t", "unlabelled": True}])
    assert failure.startswith("enough items, from every task set  (4,")


def test_a_failed_call_counts_against_a_guard():
    dice, rows = random.Random(1), []
    for i in range(1000):
        p = round(min(0.99, max(0.01, dice.gauss(0.3 + 0.4 * (i % 2), 0.18))), 3)
        labels = {"gold": ("no", "yes")[i % 2], "choice": ("no", "yes")[p >= 0.5]}
        vector = json.dumps({"yes": p, "no": round(1 - p, 3)})
        rows.append(outcome("m", i, True, probabilities=vector, **labels))
    imported(rows[:600], "up")
    imported(rows[:600] + [row | DOWN for row in rows[600:]], "down")
    up, down = (toolkit.recommend(name, positive="yes").policy for name in ("up", "down"))
    assert (up["cuts"].keys(), down) == ({"allow_below", "block_above"}, None)
    said = run("recommend", "down", "--positive", "yes").stdout
    assert "On 400 items the call failed" in said
    assert "--retry-errors" in said
    imported(rows[:600] + [row | DOWN for row in rows[600:606]], "blip")
    cuts = toolkit.recommend("blip", positive="yes").policy["cuts"]
    assert cuts["allow_below"] < up["cuts"]["allow_below"]
    assert cuts["block_above"] > up["cuts"]["block_above"]


def test_new_descriptions_of_yes_and_no_are_a_new_wording(lab):
    items = [{"text": f"case {n}", "label": ("no", "yes")[n % 2]} for n in range(160)]
    lab.server.respond = lambda call: Reply(
        {"answers": {"answer": {"type": "noul", "noul": (0.1, 0.9)[call.number % 2]}}}
    )
    lab.write(items, task={"type": "yes-no", "options": None}).record()
    run("recommend", "s", "--positive", "yes", "--out", "p.json")
    lab.write(items, task={"type": "yes-no", "options": {"yes": "Grave", "no": "Not"}}).record()
    assert "FAIL  the same questions" in run("check", "s", "--policy", "p.json", code=1).stdout
