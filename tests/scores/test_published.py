"""Real results, against what their authors found."""

import json

import pytest
from pytest import approx

from tests.imports import imported, pick, published
from tests.support import shared
from tests.writing import ROOT
from toolkit import replay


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
    warnings = replay(ROOT / "tests/recordings/format-1/example").tables["warnings"]
    assert {row["model"] for row in warnings if row["kind"] == "input-cut"} == {"minilm-whole"}
