"""Tagging a task's text as one record among many, so that its question can refer to it."""

from collections.abc import Iterator, Sequence
from itertools import cycle

from msgspec import structs

from toolkit.errors import BadInput
from toolkit.stats.dice import Dice, rank
from toolkit.study.tags import as_record, with_pointer
from toolkit.tasks.source import Draft

MAX_SPARE_ROWS = 3000


def _tag(dice: Dice) -> str:
    # Tags are all one length, so one that padding cuts short is never another.
    return f"{dice.pick('BCDFGHJKLMNPQRSTVWXZ')}{dice.between(10_000, 99_999)}"


def tagged(draft: Draft, seed: int) -> Draft:
    """Return the draft with its text marked as a record, and its questions pointed at that."""
    tag = _tag(Dice(seed, "tag", draft.id))
    reworded = draft.reworded(lambda question: with_pointer(question, tag))
    return structs.replace(reworded, parts=[as_record(tag, draft.text)])


def spare_rows(drafts: Sequence[Draft], targets: Sequence[Draft], seed: int) -> list[Draft]:
    """Return the rows that may serve as padding: those that don't hold any target's text."""
    texts = {target.text for target in targets}
    rows = sorted(drafts, key=lambda draft: rank(seed, "spare", draft.id))
    rows = [row for row in rows if row.text not in texts][:MAX_SPARE_ROWS]
    return [row for row in rows if not any(text in row.text for text in texts)]


def other_records(draft: Draft, spare: Sequence[Draft], seed: int, where: str) -> Iterator[str]:
    """Yield look-alike padding: spare rows as records with other tags.

    Rows with the same first question and gold are left out, since they would give the answer away.
    """
    rows = [row for row in spare if row.questions[0] != draft.questions[0]]
    if not rows:
        raise BadInput(
            f"{where}: look-alike padding is made of rows that are not asked, and there are none. "
            'Set size below the number of rows, or use pad_with = "filler".'
        )
    rows.sort(key=lambda row: rank(seed, draft.id, row.id))
    own_tag, dice = _tag(Dice(seed, "tag", draft.id)), Dice(seed, "tags", draft.id)
    return (as_record(tag, row.text) for row in cycle(rows) if (tag := _tag(dice)) != own_tag)
