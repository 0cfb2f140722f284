"""`diff` compares answers, whatever became of the labels and the names."""

import json
from pathlib import Path

import pytest

from tests.imports import imported, outcome
from tests.support import cases, gold, run, wrong
from tests.writing import write_csv


def diff(code=0):
    result = run("diff", "cassettes/s/v1", "cassettes/s/v2", "--json", code=code)
    return json.loads(result.stdout)["tables"]


def mislabelled(count, first):
    return [row | {"label": wrong(n)} if n < first else row for n, row in enumerate(cases(count))]


def test_correcting_labels_is_no_change_in_accuracy(lab):
    lab.write(40).record()
    lab.write(mislabelled(40, 12)).record()
    tables = diff()
    assert [tables["drift"][0][key] for key in ("difference", "changed", "broken")] == [0, 0, 0]
    assert all(row["old"] == row["new"] for row in tables["shifts"])
    assert sorted(
        (row["item_id"], row["old"], row["new"]) for row in tables["relabelled"]
    ) == sorted((f"q{n}", gold(n), wrong(n)) for n in range(12))
    said = run("diff", "cassettes/s/v1", "cassettes/s/v2").stdout
    assert "The right label changed for 12 items" in said
    assert "brier" not in said  # It did not change, so it is not listed.


def test_correcting_labels_hides_no_real_fall(lab):
    lab.write(mislabelled(40, 10)).record()
    lab.server.respond = lambda call: call.answer(
        (wrong if call.number >= 30 else gold)(call.number)
    )
    lab.write(40).record("--new")
    assert diff(code=1)["drift"][0]["difference"] == -0.25


def test_renamed_options_are_not_corrected_labels(lab):
    lab.write(40).record()
    lab.server.respond = lambda call: call.answer(gold(call.number) * 2)
    doubled = [row | {"label": row["label"] * 2} for row in cases(40)]
    lab.write(doubled, task={"options": ["AA", "BB", "CC", "DD"]}).record()
    assert (diff()["drift"][0]["difference"], diff()["relabelled"]) == (0, [])


def test_another_text_under_the_same_id_keeps_its_own_label(lab):
    lab.write(40).record()
    lab.write([row | {"id": f"q{(n + 1) % 40}"} for n, row in enumerate(cases(40))]).record()
    assert (diff()["drift"][0]["difference"], diff()["relabelled"]) == (0, [])


def test_renamed_models_and_task_sets_are_compared(lab):
    lab.write(40).record()
    lab.server.respond = lambda call: call.answer("A")
    lab.write(40, [lab.model("n", model="m")], {"name": "u"}).record("--new")
    [row] = diff(code=1)["drift"]
    assert (row["model"], row["task_set"], row["difference"]) == ("n", "u", -0.75)


@pytest.mark.parametrize(
    "variant",
    [
        lambda n: {},
        lambda n: {"question": f"Which, in wording {n}?"},
        lambda n: {"columns": {"id": "text"}} if n else {},
        lambda n: {"padding": [0, 60], "tag_unpadded": bool(n)},
    ],
)
@pytest.mark.usefixtures("datasets")
def test_one_file_listed_three_times_is_no_more_evidence(lab, variant):
    task = {"file": "items.csv", "question": "Which?"}
    tasks = [task | {"name": f"t{n}"} | variant(n) for n in range(3)]

    def number(call):
        return int(call.text.split("case ")[1].split()[0])

    lab.server.respond = lambda call: call.answer(gold(number(call)))
    lab.write(20, tasks=tasks).record()
    lab.server.respond = lambda call: call.answer(
        (wrong if number(call) < 4 else gold)(number(call))
    )
    lab.record("--new")
    assert min(row["p"] for row in diff()["drift"]) == 0.125
    pooled = next(row for row in lab.table("results") if row["task_set"] == "all")
    assert pooled["accuracy_high"] - pooled["accuracy_low"] > 0.29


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


def test_items_whose_question_and_label_both_changed_are_left_out(lab):
    lab.write(40).record()
    lab.server.respond = lambda call: call.answer(
        (wrong if call.number < 30 else gold)(call.number)
    )
    lab.write(mislabelled(40, 30), task={"question": "Which not?"}).record()
    assert [diff()["drift"][0][key] for key in ("n", "difference")] == [10, 0]
    assert "Left out: 30 items with a new question" in run("diff", "s/v1", "s/v2").stdout


@pytest.mark.usefixtures("datasets")
def test_a_corrected_label_is_known_inside_its_padding(lab):
    task = {"padding": [100], "pad_with": "look-alike", "position": "start", "size": 20}
    lab.server.respond = lambda call: call.answer(gold(int(call.text.split()[3])))
    lab.write(40, task=task).record()
    lab.write(mislabelled(40, 30), task=task).record()
    assert diff()["drift"][0]["difference"] == 0
    assert diff()["relabelled"]


def test_a_model_that_now_asks_another_id_is_compared_with_its_namesake(lab):
    lab.server.respond = lambda call: call.answer(
        (gold if call.model == "live" else wrong)(call.number)
    )
    lab.write(20, [lab.model("live"), lab.model("trial")]).record()
    assert lab.write(20, [lab.model("live", model="trial")]).asked_by() == []
    assert diff(code=1)["drift"][0]["difference"] == -1


@pytest.mark.usefixtures("datasets")
def test_files_of_one_name_with_other_texts_are_other_items(lab):
    for folder in ("en", "de"):
        Path(folder).mkdir()
        write_csv(
            f"{folder}/a.csv", [row | {"text": f"{row['text']} {folder}"} for row in cases(8)]
        )
    task = {"question": "Which?", "padding": [50]}
    lab.server.respond = lambda call: call.answer("A")
    lab.write(
        tasks=[task | {"name": name, "file": f"{name}/a.csv"} for name in ("en", "de")]
    ).record()
    assert "all" in {row["task_set"] for row in lab.table("thresholds")}


def test_merging_two_labels_hides_no_fall(lab):
    lab.write(200).record()
    merged = [row | {"label": row["label"].replace("D", "C")} for row in cases(200)]
    labels = [row["label"] if n % 5 else "AB"[row["label"] == "A"] for n, row in enumerate(merged)]
    lab.server.respond = lambda call: call.answer(labels[call.number])
    lab.write(merged, task={"options": list("ABC")}).record()
    assert "fell" in run("diff", "cassettes/s/v1", "cassettes/s/v2", code=1).stdout
