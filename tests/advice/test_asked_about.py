"""Advice, sheets and policies are about the question that was named, and no other."""

import csv
import json
import re
from pathlib import Path

import toolkit
from tests.imports import imported, outcome
from tests.support import run

UNLABELLED = [{"name": "t", "unlabelled": True}]


def answers(model, is_right, n=300, cost=0.01, confidence=None, **more):
    return [outcome(model, i, is_right(i), confidence, cost_usd=cost, **more) for i in range(n)]


def always(_):
    return True


def picked(*flags):
    said = run("label", "i", *flags, "--out", "l.csv").stdout
    sheet = csv.DictReader(Path("l.csv").read_text("utf-8-sig").splitlines())
    return said, {int(row["id"][1:]) for row in sheet}


def test_a_pool_of_other_questions_does_not_stand_for_the_one_named():
    team, urgent = {"task_set": "a", "question": "team"}, {"task_set": "b", "question": "urgent"}
    rows = answers("llm", always, 150, **team) + answers("llm", always, 900, **urgent)
    rows += answers("cheap", lambda i: i % 25, 150, 1e-4, **team)
    imported(rows + answers("cheap", always, 900, 1e-4, **urgent))
    assert toolkit.recommend("i").verdict.startswith("Replace llm with cheap")
    assert toolkit.recommend("i", question="team").verdict.startswith("Undecided: on a,")


def test_no_policy_is_written_for_another_question():
    rows = answers("m", always, confidence=0.9, question="known")
    rows += answers("m", always, confidence=0.9, question="open", gold="")
    imported(rows, tasks=UNLABELLED)
    for flags in ([], ["--positive", "A"]):
        said = run("recommend", "i", "--question", "open", "--out", "p.json", *flags, code=2).stderr
        assert "no advice on open" in said
    assert not Path("p.json").exists()


def test_the_default_baseline_is_the_best_on_the_question_named():
    skill = {"x": {"a": 10, "b": 5, "c": 5}, "y": {"a": 7, "b": 10, "c": 7}}
    imported(
        [
            outcome(model, i, i % 10 < tenths, question=name, cost_usd=1e-4 if model == "c" else 1)
            for name, models in skill.items()
            for model, tenths in models.items()
            for i in range(100)
        ]
    )
    baselines = [toolkit.recommend("i", question=q).tables["verdicts"][0]["baseline"] for q in "xy"]
    assert baselines == ["a", "b"]


def test_another_question_keeps_the_studys_limits_but_not_its_label():
    rows = answers("m", always, 2000, confidence=0.9, question="letter")
    for i in range(2000):
        label = ("fraud", "ok")[i % 2]
        vector = json.dumps({"fraud": 0.1, "ok": 0.1} | {label: 0.9})
        same = {"gold": label, "choice": label, "probabilities": vector}
        rows.append(outcome("m", i, True, question="kind", **same))
    guard = {"positive": "A", "min_recall": 0.99}
    imported(rows, recommend=guard)
    policy = toolkit.recommend("i", question="kind", positive="fraud").policy
    assert (policy["question"], policy["promises"]) == ("kind", {"min_recall": 0.99})
    assert toolkit.recommend("i", question="kind").policy["kind"] == "threshold"


def test_a_sheet_holds_the_disagreements_on_the_studys_question():
    rows = []
    for name, every, sure in (("team", 25, 0.8), ("mood", 3, 0.95)):
        rows += answers("llm", always, 1000, question=name, gold="")
        rows += answers(
            "cheap", lambda i, every=every: i % every, 1000, 1e-4, sure, question=name, gold=""
        )
    imported(rows, tasks=UNLABELLED, recommend={"question": "team"})
    assert picked("--pick", 40)[1] == set(range(0, 1000, 25))


def test_a_sheet_is_for_the_rival_that_labels_could_put_in_the_lead():
    rows = answers("llm", always, 1000, gold="")
    rows += answers("mid", lambda i: i > 2, 1000, 0.009, gold="")
    imported(rows + answers("tiny", lambda i: i % 25, 1000, 1e-4, gold=""), tasks=UNLABELLED)
    assert toolkit.recommend("i").verdict.startswith("Replace llm with mid")
    said, numbers = picked("--pick", 100)
    assert "tiny and llm" in said
    assert len(numbers) == 40


def test_agreement_is_given_with_the_items_that_it_rests_on():
    rows = answers("llm", always, 1000, gold="") + answers("cheap", always, 1000, 1e-4, gold="")
    for row in rows[1700:]:
        row |= {"choice": "", "status": "invalid"}
    imported(rows, tasks=UNLABELLED)
    said = run("recommend", "i").stdout
    assert re.search(r"it answered, cheap\D* 100.0%", said)
    assert re.search("300 items, cheap .*no valid answer.* against it", said)
