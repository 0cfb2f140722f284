"""The manual's commands and examples, run as they are written."""

import shutil
import subprocess
import sys
from pathlib import Path

from scripts.make_reference import pages
from tests.guides.following import blocks
from tests.support import run
from tests.writing import ROOT
from toolkit.cli.main import cli


def test_the_reference_is_current():
    for path, text in pages().items():
        assert path.read_text() == text, "Run: make reference"


def test_no_page_holds_the_marks_of_a_merge():
    written = [*ROOT.glob("*.md"), *ROOT.glob("site/**/*.md")]
    assert len(written) > 20
    assert [page.name for page in written if "\n<<<<<<< " in page.read_text()] == []


def test_every_command_has_an_example():
    for name in cli.commands:
        assert f"Example:\n    toolkit {name}" in run(name, "--help").stdout


def test_the_services_snippets_are_valid(lab):
    lab.write(models=[])
    tasks = lab.path.read_text().splitlines()[0]
    lab.path.write_text("\n".join([tasks, *blocks("manual/services.md", "toml")]))
    said = lab.record("--dry-run").stdout
    assert "In all: 36 requests" in said
    assert "No price" not in said


def test_the_examples_of_your_own_models(lab):
    lab.server.respond = lambda call: call.says('{"route": {"team": "billing"}}')
    Path("routing.py").write_text(*blocks("manual/own-models.md", "python"))
    items = [{"text": "Charged twice", "label": "billing"}, {"text": "Late", "label": "delivery"}]
    lab.write(items, task={"options": ["billing", "delivery"]})
    call, function = blocks("manual/own-models.md", "toml")
    tasks, here = lab.path.read_text().splitlines()[0], f'url = "{lab.server.url}"'
    lab.path.write_text("\n".join([tasks, call, here, function]))
    assert "Warning" not in lab.record().stderr
    assert [row["correct"] for row in lab.table("results")] == [1, 2]


def test_the_python_and_fixture_examples(lab):
    Path("tasks").mkdir()
    lab.write(models=[lab.model("jev", "typesafe", model="jev-1.13.0", price={"input": 1})])
    shutil.move("items.csv", "tasks")
    shutil.move(lab.path, "tasks/tickets.toml")
    Path("example.py").write_text(*blocks("manual/python.md", "python"))
    Path("test_example.py").write_text(blocks("manual/fixtures.md", "python")[1])
    assert "jev" in subprocess.check_output([sys.executable, "example.py"], text=True)
    assert "2 passed" in subprocess.check_output([sys.executable, "-m", "pytest"], text=True)
