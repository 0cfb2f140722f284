"""Items with no label, the sheet that `toolkit label` writes, and reading it back."""

import csv
import json
import re
from pathlib import Path

import openpyxl

import toolkit
from tests import tickets
from tests.report.test_sentences import pages
from tests.support import figures, gold, right, run, wrong
from tests.writing import write_csv, write_toml

N = 400


def differs(number):
    return number % 20 == 0


def respond(call):
    """Where the two differ, each is right on every other item."""
    number = call.number
    errs = differs(number) and (number // 20 % 2 == 0) == (call.model == "llm")
    cost = 0.01 if call.model == "llm" else 1e-5
    return call.answer((wrong if errs else gold)(number), 0.99 - number / 1000, cost=cost)


def write(lab, task=None, models=None, **study):
    lab.server.respond = respond
    items = [{"id": f"{n:03}", "text": f"case {n} é"} for n in range(N)]
    models = models or [lab.model(), lab.model("llm")]
    return lab.write(items, models, {"unlabelled": True} | (task or {}), **study)


def unlabelled(lab):
    write(lab).record()


def sheet(*flags, out="labels.csv"):
    run("label", "s", *flags, "--out", out)
    return list(csv.DictReader(Path(out).read_text("utf-8-sig").splitlines()))


def filled(rows):
    return [row | {"label": gold(int(row["text"].split()[1]))} for row in rows]


def test_with_no_labels_there_is_a_verdict_and_no_accuracy(lab):
    said = write(lab, {"rotations": 2}, [lab.model(runs=2), lab.model("llm")]).record().stdout
    assert "Accuracy" not in said
    assert "Agreement" in said
    tables = lab.replay()["tables"]
    assert {(row["n"], row["accuracy"], row["auroc"]) for row in tables["results"]} == {
        (0, None, None)
    }
    assert [(row["n"], row["agreement"]) for row in tables["agreement"]] == [(N, 0.95)]
    assert {name for name, rows in tables.items() if rows} == {
        *("results", "agreement", "repeatability", "verdicts", "cascades"),
        *("option_order", "spend", "served"),
    }
    # Three losses in 400 pass the exact test, and the fourth disagreement is item 60.
    _, agreement, still_open, baseline, *_ = run("recommend", "s").stdout.splitlines()
    assert (figures(agreement), figures(still_open)) == ("400 95.0% 1/1,000", "20 100.0%")
    assert "not accuracy" in agreement
    assert "toolkit label" in still_open
    assert "llm, the dearest" in baseline
    assert (tables["verdicts"][0]["kept"], tables["verdicts"][0]["n_labelled"]) == (60 / N, 0)
    assert {row["gold"] for row in toolkit.replay("s").outcomes} == {None}
    assert "The right label is unknown." in run("show", "s", "007").stdout
    run("check", "s", "--require", "accuracy >= 0", code=1)
    run("recommend", "s", "--out", "p.json")
    assert "3 unlabelled disagreements counted" in run("check", "s", "--policy", "p.json").stdout

    first = pages("s")["index"]
    assert "same answer on 95.0%" in first
    assert re.findall(r"[^.|]*(?:ccuracy|Wrong)[^.|]*", first) == [
        " With 95% certainty, that loses at most 2 points of accuracy on t",
        "The accuracy on t is unknown, since no item has a label that was drawn at random",
    ]


def test_drift_needs_no_labels(recorded):
    lab = recorded(unlabelled)
    lab.server.respond = right
    lab.record("--new")
    caveat, changed, *_ = run("diff", "s/v1", "s/v2").stdout.splitlines()
    assert ("only the answers" in caveat, figures(changed)) == (True, "20")
    found = toolkit.diff("s/v1", "s/v2").tables
    assert {(r["n"], r["changed"], r["difference"], r["broken"]) for r in found["drift"]} == {
        (N, 10, None, 0)
    }
    assert "brier" not in {row["figure"] for row in found["shifts"]}


def test_picked_labels_serve_the_verdict_and_never_accuracy(recorded):
    lab = recorded(unlabelled)
    rows = sheet("--pick", 15)
    assert list(rows[1]) == ["id", "text", "drawn", "label", "check"]
    assert list(rows[1].values())[:4] == ["020", "case 20 é", "picked", ""]
    assert [row["id"] for row in rows] == [f"{n:03}" for n in range(0, 300, 20)]
    write_csv("labels.csv", filled(rows[:12]) + rows[12:])
    before = Path("labels.csv").read_bytes()
    assert "may hold labels" in run("label", "s", "--pick", 5, "--out", "labels.csv", code=2).stderr
    assert Path("labels.csv").read_bytes() == before

    assert write(lab, {"labels": "labels.csv"}).asked_by() == []
    [verdict] = lab.table("verdicts")
    assert (verdict["n_labelled"], verdict["open_disagreements"]) == (12, 8)
    assert verdict["kept"] == 0.6
    assert {row["n"] for row in lab.table("results")} == {0}
    assert [row["id"] for row in sheet("--pick", 2, out="more.csv")] == ["240", "260"]


def test_a_random_draw_may_hold_items_that_were_picked_before(recorded):
    lab = recorded(unlabelled)
    first = sheet("--pick", 0, "--random", 100, out="unused.csv")
    write_csv("a.csv", filled(sheet("--pick", 20, out="a.csv")))
    write(lab, {"labels": "a.csv"}).record()
    rows = sheet("--pick", 20, "--random", 100, out="b.csv")
    assert [row["id"] for row in rows] == [row["id"] for row in first]
    assert any(differs(int(row["id"])) for row in rows)
    write(lab, {"labels": ["a.csv", "b.csv"]}).record()
    assert lab.table("results")[0]["n"] == 0  # Nobody has filled it in yet.
    write_csv("b.csv", filled(rows))
    write(lab, {"labels": ["a.csv", "b.csv"]}).record()
    mistakes = sum(int(row["id"]) % 40 == 20 for row in rows)
    assert (lab.table("results")[0]["n"], lab.table("results")[0]["correct"]) == (
        100,
        100 - mistakes,
    )
    assert "the 100 of 400 items" in pages("s")["index"]
    assert toolkit.diff("s/v1", "s").tables["drift"][0]["n_labelled"] == 100


def test_a_sheet_as_a_spreadsheet_saves_it(recorded):
    lab = recorded(unlabelled)
    rows = filled(sheet("--pick", 3))
    lines = [f"{int(r['id'])};{r['text']};Picked;{r['label'].lower()} ;seen" for r in rows]
    Path("labels.csv").write_text("\r\n".join(["ID;Text;Drawn;Label;Notes", *lines]), "utf-8-sig")
    write(lab, {"labels": "labels.csv"}).record()
    assert lab.table("verdicts")[0]["open_disagreements"] == 17


def test_a_bad_row_is_refused_by_its_line(recorded):
    lab = recorded(unlabelled)
    first, second = filled(sheet("--pick", 2))
    for change, words in [
        ({"label": "E"}, "labels.csv, line 3: the label 'E' is not an option"),
        ({"id": "x", "text": "y"}, "labels.csv, line 3: no item has the id 'x'"),
        ({"drawn": "maybe"}, "line 3: drawn is 'maybe'"),
        (
            {"id": "000", "text": "", "label": "B", "check": ""},
            "line 3: labels.csv, line 2 gives 'A'",
        ),
    ]:
        write_csv("labels.csv", [first, second | change])
        assert words in write(lab, {"labels": "labels.csv"}).record(code=2).stderr


def test_a_workbook_with_a_column_for_each_question(lab):
    rows = [{"id": n, "text": f"=case {n} \x07", "plan": "pro"} for n in range(30)]
    task = tickets.TASK | {"unlabelled": True, "state": "{text}"}
    lab.server.respond = lambda call: tickets.answering(
        call, 0.01 if call.model == "llm" else 1e-5, **{"mood": "1"} if call.model == "m" else {}
    )
    lab.write(rows, [lab.model(), lab.model("llm")], tasks=[task]).record()
    run("label", "s", "--pick", 4, "--out", "labels.xlsx")
    book = openpyxl.load_workbook("labels.xlsx")
    header, *cells = book.active.iter_rows()
    assert [cell.value for cell in header] == ["id", "text", "drawn", *tickets.OPTIONS, "check"]
    assert (cells[0][1].data_type, len(book.active.data_validations.dataValidation)) == ("s", 3)
    for row in cells:
        for cell, label in zip(row[3:], tickets.golds(int(row[0].value)).values()):
            cell.value = int(label) if label.isdigit() else label
    book.save("labels.xlsx")
    lab.write(
        rows, [lab.model(), lab.model("llm")], tasks=[task | {"labels": "labels.xlsx"}]
    ).record()
    assert (
        lab.table("verdicts")[0]["n_labelled"],
        lab.table("verdicts")[0]["open_disagreements"],
    ) == (4, 16)


def test_a_model_that_only_matches_the_commonest_answer_gets_no_advice(lab):
    write(lab)
    lab.server.respond = lambda call: call.answer(
        "B" if call.model == "llm" and call.number < 2 else "A", cost=0.01 * (call.model == "llm")
    )
    lab.record()
    assert re.match("Keep llm.* matches .*commonest label", toolkit.recommend("s").verdict)


def test_disagreement_is_never_shown_to_be_worse_and_a_harm_is_only_possible(lab):
    write(lab)
    lab.server.respond = lambda call: call.answer(
        wrong(call.number) if call.model == "m" and call.number % 5 == 0 else gold(call.number),
        cost=0.01 * (call.model == "llm"),
    )
    lab.record()
    assert re.match("Undecided.* disagree .*more labels", toolkit.recommend("s").verdict)
    rare = {"m": "A", "llm": "D"}
    lab.server.respond = lambda call: call.answer(
        rare[call.model] if call.number < 3 else "ABC"[call.number % 3],
        cost=0.01 * (call.model == "llm"),
    )
    lab.record("--new")
    assert re.search(r"may do .* label D \(3 of 3 with no label", run("recommend", "s").stdout)


def test_missing_labels_are_refused_unless_the_task_set_says_so(lab):
    items = [{"text": "case 1 x", "label": "A"}, {"text": "case 2 x", "label": ""}]
    assert "unlabelled = true" in lab.write(items).record(code=2).stderr
    task = {"unlabelled": True, "options": None}
    assert "list its options" in lab.write(items, task=task).record(code=2).stderr


def test_an_export_imports_again(recorded):
    lab = recorded(unlabelled)
    write_csv("a.csv", filled(sheet("--pick", 9, "--random", 30, out="a.csv")))
    write(lab, {"labels": "a.csv"}).record()
    [verdict], [cascade] = lab.table("verdicts"), lab.table("cascades")
    assert (verdict["n_labelled"], verdict["n_scored"]) == (39, 30)
    assert (cascade["n"], cascade["n_scored"]) == (N, 30)
    run("export", "s", "--format", "outcomes", "--out", "o.csv")
    assert "unlabelled = true" in run("import", "o.csv", "--name", "i", code=2).stderr
    study = write_toml(Path("r.toml"), {"tasks": [{"name": "t", "unlabelled": True}]})
    run("import", "o.csv", "--name", "i", "--study", study)
    assert json.dumps(toolkit.replay("i").tables["verdicts"]) == json.dumps(lab.table("verdicts"))
