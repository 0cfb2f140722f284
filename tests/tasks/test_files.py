"""A task file as people really save it gives the same items as a clean one."""

import json
import zipfile
from pathlib import Path

import openpyxl
import pytest

from toolkit.errors import BadInput
from toolkit.study.schema import Study, TaskSet
from toolkit.tasks.build import build_items

ROWS = [
    ["007", "Café, s'il vous plaît", "billing"],
    ["010", "Two\nlines; one", "sales"],
    ["11", 'A "b"', "billing"],
]
CLEAN = '''id,text,label
007,"Café, s'il vous plaît",billing
010,"Two
lines; one",sales
11,"A ""b""",billing
'''
RECORDS = [dict(zip(("id", "text", "label"), row)) for row in ROWS]


def items(name, data=None, **keys):
    if data is not None:
        Path(name).write_bytes(data if isinstance(data, bytes) else data.encode())
    task = TaskSet(name="t", file=name, **{"question": "Which?"} | keys)
    return build_items(Study(tasks=[task]), Path("s.toml"))[1]


def separated(mark):
    return CLEAN.replace(", s", "\0").replace(",", mark).replace("\0", ", s")


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.csv", CLEAN.encode("utf-8-sig")),
        ("a.csv", CLEAN.encode("utf-16")),
        ("a.csv", CLEAN.encode("utf-16-le")),
        ("a.csv", CLEAN.encode("cp1252")),
        ("a.csv", CLEAN.replace("\n", "\r\n")),
        ("a.csv", "sep=;\n" + separated(";")),
        ("a.tsv", separated("\t")),
        ("a.tsv", separated("\t").replace('"A ""b"""', 'A "b"')),
        ("a.csv", "Tickets, March,,\n,,\n" + CLEAN + ",,\n\n"),
        (
            "a.csv",
            CLEAN.replace("id,text,label", " ID , Text,LABEL ").replace(
                '""",billing', '""", Billing '
            ),
        ),
        ("a.csv", CLEAN.replace("010,", "id,text,label\n010,")),
        ("a.csv", f"```csv\n{CLEAN}```\n"),
        ("a.csv", CLEAN.replace('""",billing', '""",billing.\0')),
        ("a.jsonl", "\n\n".join(map(json.dumps, RECORDS))),
        ("a.json", json.dumps(RECORDS, indent=2)),
        ("a.json", json.dumps({"about": "x", "data": RECORDS})),
    ],
)
def test_the_same_items(name, data):
    expected = items("clean.csv", CLEAN)
    assert [[item.id, item.state.text, item.questions[0].gold] for item in expected] == ROWS
    assert items(name, data) == expected


def test_a_workbook():
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Data")
    for row in (["My tickets"], [], [None, "ID", "Text", "Label"], *([None, *row] for row in ROWS)):
        sheet.append(row)
    sheet["B4"], sheet["B4"].number_format, sheet["B6"] = 7, "000", 11.0
    book.save("a.xlsx")
    assert items("a.xlsx") == items("clean.csv", CLEAN)
    book.copy_worksheet(sheet)
    book.save("a.xlsx")
    with pytest.raises(BadInput, match="sheet = "):
        items("a.xlsx")
    assert len(items("a.xlsx", sheet="Data")) == 3


def test_a_percentage_in_a_workbook_is_read_as_it_was_typed():
    book = openpyxl.Workbook()
    for row in (["text", "label"], ["a", 0.07], ["b", 0.125], ["c", 1], ["d", 0], ["e", 0.5]):
        book.active.append(row)
    for row in range(2, 6):
        book.active.cell(row, 2).number_format = "0.00%"
    book.save("a.xlsx")
    golds = {item.state.text: item.questions[0].gold for item in items("a.xlsx")}
    assert golds == {"a": "7%", "b": "12.5%", "c": "100%", "d": "0%", "e": "0.5"}


def test_yes_and_no_in_any_spelling():
    found = items("a.csv", "text,label\na,TRUE\nb,0\nc, Yes\nd,1.0\ne,N\n", type="yes-no")
    assert [item.questions[0].gold for item in found] == ["yes", "no", "yes", "yes", "no"]


def test_own_column_names_and_options():
    data = 'Message,Team,options,text\nhi,b,b|a,x\nho,c,"{""c"": ""see"", ""a"": null}",y\n'
    first, second = items("a.csv", data, columns={"text": "message", "label": "TEAM"})
    assert (first.state.text, list(first.questions[0].options), first.extra) == (
        "hi",
        ["b", "a"],
        {"text": "x"},
    )
    assert second.questions[0].options == {"c": "see", "a": None}


def test_adding_or_moving_rows_disturbs_no_other_item():
    rows = [f"row {n % 40},{'ab'[n % 2]}\n" for n in range(50)]
    before = {item.id for item in items("a.csv", "text,label\n" + "".join(rows), size=20)}
    after = {
        item.id for item in items("a.csv", "text,label\nnew,a\n" + "".join(rows[::-1]), size=20)
    }
    assert len(before) == 20
    assert len(before - after) <= 1


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        (
            "a.csv",
            "id,text,label\n1,x,a\n1,y,b\n",
            "line 3.*'1'.*line 2",
        ),
        ("a.csv", 'text,label\n"x\nx",a\ny,\n', "line 4.*label.*empty"),
        (
            "a.csv",
            "text,label\nx,a\ny,bb\n",
            "line 3.*'bb'.*mean 'b'",
        ),
        ("a.csv", "text,label\nx, y,a\n", "line 2.*more cells"),
        ("a.csv", 'text,label\n"x,a\ny,b\n', "line 2: a quoted cell"),
        ("a.csv", "text,lable\nx,a\n", "no column 'label'"),
        ("a.csv", "text,label,Label\nx,a,b\n", "twice"),
        ("a.csv", "", "no rows"),
        ("a.csv", bytes(range(256)), "line 2.*utf-8"),
        (
            "a.jsonl",
            '{"text": "x", "label": "a"}\n{"text": "y",\n{"text": "z"}',
            "line 2: not valid JSON",
        ),
        ("a.jsonl", '{"text": "x", "label": "a", "label": "b"}', "given twice"),
        ("a.jsonl", '{"text": "\\ud800", "label": "a"}', "escape"),
        ("a.json", "[" * 100_000, "nest"),
        ("a.xlsx", "not a workbook", "not a readable workbook"),
        ("missing.csv", None, "No such file"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_is_ambiguous_is_refused_with_its_location(name, data, message):
    with pytest.raises(BadInput, match=f"{name}.*{message}"):
        items(name, data, options=["a", "b"])


def test_a_workbook_that_unpacks_too_far_is_refused(monkeypatch):
    monkeypatch.setattr("toolkit.readers.formats.MAX_FILE_MB", 1)
    with zipfile.ZipFile("a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet.xml", b" " * 2_000_000)
    with pytest.raises(BadInput, match="unpacks"):
        items("a.xlsx")
