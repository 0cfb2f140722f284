"""Writing study and task files. The benchmarks use this too, so it needs no test tools."""

import csv
import json
from pathlib import Path

ROOT = Path(__file__).parent.parent


def toml(value):
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{json.dumps(k)} = {toml(v)}" for k, v in value.items()) + " }"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


def write_toml(path, study):
    path.write_text("".join(f"{key} = {toml(value)}\n" for key, value in study.items()), "utf-8")
    return path


def write_csv(path, rows):
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list({key: None for row in rows for key in row}))
        writer.writeheader()
        writer.writerows(rows)
    return path
