"""`init --from` asks where a guess could score the wrong thing, and its fix works at once."""

import csv
import json
import re
import shlex
from pathlib import Path

import pandas
import pyarrow
import pyarrow.parquet
import pytest

from tests.starter.test_shapes import QUIZ, TICKETS, init, lines, read, seen, tickets
from tests.tasks.test_files import items
from toolkit.errors import BadInput


def table(rows):
    return pandas.DataFrame(rows).to_csv(index=False)


def suggested(said, flag):
    return flag, shlex.split(re.search(f"{flag} (.*?)(\\. |\\.$| or )", said)[1])[0]


def test_a_test_split_has_no_labels():
    split = pyarrow.table(
        {"sentence": [t for t, _ in TICKETS], "label": [-1] * 3, "idx": [0, 1, 2]}
    )
    feature = {"label": {"names": ["bug", "billing"], "_type": "ClassLabel"}}
    metadata = {"huggingface": json.dumps({"info": {"features": feature}})}
    pyarrow.parquet.write_table(split.replace_schema_metadata(metadata), "t.parquet")
    assert "give --unlabelled" in init("t.parquet", code=2).stderr
    assert "no item has a label" in init("t.parquet", None, "--unlabelled").stdout
    assert {(q.gold, *q.options) for i in read() for q in i.questions} == {(None, "bug", "billing")}


def test_labels_that_never_repeat_get_a_question():
    rows = [{"text": f"case {n}", "answer": n} for n in range(40)]
    assert "though few of them repeat?" in init("t.csv", table(rows), code=2).stderr


def test_unknown_names_get_three_rows_and_the_flags():
    data = table({"Betreff": t, "Abteilung": x} for t, x in TICKETS * 2)
    assert init("t.csv", data, code=2).stderr.splitlines()[-4:] == [
        "  betreff              abteilung",
        "  I was charged twice  billing",
        "  The app won't open   bug",
        "  Refund me            billing",
    ]
    init("t.csv", None, "--text", "Betreff", "--label", "Abteilung")
    assert tickets() == TICKETS * 2


def causes(first):
    return table(
        {first: f"Wet {n}", "choice1": f"Rain {n}", "choice2": f"Sun {n}"}
        | {"question": ("cause", "effect")[n % 2], "label": n % 2}
        for n in range(8)
    )


def test_a_premise_is_sent():
    init("t.csv", causes("premise"))
    assert (read()[1].state.text, read()[1].questions[0].text) == ("Wet 1", "effect")


def test_a_few_distinct_texts_get_a_question_or_else_a_warning():
    words = "meant to be one of 'cause', 'effect'?"
    assert words in init("t.csv", causes("scene"), code=2).stderr
    assert words in init("t.csv", None, "--text", "question").stdout


def test_one_text_with_several_labels_gets_a_question():
    data = table({"text": t, "about": a, "label": x + a} for t, x in TICKETS for a in "12")
    assert "as 'I was charged twice' has billing1, billing2?" in init("t.csv", data, code=2).stderr
    assert "Check this" not in init("t.csv", None, "--text", "text,about").stdout


@pytest.mark.parametrize("written", [",".join, " | ".join, json.dumps, str])
def test_labels_that_are_lists_become_a_question_each(written):
    tags = [["billing"], ["Late parcel", "billing"], ["late parcel"], []]
    data = table({"text": f"case {n}", "tags": written(own)} for n, own in enumerate(tags))
    assert "a list of labels?" in init("t.csv", data, "--label", "tags", code=2).stderr
    init("t.csv", None, "--label", "tags", "--label-is", "list")
    assert [{q.name: q.gold for q in item.questions} for item in read()] == [
        {"billing": billing, "late parcel": late}
        for billing, late in [("yes", "no"), ("yes", "yes"), ("no", "yes"), ("no", "no")]
    ]
    assert read()[0].extra == {}


def test_a_label_may_hold_a_comma():
    rows = [("Hi", "Sales, Europe"), ("Ho", "Sales, Asia"), ("Hm", "Sales")]
    init("t.csv", table({"text": t, "label": x} for t, x in rows))
    assert tickets() == rows


@pytest.mark.parametrize("orient", ["index", "columns"])
def test_items_that_are_keyed_by_id(orient):
    frame = pandas.DataFrame(TICKETS, columns=["message", "team"], index=[51, 52, 53])
    init("t.json", frame.to_json(orient=orient))
    assert tickets() == TICKETS
    assert orient == "columns" or [item.id for item in read()] == ["51", "52", "53"]


@pytest.mark.parametrize(
    "style",
    [{}, {"quoting": csv.QUOTE_ALL}, {"doublequote": False, "escapechar": "\\"}, {"sep": "\t"}],
)
def test_a_file_that_is_quoted_with_apostrophes(style):
    rows = [('Hello, a 5" disk', "bug"), *TICKETS]
    frame = pandas.DataFrame(rows, columns=["text", "label"])
    if "sep" in style or "escapechar" in style:
        style = style | {"quoting": csv.QUOTE_NONNUMERIC}
    init("t.csv", frame.to_csv(index=False, quotechar="'", **style))
    assert tickets() == rows


@pytest.mark.parametrize("mark", ["NA", "-", "n/a", "NULL", "?"])
def test_a_mark_for_no_label(lab, mark):
    data = table([{"text": t, "label": x} for t, x in [*TICKETS, ("Hm", mark)]])
    assert f"does {mark!r} in 'label' mean" in init("t.csv", data, code=2).stderr
    init("t.csv", None, "--unlabelled")
    assert tickets() == [*TICKETS, ("Hm", None)]
    assert list(read()[0].questions[0].options) == ["billing", "bug"]
    lab.write(task={"file": "t.csv", "options": None})
    assert f"{mark!r} in 'label' is taken as an option" in lab.record("--dry-run").stderr


def test_na_may_be_a_label():
    assert (
        "is taken as a label"
        in init("t.csv", "text,label\nOhio,NA\nRome,EU\n", "--label", "label").stdout
    )
    assert tickets() == [("Ohio", "NA"), ("Rome", "EU")]
    [item] = items("a.csv", "text,label\nOhio,NA\n", options=["NA", "EU"], unlabelled=True)
    assert item.questions[0].gold == "NA"


def pairs(first, second):
    return table(
        {first: q, second: f"It is the {o[a]} here.", "label": "xyx"[a]} for q, o, a in QUIZ
    )


def test_a_question_and_a_sentence_are_both_sent():
    said = init("t.csv", pairs("question", "sentence")).stdout
    assert "Texts are in 'question', 'sentence' and labels in 'label'." in said
    assert read()[0].state.text == "question: Which is a fruit?\nsentence: It is the pear here."


@pytest.mark.parametrize(
    "names", [("query", "passage"), ("prompt", "response"), ("question", "why")]
)
def test_a_second_text_gets_a_question(names):
    said = init("t.csv", pairs(*names), code=2).stderr
    init("t.csv", None, *suggested(said, "--text"))
    assert read()[0].state.text == "{}: Which is a fruit?\n{}: It is the pear here.".format(*names)


def test_a_comma_may_be_in_a_columns_name():
    init(
        "t.csv",
        table({"Said, in full": t, "label": x} for t, x in TICKETS),
        "--text",
        "Said, in full",
    )
    assert tickets() == TICKETS


def test_a_topic_beside_answers_is_not_taken_as_the_label():
    rows = [{"Category": "xyx"[a], "Question": q, "Best Answer": o[a]} for q, o, a in QUIZ]
    assert "which column holds the labels?" in init("t.csv", table(rows), code=2).stderr


@pytest.mark.parametrize(
    "targets",
    [lambda o, m: {"choices": [*o, ""], "labels": [*m, 0]}, lambda o, m: dict(zip(o, m))],
)
def test_options_that_are_marked_right_or_wrong(targets):
    rows = [
        {
            "question": q,
            "mc2_targets": targets(o, [1, 1, 0]),
            "mc1_targets": targets(o, [int(n == a) for n in range(3)]),
        }
        for q, o, a in QUIZ
    ]
    init("t.jsonl", lines(rows))
    assert list(map(seen, read())) == QUIZ
    study = Path("p/tasks/t.toml")
    study.write_text(study.read_text().replace("mc1", "mc2"))
    with pytest.raises(BadInput, match="line 1: 2 of its options are marked right"):
        read()


def test_a_header_that_leaves_columns_unnamed():
    rows = [f"{x},{t},{'and more' * (x == 'bug')},," for t, x in TICKETS]
    said = init("t.csv", "\n".join(["v1,v2,,,", *rows]), code=2).stderr
    init("t.csv", None, *suggested(said, "--header"), "--text", "v2", "--label", "v1")
    assert tickets() == TICKETS


def test_tabs_win_where_each_text_has_a_comma():
    rows = [(f"Hello, {t}", x) for t, x in TICKETS]
    init("collection", "".join(f"{x}\t{t}\n" for t, x in rows), "--header", "label,text")
    assert tickets() == rows


def test_multiple_choice_with_no_header():
    data = "".join(f"{q},{','.join(o)},{'ABC'[a]}\n" for q, o, a in QUIZ)
    assert "--header" in init("t.csv", data, code=2).stderr
    init("t.csv", None, "--header", "question,A,B,C,answer")
    assert list(map(seen, read())) == QUIZ


@pytest.mark.parametrize("label", [{"cop": -1}, {}])
def test_multiple_choice_with_hidden_labels(label):
    rows = [{"goal": q, "sol1": o[0], "sol2": o[1]} | label for q, o, _ in QUIZ]
    assert "--unlabelled" in init("t.jsonl", lines(rows), code=2).stderr
    said = init("t.jsonl", None, "--unlabelled").stdout
    assert "Texts are in 'goal' and no item has a label.\nOptions are in 'sol1', 'sol2'.\n" in said
    assert [item.questions[0].gold for item in read()] == [None] * 3


def test_labels_of_0_and_1():
    said = init("t.csv", "text,label\nGood,1\nBad,0\n").stdout
    assert "Question: Should this text get the label '1'?" in said
    assert "A 1 in 'label' is read as yes" in said


def test_a_list_that_is_an_options_text_marks_nothing():
    row = {"text": "Sort it", "options": ["[0, 1]", "[1, 0]"], "label": "[0, 1]"}
    assert items("a.jsonl", lines([row]))[0].questions[0].gold == "[0, 1]"
