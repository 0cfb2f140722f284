"""Write tasks/demo.csv from the seeded routing generator."""

from pathlib import Path

from toolkit.report.export import csv_bytes
from toolkit.tasks.generators.routing import Routing

PATH = Path(__file__).parent.parent / "tasks" / "demo.csv"
SIZE = 300


def demo_csv() -> bytes:
    drafts = Routing().source(SIZE, seed=1).drafts[:SIZE]
    return csv_bytes({"id": d.id, "text": d.text, "label": d.label, **d.extra} for d in drafts)


if __name__ == "__main__":
    PATH.write_bytes(demo_csv())
