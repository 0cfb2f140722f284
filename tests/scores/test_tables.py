"""The tables, on outcomes whose right figures are known."""

import json
import random
from itertools import product
from pathlib import Path

import pytest
from pytest import approx

from tests.imports import imported, outcome, pick
from tests.standin import error
from tests.support import gold, right, run, wrong
from toolkit.report.settings import Settings
from toolkit.report.site import study_site


@pytest.mark.parametrize("seed", range(12))
def test_any_small_ragged_study_scores_and_makes_its_pages(seed):
    rng = random.Random(seed)
    combinations = product(
        "ab"[: rng.randint(1, 2)],
        "st"[: rng.randint(1, 2)],
        rng.choice([[0], [0, 9], [5, 9]]),
        (1, 2),
    )
    rows = [
        outcome(
            model,
            n,
            rng.random() < 0.6,
            rng.choice([None, 0.5, 1]),
            task_set=task_set,
            padding=padding,
            run=number,
        )
        | {
            "status": rng.choice(["valid", "valid", "provider_error"]),
            "cost_usd": rng.choice(["", 0, 1]),
        }
        for model, task_set, padding, number in combinations
        for n in range(rng.choice([0, 1, 1, 4]) or number - 1)
    ]
    tables = imported(rows, scoring={"provider_errors": rng.choice(["wrong", "left-out"])})
    json.dumps(tables, allow_nan=False)
    for row in tables["results"]:
        assert row["n"] == 0 or row["accuracy_low"] <= row["accuracy"] <= row["accuracy_high"]
    run("recommend", "i")
    draft = seed % 4 != 3  # Drawing takes most of the time.
    assert study_site(Path("cassettes/i"), "", Settings(downloads=False), draft=draft).pages


def test_models_are_compared_on_the_items_that_they_share():
    rows = [outcome("a", n, True) for n in range(10)] + [
        outcome("b", n, n > 6) for n in range(4, 12)
    ]
    tables = imported(rows)
    [row] = tables["comparisons"]
    assert (row["n"], row["only_a"], row["difference"], row["p"]) == (6, 3, 0.5, 0.25)
    assert "different-items" in [row["kind"] for row in tables["warnings"]]
    assert tables["results"][0]["attempts"] is tables["results"][0]["cost_per_1k_usd"] is None


def test_families_subsets_and_sensitivity():
    rows = [
        outcome(m, n, n >= errors, first_attempt_correct=n >= 10)
        for m, errors in zip("abc", (0, 6, 8))
        for n in range(20)
    ]
    rows[-1]["choice"] = ""
    families = [
        {"name": "f", "pairs": [["a", "b"], ["a", "c"]]},
        {"name": "g", "pairs": [["b", "a"]]},
    ]
    tables = imported(rows, families=families, subsets=[{"name": "late", "exclude": ["q0", "q1"]}])
    assert [row["p_holm"] for row in tables["comparisons"]] == [2**-5, 2 * 2**-8, 2**-5]
    assert pick(tables["sensitivity"], analysis="late", model="b")["accuracy"] == 14 / 18
    assert pick(tables["sensitivity"], analysis="first-attempt", model="a")["correct"] == 10
    assert pick(tables["sensitivity_comparisons"], analysis="both-valid", b="c")["n"] == 19


def test_rot_and_pooled_rows():
    def rows(task_set, lost_by_level, skill=40):
        return [
            outcome("m", n, lost <= n < skill, 0.5 + n / 100, task_set=task_set, padding=level)
            for level, lost in lost_by_level.items()
            for n in range(40)
        ]

    outcomes = rows("easy", {0: 0, 100: 2, 900: 12}) + rows("hard", {0: 0, 500: 0}, skill=10)
    tables = imported(outcomes, pools=[{"name": "solvable", "min_accuracy": 0.7}])
    rot = {(row["task_set"], row["padding"]): row for row in tables["rot"]}
    assert {scope: row["change"] for scope, row in rot.items()} == {
        ("easy", 100): -0.05, ("easy", 900): -0.3, ("hard", 500): 0,
        ("all", "full"): -0.15, ("solvable", "full"): -0.3,
    }  # fmt: skip
    assert [row["significant"] for row in rot.values()] == [False, True, False, True, True]
    assert rot["easy", 900]["p_holm"] == 3 * 2**-11

    pooled = {row["padding"]: row for row in tables["results"] if row["task_set"] == "all"}
    assert [(row["n"], row["correct"]) for row in pooled.values()] == [
        (80, 50),
        (80, 38),
        (200, 126),
    ]
    # 200 outcomes of 80 items are less evidence than 200 items, whose interval is 0.13 wide.
    assert pooled["all"]["accuracy_high"] - pooled["all"]["accuracy_low"] > 0.17
    assert pick(tables["baselines"], task_set="easy", padding=0)["chance"] == 0.25


def test_repeatability():
    vectors = {1: [0.8, 0.8], 2: [0.8, 0.5], 3: [0.8, 0.8]}
    rows = [
        outcome("m", n, True, p, run=number)
        for number, both in vectors.items()
        for n, p in enumerate(both)
    ]
    [row] = imported(rows)["repeatability"]
    assert (row["agreement"], row["same_vector"], row["mean_total_variation"]) == (
        1,
        0.5,
        approx(0.1),
    )


def test_one_answer_whatever_the_truth_is_flagged_unless_it_is_the_truth():
    rows = [outcome("m", n, True) | {"choice": "A"} for n in range(20)]
    rows += [outcome("m", 4 * n, True, task_set="skewed") for n in range(20)]
    warnings = imported(rows)["warnings"]
    assert pick(warnings, kind="same-answer")["task_set"] == "t"


def test_suspect_labels_are_ranked_by_the_votes_against_them(lab):
    """These cases' right label is A. Each number is a model's probability of B, the rest A's."""
    votes = {0: (0.95, 0.95, 0.6), 4: (1, 1, 1), 8: (0.9, 0.9, 0.4), 12: (0.9, 0.4, 0.4)}

    def respond(call):
        if call.number not in votes:
            return right(call)
        p = votes[call.number][int(call.model)]
        return call.answer("AB"[p > 0.5], vector=[1 - p, p, 0, 0])

    lab.server.respond = respond
    lab.write(16, [lab.model(name) for name in "012"]).record()
    found = [(r["item_id"], r["models"], r["weight"]) for r in lab.table("suspect_items")]
    assert found == [("q4", 3, 3), ("q0", 3, pytest.approx(2)), ("q8", 2, pytest.approx(1.4))]


def test_confusion_labels_slices_and_suspects_point_to_the_same_mistakes(lab):
    lab.server.respond = lambda call: (
        call.answer("A", 0.95) if call.number in (1, 5) else right(call)
    )
    items = [
        {"id": n, "text": f"case {n}", "label": gold(n), "Tier": "xy"[n % 2], "age": n}
        for n in range(40)
    ]
    lab.write(items, [lab.model("a"), lab.model("b", "chat")]).record()
    tables = lab.replay()["tables"]
    assert pick(tables["confusion"], model="a", gold="B", choice="A")["n"] == 2
    assert pick(tables["labels"], model="a", label="A")["precision"] == 10 / 12
    assert pick(tables["labels"], model="a", label="B")["recall"] == 0.8
    assert pick(tables["slices"], model="a", column="tier", value="y")["accuracy"] == 0.9
    assert pick(tables["slices"], model="a", value="0 to 9")["correct"] == 8
    assert [row["item_id"] for row in tables["suspect_items"]] == ["1", "5"]


def test_perfect_calibration_has_no_error(lab):
    lab.server.respond = lambda call: call.answer(
        (gold if call.number < 70 else wrong)(call.number)
    )
    lab.write(100).record()
    assert lab.result()["ece"] == pytest.approx(0, abs=1e-12)


def test_too_long_may_be_left_out_and_a_bad_vector_may_be_wrong(lab):
    def respond(call):
        if call.number == 0:
            return error(400, "This is over the maximum context length.")
        return right(call, vector=[0, 0, 0, 0] if call.number == 1 and call.model == "m" else None)

    def figures(**scoring):
        models = [lab.model(), lab.model("labels", "chat")]
        lab.write(10, models, record={"retries": 0}, scoring=scoring).record()
        return [(r["correct"], r["n"], r["too_long"], r["invalid"]) for r in lab.table("results")]

    lab.server.respond = respond
    assert figures() == [(9, 10, 1, 0)] * 2
    assert figures(too_long="left-out", unusable_probabilities="wrong") == [
        (8, 9, 1, 1),
        (9, 9, 1, 0),
    ]
    # In production, an input that is too long is a failure.
    run("check", "cassettes/s", "--model", "labels", "--require", "accuracy>=0.95", code=1)
