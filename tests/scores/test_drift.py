"""`diff` compares answers, whatever became of the labels and the names."""

import json

import pytest

from tests.support import cases, gold, run, wrong


def diff(code=0):
    return json.loads(run("diff", "cassettes/s/v1", "cassettes/s/v2", "--json", code=code).stdout)[
        "tables"
    ]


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
