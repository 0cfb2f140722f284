"""The guide to improving a model, followed word for word with the real MiniLM."""

import re
import shutil
from pathlib import Path

from tests.guides.following import blocks, follow
from tests.support import load_or_skip, run
from tests.writing import ROOT

PAGE = "guides/tuning.md"


def test_improving_a_model(monkeypatch):
    load_or_skip("minilm")
    shutil.copy(ROOT / "tasks/showcase.csv", "tickets.csv")
    study, options, trained = blocks(PAGE, "toml")
    init, first, export, trial, judged, last = blocks(PAGE, "sh|console")
    follow(init, monkeypatch)
    path = Path("tasks/tickets.toml")
    path.write_text(study)
    follow(first, monkeypatch)

    shutil.copytree("cassettes", "in-full")
    run("record", path, "--cassettes", "in-full")
    poor = run("recommend", "in-full/tickets")
    quoted = re.findall(r"(?m)^> (.*)", (ROOT / "site" / PAGE).read_text())
    assert poor.stdout.splitlines()[0] == " ".join(quoted)
    assert "--format mistakes" in poor.stderr

    follow(export, monkeypatch)
    study = re.sub(r"\[tasks.options\]\n(.+\n)+", options, study)
    path.write_text(study)
    follow(trial, monkeypatch)
    follow(judged, monkeypatch)
    Path("tasks/trained.py").write_text(*blocks(PAGE, "python"))
    path.write_text(study + trained)
    follow(last, monkeypatch)
