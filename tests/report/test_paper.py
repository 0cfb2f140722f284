"""The tables for a paper."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from pypdf import PdfReader

from tests.imports import imported, outcome
from tests.support import everything_in, run

AWKWARD = ["a_b & 100% #1 {x} $y$", r"[z] \input{no} ~^<>|", "modèle 模型 ą «≥»", "W" * 60]


def exported(recording="i"):
    run("export", recording, "--format", "tables", "--out", "out")
    return {path.stem: text.decode() for path, text in everything_in("out/paper").items()}


def test_a_table_has_headings_units_intervals_and_a_caption():
    imported([outcome("a", n, n >= 10, cost_usd=0.002) for n in range(40)], title="A trial")
    tables = exported()
    results = tables["results"]
    assert r"\caption{Results, on t. 95\% interval: by Wilson's (1927)" in results
    assert r"a & 75.0\% & 59.8\% to 85.8\% & 2.00 & 40 &" in results
    assert ("USD per" in results, "accuracy_low" in results.replace("\\", "")) == (True, False)
    assert sorted(re.findall(r"\\input\{(.*?)\}", tables["all"])) == sorted({*tables} - {"all"})
    assert exported() == tables


@pytest.mark.parametrize(("name", "lacking"), [("«e\u0301 ≥ 5 µg» ą", ""), ("≥ 日本日", "日, 本")])
def test_only_what_pdflatex_lacks_is_numbered_and_the_export_says_so(name, lacking):
    imported([outcome(name, n, True) for n in range(4)])
    said = run("export", "i", "--format", "tables", "--out", "out").stderr
    assert "".join(re.findall("pdfLaTeX lacks (.*), and prints", said)) == lacking
    assert ("U+" in Path("out/paper/results.tex").read_text()) == bool(lacking)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_they_compile_and_fit_the_page_whatever_the_names():
    rows = [
        outcome(model, n, n >= 3 * place + padding // 100, 0.6 + n / 100, cost_usd=10**-place)
        | {"task_set": task_set, "item_id": f"{task_set}{n}", "padding": padding}
        for place, model in enumerate(AWKWARD)
        for task_set in ("counterfactual-capitals", "t")
        for padding in (0, 400)
        for n in range(24)
    ]
    imported(rows, title="50% of $x$ & more ≥ 5")
    assert "longtable}}" in "".join(exported().values())
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "all"]
    done = subprocess.run(command, cwd="out/paper", capture_output=True, timeout=120, check=False)
    log = done.stdout.decode(errors="replace")
    assert done.returncode == 0, log[-2000:]
    assert re.findall("Overfull.*|Float too large.*", log) == []
    text = "".join(page.extract_text() for page in PdfReader(Path("out/paper/all.pdf")).pages[:3])
    assert ("50% of $x$ & more" in text, "100%" in text, "≥" in text) == (True, True, True)
