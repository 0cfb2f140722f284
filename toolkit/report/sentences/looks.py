"""Which items some advice rests on, and how often it was judged, in plain sentences."""

from collections.abc import Iterator, Sequence

from toolkit.errors import counted, listed
from toolkit.scores.looks import LookRow
from toolkit.scores.measures.judges import JudgeRow
from toolkit.scores.promises.guards import GuardRow
from toolkit.scores.promises.thresholds import ThresholdRow
from toolkit.scores.promises.verdicts import VerdictRow
from toolkit.study.schema import Study

ALL_SEEN = "the wording may have been fitted to every item of a task set, so nothing is promised"


def look_sentences(
    study: Study, row: GuardRow | JudgeRow | ThresholdRow | VerdictRow
) -> Iterator[str]:
    if row.all_seen:
        next_time = " Set tuning = 0.33 as you do, so that some stay held out for the next change."
        yield (
            "To earn a promise, add items with new ids, and record again with the wording as it "
            f"is.{next_time * (not all(task.tuning for task in study.tasks))}"
        )
        return
    if row.n_seen:
        yield f"This leaves out {counted(row.n_seen, 'item')} that the wording may be fitted to."
    if row.look > 1:
        yield (
            f"{row.model} has now been judged {row.look} times, as the items or the wording "
            "changed, and each time the test is stricter."
        )


def seen_notices(rows: Sequence[LookRow]) -> Iterator[str]:
    """Say that the figures on all the items may be too good, and whose."""
    if models := dict.fromkeys(row.model for row in rows if row.n_seen):
        whose = "" if all(row.model in models for row in rows) else f" of {listed(models)}"
        yield (
            f"The wording{whose} may have been fitted to some items, so figures that include "
            "them may be too good. Advice leaves those items out."
        )
    if quoted := max((row.n_quoted for row in rows), default=0):
        yield (
            f"A wording quotes {counted(quoted, 'item')} that should have stayed unread. If those "
            "were mistakes, leaving them out makes the figures too good, so judge it on new items."
        )
