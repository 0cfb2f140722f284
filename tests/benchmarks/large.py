"""Importing two models' outcomes for 100,000 items or more, and the advice on them."""

import csv
import json
import random
import shutil
from functools import cache

from tests.benchmarks.bench import TOOLKIT
from tests.benchmarks.measure import measure
from tests.writing import write_toml

LARGE = 100_000
LABELS = ("billing", "delivery", "technical", "other")
MODELS = {"cheap": (0.88, 0.00002, 0.1), "dear": (0.92, 0.002, 1.5)}
"""Each one's mean confidence, cost and latency."""
COLUMNS = "model task_set item_id gold choice probabilities cost_usd latency_s"


def write_outcomes(path, items):
    """One item in ten has no label, so that `label` has some to pick."""
    dice = random.Random(0)
    with path.open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(COLUMNS.split())
        for number in range(items):
            gold, ease = dice.choice(LABELS), dice.random()
            for model, (skill, cost, latency) in MODELS.items():
                confidence = round(1 - (1 - skill) * (3 * (1 - ease) + dice.random()) / 2, 4)
                others = [label for label in LABELS if label != gold]
                choice = gold if dice.random() < confidence else dice.choice(others)
                vector = dict.fromkeys(LABELS, round((1 - confidence) / 3, 6))
                answer = choice, json.dumps(vector | {choice: confidence})
                used = (f"{mean * (0.5 + dice.random()):.6g}" for mean in (cost, latency))
                table.writerow([model, "tickets", number, gold * bool(number % 10), *answer, *used])


def _table(bench, items):
    folder = bench.kept(f"outcomes-{items}", lambda to: write_outcomes(to / "outcomes.csv", items))
    return folder / "outcomes.csv"


def _import(bench, items):
    study = {"tasks": [{"name": "tickets", "unlabelled": True}]}
    rules = write_toml(bench.work / "large.toml", study)
    return [TOOLKIT, "import", _table(bench, items), "--name", "large", "--study", rules]


def advice(bench):
    folder = bench.kept(
        f"imported-{LARGE}", lambda to: measure(_import(bench, LARGE), to, env=bench.before)
    )
    sheet = bench.work / "sheet.csv"
    commands = {
        "recommend": [],
        "check": ["--require", "accuracy_low >= 0.8"],
        "label": ["--pick", 150, "--random", 50, "--out", sheet],
    }
    for name, flags in commands.items():
        _, ratio = bench.beside_before(
            [TOOLKIT, name, "large", *flags], folder, prepare=lambda: sheet.unlink(missing_ok=True)
        )
        bench.report(f"`{name}` on {LARGE:,} items: CPU over before", ratio.cpu_s, 0.3)


@cache
def _imported(bench, items):
    """Return the folder and what `import` used."""
    folder = bench.folder(f"import-{items}")
    return folder, measure(_import(bench, items), folder)


def importing(bench):
    then = measure(_import(bench, LARGE), bench.folder("import-before"), env=bench.before)
    _, now = _imported(bench, LARGE)
    bench.report(f"`import` of {LARGE:,} items: CPU over before", now.cpu_s / then.cpu_s, 0.4)
    bench.report("The same: peak MiB", now.peak_mib, 350)


def million(bench):
    used = {}
    for items in (LARGE, 10 * LARGE):
        folder, imported = _imported(bench, items)
        used[items] = imported, measure([TOOLKIT, "recommend", "large"], folder)
    shutil.rmtree(folder)
    for name, small, large in zip(("import", "recommend"), *used.values()):
        work = f"`{name}`, {10 * LARGE:,} items over {LARGE:,}"
        bench.report(f"{work}: CPU", large.cpu_s / small.cpu_s, 12)
        bench.report("The same: peak memory", large.peak_mib / small.peak_mib, 12)
