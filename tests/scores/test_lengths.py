"""Positions, safe_length_row lengths, and advice on longer inputs."""

import html
import json
import re
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binomtest

from tests.imports import imported, outcome, pick
from tests.padded_worlds import lengths_passed
from tests.support import gold, run, wrong
from toolkit import recommend, replay
from toolkit.report.numbers import MINUS
from toolkit.report.settings import Settings
from toolkit.report.site import study_site

POSITIONS = ["start", "middle", "end"]
STUDY_TOML = """
[[tasks]]
name = "t"
file = "items.csv"
question = "Which?"
padding = [0, 60, 200]
position = ["start", "Middle", "end"]
[[models]]
name = "m"
service = "systemone"
model = "m"
"""


def lost_in_the_middle(call):
    """Wrong on half the items if the text is long and the task is at neither end."""
    number = int(re.search(r"case (\d+)", call.text)[1])
    lines = call.text.split("\n")
    is_lost = len(lines) > 8 and "case" not in lines[0] + lines[-1] and number % 2
    return call.answer(wrong(number) if is_lost else gold(number), tokens=len(call.text) // 4)


def padded(wrong_at, n=200, model="a", **more):
    """Return one model's outcomes. At each padding, its first `wrong_at[padding]` are wrong."""
    return [
        outcome(model, number, number >= wrong_below, padding=padding, **more)
        for padding, wrong_below in wrong_at.items()
        for number in range(n)
    ]


def safe_length_row(rows, **study):
    imported(rows, **study)
    [row] = replay("cassettes/i").tables["safe_lengths"]
    return row


def first_finding():
    return next(line[2:] for line in run("replay", "i").stdout.split("\n") if line[:2] == "- ")


def test_a_loss_in_the_middle_of_long_inputs_is_found_and_located(lab, datasets):
    lab.write(64).server.respond = lost_in_the_middle
    lab.path.write_text(f'{STUDY_TOML}url = "{lab.model()["url"]}"\n')
    said = lab.record().stdout
    assert len(lab.server.calls) == 64 * (1 + 2 * 3)
    finding = said.split("\n")[2]
    for fact in ("5 points", "up to 60 tokens", "200 tokens", "middle", f"{MINUS}50.0 points"):
        assert fact in finding
    assert re.search("50.0 points worse.* middle .* start", said)
    assert "200 tokens (positions pooled)" in said
    assert "pool the positions" in said

    tables = lab.replay()["tables"]
    lengths = {row["position"]: row["tokens"] for row in tables["safe_lengths"]}
    assert lengths == {"start": 200, "middle": 60, "end": 200}
    middle = pick(tables["rot"], padding=200, position="middle")
    assert (middle["n"], middle["accuracy"], middle["unpadded_accuracy"]) == (64, 0.5, 1)
    assert middle["p"] == pytest.approx(binomtest(0, 32).pvalue)
    assert middle["p_holm"] == pytest.approx(6 * middle["p"])
    differ = {(row["a"], row["b"]) for row in tables["rot_contrasts"] if row["p_holm"] < 0.05}
    assert differ == {("start", "middle"), ("middle", "end")}

    pages = study_site(Path("cassettes/s"), "", Settings(downloads=False), draft=True).pages
    overview = html.unescape(pages["studies/s/v1/index.md"].markdown())
    assert "position middle: 50.0%" in overview
    assert "padding 200, position middle" in run("show", "s", "q1").stdout

    run("export", "s", "--format", "outcomes", "--out", "out.csv")
    run("import", "out.csv", "--name", "again")
    again = replay("cassettes/again").tables
    assert all(again[name] == tables[name] for name in ("rot", "rot_contrasts", "safe_lengths"))


def test_more_positions_ask_only_for_what_is_new(lab, datasets):
    lab.server.respond = lost_in_the_middle
    lab.write(task={"padding": [0, 60], "position": "middle"}).record()
    lab.write(task={"padding": [0, 60], "position": ["middle"]})
    assert (lab.asked_by(), Path("cassettes/s/v2").exists()) == ([], False)
    lab.write(task={"padding": [0, 60], "position": POSITIONS})
    assert len(lab.asked_by()) == 4 * 2


@pytest.mark.parametrize(
    ("task", "message"),
    [
        ({"position": []}, "list each position once"),
        ({"position": ["end", "end"]}, "list each position once"),
        ({"position": ["end", "midle"]}, "Did you mean 'middle'"),
        ({"position": POSITIONS, "padding": [60]}, "Add 0 to padding"),
    ],
)
def test_a_bad_list_of_positions_is_refused(lab, task, message):
    assert message in lab.write(task={"padding": [0, 60]} | task).record(code=2).output


def test_an_items_positions_are_not_counted_as_independent_items():
    rows = padded({0: 50})
    for position in POSITIONS:
        rows += padded({100: 50}, position=position)
    imported(rows)
    alone, pooled = replay("cassettes/i").tables["results"]
    assert (pooled["n"], pooled["n_effective"]) == (600, pytest.approx(200, abs=10))
    assert pooled["accuracy_low"] <= alone["accuracy_low"]


def test_copies_at_more_positions_do_not_narrow_a_contrast_of_models():
    def contrast(positions):
        rows = [row for model in "ab" for row in padded({0: 0}, 40, model)]
        rows += [r for m in "ab" for at in positions for r in padded({100: 0}, 40, m, position=at)]
        return pick(imported(rows)["rot_contrasts"], kind="models")["high"]

    assert contrast(POSITIONS) == pytest.approx(contrast([""]))


def test_positions_that_never_differ_get_an_interval_as_wide_as_the_exact_one():
    rows = padded({0: 0}, 120) + [r for at in POSITIONS for r in padded({9: 0}, 120, position=at)]
    row = pick(imported(rows)["rot_contrasts"], a="start", b="end")
    assert binomtest(0, 120).proportion_ci().high <= row["high"] < 0.033


def test_another_tools_position_column_is_ignored():
    assert safe_length_row(padded({0: 0, 100: 0}, position=7))["position"] is None


def test_the_search_stops_at_the_first_length_that_fails():
    row = safe_length_row(padded({0: 0, 100: 2, 200: 40, 400: 0}))
    assert (row["tokens"], row["next_tokens"], row["reason"]) == (100, 200, "worse")
    assert row["next_change"] == -0.2


@pytest.mark.parametrize("n", [58, 59])
def test_with_no_loss_a_length_passes_as_the_exact_test_does(n):
    passes = binomtest(0, n, 0.05, alternative="less").pvalue <= 0.05
    assert (safe_length_row(padded({0: 0, 100: 0}, n))["tokens"] == 100) == passes == (n == 59)


def test_a_study_with_too_few_items_says_how_many_it_needs():
    row = safe_length_row(padded({0: 0, 100: 0}, 50))
    assert (row["tokens"], row["reason"], row["margin_shown"]) == (None, "too-few", 0.06)
    finding = first_finding()
    assert "no padding is shown" in finding
    assert f"about {row['items_needed']} items for a at 100 tokens" in finding
    assert 59 <= row["items_needed"] <= 500


def test_a_pilot_in_which_nothing_changed_says_how_many_items_would_pass():
    assert safe_length_row(padded({0: 0, 100: 0}, 10))["items_needed"] is None
    finding = first_finding()
    assert re.search("rates seen so far .* about 60 ", finding)
    assert "may not settle" not in finding


@pytest.mark.parametrize(("lost", "size"), [(1, 250), (2, None)])
def test_the_size_at_the_rates_seen_is_where_the_exact_test_passes(lost, size):
    assert safe_length_row(padded({0: 0, 100: lost}, 40))["items_at_these_rates"] == size
    assert ("may not settle" in first_finding()) == (size is None)
    if size:
        assert (
            binomtest(6, size, 0.05, "less").pvalue < 0.05 < binomtest(5, 200, 0.05, "less").pvalue
        )


@pytest.mark.parametrize(
    ("study", "margin"),
    [
        ({}, 0.05),
        ({"recommend": {"max_error": 0.1}}, 0.05),
        ({"recommend": {"margin": 0.02}}, 0.02),
        ({"recommend": {"margin": 0.1}}, 0.1),
        ({"recommend": {"margin": 0.02}, "scoring": {"margin": 0.08}}, 0.08),
    ],
)
def test_the_margin_is_five_points_or_the_studys_own(study, margin):
    assert safe_length_row(padded({0: 0, 100: 0}, 8), **study)["margin"] == margin


@pytest.mark.parametrize(
    ("status", "at", "reason"),
    [("too_long", 100, "worse"), ("provider_error", 100, "unknown")],
)
def test_failures_that_accuracy_leaves_out_never_make_a_length_safe(status, at, reason):
    rows = padded({0: 0, 100: 0})
    for row in [row for row in rows if row["padding"] == at][:40]:
        row |= {"status": status, "choice": ""}
    row = safe_length_row(rows, scoring={"provider_errors": "left-out", "too_long": "left-out"})
    assert (row["tokens"], row["reason"]) == (None, reason)


def test_an_unpadded_call_that_failed_is_no_gain():
    rows = padded({0: 0, 100: 20})
    for row in rows[100:140]:
        row |= {"status": "provider_error", "choice": ""}
    assert safe_length_row(rows)["next_change"] == -0.1


def test_with_no_label_a_changed_answer_is_a_loss():
    rows = [row | {"gold": ""} for row in padded({0: 100, 100: 100, 200: 60})]
    row = safe_length_row(rows, tasks=[{"name": "t", "unlabelled": True, "options": list("ABCD")}])
    assert (row["tokens"], row["reason"], row["unknown"]) == (100, "unknown", 40)


def test_safe_lengths_are_seldom_false_and_reach_far():
    rng = np.random.default_rng(0)
    assert (lengths_passed(rng, 500, 200, [0.052]) > 0).mean() <= 0.05
    assert (lengths_passed(rng, 300, 200, [0.052], copies=5) > 0).mean() <= 0.05
    assert lengths_passed(rng, 300, 200, [0, 0, 0, 0, 0.2]).mean() >= 3


def test_many_task_sets_get_one_sentence_and_a_table_that_is_cut_says_so():
    rows = []
    for name, wrong_below in zip("pqrs", (0, 0, 40, 3)):
        task_rows = padded({0: 0, 100: wrong_below}, 100, task_set=name)
        rows += [row | {"item_id": f"{name}{row['item_id']}"} for row in task_rows]
    imported(rows)
    assert (
        "for 2 of the 4 pairs of a model and a task set. For 1, even the shortest"
        in first_finding()
    )
    said = run("replay", "i").stdout
    assert "On all task sets (pooled) at full padding, accuracy fell" in said
    assert "Left out above: p without padding, p at 100 tokens," in said


@pytest.mark.parametrize(
    ("wrong_below", "warning"),
    [
        (0, None),
        (7, "Beware: this advice is not shown to hold on t at 900 tokens (positions pooled)."),
        (60, "Beware: this advice fails on longer inputs, at 900 tokens, position middle (60 of"),
    ],
)
def test_recommend_says_when_its_advice_fails_at_a_longer_padding(wrong_below, warning):
    rows = []
    for model, cost, lost in (("cheap", 0.001, wrong_below), ("dear", 0.1, 0)):
        rows += padded({0: 0}, model=model, cost_usd=cost)
        for position, wrong_here in (("middle", lost), ("end", 0)):
            rows += padded({900: wrong_here}, model=model, cost_usd=cost, position=position)
    imported(rows)
    advice = recommend("cassettes/i", baseline="dear")
    assert advice.tables["verdicts"][0]["verdict"] == "replace"
    said = run("recommend", "i", "--baseline", "dear").stdout
    assert warning in said if warning else "Beware" not in said


def test_a_threshold_and_a_guard_that_fail_when_padded_are_harms():
    rows = padded({0: 0, 900: 200}, 400)
    for row in rows:
        vector = {label: 0.97 if label == row["choice"] else 0.01 for label in "ABCD"}
        row["probabilities"] = json.dumps(vector)
    imported(rows)
    harms = recommend("cassettes/i", positive="A").tables["harms"]
    found = {(row["advice"], row["name"]) for row in harms if row["kind"] == "padding"}
    assert found >= {("threshold", "900 tokens"), ("recall", "900 tokens")}


def test_a_subset_may_name_items_that_were_not_sampled(lab):
    subsets = [{"name": "kept", "exclude": [f"q{n}" for n in range(0, 40, 2)]}]
    lab.write(40, task={"size": 10}, subsets=subsets).record()
    odd = sum(call.number % 2 for call in lab.server.calls)
    assert pick(lab.table("sensitivity"), analysis="kept")["n"] == odd
    lab.write(40, task={"size": 10}, subsets=[{"name": "kept", "exclude": ["q40"]}])
    assert "no item has the id q40" in lab.record(code=2).output


def test_a_subset_may_lose_all_its_items_to_sampling(lab):
    models = [lab.model("a"), lab.model("b")]
    lab.write(40, models, task={"size": 4}).record()
    absent = min(set(range(40)) - {call.number for call in lab.server.calls})
    subsets = [{"name": "kept", "include": [f"q{absent}"]}]
    lab.write(40, models, task={"size": 4}, subsets=subsets).record()
    assert not any(row["n"] for row in lab.table("sensitivity") if row["analysis"] == "kept")
