"""`toolkit recommend`."""

import json

from pytest import approx

from tests.imports import imported, outcome
from tests.support import run


def test_recommend():
    rows = [
        outcome("cheap", n, n % 10 > 1, 0.95 if n % 10 > 2 else 0.6, cost_usd=0.001)
        for n in range(600)
    ]
    imported(rows + [outcome("llm", n, True, cost_usd=0.1) for n in range(600)])
    tables = json.loads(run("recommend", "i", "--baseline", "llm", "--json").stdout)["tables"]
    safe, [cascade] = tables["thresholds"][0], tables["cascades"]
    assert (safe["threshold"], safe["coverage"], safe["error"]) == (0.95, 0.7, 0)
    assert (cascade["n"], cascade["accuracy"], cascade["non_inferior"]) == (400, 1, True)
    assert cascade["cost_per_1k_usd"] == approx(1 + 100 * cascade["escalated"])
    said = run("recommend", "i", "--max-error", 0.001, "--margin", 0.001).stdout
    assert "600 items are too few" in said
    assert "can't show" in said
    assert "Did you mean 'llm'" in run("recommend", "i", "--baseline", "lm", code=2).stderr
