"""A task of finding the one open case among closed ones."""

from collections.abc import Iterator

from toolkit.stats.dice import Dice
from toolkit.tasks.generators.banking import MessageSource, closed_case, messages
from toolkit.tasks.generators.base import Generator, is_yes, yes_no_draft
from toolkit.tasks.source import Draft, Source

_PREAMBLE = "Each case below is open or closed. Only open cases still matter."
_CARD_KEPT = (
    "The cash machine kept my card.",
    "The cash machine swallowed my card and I could not get it back.",
    "My card went into the cash machine and never came out.",
)
_CASH_SHORT = (
    "The cash machine returned my card, but paid out too little.",
    "I got my card back from the cash machine, but some of the cash was missing.",
    "The cash machine gave back my card and less money than I asked for.",
)


class CardNeedle(Generator, frozen=True, kw_only=True):
    """Yes/no: does an open case report that a machine kept a card?"""

    messages: MessageSource = "own"
    """Whose messages the closed cases hold."""

    def source(self, size: int, seed: int) -> Source:
        pool = messages(self.messages)

        def closed_cases(draft: Draft, dice: Dice) -> Iterator[str]:
            # Banking77 has messages about cash machines. Ours need some added.
            near_misses = [text for text in _CARD_KEPT + _CASH_SHORT if text not in draft.text]
            for line in pool.closed_cases(dice):
                yield line
                if self.messages == "own" and dice.between(1, 4) == 1:
                    yield closed_case(dice, dice.pick(near_misses))

        drafts = self.drafts(size, seed, self._draft)
        return Source(drafts, "yes-no", closed_cases, position="spread", credit=pool.credit)

    def _draft(self, index: int, dice: Dice) -> Draft:
        report = dice.pick(_CARD_KEPT if is_yes(index) else _CASH_SHORT)
        case = f"Open case {dice.between(100_000, 999_999)}: {report}"
        question = "Does any open case report that the cash machine kept the card?"
        return yes_no_draft(index, [_PREAMBLE, case], question)
