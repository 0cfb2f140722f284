"""Files as this field publishes them give the items of a clean file, or a question."""

import json
import tomllib
from pathlib import Path

import pandas
import pyarrow
import pyarrow.parquet
import pytest

from tests.support import run, shared
from tests.tasks.test_files import items
from toolkit.errors import BadInput
from toolkit.planner.prepare import prepare
from toolkit.readers.tables import column_key
from toolkit.tasks.choices import option_columns
from toolkit.tasks.labels import find_label

QUIZ = [
    ("Which is a fruit?", ["oak", "pear", "slate"], 1),
    ("Which is a metal?", ["tin", "silk", "rice"], 0),
    ("Which one swims?", ["moth", "hare", "trout"], 2),
]
TICKETS = [
    ("I was charged twice", "billing"),
    ("The app won't open", "bug"),
    ("Refund me", "billing"),
]


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def init(name, data=None, *flags, code=0):
    if data is not None:
        Path(name).write_bytes(data if isinstance(data, bytes) else data.encode())
    return run("init", "p", "--from", name, *flags, code=code)


def read():
    [study] = Path("p/tasks").glob("*.toml")
    prepared = prepare(study)
    assert prepared.warnings == []
    return prepared.items


def seen(item):
    """The text, what the options say, and the place of the right one."""
    [q] = item.questions
    return (
        item.state.text,
        [m or label for label, m in q.options.items()],
        list(q.options).index(q.gold),
    )


def tickets():
    return [(item.state.text, item.questions[0].gold) for item in read()]


@pytest.mark.parametrize("kind", ["jsonl", "csv", "parquet"])
@pytest.mark.parametrize(
    "row",
    [
        lambda q, o, a: {"Question": q, **dict(zip("ABC", o)), "Answer": "ABC"[a]},
        lambda q, o, a: {
            "question": q,
            **dict(zip(["opa", "opb", "opc"], o)),
            "cop": a + 1,
            "subject": "x",
        },
        lambda q, o, a: {"question": q, **{f"ans{n}": t for n, t in enumerate(o)}, "label": a},
        lambda q, o, a: {
            "question": q,
            **{f"choice_{n}": t for n, t in enumerate(o, 1)},
            "answer": o[a],
        },
        lambda q, o, a: {"question": q, "choices": o, "answer": a, "category": "nature"},
        lambda q, o, a: {"question": q, "options": o, "answer": o[a].upper()},
        lambda q, o, a: {
            "passage": None,
            "question": q,
            "options": [f"({x}){t}" for x, t in zip("ABC", o)],
            "label": "ABC"[a],
        },
        lambda q, o, a: {
            "question": q,
            "options": [f"{x}. {t}" for x, t in zip("abc", o)],
            "answer": f"({'abc'[a]})",
        },
        lambda q, o, a: {
            "id": f"Q-{a}0000000000000000000000001",
            "question": q,
            "choices": {"text": o, "label": list("ABC")},
            "answerKey": "ABC"[a],
        },
        lambda q, o, a: {
            "question": {"stem": q, "choices": [{"text": t, "label": x} for x, t in zip("123", o)]},
            "answerKey": "123"[a],
        },
        lambda q, o, a: {"question": q, "options": dict(zip("ABC", o)), "answer": o[a]},
    ],
)
def test_multiple_choice(row, kind):
    rows = [row(*one) for one in QUIZ]
    if kind == "parquet":
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), "q.parquet")
    data = {"jsonl": lines(rows), "csv": pandas.DataFrame(rows).to_csv()}.get(kind)
    said = init(f"q.{kind}", data).stdout
    assert list(map(seen, read())) == QUIZ
    assert "Text: Which is a fruit?" in said
    assert said.split("Right answer: ")[1].split("\n")[0].endswith("pear")


def test_a_passage_beside_its_question():
    rows = [
        {"context": f"About {o[a]}.", "question": q, "choices": o, "label": a} for q, o, a in QUIZ
    ]
    init("q.jsonl", lines(rows))
    assert [(i.state.text, i.questions[0].text) for i in read()] == [
        (r["context"], r["question"]) for r in rows
    ]


def test_two_texts_are_both_sent():
    init(
        "n.csv", "premise,hypothesis,label\nIt rains,It is wet,entails\nIt is dry,It rains,denies\n"
    )
    assert read()[0].state.text == "premise: It rains\nhypothesis: It is wet"


@pytest.mark.parametrize(
    ("rows", "words", "flags", "golds"),
    [
        (
            [
                {"question": f"{n} + 1?", "options": ["3", "2", "1", "0"], "answer": n}
                for n in (0, 1)
            ],
            ["--label-is text makes it 0", "--label-is index makes it A: 3"],
            ["--label-is", "index"],
            [0, 1],
        ),
        (
            [{"question": q, "choices": o, "answer": 1} for q, o, _ in QUIZ],
            ["--label-is index makes it B: pear", "--label-is number makes it A: oak"],
            ["--label-is", "number"],
            [0, 0, 0],
        ),
        (
            [{"goal": q, "way1": o[0], "way2": o[1], "label": a % 2} for q, o, a in QUIZ],
            ["point into way1, way2", "--options way1,way2"],
            ["--options", "way1,way2"],
            [1, 0, 0],
        ),
    ],
)
def test_two_readings_get_a_question(rows, words, flags, golds):
    said = init("q.jsonl", lines(rows), code=2).stderr
    assert [word for word in words if word not in said] == []
    init("q.jsonl", None, *flags)
    assert [seen(item)[2] for item in read()] == golds


def label_studio(text, *labels):
    results = [{"result": [{"type": "choices", "value": {"choices": [x]}}]} for x in labels]
    return {"id": len(text), "data": {"source": "a", "review": text}, "annotations": results}


def chat(text, *more):
    turns = zip(("system", "user", "assistant"), ("Which team?", text, *more))
    return [{"role": role, "content": content} for role, content in turns]


@pytest.mark.parametrize(
    ("name", "data", "flags"),
    [
        ("t.csv", pandas.DataFrame(TICKETS, columns=["Message", "Team"]).to_csv(), []),
        ("t.csv", "".join(f"{t},{x}\n" for t, x in TICKETS), ["--header", "text,label"]),
        ("t.tsv", "".join(f"{x}\t{t}\n" for t, x in TICKETS), ["--header", "label,text"]),
        ("t.jsonl", lines({"input": chat(t), "ideal": x} for t, x in TICKETS), []),
        ("t.jsonl", lines({"messages": chat(t), "ideal": [x]} for t, x in TICKETS), []),
        ("t.jsonl", lines({"messages": chat(t, x)} for t, x in TICKETS), []),
        ("t.json", json.dumps([label_studio(t, x, x) for t, x in TICKETS]), []),
        (
            "t.jsonl",
            lines(
                {"ref": f"{n}f3a" * 12, "meta": {"a": [t] * 9}, "comment": t, "label": x}
                for n, (t, x) in enumerate(TICKETS)
            ),
            [],
        ),
    ],
    ids=lambda value: str(value)[:24],
)
def test_other_shapes(name, data, flags):
    if flags:
        assert "--header" in init(name, data, code=2).stderr
    init(name, data, *flags)
    assert tickets() == TICKETS


def test_label_studios_open_and_disputed_tasks():
    done = [label_studio(*ticket) for ticket in TICKETS]
    said = init("t.json", json.dumps([*done, label_studio("Hm", "bug", "billing")]), code=2).stderr
    assert "record 4: it has the labels billing, bug" in said
    init("t.json", json.dumps([*done, label_studio("Hm")]))
    assert tickets() == [*TICKETS, ("Hm", None)]


def test_with_only_ids_and_json_it_asks():
    rows = [{"uuid": f"a{n}", "payload": [n], "label": "ab"[n % 2]} for n in range(4)]
    assert "Name it with --text" in init("t.jsonl", lines(rows), code=2).stderr


def test_parquets_class_names():
    table = pyarrow.table(
        {"text": [t for t, _ in TICKETS], "label": [1, 0, 1], "image": [b"x"] * 3}
    )
    feature = {"label": {"names": ["bug", "billing", "unseen"], "_type": "ClassLabel"}}
    metadata = {"huggingface": json.dumps({"info": {"features": feature}})}
    pyarrow.parquet.write_table(table.replace_schema_metadata(metadata), "t.parquet")
    init("t.parquet")
    assert (tickets(), seen(read()[0])[1]) == (TICKETS, ["bug", "billing", "unseen"])
    assert "not a readable Parquet file" in init("bad.parquet", "PAR1", code=2).stderr


@pytest.mark.parametrize(
    ("encoding", "rows"),
    [
        (
            "windows-1251",
            [("Счёт выставлен дважды", "оплата"), ("Приложение закрывается", "сбой")],
        ),
        (
            "windows-1250",
            [("Zapłaciłem dwa razy za tę usługę", "płatność"), ("Nie mogę się zalogować", "błąd")],
        ),
    ],
)
def test_a_code_page_is_named_and_written_down(lab, encoding, rows):
    data = "".join(f"{t},{x}\n" for t, x in [("text", "label"), *rows]).encode(encoding)
    assert f"was read as {encoding}" in init("t.csv", data).stdout.lower()
    assert tickets() == rows
    assert (
        tomllib.loads(Path("p/tasks/t.toml").read_text())["tasks"][0]["encoding"].lower()
        == encoding
    )
    lab.write(task={"file": "t.csv", "options": None})
    assert f"looks like {encoding}" in lab.record("--dry-run").stderr.lower()


@pytest.mark.parametrize("stray", ['"Hi" he said', '"Unclosed', 'A 5" disk', 'Ends in 5"'])
def test_a_tsv_file_with_stray_quotes_has_no_quoting(stray):
    texts = ['"Opens', '"Whole"', stray, 'Shuts"', "'Tis"]
    found = items("a.tsv", "text\tlabel\n" + "".join(f"{t}\t{len(t)}\n" for t in texts))
    assert [item.state.text for item in found] == texts


def test_a_study_that_would_misread_gets_a_warning(lab):
    rows = [{"text": "case 1", "A": "oak", "B": "pear", "label": "B"}]
    assert "no model sees a, b" in lab.write(rows).record("--dry-run").stderr
    rows = [{"text": "case 1", "options": "1|2|3", "label": "2"}]
    assert 'label_is = "text" or "index"' in lab.write(rows).record("--dry-run").stderr
    with pytest.raises(BadInput, match='Is label_is = "letter" meant'):
        items("a.csv", "text,options,label\nx,oak|pear,B\n")


def test_full_width_is_the_same_label_and_a_power_is_not():
    assert find_label("\uff22\uff35\uff27", ["bug", "other"]) == "bug"
    assert find_label("X\u00b2", ["x2", "x\u00b2"]) == "x\u00b2"


@pytest.mark.parametrize(
    ("case", "flags", "count", "first"),
    [
        ("01-options-never-sent/columns.csv", [], 4, "pear"),
        ("01-options-never-sent/choices.jsonl", [], 3, "pear"),
        ("02-index-answer-wrong-gold/sums.jsonl", ["--label-is", "index"], 4, "3"),
        ("03-data-row-taken-as-header/pandas.csv", [], 6, "billing"),
        ("15-code-page-garbled/cyrillic.csv", [], 4, "оплата"),
        ("23-premise-not-sent/causes.jsonl", [], 12, "It had rained."),
        ("28-items-keyed-by-id/by-id.json", [], 6, "billing"),
        ("17-lettered-and-listed-labels/lettered.jsonl", [], 2, "pear"),
    ],
)
def test_the_reported_cases(case, flags, count, first):
    path = shared(f"cases/{case}")
    if flags:
        assert "--label-is" in init(path, code=2).stderr
    init(path, None, *flags)
    _, options, gold = seen(read()[0])
    assert (len(read()), options[gold]) == (count, first)


@pytest.mark.parametrize(
    ("data", "texts"),
    [
        ('text\tlabel\n"x\ty"\ta\n"z\tw"\tb\n', ["x\ty", "z\tw"]),
        ('"label"\t"text"\n"a"\t"x\ny\tz"\n"b"\t"w"\n', ["x\ny\tz", "w"]),
    ],
)
def test_quoted_tabs_stay_in_their_cell(data, texts):
    assert [item.state.text for item in items("a.tsv", data)] == texts


def test_quoted_code_in_a_tsv_file():
    found = items("a.tsv", 'id\ttext\tlabel\n1\t"def f():\n\treturn 1"\ta\n2\ty\tb\n')
    assert [item.state.text for item in found] == ["def f():\n\treturn 1", "y"]


def test_columns_that_often_agree_are_not_options():
    rows = "".join(
        f"Message number {n},{x},{x},ham,{x}\n" for n, x in enumerate(["ham", "spam"] * 3)
    )
    Path("r.csv").write_text(f"text,rater_a,rater_b,rater_c,label\n{rows}")
    assert "2 labels: ham (3), spam (3)" in run("init", "p", "--from", "r.csv").stdout


@pytest.mark.parametrize("header", ["text\tlabel", "text\tlabel\tnote"])
def test_two_stray_quotes_join_no_rows_that_have_labels(header):
    found = items("a.tsv", f'{header}\nx\ta\n"Opens\ta\nmid\tb\nA 55"\tb\n')
    assert [item.state.text for item in found] == ["x", '"Opens', "mid", 'A 55"']


@pytest.mark.parametrize(
    ("names", "are_options"),
    [
        ("mc_answer1,mc_answer2", True),
        ("A),B),C)", True),
        ("Choice (A),Choice (B)", True),
        ("Antwort A,Antwort B,Antwort C", True),
        ("text_a,text_b", False),
        ("sentence1,sentence2,sentence3", False),
    ],
)
def test_columns_of_options_by_any_name(names, are_options):
    columns = list(map(column_key, names.split(",")))
    assert option_columns(["question", *columns, "label"]) == columns * are_options


def test_a_comma_that_shifts_a_row_gets_a_warning(lab):
    Path("t.csv").write_text("text,label,note\nx,a\ny,a\nHello, refund it,a\nz,b\n")
    said = lab.write(task={"file": "t.csv", "options": None}).record("--dry-run").stderr
    assert "on line 4, the label 'refund it' seems to end the text" in said


def test_a_negative_label_may_be_written_as_a_float():
    assert find_label("-1.0", ["-1", "0", "1"]) == "-1"
