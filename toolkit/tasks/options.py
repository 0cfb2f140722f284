"""A question's options, from the study or from a file."""

from collections.abc import Sequence

from toolkit.errors import BadInput
from toolkit.readers.tables import trim
from toolkit.study.item import YES_NO, Content, Options
from toolkit.study.schema import NamedQuestion
from toolkit.tasks.labels import as_yes_no, distinct_labels

MAX_OPTIONS = 1000


def shared_options(asked: NamedQuestion, labels: Sequence[str], where: str) -> Options:
    """`labels` are those of the rows that have no options of their own."""
    if asked.traits.is_yes_no:
        given = _described(asked.options or {})
        if None in (meant := [as_yes_no(label) for label in given]) or len(set(meant)) < len(meant):
            raise BadInput(f"{where}: a yes-no question's options are yes and no. Remove others.")
        return YES_NO | {str(label): meaning for label, meaning in zip(meant, given.values())}
    if asked.options is not None:
        return checked(asked.options, where)
    if labels and asked.traits.has_levels:
        raise BadInput(f'{where}: list its levels, lowest first, as in options = ["low", "high"].')
    return checked(distinct_labels(labels), where) if labels else {}


def checked(given: Options | Sequence[str | int], where: str) -> Options:
    options = _described(given)
    if len(options) < len(given) or "" in options:
        raise BadInput(f"{where}: an option is empty or repeated. Give each once.")
    if not 2 <= len(options) <= MAX_OPTIONS:
        raise BadInput(
            f"{where}: a choice needs 2 to {MAX_OPTIONS:,} options, not {len(options):,}. "
            'Check the label column, or list them with options = ["a", "b"].'
        )
    return options


def _described(given: Options | Sequence[str | int]) -> Options:
    def tidied(meaning: Content | None) -> Content | None:
        return (trim(meaning) if isinstance(meaning, str) else meaning) or None

    described = given if isinstance(given, dict) else dict.fromkeys(map(str, given))
    return {trim(label): tidied(meaning) for label, meaning in described.items()}
