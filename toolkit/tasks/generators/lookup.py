"""A task of looking up where someone works."""

from collections.abc import Iterator
from typing import Annotated

from msgspec import Meta

from toolkit.stats.dice import Dice
from toolkit.study.item import Question
from toolkit.study.question_types import QuestionType
from toolkit.tasks.generators.base import CITIES, HANDLES, Generator, is_yes, item_id, yes_no_draft
from toolkit.tasks.source import Draft, Source


class OfficeLookup(Generator, frozen=True, kw_only=True):
    """Yes/no, or a choice: in which city does a user work? The chain is user, office, city."""

    hops: Annotated[int, Meta(ge=1, le=2)] = 2
    """With 1, a user's line names the city."""
    rows: Annotated[int, Meta(ge=2, le=8)] = 2
    """How many users there are, each in another city."""
    choice: bool = False
    """Offer the cities as options."""
    shortcuts: bool = False
    """As published: the right city is always Tampere, and the wrong one Dunedin."""

    def source(self, size: int, seed: int) -> Source:
        drafts = self.drafts(size, seed, self._draft)
        kind: QuestionType = "choice" if self.choice else "yes-no"
        return Source(drafts, kind, self._other_users, pad_with="filler", position="spread")

    def _draft(self, index: int, dice: Dice) -> Draft:
        cities = list(CITIES[2:]) if self.shortcuts else dice.shuffled(CITIES)
        cities = cities[: self.rows]
        users = dice.distinct(HANDLES, self.rows)
        facts = map(self._facts, users, dice.distinct(range(100, 500), self.rows), cities)
        parts = ["\n".join(dice.shuffled(lines)) for lines in zip(*facts)]
        if not self.choice:
            asked = cities[0 if is_yes(index) else 1]
            return yes_no_draft(index, parts, f"Does {users[0]} work in {asked}?")
        return Draft(
            id=item_id(index),
            parts=parts,
            questions=(
                Question(
                    text=f"In which city does {users[0]} work?",
                    options=dict.fromkeys(dice.shuffled(cities)),
                    gold=cities[0],
                ),
            ),
        )

    def _facts(self, user: str, office: int, city: str) -> list[str]:
        if self.hops == 1:
            return [f"User {user} works in {city}."]
        return [f"User {user} works in office {office}.", f"Office {office} is in {city}."]

    def _other_users(self, draft: Draft, dice: Dice) -> Iterator[str]:
        users = [handle for handle in HANDLES if handle not in draft.text]
        cities = [city for city in CITIES if city not in draft.text]
        # One office and city for each user, so that the padding never contradicts itself.
        offices = dice.distinct(range(500, 1000), len(users))
        facts = [
            self._facts(user, office, dice.pick(cities)) for user, office in zip(users, offices)
        ]
        while True:
            yield from dice.shuffled(line for lines in facts for line in lines)
