"""The types of question, and how each behaves. Other code asks for a trait, never for a name.

Elsewhere a type is named only to make a question of that type, to fit a stored format, or to
translate to and from an API's own word for it.
"""

from typing import Literal, NamedTuple

QuestionType = Literal["choice", "yes-no", "score"]
DEFAULT_TYPE: QuestionType = "choice"


class Traits(NamedTuple):
    """What a type of question means for reading, asking and scoring it."""

    is_yes_no: bool
    """Its options are always yes and no, so neither a study nor a file lists them."""
    has_levels: bool
    """Its options are levels, lowest first, so a wrong answer has a distance from the gold."""
    can_rotate: bool
    """The order of its options means nothing, so they may be asked in another."""


_CHOICE = Traits(is_yes_no=False, has_levels=False, can_rotate=True)
_YES_NO = Traits(is_yes_no=True, has_levels=False, can_rotate=False)
_SCORE = Traits(is_yes_no=False, has_levels=True, can_rotate=False)


def traits_of(kind: QuestionType) -> Traits:
    match kind:
        case "choice":
            return _CHOICE
        case "yes-no":
            return _YES_NO
        case "score":
            return _SCORE
