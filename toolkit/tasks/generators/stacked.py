"""Tasks of following a chain of facts through a ledger full of traps.

Each item holds two chains, the target's and a look-alike's, with the same traps in both. So only
following the chain from the question tells which end is the right one.
"""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import Annotated

from msgspec import Meta

from toolkit.stats.dice import Dice
from toolkit.study.item import Question
from toolkit.tasks.generators.banking import Messages, MessageSource, messages
from toolkit.tasks.generators.base import CITIES, HANDLES, Generator, is_yes, item_id, yes_no_draft
from toolkit.tasks.generators.ledger import LedgerText, entry
from toolkit.tasks.source import Draft, Source

Hops = Annotated[int, Meta(ge=3, le=20)]

_OFFICE_KINDS = ("project", "employee", "user", "team", "portfolio", "workspace")
_BANKING_KINDS = ("card", "wallet", "account", "holder", "ticket")
_VERBS = {
    "employee": "is led by",
    "user": "signs in as",
    "team": "belongs to",
    "portfolio": "is assigned to",
    "workspace": "works from",
    "wallet": "is kept in",
    "account": "is linked to",
    "holder": "is held by",
    "ticket": "is handled under",
}


def _twin_chains(kinds: tuple[str, ...], hops: int, dice: Dice) -> tuple[list[str], list[str]]:
    """Return two similar chains of `hops` names.

    A short chain skips the middle kinds, and a long one repeats the last.
    """
    chosen = [*kinds[: min(hops, len(kinds)) - 1], *[kinds[-1]] * max(1, hops - len(kinds) + 1)]
    shade = dice.between(0, 9) * 5
    handles = dice.distinct(HANDLES[shade : shade + 5], 2)
    twins = []
    for kind, stem in zip(chosen, dice.distinct(range(100, 500), hops)):
        numbers = [f"{stem}{digit}" for digit in dice.distinct(range(10), 2)]
        names = handles if kind in ("user", "holder") else numbers
        twins.append([f"{kind} {name}" for name in names])
    return [pair[0] for pair in twins], [pair[1] for pair in twins]


def _link(subject: str, target: str) -> str:
    kind = target.split()[0]
    return f"{subject} {'is merged into' if subject.startswith(kind) else _VERBS[kind]} {target}."


def _add_chain(ledger: LedgerText, names: list[str]) -> None:
    for subject, target in pairwise(names):
        ledger.current(_link(subject, target))


class StackedOffice(Generator, frozen=True, kw_only=True):
    """Yes/no: is a project based in a city?

    The chain of facts links a project, an employee, a user, a team, a portfolio and a workspace.
    """

    hops: Hops = 6
    """The length of the chain."""
    messages: MessageSource = "own"
    """Look-alikes are other projects' entries, or with `banking77` closed cases."""
    shortcuts: bool = False
    """As published: always ask about Lisbon, with Porto the only other city."""

    def source(self, size: int, seed: int) -> Source:
        drafts = self.drafts(size, seed, self._draft)
        if self.messages == "own":
            return Source(drafts, "yes-no", _other_projects, position="spread")
        real = messages(self.messages)
        return Source(
            drafts,
            "yes-no",
            lambda _, dice: real.closed_cases(dice),
            position="spread",
            credit=real.credit,
        )

    def _draft(self, index: int, dice: Dice) -> Draft:
        asked, other = ("Lisbon", "Porto") if self.shortcuts else dice.distinct(CITIES, 2)
        right, wrong = (asked, other) if is_yes(index) else (other, asked)
        target, twin = _twin_chains(_OFFICE_KINDS, self.hops, dice)
        reassigned = min(4, self.hops - 1)
        ledger = LedgerText(dice)
        for chain, other_chain, city, elsewhere in (
            (target, twin, right, wrong),
            (twin, target, wrong, right),
        ):
            _add_chain(ledger, chain)
            ledger.current(f"{chain[-1]} is in {city}.")
            ledger.draft(_link(chain[0], other_chain[1]))
            ledger.voided(_link(chain[reassigned - 1], other_chain[reassigned]))
            ledger.voided(f"{chain[-1]} is in {elsewhere}.", voiding_first=True)
            ledger.outdated(f"{chain[-1]} is in {elsewhere}.")
        question = f"Follow the ledger from {target[0]} to a city. Is that city {asked}?"
        return yes_no_draft(index, ledger.parts(11), question)


def _other_projects(draft: Draft, dice: Dice) -> Iterator[str]:
    """Yield entries about other projects, which share no number, city or user with the draft.

    A draft's own numbers are all below 5000.
    """
    cities = [city for city in CITIES if city not in draft.text]
    users = [handle for handle in HANDLES if handle not in draft.text]
    while True:
        names = [
            f"{kind} {dice.pick(users) if kind == 'user' else dice.between(5000, 9999)}"
            for kind in _OFFICE_KINDS
        ]
        links = [_link(subject, target) for subject, target in pairwise(names)]
        for fact in dice.shuffled([*links, f"{names[-1]} is in {dice.pick(cities)}."]):
            yield entry(dice.between(5000, 9999), dice.between(0, 260), fact)


class StackedBanking(Generator, frozen=True, kw_only=True):
    """77 options: what does a card's ticket report now?

    The chain of facts links a card, a wallet, an account, a holder and a ticket.
    """

    hops: Hops = 5
    """The length of the chain."""
    messages: MessageSource = "own"
    """Whose intents and messages to use, in the tickets and in the closed cases."""
    shortcuts: bool = False
    """As published: only two intents are ever right, each in one fixed wording."""

    def source(self, size: int, seed: int) -> Source:
        pool = messages(self.messages)
        return Source(
            self.drafts(size, seed, partial(self._draft, pool, seed)),
            "choice",
            lambda draft, dice: pool.closed_cases(dice, without=draft.gold),
            position="spread",
            credit=pool.credit,
        )

    def _draft(self, pool: Messages, seed: int, index: int, dice: Dice) -> Draft:
        def report(ticket: str, intent: str) -> str:
            wordings = pool.by_intent[intent]
            return f'{ticket} reads "{wordings[0] if self.shortcuts else dice.pick(wordings)}"'

        if self.shortcuts:
            pair = ["pending_card_payment", "pending_cash_withdrawal"]
            right, wrong = pair if is_yes(index) else pair[::-1]
            intents = [[right, wrong, wrong, wrong], [wrong, right, right, right]]
        else:
            in_turn = Dice(seed, "intents").shuffled(pool.options)
            right = in_turn.pop(index % len(in_turn))
            decoys = dice.distinct(in_turn, 7)
            intents = [[right, *decoys[:3]], decoys[3:]]

        target, twin = _twin_chains(_BANKING_KINDS, self.hops, dice)
        ledger = LedgerText(dice)
        for chain, other_chain, (now, voided, older, first) in zip(
            (target, twin), (twin, target), intents
        ):
            _add_chain(ledger, chain)
            ledger.current(report(chain[-1], now))
            ledger.voided(_link(chain[1], other_chain[2]))
            ledger.voided(report(chain[-1], voided))
            ledger.outdated(report(chain[-1], older))
            ledger.outdated(report(chain[-1], first), listed_last=False)
            ledger.draft(_link(chain[-1], other_chain[-1]))
        question = f"Follow the ledger from {target[0]} to a ticket. What does it report now?"
        parts = ledger.parts(10)
        return Draft(
            id=item_id(index),
            parts=parts,
            questions=(Question(text=question, options=pool.options, gold=right),),
        )
