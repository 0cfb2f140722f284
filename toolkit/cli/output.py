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
    from toolkit.scores.columns import Row, TableGroup
    from toolkit.scores.tables import Tables

MAX_ROWS_SHOWN = 60
UNLIMITED_WIDTH = 10_000
MAX_CELL_CHARS = 100
MAX_LINE_CHARS = 1500


def _escape_controls(text: str) -> str:
    """Escape control characters, with which someone else's text could rewrite the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda char: f"\\x{ord(char[0]):02x}", text)


def say(text: str = "") -> None:
    """Print a result to standard output."""
    click.echo(_escape_controls(text))


def tell(text: str) -> None:
    """Print a message to standard error."""
    click.echo(_escape_controls(_shortened(text)), err=True)


def tell_next(command: str, does: str, *paths: object) -> None:
    """Suggest the next command. Each {} in it takes a path, quoted for the shell."""
    tell(f"Next: `{command.format(*(shlex.quote(str(path)) for path in paths))}` {does}.")


def report_sealed(replayed: "Replayed") -> None:
    """Print a sealed recording's digest, and suggest the next command."""
    say(f"Sealed. Digest: {replayed.digest}")
    if replayed.tables.verdicts or replayed.tables.risk_coverage:
        tell_next("toolkit recommend {}", "turns these results into advice", replayed.folder.path)
    else:
        tell_next("mkdocs serve", "shows the results as a site")


def warn(text: str) -> None:
    tell(f"Warning: {text}")


def _shortened(text: str) -> str:
    """Cut the middle out of very long lines, which keeps a message's opening and its fix."""
    half = MAX_LINE_CHARS // 2
    return "\n".join(
        f"{line[:half]} ... {line[-half:]}" if len(line) > MAX_LINE_CHARS else line
        for line in text.split("\n")
    )


def tell_error(error: ToolkitError) -> None:
    from toolkit.masking.shapes import without_shaped_secrets

    message = without_shaped_secrets(str(error))  # It may quote a key that was pasted in.
    tell(message if isinstance(error, Unfinished) else f"Error: {message}")


def wrapped(sentence: str, indent: str = "") -> str:
    """Wrap the text to the terminal's width. Output to a pipe or a file is not wrapped."""
    if not sys.stdout.isatty():
        return sentence
    return textwrap.fill(sentence, min(98, max(20, _output_width() - 2)), subsequent_indent=indent)


def say_sentences(sentences: Iterable[str]) -> None:
    for sentence in sentences:
        say(f"- {wrapped(sentence, '  ')}")


def say_table(rows: Sequence["Row"], names: str) -> None:
    """Print the columns `names`. Those that don't fit the terminal follow in a second block."""
    from rich.cells import cell_len
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    from toolkit.report.cells import cell_text, chosen_columns, column_blocks, is_text

    if not rows:
        return
    columns, shown = chosen_columns(rows, names), rows[:MAX_ROWS_SHOWN]
    cells = {name: [_cell(cell_text(row, name)) for row in shown] for name in columns}
    widths = {}
    for name, column in columns.items():
        heading = column.heading.split() if sys.stdout.isatty() else [column.heading]
        widths[name] = max(map(cell_len, [*heading, *cells[name]]))
    console = Console(width=UNLIMITED_WIDTH)
    keys = [name for name, column in columns.items() if column.key]
    for block in column_blocks(
        {name: width + 2 for name, width in widths.items()}, keys, _output_width() + 2
    ):
        table = Table(box=None, pad_edge=False)
        for name in block:
            justify: Literal["left", "right"] = "left" if is_text(rows[:1], name) else "right"
            table.add_column(columns[name].heading, justify=justify, width=widths[name])
        for line in zip(*(cells[name] for name in block)):
            table.add_row(*map(Text, line))
        with console.capture() as drawn:
            console.print(table)
        click.echo("".join(f"{line.rstrip()}\n" for line in drawn.get().splitlines()), nl=False)
        if len(rows) > MAX_ROWS_SHOWN:
            say(
                f"... and {len(rows) - MAX_ROWS_SHOWN:,} more rows, which --json and the site give."
            )
        say()


def _output_width() -> int:
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else UNLIMITED_WIDTH


def _cell(text: str) -> str:
    return _escape_controls(re.sub(r"[\t\n]", " ", clipped(text, MAX_CELL_CHARS)))


def say_json(replayed: "Replayed", tables: "TableGroup | Tables", **more: object) -> None:
    line = {"recording": str(replayed.folder.path), "digest": replayed.digest}
    state = {"complete": replayed.complete}
    click.echo(json.dumps(line | state | more | {"tables": tables.as_dicts()}))


def say_results(replayed: "Replayed") -> None:
    """Print a recording's main tables, as `record`, `replay` and `import` show them."""
    from toolkit.report.view import View
    from toolkit.study.item import label_counts

    view = View(replayed)
    say(f"{replayed.folder.path}: {view.study.title}")
    for sentence in view.provenance:
        say(sentence)
    if not replayed.complete:
        say(f"PARTIAL, so nothing is ranked: {replayed.progress()}.")
    for task in view.study.tasks:
        unpicked, picked = label_counts(
            item for item in replayed.grid.items if item.task_set == task.name
        )
        if task.labels or picked:
            say(
                f"{task.name} has {counted(unpicked, 'label')} drawn at random or in the task "
                f"file, and {picked:,} picked, which accuracy leaves out."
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
        [row for scope_key in view.featured for row in view.summaries(scope_key)],
        f"model task_set? question? padding? {figures} cost_per_1k_usd latency_median_s",
    )
    if not (labelled.all() or view.tables.judges):
        say_table(
            [row for scope_key in view.featured for row in scope_key.among(view.tables.agreement)],
            "a b task_set? question? padding? n agreement low",
        )
    say_table(
        [row for scope_key in view.featured for row in view.ordinal(scope_key)],
        "model task_set? question? padding? n mae mae_low within_one too_low too_high rps",
    )
    if view.positions_note:
        say(view.positions_note)
    if left_out := [
        view.name(scope_key) for scope_key in view.scope_keys if scope_key not in view.featured
    ]:
        say(f"Left out above: {listed(left_out)}. --json and the site have every row.")
    for warning in view.tables.warnings:
        say(f"Warning ({warning.kind}): {warning.text}")


def _say_unseen(view: "View") -> None:
    from toolkit.report.sentences.looks import seen_notices

    for notice in seen_notices(view.tables.looks):
        say(wrapped(notice))
    rows = [row for scope_key in view.featured for row in scope_key.among(view.tables.looks)]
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
    """List the stored figures that this release corrects, if there are any."""
    if replayed.corrections:
        tell(
            f"{replayed.folder.path}: the seal and requests hold, but this release corrects "
            f"{counted(len(replayed.corrections), 'figure')}. toolkit {replayed.scored_by} "
            "gives the stored ones." + "".join(f"\n  {line}" for line in replayed.corrections)
        )
