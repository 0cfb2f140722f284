"""Printing. Results go to standard output, and messages to standard error."""

import json
import re
import sys
import textwrap
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Literal

import click

from toolkit.errors import ToolkitError, Unfinished, clipped, counted

if TYPE_CHECKING:
    from toolkit.replayer.replayed import Replayed
    from toolkit.scores.columns import Bundle, Row

MOST_ROWS = 60
UNFOLDED_WIDTH = 10_000
MOST_CELL_CHARS = 100
MOST_LINE_CHARS = 1500


def harmless(text: str) -> str:
    """Control characters in someone else's text could rewrite the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda char: f"\\x{ord(char[0]):02x}", text)


def say(text: str = "") -> None:
    click.echo(harmless(text))


def tell(text: str) -> None:
    click.echo(harmless(_shortened(text)), err=True)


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
    from toolkit.transport.redaction import without_key_shapes

    message = without_key_shapes(str(error))  # It may quote a value that was pasted in by mistake.
    tell(message if isinstance(error, Unfinished) else f"Error: {message}")


def say_sentences(sentences: Iterable[str]) -> None:
    for sentence in sentences:
        fitted = (
            textwrap.fill(sentence, 98, subsequent_indent="  ") if sys.stdout.isatty() else sentence
        )
        say(f"- {fitted}")


def say_table(rows: Sequence["Row"], names: str) -> None:
    """In a terminal it folds to fit. Piped, each row is one plain line."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    from toolkit.report.cells import cell_text, chosen_columns, is_text

    if not rows:
        return
    table, columns = Table(box=None, pad_edge=False), chosen_columns(rows, names)
    for name, column in columns.items():
        justify: Literal["left", "right"] = "left" if is_text(rows[:1], name) else "right"
        table.add_column(column.heading, justify=justify, overflow="fold")
    for row in rows[:MOST_ROWS]:
        table.add_row(*(Text(_cell(cell_text(row, name))) for name in columns))
    console = Console(width=None if sys.stdout.isatty() else UNFOLDED_WIDTH)
    with console.capture() as drawn:
        console.print(table)
    click.echo("".join(f"{line.rstrip()}\n" for line in drawn.get().splitlines()), nl=False)
    if len(rows) > MOST_ROWS:
        say(f"... and {len(rows) - MOST_ROWS:,} more rows, which --json and the site give.")
    say()


def _cell(text: str) -> str:
    return harmless(re.sub(r"[\t\n]", " ", clipped(text, MOST_CELL_CHARS)))


def say_json(replayed: "Replayed", tables: "Bundle", **more: object) -> None:
    line = {"recording": str(replayed.folder.path), "digest": replayed.digest}
    state = {"complete": replayed.complete, "reproduced": replayed.reproduced}
    click.echo(json.dumps(line | state | more | {"tables": tables.as_dicts()}))


def say_results(replayed: "Replayed") -> None:
    from toolkit.report.view import View

    view = View(replayed)
    say(f"{replayed.folder.path}: {view.study.title}")
    for sentence in view.provenance:
        say(sentence)
    if not replayed.complete:
        say(f"PARTIAL, so nothing is ranked: {replayed.progress()}.")
    say()
    say_table(
        [row for place in view.featured for row in view.summaries(place)],
        "model task_set? padding? n accuracy accuracy_low failed auroc ece cost_per_1k_usd "
        "latency_median_s",
    )
    for warning in view.tables.warnings:
        say(f"Warning ({warning.kind}): {warning.text}")


def tell_corrections(replayed: "Replayed") -> None:
    if replayed.corrections:
        tell(
            f"{replayed.folder.path}: the seal and requests hold, but this release corrects "
            f"{counted(len(replayed.corrections), 'figure')}. toolkit {replayed.scored_by} "
            "gives the stored ones." + "".join(f"\n  {line}" for line in replayed.corrections)
        )
