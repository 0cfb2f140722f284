from pathlib import Path

import pytest

from tests.support import everything_in, run
from tests.writing import ROOT, write_csv
from toolkit.planner.prepare import prepare


@pytest.mark.parametrize("name", ["demo", "example", "medqa", "context-rot"])
def test_a_shipped_study_is_copied(name):
    run("init", "p", "--study", name)
    assert Path(f"p/tasks/{name}.toml").read_bytes() == (ROOT / f"tasks/{name}.toml").read_bytes()


def test_nothing_is_overwritten():
    run("init", "p")
    Path("p/tasks/demo.toml").write_text("mine")
    before = everything_in("p")
    assert "already there" in run("init", "p", code=2).stderr
    assert everything_in("p") == before


def test_columns_and_labels_are_found():
    teams = ['a "b"', "ç\\d", 'A "B" ']
    rows = [{"No": n, "Message": f"a long message {n}", "Team": teams[n % 3]} for n in range(9)]
    said = run("init", "p", "--from", write_csv("My Tickets.csv", rows)).stdout
    assert '2 labels: a "b" (6), ç\\d (3)' in said
    item = prepare(Path("p/tasks/my-tickets.toml")).items[0]
    assert (item.state.text, item.questions[0].options) == (
        "a long message 0",
        {'a "b"': None, "ç\\d": None},
    )


def test_yes_and_no_are_found():
    write_csv("a.csv", [{"text": "x", "spam": "TRUE"}, {"text": "y", "spam": "FALSE"}])
    run("init", "p", "--from", "a.csv", "--label", "spam")
    assert [
        (i.questions[0].type, i.questions[0].gold) for i in prepare(Path("p/tasks/a.toml")).items
    ] == [
        ("yes-no", "yes"),
        ("yes-no", "no"),
    ]


def test_a_doubtful_label_column_is_left_to_the_user():
    write_csv(
        "a.csv", [{"text": f"t{n}", "queue": "ab"[n % 2], "region": "xy"[n // 2]} for n in range(4)]
    )
    assert "Name it with --label" in run("init", "p", "--from", "a.csv", code=2).stderr
    assert not Path("p").exists()
    run("init", "p", "--from", "a.csv", "--label", "Queue")


@pytest.mark.parametrize(("name", "last"), [("demo", "mkdocs serve"), ("medqa", "--dry-run")])
def test_a_study_that_costs_money_is_tried_dry_first(name, last):
    assert run("init", "p", "--study", name).stdout.rstrip().endswith(last)
