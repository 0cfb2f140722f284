"""Printing. Results go to standard output, and messages to standard error."""

import json
import re
import sys
import textwrap
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import click

from toolkit.errors import ToolkitError, Unfinished, clipped, counted

if TYPE_CHECKING:
    from toolkit.scores.replayed import Replayed

MOST_ROWS = 60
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
    tell(str(error) if isinstance(error, Unfinished) else f"Error: {error}")


def say_sentences(sentences: Iterable[str]) -> None:
    for sentence in sentences:
        fitted = (
            textwrap.fill(sentence, 98, subsequent_indent="  ") if sys.stdout.isatty() else sentence
        )
        say(f"- {fitted}")


def say_table(rows: Sequence[dict[str, Any]], names: Sequence[str]) -> None:
    from toolkit.report.columns import cell_text, column, value_of

    if not rows:
        return
    lines = [[column(name).heading for name in names]]
    lines += [[_cell(cell_text(row, name)) for name in names] for row in rows[:MOST_ROWS]]
    widths = [max(map(len, cells)) for cells in zip(*lines)]
    aligns = [
        str.ljust if isinstance(value_of(rows[0], name), str) else str.rjust for name in names
    ]
    for number, cells in enumerate(lines):
        text = "  ".join(align(cell, width) for align, cell, width in zip(aligns, cells, widths))
        click.secho(text.rstrip(), bold=not number)
    if len(rows) > MOST_ROWS:
        say(f"... and {len(rows) - MOST_ROWS:,} more rows, which --json and the site give.")
    say()


def _cell(text: str) -> str:
    return harmless(re.sub(r"[\t\n]", " ", clipped(text, MOST_CELL_CHARS)))


def say_json(replayed: "Replayed", tables: dict[str, Any], **more: object) -> None:
    line = {"recording": str(replayed.folder.path), "digest": replayed.digest}
    state = {"complete": replayed.complete, "reproduced": replayed.reproduced}
    click.echo(json.dumps(line | state | more | {"tables": tables}))


def say_results(replayed: "Replayed") -> None:
    from toolkit.report.columns import varying
    from toolkit.report.view import View, with_wrong_and_failed

    view = View(replayed)
    say(f"{replayed.folder.path}: {view.study.title}")
    if replayed.grid.imported:
        say("Imported outcomes, with no exchanges behind them.")
    if not replayed.complete:
        say(f"PARTIAL, so nothing is ranked: {replayed.progress()}.")
    say()
    rows = with_wrong_and_failed([row for place in view.featured for row in view.first_runs(place)])
    names = ["model", *varying(rows, "task_set", "padding"), "n", "accuracy", "accuracy_interval"]
    say_table(rows, [*names, "failed", "auroc", "ece", "cost_per_1k_usd", "latency_median_s"])
    for warning in view.rows("warnings"):
        say(f"Warning ({warning['kind']}): {warning['text']}")


def tell_corrections(replayed: "Replayed") -> None:
    if replayed.corrections:
        tell(
            f"{replayed.folder.path}: the seal and requests hold, but this release corrects "
            f"{counted(len(replayed.corrections), 'figure')}. toolkit {replayed.scored_by} "
            "gives the stored ones." + "".join(f"\n  {line}" for line in replayed.corrections)
        )
