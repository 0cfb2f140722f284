"""A task of routing a support message to a team."""

from toolkit.stats.dice import Dice
from toolkit.study.item import Options, Question
from toolkit.tasks.generators.base import Generator, item_id
from toolkit.tasks.source import Draft, Source

SPARE_DRAFTS = 400  # These are not asked, and serve as look-alike padding.

QUESTION = "Which team should handle this message?"
TEAMS: Options = {
    "billing": "Charges, invoices and payment methods",
    "delivery": "Late, lost or misdirected parcels",
    "returns": "Sending an item back or exchanging it",
    "account": "Signing in, passwords and personal details",
    "technical": "Faults in the app or the website",
    "sales": "Stock, prices and advice before buying",
}
_THINGS = ("kettle", "desk lamp", "backpack", "monitor", "rain jacket", "toaster", "tent", "chair")
REQUESTS = {
    "billing": (
        "I was charged twice for the {}.",
        "Could you send a VAT invoice for the {}?",
        "My statement shows more than the {} cost at checkout.",
        "Please take the payment for the {} from my other card.",
        "The {} is here, but you have taken money for two.",
        "There is a fee next to the {} that nobody mentioned.",
    ),
    "delivery": (
        "The {} was due on Monday and has not come.",
        "Tracking says that the {} was delivered, but nothing is here.",
        "The courier took my {} to the wrong street.",
        "Can the driver leave the {} with a neighbour?",
        "I paid for next-day shipping and I am still waiting for the {}.",
        "My {} has sat at the depot all week.",
    ),
    "returns": (
        "I would like to send the {} back.",
        "Can I swap the {} for another colour?",
        "The {} came cracked, so I don't want to keep it.",
        "I need a label to post the {} back to you.",
        "The {} was a gift and I already own one. Will you take it back?",
        "The {} is the wrong size. How do I exchange it?",
    ),
    "account": (
        "I forgot my password, so I can't see my order for the {}.",
        "Please change the email address that I used to buy the {}.",
        "Someone else signed in as me and looked at a {}.",
        "I bought one {} and now want my profile deleted.",
        "My surname has been misspelt in my details since I ordered the {}.",
        "I have a new phone number and can't get my sign-in code to order a {}.",
    ),
    "technical": (
        "The app crashes whenever I open the page for the {}.",
        "Your site shows error 500 when I add the {} to my basket.",
        "Pictures of the {} never load in my browser.",
        "The pay button does nothing when I try to buy the {}.",
        "Searching for a {} freezes the screen.",
        "The tracking page for my {} is blank since the last update.",
    ),
    "sales": (
        "When will the {} be in stock again?",
        "Is there a discount if I buy twenty of the {}?",
        "Which {} would you recommend for a student?",
        "Does the {} come in green?",
        "Another shop has the {} for less. Will you match that?",
        "Before I order, what is the {} made of?",
    ),
}
_ASIDES = {
    "billing": ("The invoice was correct.", "You fixed the double charge last month, thanks."),
    "delivery": ("My last parcel came on time.", "Your courier is always friendly."),
    "returns": ("My earlier return went smoothly.", "The exchange last spring was easy."),
    "account": ("I can sign in without trouble.", "My password reset worked."),
    "technical": ("The old app bug is gone.", "The website was quick yesterday."),
    "sales": ("Your prices are fair.", "Your advice on what to buy was good."),
}
_OPENINGS = ("", "", "Hello.", "Good morning.", "Quick question.", "Sorry to bother you.")
_CLOSINGS = ("", "", "Thanks.", "Please let me know.", "This is urgent.")


class Routing(Generator, frozen=True, kw_only=True):
    """Six options: which team takes a message? Half also mention another team's settled matter."""

    def source(self, size: int, seed: int) -> Source:
        return Source(self.drafts(size + SPARE_DRAFTS, seed, self._draft), "choice")

    def _draft(self, index: int, dice: Dice) -> Draft:
        team = list(TEAMS)[index % len(TEAMS)]
        sentences = [dice.pick(REQUESTS[team]).format(dice.pick(_THINGS))]
        if has_aside := dice.between(0, 1):
            other = dice.pick([name for name in TEAMS if name != team])
            sentences = dice.shuffled([*sentences, dice.pick(_ASIDES[other])])
        return Draft(
            id=item_id(index),
            parts=[" ".join([dice.pick(_OPENINGS), *sentences, dice.pick(_CLOSINGS)]).strip()],
            questions=(Question(text=QUESTION, options=TEAMS, gold=team),),
            extra={"wording": "with an aside" if has_aside else "plain"},
        )
