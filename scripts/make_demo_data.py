"""Write tasks/demo.csv from the seeded routing generator."""

import csv
import io
from pathlib import Path

from toolkit.tasks.generators.routing import Routing

PATH = Path(__file__).parent.parent / "tasks" / "demo.csv"
SIZE = 300


def demo_csv() -> bytes:
    drafts = Routing().source(SIZE, seed=1).drafts[:SIZE]
    rows = [{"id": d.id, "text": d.text, "label": d.gold, **d.extra} for d in drafts]
    writer = csv.DictWriter(text := io.StringIO(), rows[0])
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()


if __name__ == "__main__":
    PATH.write_bytes(demo_csv())
