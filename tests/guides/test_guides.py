"""Each guide, followed word for word."""

import csv
import re
import shutil
import tomllib
from pathlib import Path

import pytest

import toolkit
from scripts.make_tickets import TASKS
from tests.benchmarks.studies import pointed_at
from tests.guides.following import blocks, follow
from tests.support import load_or_skip, run
from tests.writing import ROOT

COMMANDS = "sh|console"


def copy_from_the_clone(*studies):
    for name in studies:
        shutil.copytree(ROOT / "cassettes" / name, f"cassettes/{name}")


def test_the_output_in_the_readme(monkeypatch):
    copy_from_the_clone("demo")
    follow(*blocks("../README.md", "console"), monkeypatch)


def test_other_output_than_a_page_shows_is_noticed(monkeypatch):
    copy_from_the_clone("demo")
    with pytest.raises(AssertionError):
        follow(blocks("../README.md", "console")[0].replace("73.0%", "74.0%"), monkeypatch)


def test_the_first_verdict(monkeypatch):
    load_or_skip("minilm")
    follow(*blocks("index.md", "console"), monkeypatch)


@pytest.mark.parametrize("name", ["demo", "showcase", "showcase-padding", "showcase-pairs"])
def test_each_recording_of_the_clone_is_that_of_its_study_file(name, request):
    if "padding" in name:
        request.getfixturevalue("datasets")
    copy_from_the_clone(name)
    assert "In all: 0 requests" in run("record", TASKS / f"{name}.toml", "--dry-run").stdout


@pytest.mark.usefixtures("datasets")
def test_repeating_a_study(server, monkeypatch):
    start, dry_run, *rest = blocks("guides/researcher.md", COMMANDS)
    follow(start, monkeypatch)
    follow(dry_run, monkeypatch)

    # Every model answers a few questions, on the stand-in.
    server.respond = lambda call: call.answer(call.options[0], cost=1e-4)
    [task] = tomllib.loads(Path("tasks/medqa.toml").read_text())["tasks"]
    pointed_at(server.url, "medqa", "tasks", tasks=[task | {"size": 8}])
    for block in rest:
        follow(block, monkeypatch)
    assert len(server.calls) == 68_742 // 1273 * 8
    assert Path("build/tables/results.tex").exists()
    assert Path("build/tables/paper/results.tex").exists()
    run("replay", "build/medqa.zip")
    assert list(Path("build/site/studies/medqa/v1/downloads").glob("*.pdf"))


def test_checking_a_study(monkeypatch):
    run("init", ".")
    copy_from_the_clone("showcase")
    for block in blocks("guides/reviewer.md", COMMANDS):
        follow(block, monkeypatch)
    assert len(Path("build/outcomes.csv").read_text().splitlines()) == 1 + 3 * 3 * 450
    site = Path("build/site/studies/showcase/v1")
    first = (site / "index.html").read_text().split("</section>")[0]
    verdict, guard, *_ = re.findall(r'answer">(.*?)</p>', first)
    assert re.match("tf-idf .*17.3%.* nli", verdict)
    assert guard.startswith("Guard with nli")
    assert not any("No guard" in page.read_text() for page in site.glob("*.html"))


def test_replacing_an_llm(server, monkeypatch):
    load_or_skip("minilm")
    shutil.copy(TASKS / "demo.csv", "tickets.csv")
    init, first, *rest, _ = blocks("guides/engineer.md", COMMANDS)  # test_watching.py has the last.
    follow(init, monkeypatch)
    follow(first, monkeypatch)
    assert 0.3 < toolkit.replay("tickets").tables["results"][0]["accuracy"] < 0.9

    rows = csv.DictReader(Path("tasks/tickets.csv").read_text().splitlines())
    teams = {row["text"]: row["team"] for row in rows}
    server.respond = lambda call: call.answer(
        teams[call.text.split("\n")[0]], 0.9, cost=1e-3 if "messages" in call.body else 1e-4
    )
    study = Path("tasks/tickets.toml")
    uncommented = re.sub(r"^# (\[|\w+ = )", r"\1", study.read_text(), flags=re.MULTILINE)
    study.write_text(
        uncommented.replace('\nservice = "open', f'\nurl = "{server.url}"\nservice = "open')
    )
    copy_from_the_clone("showcase")
    for block in rest:
        follow(block, monkeypatch)
    assert len(server.calls) == 2 * 300


def test_setting_a_guard(monkeypatch):
    copy_from_the_clone("showcase")
    for block in blocks("guides/guard.md", COMMANDS):
        follow(block, monkeypatch)
