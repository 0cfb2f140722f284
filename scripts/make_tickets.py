"""Write the seeded support tickets of the demo, under tasks/."""

import csv
import io
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from toolkit.stats.dice import Dice
from toolkit.tasks.generators.routing import REQUESTS, Routing

TASKS = Path(__file__).parent.parent / "tasks"
SIZES = {"demo.train.csv": 150, "demo.csv": 300}

MOODS = {
    "calm": ("", "", "No rush at all.", "I hope you are having a good week.", "I love your shop."),
    "annoyed": (
        "This is getting tiresome.",
        "I expected better, to be honest.",
        "It is the second time that I have had to write.",
        "I am a little disappointed.",
        "I should not have to chase this.",
    ),
    "furious": (
        "This is an absolute disgrace!",
        "I have never been treated so badly in my life!",
        "I am livid.",
        "You people are useless!",
        "What a shambles, I have had enough!",
    ),
}
THREATS = (
    "Sort it out or I will take you to court.",
    "My solicitor will be in touch.",
    "Next I will ask my bank to reverse the payment.",
    "I am reporting you to the regulator tomorrow.",
    "If I hear nothing by Friday, I will file a chargeback.",
    "Expect a small claims summons.",
    "I will sue if this goes on.",
    "The ombudsman is going to hear about this.",
)
LIKE_THREATS = (
    "I would never take this to court.",
    "I am a solicitor, so please ring after six.",
    "I will be at the bank until noon.",
    "There is no need for a chargeback.",
    "I am on the tennis court most mornings.",
    "I will be away from Friday.",
)


def tickets() -> Iterator[dict[str, str]]:
    """No text comes twice, so no model is tested on a ticket that it was trained on."""
    seen = set()
    for index, draft in enumerate(Routing().source(2 * sum(SIZES.values()), seed=1).drafts):
        dice = Dice("tickets", index)
        mood = dice.pick(list(MOODS))
        threatens = mood != "calm" and dice.between(1, 4) == 1
        remark = dice.pick(THREATS if threatens else (*LIKE_THREATS, *[""] * 18))
        text = " ".join(
            filter(None, [draft.text, *dice.shuffled([dice.pick(MOODS[mood]), remark])])
        )
        if text not in seen:
            seen.add(text)
            threat = "yes" if threatens else "no"
            labels = {"team": draft.gold, "threat": threat, "mood": mood}
            yield {"text": text, **labels, "template": _template(text, draft.gold)}


def _template(text: str, team: str) -> str:
    """Name the sentence that the request was made from. Tickets that share one are a cluster."""
    [number] = (
        number
        for number, sentence in enumerate(REQUESTS[team], 1)
        if all(part in text for part in sentence.split("{}"))
    )
    return f"{team}-{number}"


def ticket_files() -> dict[str, bytes]:
    files, supply = {}, tickets()
    for name, size in SIZES.items():
        columns = ["id", "text", "team", "threat", "mood", "template"]
        writer = csv.DictWriter(text := io.StringIO(), columns)
        writer.writeheader()
        writer.writerows(
            {"id": f"{at:03}", **one} for at, one in enumerate(islice(supply, size), 1)
        )
        files[name] = text.getvalue().encode()
    return files


if __name__ == "__main__":
    for name, data in ticket_files().items():
        (TASKS / name).write_bytes(data)
