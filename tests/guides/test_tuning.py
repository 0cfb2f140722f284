"""The guide to improving a model, followed word for word with the real MiniLM."""

import re
import shutil
from pathlib import Path

from tests.guides.following import blocks, follow
from tests.support import load_or_skip
from tests.writing import ROOT

PAGE = "guides/tuning.md"


def test_improving_a_model(monkeypatch):
    load_or_skip("minilm")
    shutil.copy(ROOT / "tasks/showcase.csv", ".")
    study, options, trained = blocks(PAGE, "toml")
    first, export, trial, judged, last = blocks(PAGE, "sh|console")
    Path("tickets.toml").write_text(study)
    follow(first, monkeypatch)
    follow(export, monkeypatch)
    study = re.sub(r"\[tasks.options\]\n(.+\n)+", options, study)
    Path("tickets.toml").write_text(study)
    follow(trial, monkeypatch)
    follow(judged, monkeypatch)
    Path("trained.py").write_text(*blocks(PAGE, "python"))
    Path("tickets.toml").write_text(study + trained)
    follow(last, monkeypatch)
