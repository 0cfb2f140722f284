"""Write the seeded replies and pairs of the guide on judges, under tasks/.

The raters and the verdicts in replies.csv are simulated. No person or model gave them.
"""

import csv
import io
from collections.abc import Iterator
from pathlib import Path

from toolkit.stats.dice import Dice

TASKS = Path(__file__).parent.parent / "tasks"
REPLIES, RATED, PAIRS = 600, 200, 60
GOODS = ("kettle", "lamp", "desk", "rug", "bicycle", "printer", "sofa", "tent", "clock", "mirror")
FACTS = {
    "ships on": ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday"),
    "comes from": ("Leeds", "Porto", "Ghent", "Turin", "Malmo"),
    "is painted": ("red", "green", "white", "black", "yellow"),
}


def orders(dice: Dice, count: int) -> Iterator[tuple[str, str, str]]:
    """Yield an order's record, a reply that fits it and one that does not."""
    for number in range(1001, 1001 + count):
        good, verb = dice.pick(GOODS), dice.pick(list(FACTS))
        true, false = dice.distinct(FACTS[verb], 2)
        record = f"Order {number}: the {good} {verb} {true}."
        yield record, f"Your {good} {verb} {true}.", f"Your {good} {verb} {false}."


def replies() -> Iterator[list[object]]:
    """Seven in ten are right. A rater errs on one in ten, and the judge passes some bad ones."""
    dice = Dice("replies")

    def grade(percent_passed: int) -> str:
        return "pass" if dice.between(1, 100) <= percent_passed else "fail"

    yield ["id", "text", "verdict", "rater_1", "rater_2", "rater_3"]
    for number, (record, right, wrong) in enumerate(orders(dice, REPLIES), 1):
        is_right = grade(70) == "pass"
        ratings = [grade(90 if is_right else 10) if number <= RATED else "" for _ in range(3)]
        text = f"{record} Reply: {right if is_right else wrong}"
        yield [number, text, grade(99 if is_right else 25), *ratings]


def pairs() -> Iterator[list[object]]:
    yield ["id", "record", "reply_a", "reply_b", "label"]
    for number, (record, right, wrong) in enumerate(orders(Dice("pairs"), PAIRS), 1):
        yield [number, record, *([right, wrong, "A"] if number % 2 else [wrong, right, "B"])]


def files() -> dict[Path, str]:
    made = {}
    for name, rows in (("replies.csv", replies()), ("showcase-pairs.csv", pairs())):
        csv.writer(text := io.StringIO(), lineterminator="\n").writerows(rows)
        made[TASKS / name] = text.getvalue()
    return made


if __name__ == "__main__":
    for path, text in files().items():
        path.write_text(text, newline="")
