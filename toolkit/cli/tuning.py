"""`record --tuning` and `export --format mistakes`. Neither shows the held-out items."""

from collections.abc import Iterator
from pathlib import Path

from toolkit.cli.output import say, say_table, tell, tell_next, wrapped
from toolkit.cli.overwriting import write_output
from toolkit.errors import BadInput, counted, excerpt, listed
from toolkit.interchange.mistakes import mistakes_file
from toolkit.planner.versions import Version
from toolkit.recorder.tuning import TuningRow, tuning_rows
from toolkit.replayer.replayed import Replayed
from toolkit.report.cells import cell_text
from toolkit.scores.grid import NO_LABEL
from toolkit.scores.measures.wrong_answers import wrong_answers
from toolkit.study.tuning import name_of

MAX_ITEMS_NAMED = 10


def export_mistakes(replayed: Replayed, out: Path) -> None:
    """Write the wrong answers. The version may be unfinished, as `record --tuning` leaves it."""
    grid = replayed.grid
    if (grid.label_codes.golds == NO_LABEL).all():
        raise BadInput(
            f"{replayed.folder.path}: no item has a label, so no answer is known to be wrong. "
            "Label some with toolkit label."
        )
    write_output({out: mistakes_file(rows := wrong_answers(grid), out)})
    untuned = [task.name for task in grid.study.tasks if not task.tuning]
    which = "" if untuned else ", of tuning items only"
    tell(f"Wrote {counted(len(rows), 'wrong answer')} to {out}{which}.")
    if untuned:
        tell(
            f"No item of {listed(untuned)} is held out, so a wording that you change now can be "
            "judged only on new items."
        )
    else:
        tell("Next: change the wording, and try it with `toolkit record --tuning`.")


def tell_what_was_seen(version: Version) -> None:
    """Say, before anything is paid for, how many items a new wording leaves for advice."""
    if seen := {(entry.task_set, name) for entry in version.manifest.seen for name in entry.ids}:
        total = len(set(map(name_of, version.prepared.items)))
        hint = " Add items for a promise." if len(seen) == total else ""
        tell(
            f"A wording may have been fitted to {len(seen):,} of the {counted(total, 'item')}, so "
            f"its advice will leave them out.{hint}"
        )


def say_tuning(replayed: Replayed, study: Path) -> None:
    rows, path = tuning_rows(replayed), replayed.folder.path
    say(f"{path}: the tuning items only, so this is no look.\n")
    compared = [row for row in rows if row.against]
    changes = "accuracy_before mended broken p" if compared else ""
    say_table(rows, f"model task_set? question? n accuracy {changes}")
    if not rows:
        say("No tuning item has both a label and an answer. toolkit label picks some to label.")
    for row in compared:
        for line in _sentences(row, several_sets=len(replayed.grid.levels) > 1):
            say(wrapped(line, "    "))
    if any((row.mended or 0) > (row.broken or 0) for row in compared):
        say("You have studied these items, so the held-out ones may gain less.")
    tell_next("toolkit export {} --format mistakes --out mistakes.csv", "lists what is wrong", path)
    if not replayed.complete:
        tell(f"Once the wording is final, record {study} without --tuning to have it judged.")


def _sentences(row: TuningRow, *, several_sets: bool) -> Iterator[str]:
    scope = [f"the {row.question} question"] if row.question else []
    if several_sets:
        scope.append(row.task_set)
    opening = f"Against {row.against}, {row.model}"
    if scope:
        opening += f" on {' of '.join(scope)}"
    if not (row.mended or row.broken):
        yield f"{opening} is right on the very same items."
        return
    change = "gain" if (row.mended or 0) > (row.broken or 0) else "loss"
    chance = f"The {change} is more than chance" if row.beyond_chance else "That may be chance"
    yield (
        f"{opening} has {counted(row.mended or 0, 'item')} mended and {row.broken:,} broken. "
        f"{chance} (p = {cell_text(row, 'p')})."
    )
    if row.mended_ids:
        yield f"  Mended: {listed(row.mended_ids, MAX_ITEMS_NAMED)}"
    for name, text in row.broken_items[:MAX_ITEMS_NAMED]:
        yield f"  Broken: {name}  {excerpt(text)}"
    if (more := len(row.broken_items) - MAX_ITEMS_NAMED) > 0:
        yield f"  and {more:,} more, which are among the mistakes."
