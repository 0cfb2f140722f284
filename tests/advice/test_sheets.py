"""A sheet of labels that was disturbed, misplaced or left empty never passes in silence."""

import pytest

from tests import tickets
from tests.advice.test_unlabelled import filled, sheet, unlabelled, write
from tests.support import Lab, figures, gold, right, run
from tests.writing import write_csv


@pytest.fixture
def lab(recorded):
    return recorded(unlabelled)


def filled_sheet():
    return filled(sheet("--pick", 5, "--random", 10))


def record_with_sheet(lab, rows, code=0):
    write_csv("labels.csv", rows)
    return write(lab, {"labels": "labels.csv"}).record(code=code)


def with_columns_reversed(rows, *columns):
    return [row | {c: other[c] for c in columns} for row, other in zip(rows, reversed(rows))]


def test_a_disturbed_column_is_refused(lab):
    rows = filled_sheet()
    for disturbed, words in [
        ([row | {"drawn": "random"} for row in rows], "line 2: drawn is 'random', but the sheet"),
        ([row | {"drawn": "picked"} for row in rows], "line 7: drawn is 'picked', but the sheet"),
        ([row | {"drawn": ""} for row in rows], "line 2: drawn is empty"),
        ([row | {"drawn": "", "check": ""} for row in rows], "line 2: drawn is empty"),
        (with_columns_reversed(rows, "drawn"), "line 2: drawn is 'random'"),
        (with_columns_reversed(rows, "drawn", "check"), "line 2: its check is not that of its id"),
        (with_columns_reversed(rows, "id"), "but its text is that of item '000'"),
        (
            with_columns_reversed(rows, "text"),
            "line 2: its id is '000', but its text is that of item",
        ),
    ]:
        assert words in record_with_sheet(lab, disturbed, code=2).stderr


def test_whole_rows_may_be_sorted_and_dropped_and_the_labels_are_counted(lab):
    rows = [row | {"id": int(row["id"])} for row in filled_sheet()]
    said = record_with_sheet(lab, rows[:0:-1])
    assert [figures(line) for line in said.stdout.splitlines() if "picked" in line] == ["10 4"]
    assert "Warning" not in said.stderr


def test_what_can_not_be_verified_gets_a_warning(lab):
    rows = filled_sheet()
    for change, words in [
        ({"check": ""}, "10 random rows with no check"),
        ({"text": "another"}, "15 rows whose text is not its item's, the first on line 2"),
        ({"label": ""}, "no label was read from labels.csv"),
        ({"task_set": "u"}, "15 rows for u, which no task set reads"),
    ]:
        assert words in record_with_sheet(lab, [row | change for row in rows]).stderr


def test_a_second_round_lists_both_sheets_and_a_diff_counts_the_labels(lab):
    rows = filled_sheet()
    record_with_sheet(lab, rows)
    said = run("label", "s", "--pick", 2, "--out", "more.csv").stdout
    assert 'labels = ["labels.csv", "more.csv"]' in said
    record_with_sheet(lab, rows[:-4])
    said = run("diff", "s/v1", "s/v2").stdout
    for words in ("15 items newly labelled", "for accuracy: 0 -> 10", "picked labels: 0 -> 5"):
        assert words in said
    assert "labels for accuracy: 10 -> 6" in run("diff", "s/v2", "s/v3").stdout


def test_nothing_is_picked_where_no_label_could_change_the_verdict(lab):
    said = run("label", "s", "--pick", 5, "--model", "llm", "--baseline", "m", "--out", "a.csv")
    assert "no label could change the verdict" in said.stdout
    assert "No sheet is written" in said.stdout


def test_one_sheet_for_several_task_sets(server):
    lab = Lab(server)

    def study(**keys):
        named = tickets.TASK | {"unlabelled": True, "state": "{text}", "name": "named"}
        plain = {"name": "plain", "file": named["file"], "question": "Which?", "unlabelled": True}
        rows = [{"id": n, "text": f"case {n}"} for n in range(3)]
        return lab.write(rows, tasks=[named | keys, plain | {"options": list("ABCD")} | keys])

    lab.server.respond = lambda call: (
        right(call) if "answer" in call.body["questions"] else tickets.answering(call, 1e-5)
    )
    study().record()
    said = run("label", "s", "--pick", 0, "--random", 6, "--out", "unused.csv").stdout
    assert "A, B, C, D." in said
    assert "urgent are yes, no." in said
    rows = sheet("--pick", 0, "--random", 6)
    assert {(row["task_set"], row["label"], row["team"]) for row in rows} == {
        ("named", "(not asked)", ""),
        ("plain", "", "(not asked)"),
    }
    answers = {"plain": lambda n: {"label": gold(n)}, "named": tickets.golds}
    write_csv("labels.csv", [row | answers[row["task_set"]](int(row["id"])) for row in rows])
    said = study(labels="labels.csv").record()
    assert "named has 9 labels" in said.stdout
    assert "plain has 3 labels" in said.stdout
    assert "Warning" not in said.stderr
