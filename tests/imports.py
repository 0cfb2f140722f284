"""Outcomes whose right figures are known, scored through an import."""

import csv
import json
from pathlib import Path

from tests.support import gold, run, shared, wrong
from tests.writing import write_csv, write_toml
from toolkit import replay


def outcome(model, number, is_right, confidence=None, **more):
    choice = gold(number) if is_right else wrong(number)
    row = {
        "model": model,
        "task_set": "t",
        "item_id": f"q{number}",
        "gold": gold(number),
        "choice": choice,
    }
    if confidence:
        vector = {
            label: confidence if label == choice else (1 - confidence) / 3 for label in "ABCD"
        }
        row["probabilities"] = json.dumps(vector)
    return row | more


def imported(rows, name="i", **study):
    flags = ["--study", write_toml(Path("rules.toml"), study)] if study else []
    run("import", write_csv("outcomes.csv", rows), "--name", name, *flags)
    return replay(f"cassettes/{name}").tables


def pick(rows, **equal):
    [row] = [row for row in rows if all(row[key] == value for key, value in equal.items())]
    return row


def published(name, file="outcomes.csv"):
    return list(csv.DictReader(shared(f"published/{name}/{file}").read_text().splitlines()))
