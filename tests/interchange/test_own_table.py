"""Our own table: choices that are no option, a lone confidence, and columns left over."""

import json
from pathlib import Path

import pytest

from tests.imports import imported, outcome
from tests.support import gold, run, shared
from tests.writing import write_csv
from toolkit import replay


def warnings_of(rows, code=0):
    result = run("import", write_csv("o.csv", rows), "--name", "i", code=code)
    return result.stderr.partition("Next: ")[0]


def rows(count=8, model="m"):
    return [outcome(model, n, True) for n in range(count)]


def options():
    lines = Path("cassettes/i/v1/items.jsonl").read_text().splitlines()
    return {tuple(json.loads(line)["options"]) for line in lines}


def test_a_missing_value_and_a_refusal_are_invalid():
    path = shared("cases/16-other-harness-results/outcomes.csv")
    assert "'NA', 'I cannot tell from this text'" in run("import", path, "--name", "i").stderr
    [row] = replay("i").tables["results"]
    assert (row["correct"], row["invalid"], row["mean_confidence"]) == (2, 2, pytest.approx(0.85))


def test_free_text_never_becomes_an_option():
    said = warnings_of([outcome("m", n, False, choice=f"I think {n}") for n in range(200)])
    assert "200 answers" in said
    assert options() == {tuple("ABCD")}
    assert replay("i").tables["results"][0]["invalid"] == 200


@pytest.mark.parametrize(
    ("last", "study"),
    [
        ({}, {"tasks": [{"name": "t", "options": list("ABCDE")}]}),
        ({"status": "valid"}, {}),
        ({"probabilities": json.dumps(dict.fromkeys("ABCDE", 0.2))}, {}),
    ],
)
def test_an_option_need_never_be_a_gold(last, study):
    [row] = imported([*rows(), outcome("m", 8, False, choice="E", **last)], **study)["results"]
    assert (row["correct"], row["invalid"]) == (8, 0)


def test_listed_options_overrule_a_status():
    table = [*rows(), outcome("m", 8, False, choice="NA", status="valid")]
    tasks = [{"name": "t", "options": list("ABCD")}]
    assert imported(table, tasks=tasks)["results"][0]["invalid"] == 1


def test_yes_and_no_are_both_options_in_any_spelling():
    table = [outcome("m", n, True, gold="yes", choice=c) for n, c in enumerate(["True", "no", "?"])]
    [row] = imported(table)["results"]
    assert (row["correct"], row["invalid"], options()) == (1, 1, {("no", "yes")})


def test_a_score_that_is_no_level_is_invalid():
    choices = ["1", "2", "NA", "4"]
    table = [
        outcome("m", n, True, gold=n % 3 + 1, choice=choice, type="score")
        for n, choice in enumerate(choices)
    ]
    tables = imported(table)
    assert (tables["results"][0]["invalid"], tables["ordinal"][0]["mae"]) == (1, 1)


def test_without_labels_the_choices_are_the_options():
    table = [row | {"gold": ""} for row in [*rows(), outcome("m", 8, False, choice="NA")]]
    assert imported(table, tasks=[{"name": "t", "unlabelled": True}])["results"][0]["invalid"] == 1


@pytest.mark.parametrize(
    ("count", "column", "words"), [(101, "choice", "free text"), (1001, "gold", "different golds")]
)
def test_options_that_would_grow_with_the_file_are_refused(count, column, words):
    table = [outcome("m", n, True, status="valid", **{column: f"text {n}"}) for n in range(count)]
    assert words in warnings_of(table, code=2)


def test_a_lone_confidence_gives_the_figures_that_need_no_vector():
    marks = [(n, r, n % 5 > 0, 0.5 + (n * 7 + r) % 40 / 100) for n in range(40) for r in (1, 2)]
    whole = imported([outcome("m", n, right, p, run=r) for n, r, right, p in marks], "whole")
    table = [outcome("m", n, right, run=r) | {"confidence": p} for n, r, right, p in marks]
    lone = imported(table)
    assert lone["results"] == [row | {"not_most_probable": None} for row in whole["results"]]
    unknown = {"same_vector": None, "mean_total_variation": None}
    assert lone["repeatability"] == [row | unknown for row in whole["repeatability"]]
    for name in ("reliability", "thresholds", "calibration"):
        assert lone[name] == whole[name] != []

    run("export", "i", "--format", "outcomes", "--out", "out.csv")
    run("import", "out.csv", "--name", "back")
    assert replay("back").tables["results"] == lone["results"]


def test_a_lone_confidence_sets_no_guard():
    table = [
        outcome("m", n, True, gold=gold(n % 2), choice=gold(n % 3 % 2))
        | {"confidence": 0.6 + n / 99}
        for n in range(30)
    ]
    tables = imported(table, recommend={"positive": "A"})
    assert tables["guards"] == []
    assert tables["calibration"][0]["scaled_label"] is None
    run("report", "--out", "pages")


def test_a_vector_overrules_a_confidence():
    table = [outcome("m", n, True, 0.7) | {"confidence": 0.1} for n in range(4)]
    assert imported(table)["results"][0]["mean_confidence"] == pytest.approx(0.7)


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ([0.9, 85, 1, 1, 1, 1], "line 3: confidence is 85"),
        (["high"] * 6, "line 2: confidence is 'high'"),
        ([0.9, 0.1, 0.8, 0.2, 0.7, 0.3], "the probability of 'A', whichever"),
        ([0.9, 0.1, 0.2, 0.8, 0.3, 0.4], "line 3: confidence is below 1 in 2"),
    ],
)
def test_a_confidence_that_is_not_the_choices_probability_is_not_used(values, words):
    table = [
        outcome("m", n, True, gold=gold(n % 2), choice=gold(n % 2)) | {"confidence": value}
        for n, value in enumerate(values)
    ]
    said = warnings_of(table + [row | {"model": "sound", "confidence": 0.8} for row in table])
    assert words in said
    assert "not used for m." in said
    assert [row["n_probability"] for row in replay("i").tables["results"]] == [0, 6]


def test_a_missing_confidence_is_not_below_chance():
    table = [outcome("m", n, True) | {"confidence": 0.9 if n % 2 else "NA"} for n in range(8)]
    assert imported(table)["results"][0]["n_probability"] == 4


def test_a_diff_of_imports_does_not_suggest_showing_their_exchanges():
    imported(rows(), "old")
    imported([outcome("m", n, n > 0) for n in range(8)], "new")
    assert "toolkit show" not in run("diff", "old", "new").stderr


def test_unused_columns_are_named():
    table = [row | {"cost": 1, "question": f"Is it {n}?"} for n, row in enumerate(rows())]
    assert "o.csv: these columns are not used: cost, question." in warnings_of(table)
    assert warnings_of(rows()) == ""


def test_several_tables_are_one():
    files = [write_csv(f"{model}.csv", rows(model=model)) for model in "ab"]
    run("import", *files, "--name", "two")
    assert replay("two").tables == imported(rows(model="a") + rows(model="b"))
    said = run("import", "a.csv", "outcomes.csv", "--name", "x", code=2).stderr
    assert "outcomes.csv, line 2: a duplicate of a.csv, line 2" in said


def test_an_encoding_that_is_not_utf8_is_named():
    header = "model,task_set,item_id,gold,choice\n"
    lines = [f"m,Обращения,{n},{x},{x}\n" for n, x in enumerate(["оплата", "доставка"] * 3)]
    Path("o.csv").write_text(header + "".join(lines), "windows-1251")
    assert "o.csv was read as windows-1251" in run("import", "o.csv", "--name", "i").stderr.lower()
    assert options() == {("доставка", "оплата")}


def test_a_gold_of_na_is_unknown_or_named():
    table = [*rows(), outcome("m", 8, True, gold="NA", choice="NA")]
    assert "line 10: the gold 'NA' is scored as a label" in warnings_of(table)
    [row] = imported(table, "j", tasks=[{"name": "t", "unlabelled": True}])["results"]
    assert (row["n"], row["correct"]) == (8, 8)
    [row] = imported(table, "k", tasks=[{"name": "t", "options": [*"ABCD", "NA"]}])["results"]
    assert (row["n"], row["correct"]) == (9, 9)
    with_vectors = [outcome("m", 0, True, 0.7), outcome("m", 1, True, 0.7, gold="NA")]
    assert "line 3: gold is 'NA', which is no option" in warnings_of(with_vectors, code=2)


def test_a_gold_that_may_be_an_index_is_named():
    table = [outcome("m", n, True, 0.7, gold=n % 4) for n in range(8)]
    assert "line 2: the gold '0' is none of the options" in warnings_of(table)


@pytest.mark.parametrize("typed", ["1,200", "1 200", "\uff11\uff12\uff10\uff10"])
def test_a_count_as_a_spreadsheet_shows_it(typed):
    imported([row | {"input_tokens": typed} for row in rows()])
    assert {row["input_tokens"] for row in replay("i").outcomes} == {1200}


def test_a_sheet_labels_an_import():
    table = [row | {"gold": ""} for row in rows()]
    task = {"name": "t", "unlabelled": True}
    imported(table, tasks=[task])
    run("label", "i", "--pick", 0, "--random", 3, "--out", "a.csv")
    Path("a.csv").write_text(
        Path("a.csv").read_text("utf-8").replace("random,,", "random,A,"), "utf-8"
    )
    assert imported(table, tasks=[task | {"labels": "a.csv"}])["results"][0]["n"] == 3
    said = run("label", "i", "--pick", 0, "--random", 3, "--out", "b.csv").stdout
    assert 'labels = ["a.csv", "b.csv"].\nNext: import again' in said


def test_the_top_few_probabilities_keep_the_confidence_of_wrong_answers():
    table = [outcome("m", n, n % 2) for n in range(200)]
    for row in table:
        runner_up = next(label for label in "ABCD" if label not in (row["gold"], row["choice"]))
        row["probabilities"] = json.dumps({row["choice"]: 0.97, runner_up: 0.03})
    assert "probabilities lacks the gold" in warnings_of(table)
    tables = replay("i").tables
    assert tables["results"][0]["ece"] == pytest.approx(0.47)
    assert tables["thresholds"][0]["threshold"] is None


def test_a_confidence_may_be_a_percentage():
    table = [outcome("m", n, True) | {"confidence": "95.12%"} for n in range(8)]
    assert imported(table)["results"][0]["mean_confidence"] == 0.9512
