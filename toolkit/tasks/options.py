"""A question's options, from the study or from a file."""

from collections.abc import Sequence

from toolkit.errors import BadInput
from toolkit.readers.tables import trim
from toolkit.study.item import YES_NO, Content, Options
from toolkit.study.schema import NamedQuestion
from toolkit.tasks.labels import as_yes_no, distinct_labels

MAX_OPTIONS = 1000


def shared_options(asked: NamedQuestion, labels: Sequence[str], where: str) -> Options:
    """Return the options for rows that have none of their own. `labels` are those rows' labels."""
    if asked.traits.is_yes_no:
        written = _trimmed_options(asked.options or {})
        if None in (as_yes_or_no := [as_yes_no(label) for label in written]) or len(
            set(as_yes_or_no)
        ) < len(as_yes_or_no):
            raise BadInput(f"{where}: a yes-no question's options are yes and no. Remove others.")
        return YES_NO | {
            str(label): meaning for label, meaning in zip(as_yes_or_no, written.values())
        }
    if asked.options is not None:
        return checked_options(asked.options, where)
    if labels and asked.traits.has_levels:
        raise BadInput(f'{where}: list its levels, lowest first, as in options = ["low", "high"].')
    return checked_options(distinct_labels(labels), where) if labels else {}


def checked_options(written: Options | Sequence[str | int], where: str) -> Options:
    """Return the options trimmed, and refuse empty or repeated ones, or too few or too many."""
    options = _trimmed_options(written)
    if len(options) < len(written) or "" in options:
        raise BadInput(f"{where}: an option is empty or repeated. Give each once.")
    if not 2 <= len(options) <= MAX_OPTIONS:
        raise BadInput(
            f"{where}: a choice needs 2 to {MAX_OPTIONS:,} options, not {len(options):,}. "
            'Check the label column, or list them with options = ["a", "b"].'
        )
    return options


def _trimmed_options(written: Options | Sequence[str | int]) -> Options:
    def tidied(meaning: Content | None) -> Content | None:
        return (trim(meaning) if isinstance(meaning, str) else meaning) or None

    described = written if isinstance(written, dict) else dict.fromkeys(map(str, written))
    return {trim(label): tidied(meaning) for label, meaning in described.items()}
