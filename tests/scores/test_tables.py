"""The tables, on outcomes whose right figures are known."""

import csv
import json
import random
from itertools import product
from pathlib import Path

import pytest
from pytest import approx

from tests.standin import error
from tests.support import gold, right, run, shared, wrong
from tests.writing import ROOT, write_csv, write_toml
from toolkit import replay


def outcome(model, number, is_right, confidence=None, **more):
    choice = gold(number) if is_right else wrong(number)
    row = {
        "model": model,
        "task_set": "t",
        "item_id": f"q{number}",
        "gold": gold(number),
        "choice": choice,
    }
    if confidence:
        vector = {
            label: confidence if label == choice else (1 - confidence) / 3 for label in "ABCD"
        }
        row["probabilities"] = json.dumps(vector)
    return row | more


def imported(rows, name="i", **study):
    flags = ["--study", write_toml(Path("rules.toml"), study)] if study else []
    run("import", write_csv("outcomes.csv", rows), "--name", name, *flags)
    return replay(f"cassettes/{name}").tables


def pick(rows, **equal):
    [row] = [row for row in rows if all(row[key] == value for key, value in equal.items())]
    return row


def published(name, file="outcomes.csv"):
    return list(csv.DictReader(shared(f"published/{name}/{file}").read_text().splitlines()))


def test_claim_support_gives_its_authors_figures():
    rows = published("claim-support")
    expected = json.loads(shared("published/claim-support/expected.json").read_text())
    results = imported(rows)["results"]
    checked = 0
    for figure in expected["figures"]:
        column = {"accuracy": "accuracy", "mean_cost_usd": "cost_per_1k_usd"}.get(figure["metric"])
        if column and (scope := figure["scope"])["run"] == "1":
            row = pick(results, model=scope["model"], run=1, task_set=scope.get("task_set", "all"))
            found = row[column] / (1000 if "cost" in column else 1)
            assert found == approx(figure["published"], abs=figure["tolerance"])
            checked += 1
    assert checked == 12
    for known in expected["unpublished_reference"]["values"]:
        row = pick(results, model=known["model"], run=int(known["run"]), task_set="all")
        assert [row["accuracy_low"], row["accuracy_high"]] == approx(known["wilson95"])
        assert (row["auroc"], row["brier"]) == approx(
            (known.get("auroc_chosen"), known.get("brier_chosen"))
        )

    repeats = imported([row for row in rows if row["run"] != "1"], "repeats")["repeatability"]
    row, theirs = (
        pick(repeats, task_set="all"),
        {f["metric"]: f["published"] for f in expected["figures"]},
    )
    assert 42 * (1 - row["agreement"]) == approx(theirs["items_label_differs"])
    assert 42 * (1 - row["same_vector"]) == approx(theirs["items_distribution_differs"])


@pytest.mark.parametrize("as_padding", [False, True])
@pytest.mark.parametrize("cut", [True, False])
def test_the_real_cut_of_clefs_input_is_noticed(as_padding, cut):
    rows = [a | b for a, b in zip(published("long-input"), published("long-input", "extras.csv"))]
    for number, row in enumerate(rows):
        length = int(row["task_set"].split("-")[1])
        row |= {"task_set": "p3", "padding": length} if as_padding else {}
        row |= {} if cut else {"input_tokens": int(length * 0.6) + 150 + number % 40}
    warned = {row["model"] for row in imported(rows)["warnings"] if row["kind"] == "input-cut"}
    assert warned == ({"clef", "clef-flash"} if cut else set())


def test_the_embedded_models_own_cut_is_noticed_in_the_example():
    warnings = replay(ROOT / "cassettes/example").tables["warnings"]
    assert {row["model"] for row in warnings if row["kind"] == "input-cut"} == {"minilm-whole"}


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


@pytest.mark.parametrize("seed", range(12))
def test_any_small_ragged_study_scores_and_makes_its_pages(seed, monkeypatch):
    monkeypatch.setattr("toolkit.report.page.Page.plot", lambda *given: None)
    dice = random.Random(seed)
    places = product(
        "ab"[: dice.randint(1, 2)],
        "st"[: dice.randint(1, 2)],
        dice.choice([[0], [0, 9], [5, 9]]),
        (1, 2),
    )
    rows = [
        outcome(
            model,
            n,
            dice.random() < 0.6,
            dice.choice([None, 0.5, 1]),
            task_set=task_set,
            padding=padding,
            run=number,
        )
        | {
            "status": dice.choice(["valid", "valid", "provider_error"]),
            "cost_usd": dice.choice(["", 0, 1]),
        }
        for model, task_set, padding, number in places
        for n in range(dice.choice([0, 1, 1, 4]) or number - 1)
    ]
    tables = imported(rows, scoring={"provider_errors": dice.choice(["wrong", "left-out"])})
    json.dumps(tables, allow_nan=False)
    for row in tables["results"]:
        assert row["n"] == 0 or row["accuracy_low"] <= row["accuracy"] <= row["accuracy_high"]
    run("recommend", "i")
    run("report", "--out", "pages")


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
    assert {place: row["change"] for place, row in rot.items()} == {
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


def test_where_it_goes_wrong(lab):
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


def test_recommend():
    rows = [
        outcome("cheap", n, n % 10 > 1, 0.95 if n % 10 > 2 else 0.6, cost_usd=0.001)
        for n in range(600)
    ]
    imported(rows + [outcome("llm", n, True, cost_usd=0.1) for n in range(600)])
    tables = json.loads(run("recommend", "i", "--baseline", "llm", "--json").stdout)["tables"]
    safe, [cascade] = tables["thresholds"][0], tables["cascades"]
    assert (safe["threshold"], safe["coverage"], safe["error"]) == (0.95, 0.7, 0)
    assert (cascade["n"], cascade["accuracy"], cascade["non_inferior"]) == (400, 1, True)
    assert cascade["cost_per_1k_usd"] == approx(1 + 100 * cascade["escalated"])
    said = run("recommend", "i", "--max-error", 0.001, "--margin", 0.001).stdout
    assert "600 items are too few" in said
    assert "can't show" in said
    assert "Did you mean 'llm'" in run("recommend", "i", "--baseline", "lm", code=2).stderr


@pytest.mark.parametrize(("broken", "fixed", "code"), [(12, 0, 1), (5, 2, 0), (0, 12, 0)])
def test_diff_fails_on_a_significant_loss_only(broken, fixed, code):
    imported([outcome("m", n, n >= fixed, latency_s=1) for n in range(60)])
    imported([outcome("m", n, n < 60 - broken, latency_s=2) for n in range(60)])
    tables = json.loads(run("diff", "i/v1", "i/v2", "--json", code=code).stdout)["tables"]
    [row], [shift] = tables["drift"], tables["shifts"]
    assert (row["changed"], row["fixed"], row["broken"], len(tables["flips"])) == (
        broken + fixed,
        fixed,
        broken,
        broken + fixed,
    )
    assert (shift["figure"], shift["moved"]) == ("latency_mean_s", True)
    assert ("fell by 20.0 points" in run("diff", "i/v1", "i", code=code).stdout) == bool(code)


@pytest.mark.parametrize(
    ("flags", "code"),
    [
        (["--require", "accuracy >= 0.5", "--require", "invalid == 0"], 0),
        (["--require", "accuracy > 0.5"], 1),
        (["--require", "accuracy > 0.5", "--model", "a", "--padding", 0, "--run", 1], 0),
        (["--require", "auroc >= 0"], 1),
        (["--require", "acuracy >= 0"], 2),
        (["--require", "ece <= 5"], 2),
        (["--require", "accuracy"], 2),
        (["--require", "accuracy >= 0", "--task-set", "nope"], 2),
    ],
)
def test_check(flags, code):
    imported([outcome(model, n, model == "a" or n % 2) for model in "ab" for n in range(4)])
    assert run("check", "i", *flags, code=code).output


def test_a_partial_recording_is_never_ranked_and_never_passes(lab):
    lab.write(models=[lab.model("a"), lab.model("b")]).record("--limit", 3)
    assert lab.table("comparisons", code=3) == []
    run("check", "s", "--require", "accuracy >= 0", code=3)
    run("recommend", "s", code=3)
    run("diff", "s", "s", code=3)
