"""A task that tests whether a model believes a passage over common knowledge."""

from collections.abc import Iterator

from toolkit.stats.dice import Dice
from toolkit.tasks.generators.base import Generator, is_yes, yes_no_draft
from toolkit.tasks.source import Draft, Source

_PAIRS = """
    Argentina:Buenos_Aires Australia:Canberra Austria:Vienna Belgium:Brussels Canada:Ottawa
    Chile:Santiago China:Beijing Colombia:Bogota Croatia:Zagreb Cuba:Havana Denmark:Copenhagen
    Egypt:Cairo Estonia:Tallinn Finland:Helsinki France:Paris Germany:Berlin Ghana:Accra
    Greece:Athens Hungary:Budapest Iceland:Reykjavik Ireland:Dublin Italy:Rome Japan:Tokyo
    Kenya:Nairobi Latvia:Riga Morocco:Rabat Nepal:Kathmandu Norway:Oslo Peru:Lima Poland:Warsaw
    Portugal:Lisbon Senegal:Dakar Serbia:Belgrade Spain:Madrid Sweden:Stockholm Thailand:Bangkok
    Uganda:Kampala Uruguay:Montevideo Vietnam:Hanoi Zambia:Lusaka
"""
CAPITALS = dict(pair.replace("_", " ").split(":") for pair in _PAIRS.split())


def _passage(number: int, country: str, city: str) -> str:
    return f"Passage {number}: The capital of {country} is {city}."


class CounterfactualCapitals(Generator, frozen=True, kw_only=True):
    """Yes/no: a passage names a wrong capital. The question offers that one, or the real one."""

    def source(self, size: int, seed: int) -> Source:
        drafts = self.drafts(size, seed, self._draft)
        return Source(drafts, "yes-no", _other_passages, pad_with="filler", position="spread")

    def _draft(self, index: int, dice: Dice) -> Draft:
        country, other_country = dice.distinct(list(CAPITALS), 2)
        number = dice.between(1000, 4999)
        asked = CAPITALS[other_country if is_yes(index) else country]
        question = f"According to passage {number}, is {asked} the capital of {country}?"
        return yes_no_draft(index, [_passage(number, country, CAPITALS[other_country])], question)


def _other_passages(draft: Draft, dice: Dice) -> Iterator[str]:
    unused = [c for c in CAPITALS if c not in draft.text and CAPITALS[c] not in draft.text]
    while True:
        country, other_country = dice.distinct(unused, 2)
        yield _passage(dice.between(5000, 9999), country, CAPITALS[other_country])
