"""Scores and wordings, against other libraries, published figures and simulations."""

import json

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import cohen_kappa_score, mean_absolute_error
from statsmodels.stats.proportion import proportion_confint

from tests.imports import imported, pick, published
from tests.support import run, shared
from tests.writing import write_csv
from toolkit.stats.bootstrap import loss_of_the_best, sign_flip_p
from toolkit.stats.ordinal import quadratic_kappa
from toolkit.stats.proportions import wilson_of_the_best
from toolkit.stats.sample import Sample


def figures(name):
    return json.loads(shared(f"published/{name}/expected.json").read_text())["figures"]


def ranked_probability_score(vectors, gold):
    """Compute it independently, as the mean of the Brier scores of 'at most this level'."""
    below = np.cumsum(vectors / vectors.sum(axis=1, keepdims=True), axis=1)[:, :-1]
    return ((below - (gold[:, None] <= np.arange(below.shape[1]))) ** 2).mean(axis=1)


def test_severity_levels_give_their_authors_counts_and_scikit_learns_figures():
    rows = published("severity-levels")
    tables = imported(rows, tasks=[{"name": "bank", "type": "score"}])
    counts = {
        "recall": lambda gold, choice: gold > 0 and choice > 0,
        "false_fires": lambda gold, choice: gold == 0 < choice,
        "exact": lambda gold, choice: 0 < gold == choice,
        "under": lambda gold, choice: choice < gold,
    }
    for figure in figures("severity-levels"):
        cells = [row for row in tables["confusion"] if row["model"] == figure["model"]]
        counted = counts[figure["metric"]]
        assert figure["value"] == sum(
            row["n"] for row in cells if counted(int(row["gold"]), int(row["choice"]))
        )
    losses = {}
    for ours in tables["ordinal"]:
        model_rows = [row for row in rows if row["model"] == ours["model"]]
        gold, choice = (
            np.array([int(row[name]) for row in model_rows]) for name in ("gold", "choice")
        )
        vectors = np.array([list(json.loads(row["probabilities"]).values()) for row in model_rows])
        losses[ours["model"]] = rps = ranked_probability_score(vectors, gold).mean()
        shares = np.tile(np.bincount(gold, minlength=5) / len(gold), (len(gold), 1))
        assert ours == pytest.approx(
            ours
            | {
                "n": 86,
                "mae": mean_absolute_error(gold, choice),
                "kappa": cohen_kappa_score(gold, choice, weights="quadratic", labels=range(5)),
                "within_one": np.mean(abs(gold - choice) <= 1),
                "too_low": np.mean(choice < gold),
                "too_high": np.mean(choice > gold),
                "rps": rps,
                "rps_skill": 1 - rps / ranked_probability_score(shares, gold).mean(),
            }
        )
        theirs = stats.bootstrap((abs(gold - choice),), np.mean, method="percentile", rng=1)
        low, high = theirs.confidence_interval
        _, most_wrong = proportion_confint(sum(gold != choice), 86, method="wilson")
        ends = pytest.approx((low, max(high, most_wrong)), abs=0.015)
        assert (ours["mae_low"], ours["mae_high"]) == ends
    assert len(losses) == len(tables["ordinal_comparisons"]) == 3
    for row in tables["ordinal_comparisons"]:
        difference = pytest.approx(losses[row["a"]] - losses[row["b"]])
        assert (row["measure"], row["difference"]) == ("rps", difference)


def test_ticket_calibration_as_three_task_sets_and_as_three_questions():
    rows = published("ticket-calibration")
    wanted = {
        figure["task_set"]: pytest.approx(figure["value"], abs=0.0005)
        for figure in figures("ticket-calibration")
        if figure["metric"] == "accuracy"
    }
    apart = imported(rows, tasks=[{"name": "priority", "type": "score"}])
    assert {row["task_set"]: row["accuracy"] for row in apart["results"]} == wanted

    for row in rows:
        kind = "score" * (row["task_set"] == "priority")
        row |= {"task_set": "tickets", "question": row["task_set"], "type": kind}
    together = imported(rows, "together")
    whole, *each = together["results"]
    del wanted["all"]
    assert {row["question"]: row["accuracy"] for row in each} == wanted
    missed = {row["item_id"] for row in rows if row["gold"] != row["choice"]}
    assert (whole["n"], whole["correct"]) == (300, 300 - len(missed))
    assert pick(together["ordinal"])["mae"] == pick(apart["ordinal"])["mae"]


@pytest.mark.parametrize("seed", range(5))
def test_kappa_and_the_sign_flip_test(seed):
    rng = np.random.default_rng(seed)
    gold, answer = rng.choice([0, 1, 4], 30), rng.integers(0, 5, 30)
    theirs = cohen_kappa_score(gold, answer, weights="quadratic", labels=range(5))
    assert quadratic_kappa(gold, answer) == pytest.approx(theirs)
    differences = rng.normal(0.4, 1, 12).round(seed % 2 * 3)
    for alternative in ("two-sided", "greater"):
        exact = stats.permutation_test(
            (differences,), np.sum, permutation_type="samples", alternative=alternative
        )
        ours = sign_flip_p(differences, one_sided=alternative == "greater")
        assert ours == pytest.approx(exact.pvalue, abs=0.015)


def test_without_vectors_models_are_compared_on_their_errors():
    rows = [
        {
            "model": model,
            "task_set": "t",
            "item_id": n,
            "gold": 1,
            "choice": choice,
            "type": "score",
        }
        for n in range(12)
        for model, choice in (("near", 2), ("far", 4 if n else ""))
    ]
    tables = imported(rows)
    assert [(row["n"], row["mae"], row["rps"]) for row in tables["ordinal"]] == [
        (12, 1, None),
        (11, 3, None),
    ]
    row = pick(tables["ordinal_comparisons"], a="near", n=11, measure="mae", difference=-2)
    assert row["p_holm"] == pytest.approx(2 / 2**11, abs=0.001)


def test_the_best_of_equal_wordings_is_not_expected_to_stay_best():
    rng = np.random.default_rng(0)
    studies = [(rng.random((60, 8)) < 0.3).astype(np.int64) for _ in range(40)]
    assert np.mean([losses.mean(axis=0).min() for losses in studies]) < 0.23
    assert np.mean(
        [loss_of_the_best(losses, Sample.simple(60)) for losses in studies]
    ) == pytest.approx(0.3, abs=0.025)
    theirs = proportion_confint(45, 60, 0.05 / 8, "wilson")
    assert wilson_of_the_best(45, 60, 8) == pytest.approx(theirs, abs=1e-6)


def scored(choices, gold=1, **more):
    row = {"model": "m", "task_set": "t", "gold": gold, "type": "score", "levels": "[1,2,3,4,5]"}
    return [row | {"item_id": n, "choice": choice} | more for n, choice in enumerate(choices)]


def test_a_gate_counts_a_failure_as_the_farthest_level():
    row = pick(imported(scored([2, 2, "", ""], gold=2))["ordinal"])
    assert (row["mae"], row["mae_high"]) == (0, pytest.approx(0.658, abs=0.001))
    run("check", "i", "--require", "mae == 1.5", "--question", "answer")


@pytest.mark.parametrize(("old", "new", "verb", "code"), [(2, 4, "rose", 1), (4, 2, "fell", 0)])
def test_a_diff_tests_the_error_in_levels(old, new, verb, code):
    imported(scored([old] * 12))
    imported(scored([new] * 12), "j")
    said = run("diff", "i", "j", code=code).stdout
    assert f"{verb} by 2.00 levels" in said


def test_errors_on_other_levels_are_not_compared_or_pooled():
    imported(scored([2] * 12))
    finer = scored([2] * 12, levels='[1, "1.5", 2]')
    imported(finer, "j")
    assert "mae" not in run("diff", "i", "j").stdout
    tables = imported(scored([2] * 12, task_set="u") + finer, "k")
    assert [row["task_set"] for row in tables["ordinal"]] == ["u", "t"]


@pytest.mark.parametrize(
    "rows",
    [
        scored([1, 2, 3, 99], levels=""),
        scored(["low"], "low", levels="", probabilities='{"high": 0.1, "low": 0.8, "mid": 0.1}'),
    ],
)
def test_an_import_guesses_no_levels(rows):
    said = run("import", write_csv("o.csv", rows), "--name", "i", code=2).stderr
    assert "o.csv" in said
    assert "levels" in said


def test_a_column_of_wordings_names_no_questions():
    rows = [row for model in "ab" for row in scored([1, 2], model=model, question=f"{model}?")]
    assert [row["n"] for row in imported(rows)["results"]] == [2, 2]


def test_failures_alone_give_no_ranked_probability_score():
    score = {"model": "m", "task_set": "t", "type": "score"}
    imported(
        [score | {"item_id": n, "gold": n % 3, "choice": n % 3 if n else ""} for n in range(9)]
    )
    assert "FAIL" in run("check", "i", "--require", "rps <= 1", code=1).stdout
