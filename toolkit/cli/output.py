"""Printing. Results go to standard output, and messages to standard error."""

import json
import re
import shlex
import shutil
import sys
import textwrap
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Literal

import click

from toolkit.errors import ToolkitError, Unfinished, clipped, counted, listed

if TYPE_CHECKING:
    from toolkit.replayer.replayed import Replayed
    from toolkit.report.view import View
    from toolkit.scores.columns import Bundle, Row
    from toolkit.scores.tables import Tables

MOST_ROWS = 60
UNFOLDED_WIDTH = 10_000
MOST_CELL_CHARS = 100
MOST_LINE_CHARS = 1500
TO_THE_SITE = "mkdocs serve", "shows the results as a site"


def harmless(text: str) -> str:
    """Control characters in someone else's text could rewrite the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda char: f"\\x{ord(char[0]):02x}", text)


def say(text: str = "") -> None:
    click.echo(harmless(text))


def tell(text: str) -> None:
    click.echo(harmless(_shortened(text)), err=True)


def tell_next(command: str, does: str, *paths: object) -> None:
    """Each {} in the command takes a path, quoted for the shell."""
    tell(f"Next: `{command.format(*(shlex.quote(str(path)) for path in paths))}` {does}.")


def tell_what_follows_a_seal(replayed: "Replayed") -> None:
    say(f"Sealed. Digest: {replayed.digest}")
    if replayed.tables.verdicts or replayed.tables.risk_coverage:
        tell_next("toolkit recommend {}", "says when to trust each model", replayed.folder.path)
    else:
        tell_next(*TO_THE_SITE)


def warn(text: str) -> None:
    tell(f"Warning: {text}")


def _shortened(text: str) -> str:
    """A message may quote a name of any length. Its opening and its fix are kept."""
    half = MOST_LINE_CHARS // 2
    return "\n".join(
        f"{line[:half]} ... {line[-half:]}" if len(line) > MOST_LINE_CHARS else line
        for line in text.split("\n")
    )


def complain(error: ToolkitError) -> None:
    from toolkit.masking.shapes import without_shaped_secrets

    message = without_shaped_secrets(str(error))  # It may quote a key that was pasted in.
    tell(message if isinstance(error, Unfinished) else f"Error: {message}")


def wrapped(sentence: str, indent: str = "") -> str:
    if not sys.stdout.isatty():
        return sentence
    return textwrap.fill(sentence, min(98, max(20, _room() - 2)), subsequent_indent=indent)


def say_sentences(sentences: Iterable[str]) -> None:
    for sentence in sentences:
        say(f"- {wrapped(sentence, '  ')}")


def say_table(rows: Sequence["Row"], names: str) -> None:
    """No cell is ever folded. Columns that a terminal has no room for follow in a second block."""
    from rich.cells import cell_len
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    from toolkit.report.cells import cell_text, chosen_columns, column_blocks, is_text

    if not rows:
        return
    columns, shown = chosen_columns(rows, names), rows[:MOST_ROWS]
    cells = {name: [_cell(cell_text(row, name)) for row in shown] for name in columns}
    widths = {}
    for name, column in columns.items():
        heading = column.heading.split() if sys.stdout.isatty() else [column.heading]
        widths[name] = max(map(cell_len, [*heading, *cells[name]]))
    console = Console(width=UNFOLDED_WIDTH)
    keys = [name for name, column in columns.items() if column.key]
    for block in column_blocks({name: one + 2 for name, one in widths.items()}, keys, _room() + 2):
        table = Table(box=None, pad_edge=False)
        for name in block:
            justify: Literal["left", "right"] = "left" if is_text(rows[:1], name) else "right"
            table.add_column(columns[name].heading, justify=justify, width=widths[name])
        for line in zip(*(cells[name] for name in block)):
            table.add_row(*map(Text, line))
        with console.capture() as drawn:
            console.print(table)
        click.echo("".join(f"{line.rstrip()}\n" for line in drawn.get().splitlines()), nl=False)
        if len(rows) > MOST_ROWS:
            say(f"... and {len(rows) - MOST_ROWS:,} more rows, which --json and the site give.")
        say()


def _room() -> int:
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else UNFOLDED_WIDTH


def _cell(text: str) -> str:
    return harmless(re.sub(r"[\t\n]", " ", clipped(text, MOST_CELL_CHARS)))


def say_json(replayed: "Replayed", tables: "Bundle | Tables", **more: object) -> None:
    line = {"recording": str(replayed.folder.path), "digest": replayed.digest}
    state = {"complete": replayed.complete}
    click.echo(json.dumps(line | state | more | {"tables": tables.as_dicts()}))


def say_results(replayed: "Replayed") -> None:
    from toolkit.report.view import View
    from toolkit.study.item import label_counts

    view = View(replayed)
    say(f"{replayed.folder.path}: {view.study.title}")
    for sentence in view.provenance:
        say(sentence)
    if not replayed.complete:
        say(f"PARTIAL, so nothing is ranked: {replayed.progress()}.")
    for task in view.study.tasks:
        fair, picked = label_counts(i for i in replayed.grid.items if i.task_set == task.name)
        if task.labels or picked:
            say(
                f"{task.name} has {counted(fair, 'label')} drawn at random or in the task file, "
                f"and {picked:,} picked, which accuracy leaves out."
            )
    say()
    _say_judging(view)
    _say_rot(view)
    _say_unseen(view)
    labelled = replayed.grid.labelled
    figures = (
        "n n_effective? accuracy accuracy_low failed auroc ece" if labelled.any() else "failed"
    )
    say_table(
        [row for place in view.featured for row in view.summaries(place)],
        f"model task_set? question? padding? {figures} cost_per_1k_usd latency_median_s",
    )
    if not (labelled.all() or view.tables.judges):
        say_table(
            [row for place in view.featured for row in place.among(view.tables.agreement)],
            "a b task_set? question? padding? n agreement low",
        )
    say_table(
        [row for place in view.featured for row in view.ordinal(place)],
        "model task_set? question? padding? n mae mae_low within_one too_low too_high rps",
    )
    if view.positions_note:
        say(view.positions_note)
    if left_out := [view.name(place) for place in view.places if place not in view.featured]:
        say(f"Left out above: {listed(left_out)}. --json and the site have every row.")
    for warning in view.tables.warnings:
        say(f"Warning ({warning.kind}): {warning.text}")


def _say_unseen(view: "View") -> None:
    from toolkit.report.sentences.looks import seen_notices

    for notice in seen_notices(view.tables.looks):
        say(wrapped(notice))
    rows = [row for place in view.featured for row in place.among(view.tables.looks)]
    if any(row.n_seen for row in rows):
        say()
        say_table(
            rows, "model task_set? question? padding? n_unseen accuracy low n_seen seen_accuracy"
        )
        say("On all the items, seen ones included:")


def _say_judging(view: "View") -> None:
    from toolkit.report.sentences.findings import judge_findings

    if view.study.watch or not (view.replayed.complete and view.featured):
        return
    if sentences := judge_findings(view, view.featured[0]).lead:
        say_sentences(sentences)
        say()
        say_table(
            view.tables.judges,
            "model task_set? question? padding? standing agreement between_raters gap "
            "shared_gap_high kappa kappa_low",
        )
        say_table(view.tables.rates, "model task_set? question? label raw corrected low narrower")


def _say_rot(view: "View") -> None:
    from toolkit.report.sentences.rot import rot_lead
    from toolkit.report.sentences.safe_lengths import safe_length_columns

    if sentences := list(rot_lead(view)):
        say_sentences(sentences)
        say()
    say_table(view.tables.safe_lengths, safe_length_columns(view.tables.safe_lengths))


def tell_corrections(replayed: "Replayed") -> None:
    if replayed.corrections:
        tell(
            f"{replayed.folder.path}: the seal and requests hold, but this release corrects "
            f"{counted(len(replayed.corrections), 'figure')}. toolkit {replayed.scored_by} "
            "gives the stored ones." + "".join(f"\n  {line}" for line in replayed.corrections)
        )
