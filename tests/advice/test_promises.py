"""`check --policy` says only what the later recording really shows."""

import csv
import json
import random
import re
import shlex
from pathlib import Path

import pytest
from scipy.stats import binomtest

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


def checked(first, later, *flags, **study):
    """Return the answer's first word, each promise that does not hold, and the whole output."""
    imported(first, "first")
    run("recommend", "first", "--out", "p.json", *flags)
    assert run("check", "first", "--policy", "p.json").stdout.startswith("Holds")
    imported(later, "later", **study)
    result = run("check", "later", "--policy", "p.json", code=(0, 1))
    answer = result.stdout.partition(":")[0]
    assert result.exit_code == (answer == "Broken")
    return answer, re.findall(r"(?m)^(?:broken|not settled) +(.*?)  ", result.stdout), result.output


def with_losses(count, **more):
    return [
        outcome("cheap", i, False, 0.9, cost_usd=0.001, latency_s=1) | more for i in range(count)
    ] + [row | more if 300 <= n < 300 + count else row for n, row in enumerate(pair())][count:]


@pytest.mark.parametrize(
    ("losses", "answer"), [(1, "Holds"), (3, "Not settled"), (10, "Not settled"), (11, "Broken")]
)
def test_a_loss_has_three_answers(losses, answer):
    assert checked(pair(), with_losses(losses))[0] == answer


def test_unlabelled_disagreements_are_named_and_break_nothing():
    study = {"tasks": [{"name": "t", "unlabelled": True}]}
    answer, _, said = checked(pair(), with_losses(40, gold=""), **study)
    assert answer == "Not settled"
    named = re.search(r"Label 40 items: (.*) and 20 more", said)[1].split(", ")
    run(*shlex.split(re.search(r"`toolkit (label .*)`", said)[1]))
    sheet = csv.DictReader(Path("labels.csv").read_text("utf-8-sig").splitlines())
    assert set(named) < {row["id"] for row in sheet} == {r["item_id"] for r in pair()[:40]}


@pytest.mark.parametrize(
    ("first", "later", "answer"),
    [
        (pair(), pair((None, 0.01)), "Not settled"),
        (pair(), pair((0.001, 0)), "Broken"),
        (pair((0, 0), (0.1, 1)), pair((0, 0), (5, 1)), "Broken"),
    ],
)
def test_a_saving_that_is_gone_or_unknown(first, later, answer):
    assert checked(first, later)[:2] == (answer, ["a saving"])


def test_a_policy_is_checked_at_its_own_mix():
    imported(pair(), "first", tasks=[{"name": "t", "mix": {"A": 0.7}}])
    run("recommend", "first", "--margin", 0.05, "--out", "p.json")
    later = pair()
    later[:80:4] = with_losses(80)[:80:4]  # 20 of the 75 whose label is A
    imported([row | {"task_set": "new"} for row in later], "later")
    said = run("check", "later", "--policy", "p.json", "--task-set", "new", code=1).stdout
    assert f"20 of 300, or {0.7 * 20 / 75:.4g} when weighted" in said
    assert "weighted to A = 0.7" in said


def test_a_smaller_share_kept_is_shown():
    def cascade(unsure):
        cheap = [
            outcome("cheap", i, False, 0.5, cost_usd=0.001, latency_s=1) for i in range(unsure)
        ]
        return cheap + pair()[unsure:]

    assert "keeps 63.0%, and kept 75.0%" in checked(cascade(75), cascade(111))[2]


@pytest.mark.parametrize("answered", [0, 4])
def test_a_baseline_that_was_down_settles_nothing(answered):
    later = pair()[: 300 + answered] + [row | DOWN for row in pair()[300 + answered :]]
    later[:30] = with_losses(30)[:30]
    answer, _, said = checked(pair(), later)
    assert answer == "Not settled"
    assert "ask those items again" in said


def test_a_threshold_has_three_answers():
    first = pair()[:300]
    later = first[:4] + [row | {"gold": ""} for row in first[4:]]
    answer, _, said = checked(first, later, tasks=[{"name": "t", "unlabelled": True}])
    assert answer == "Not settled"
    assert "--pick 0 --random 296" in said
    for errors in (8, 9, 21, 22):
        imported(with_losses(errors)[:300], f"e{errors}")
        said = run("check", f"e{errors}", "--policy", "p.json", code=(0, 1)).stdout
        less, more = (binomtest(errors, 300, 0.05, side).pvalue for side in ("less", "greater"))
        assert said.startswith("Holds" if less <= 0.05 else "Broken" if more <= 0.05 else "Not")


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
    assert "ask those items again" in said
    run("recommend", "up", "--positive", "yes", "--out", "p.json")
    said = run("check", "down", "--policy", "p.json").stdout
    assert said.startswith("Not settled")
    assert "200 failed calls counted among them" in said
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
    said = run("check", "s", "--policy", "p.json", code=1).stdout
    assert "broken       the same questions" in said
