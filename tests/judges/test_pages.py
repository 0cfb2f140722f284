"""The guide on judges, and the pages of a study with raters."""

import re
import shutil
from pathlib import Path

import pytest

from scripts.make_replies import TASKS, files
from tests.guides.following import blocks, follow
from tests.judges.test_raters import JUDGE, one_row_for_each_rating, rows_of, simulated
from tests.support import published_in
from tests.writing import ROOT
from toolkit.replayer.replayed import replay_recording
from toolkit.report.drawing import draw_version
from toolkit.report.pages.explorer import data_files
from toolkit.report.settings import Settings
from toolkit.report.view import View
from toolkit.textfile import write_files


def test_the_guide(monkeypatch):
    Path("tasks").mkdir()
    for name in ("replies.toml", "replies.csv"):
        shutil.copy(TASKS / name, "tasks")
    shutil.copytree(ROOT / "cassettes/showcase-pairs", "cassettes/showcase-pairs")
    for block in blocks("guides/judge.md", "console"):
        follow(block, monkeypatch)
    raters, pairs = blocks("guides/judge.md", "toml")
    assert raters in (TASKS / "replies.toml").read_text()
    assert {*pairs.splitlines()} < {*(TASKS / "showcase-pairs.toml").read_text().splitlines()}


@pytest.mark.parametrize("private", [False, True])
def test_the_pages_open_with_the_answer_and_name_no_rater(lab, private):
    rows = [row | {"text": f"murmur {row['id']}"} for row in simulated(60, 0.5)]
    rows = [*one_row_for_each_rating(rows), {"id": "new", "text": "murmur", "judge": "pass"}]
    rows = [row | {"who": f"hush {row.get('who')}", "at": ""} for row in rows]
    lab.write(rows, [JUDGE], {"options": ["pass", "fail"], "columns": {"rater": "who"}}).record()
    view = View(replay_recording(lab.v1), private=private)
    built = draw_version(view, [], None, Settings(), [], is_latest=True, is_draft=True)
    pages = {page.name: page.markdown() for page in built.pages}
    assert "be trusted on t: it is shown to fall" in re.findall('answer">(.*?)<', pages["index"])[0]
    assert re.findall("## (.*)", pages["judges"]) == [
        "Against the raters",
        "The true rate",
        "Where the raters split",
    ]
    assert "hush" not in pages["index"] + pages["judges"] + pages["methods"]
    assert ("murmur" in pages["judges"]) is not private
    assert "no raw replies stand behind them" in pages["methods"]


def test_the_task_files_are_those_that_the_script_writes():
    for path, text in files().items():
        assert path.read_text() == text


def test_an_items_page_has_its_ratings_without_the_names(lab):
    rows = [
        r | {"who": f"hush {r['who']}", "at": ""} for r in one_row_for_each_rating(rows_of("0010"))
    ]
    lab.write(rows, [JUDGE], {"options": ["pass", "fail"], "columns": {"rater": "who"}}).record()
    write_files(
        {Path(p): data for p, data in data_files(View(replay_recording(lab.v1)), []).items()}
    )
    shown = published_in("items")
    assert (b"pass, pass, fail" in shown, b"hush" in shown) == (True, False)
