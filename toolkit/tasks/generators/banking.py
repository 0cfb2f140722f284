"""Bank customers' messages, for targets and for closed cases: our own, or Banking77's."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from toolkit.stats.dice import Dice
from toolkit.study.item import Options
from toolkit.tasks.datasets import banking77

MessageSource = Literal["own", "banking77"]

_PRODUCTS = (
    *("card payment", "cash withdrawal", "bank transfer", "top up", "direct debit", "refund"),
    *("cheque deposit", "currency exchange", "standing order", "loan repayment", "salary payment"),
)
_PROBLEMS = {
    "pending": ("My {} still shows as pending.", "The {} has been in progress for days."),
    "declined": ("My {} was declined.", "The bank would not let the {} go through."),
    "duplicate": ("The same {} appears twice.", "One {} went through two times."),
    "unrecognised": ("I see a {} that is not mine.", "There is a {} that I know nothing about."),
    "wrong_amount": (
        "The {} shows the wrong sum.",
        "The amount of my {} is not what it should be.",
    ),
    "fee_on": ("I was charged a fee for a {}.", "Why is there an extra charge on my {}?"),
    "cancel": ("Please cancel my {}.", "I changed my mind and want to stop the {}."),
}


class Messages(NamedTuple):
    """A pool of messages by intent, with the intents as options."""

    by_intent: dict[str, list[str]]
    options: Options
    credit: str | None = None

    def closed_cases(self, dice: Dice, *, without: str = "") -> Iterator[str]:
        """Yield closed cases without end, of any intent but `without`.

        The status comes first, so a line that padding cuts short is still closed.
        """
        intents = [intent for intent in self.by_intent if intent != without]
        while True:
            yield closed_case(dice, dice.pick(self.by_intent[dice.pick(intents)]))


def closed_case(dice: Dice, text: str) -> str:
    return f"Closed case {dice.between(10_000, 99_999)}: {text}"


def messages(source: MessageSource) -> Messages:
    """Return the messages of a source. Either has 77 intents."""
    by_intent: dict[str, list[str]] = {}
    if source == "banking77":
        data = banking77()
        for draft in data.drafts:
            by_intent.setdefault(draft.gold, []).append(draft.text)
        return Messages(by_intent, data.drafts[0].questions[0].options, data.credit)
    for problem, wordings in _PROBLEMS.items():
        for product in _PRODUCTS:
            intent = f"{problem} {product}".replace(" ", "_")
            by_intent[intent] = [wording.format(product) for wording in wordings]
    return Messages(by_intent, {intent: intent.replace("_", " ") for intent in sorted(by_intent)})
