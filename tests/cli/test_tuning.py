"""The loop of reading mistakes and trying a wording."""

import csv
import json
import re
from pathlib import Path

import pytest
from scipy.stats import binomtest

import toolkit
from tests.support import LABELS, cases, gold, published_in, run, wrong

TUNED = {"tuning": 0.5}
DESCRIBED = TUNED | {"options": dict.fromkeys(LABELS, "Mended")}


def is_right(number, mended):
    return number % 7 != 0 if mended else number % 2 == 0 or number % 3 == 0


@pytest.fixture
def tuning(lab):
    """Records a first wording in full, and returns the numbers of the tuning items."""

    def respond(call):
        label = gold if is_right(call.number, b"Mended" in call.raw) else wrong
        return call.answer(label(call.number), 0.4 + call.number / 200)

    lab.server.respond = respond
    lab.write(100, task=TUNED).record()
    return sorted(int(i["item_id"][1:]) for i in toolkit.replay("cassettes/s").items if i["tuning"])


def exported(name="m.csv"):
    run("export", "cassettes/s", "--format", "mistakes", "--out", name)
    lines = Path(name).read_text().splitlines()
    return list(csv.DictReader(lines) if name.endswith("csv") else map(json.loads, lines))


def test_a_trial_asks_the_tuning_items_and_sets_them_against_the_last_wording(lab, tuning):
    forecast = lab.write(100, task=DESCRIBED).record("--tuning", "--dry-run")
    assert f"fitted to {len(tuning)} of the 100 items" in forecast.stderr
    asked = lab.asked_by("--tuning")
    assert sorted(call.number for call in asked) == tuning
    mended = sorted(f"q{n}" for n in tuning if is_right(n, True) > is_right(n, False))
    broken = sorted(f"q{n}" for n in tuning if is_right(n, True) < is_right(n, False))
    p = binomtest(len(mended), len(mended) + len(broken)).pvalue
    said = lab.last.stdout
    assert re.search(rf"v1, m \D*{len(mended)} items mended\D*{len(broken)} broken", said)
    assert f"{'more than chance' if p <= 0.05 else 'may be chance'} (p = {p:.3f})" in said
    assert f"Mended: {', '.join(mended[:10])}" in said
    assert "".join(f"  Broken: {name}  case {name[1:]} here\n" for name in broken) in said
    assert "stricter test" in run("recommend", "cassettes/s", code=3).stderr
    assert (lab.asked_by("--tuning"), lab.last.stdout) == ([], said)


def test_trials_are_no_looks(lab, tuning):
    for question in ("Which one?", "Which of them?", "Which?"):
        lab.write(100, task=TUNED | {"question": question}).record("--tuning")
        assert not toolkit.replay("cassettes/s").complete  # The last has every answer, from v1.
    assert re.search("v3, m .*same items", lab.record("--tuning").stdout)
    assert not lab.table("thresholds", code=3)
    lab.write(100, task=DESCRIBED).record("--tuning")
    assert len(lab.asked_by()) == 100 - len(tuning)
    assert [(row["look"], row["n_seen"]) for row in lab.table("looks")] == [(2, len(tuning))]


def test_the_terminal_keeps_held_out_mistakes_apart(lab, tuning):
    said = lab.write(100, task=DESCRIBED).record().stdout
    assert said.index("Accuracy, not seen") < said.index("On all the items") < said.index("AUROC")
    flipped = {n for n in range(100) if is_right(n, True) != is_right(n, False)}
    held_out = flipped - set(tuning)
    said = run("diff", "cassettes/s/v1", "cassettes/s/v2").stdout
    assert {n for n in range(100) if f" q{n} " in said} == flipped - held_out
    assert re.search(rf"Held-out\D*{len(held_out)} changed", said)
    assert "is held out" in run("show", "cassettes/s", f"t/q{min(held_out)}").stderr
    assert "is held out" not in run("show", "cassettes/s", f"q{tuning[0]}").stderr


def test_a_trial_needs_tuning_items(lab):
    assert "as in tuning = 0.33" in lab.write().record("--tuning", code=2).stderr
    assert not Path("cassettes").exists()


def test_the_mistakes_are_those_of_the_tuning_items_by_confusion(lab, tuning):
    rows = exported("m.jsonl")
    numbers = [int(row["item_id"][1:]) for row in rows]
    assert sorted(numbers) == [n for n in tuning if not is_right(n, False)]
    for n, row in zip(numbers, rows):
        assert (row["text"], row["gold"], row["answer"]) == (f"case {n} here", gold(n), wrong(n))
        assert row["probability"] == 0.4 + n / 200
        assert row["alike"] == sum(gold(other) == gold(n) for other in numbers)
    assert rows == sorted(rows, key=lambda row: (-row["alike"], row["gold"], -row["probability"]))
    assert [row["item_id"] for row in exported()] == [row["item_id"] for row in rows]

    lab.write(100, task=DESCRIBED).record("--tuning")
    assert {row["item_id"] for row in exported()} == {f"q{n}" for n in tuning if n % 7 == 0}


def test_with_nothing_held_out_all_mistakes_are_given_and_stay_text(lab):
    lab.write(4).record()
    assert exported() == []
    rows = [row | {"text": f"=case {n}", "label": wrong(n)} for n, row in enumerate(cases(4))]
    lab.write(rows).record()
    assert sorted(row["text"] for row in exported()) == [f"'=case {n}" for n in range(4)]


def test_mistakes_need_labels(lab):
    lab.write([row | {"label": ""} for row in cases(4)], task={"unlabelled": True}).record()
    result = run("export", "cassettes/s", "--format", "mistakes", "--out", "m.csv", code=2)
    assert "no item has a label" in result.stderr


def test_the_site_shows_the_same_mistakes_and_what_was_seen(lab, tuning):
    lab.write(100, task=DESCRIBED).record()
    run("report", "--out", "pages")
    page = Path("pages/studies/s/v2/mistakes.md").read_text()
    shown = {f"q{n}" for n in range(100) if f"case {n} here" in page}
    assert shown == {row["item_id"] for row in exported()}
    methods = Path("pages/studies/s/v2/methods.md").read_text()
    assert "v1, v2" in methods
    assert f">{100 - len(tuning)}<" in methods
    first = Path("pages/studies/s/v2/index.md").read_text()
    assert "may be too good" in first
    assert re.search('aria-label="Accuracy [^"]*not fitted', first)
    assert first.index("On the items of t that its wording") < first.index(
        "On all items, seen ones too:"
    )
    run("report", "--out", "private", "--private")
    assert b" here" not in published_in("private/studies/s/v2/downloads")
    assert "case " not in Path("private/studies/s/v2/mistakes.md").read_text()
