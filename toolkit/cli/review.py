"""`toolkit show` and `toolkit diff`, for a study's recordings and for a test's cassettes."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from toolkit.cli import arguments
from toolkit.cli.arguments import PATH
from toolkit.cli.output import (
    MAX_ROWS_SHOWN,
    say,
    say_json,
    say_sentences,
    say_table,
    tell_next,
    warn,
)
from toolkit.errors import BadInput, CheckFailed, counted

if TYPE_CHECKING:
    from toolkit.advice.drift import Diff
    from toolkit.fixtures.review import Review
    from toolkit.scores.columns import Row


@click.command()
@arguments.recording
@click.argument("item", required=False)
@arguments.one_model
@arguments.cassettes
def show(recording: Path, item: str | None, model: str | None, cassettes: Path) -> None:
    """Print the requests and replies for one item, or all of a cassette's.

    ITEM is an id, or TASK_SET/ID. A .jsonl cassette needs none.

    \b
    Example:
      toolkit show cassettes/demo 007 --model minilm
      toolkit show tests/cassettes/test_app/test_refund.jsonl
    """
    from toolkit.cassette.folder import Folder
    from toolkit.cassette.versions import find_recording

    if _is_a_cassette(recording):
        from toolkit.fixtures.transcript import transcript as cassette_transcript

        if item is not None or model is not None:
            raise BadInput(f"{recording}: a cassette is shown whole. Leave out ITEM and --model.")
        review = _read_cassette(recording)
        for line in cassette_transcript(review.exchanges, review.unreadable):
            say(line)
        return
    from toolkit.report.transcript import transcript
    from toolkit.study.tuning import held_out_items

    folder = Folder(find_recording(recording, cassettes))
    if item is None:
        raise BadInput(f"{recording}: name an item too, such as {folder.items[0].id}.")
    if any(
        item in (item_id, f"{task_set}/{item_id}")
        for task_set, item_id in held_out_items(folder.items, folder.study)
    ):
        warn(f"{item} is held out. A wording that you fit to it will look better than it is.")
    for line in transcript(folder, item, model):
        say(line)


@click.command()
@click.argument("old", type=PATH)
@click.argument("new", type=PATH)
@arguments.as_json
@click.option("--markdown", is_flag=True, help="Print Markdown, for a pull request.")
@arguments.cassettes
def diff(old: Path, new: Path, as_json: bool, markdown: bool, cassettes: Path) -> None:
    """Show what changed between two recordings, or two .jsonl cassettes.

    For recordings, it exits 1 on a significant loss of accuracy, or rise in the error of a score.

    \b
    Example:
      toolkit diff cassettes/demo/v1 cassettes/demo/v2
      toolkit diff old.jsonl new.jsonl --markdown
    """
    if as_json and markdown:
        raise BadInput("Give --json or --markdown, not both.")
    if _is_a_cassette(old) or _is_a_cassette(new):
        _diff_cassettes(old, new, as_json=as_json, markdown=markdown)
        return
    from toolkit.advice.drift import compare_recordings

    before, after = arguments.replayed(old, cassettes), arguments.replayed(new, cassettes)
    before.require_complete()
    after.require_complete()
    tables = compare_recordings(before, after)
    held_out = after.grid.held_out
    flips = [row for row in tables.flips if (row.task_set, row.item_id) not in held_out]
    if as_json:
        say_json(after, tables, old=str(before.folder.path))
    else:
        _say_drift(tables, flips, markdown=markdown)
    tables.require_overlap(old, new)
    if losses := tables.regressions:
        problem = (
            "accuracy fell"
            if all(row.mae_change is None for row in losses)
            else "answers got worse"
        )
        raise CheckFailed(f"{problem} significantly in {counted(len(losses), 'row')}.")
    if flips and not (as_json or after.folder.manifest.is_import):
        first = f"{flips[0].task_set}/{flips[0].item_id}"
        tell_next("toolkit show {} {}", "prints an answer that changed", after.folder.path, first)


def _say_drift(tables: "Diff", flips: Sequence["Row"], *, markdown: bool) -> None:
    from toolkit.report.sentences.movement import diff_columns, drift_sentences

    sentences = drift_sentences(tables) + [f"Changed: {row.change}" for row in tables.changes]
    if markdown:
        say("\n".join(f"- {_escaped(sentence)}" for sentence in sentences))
    else:
        say_sentences(sentences)
    say()
    columns, table = diff_columns(tables), _say_markdown_table if markdown else say_table
    table(tables.drift, columns["drift"])
    table([row for row in tables.shifts if row.old != row.new], columns["shifts"])
    table(flips, columns["flips"])
    if unlisted := len(tables.flips) - len(flips):
        say(
            f"Held-out items have {counted(unlisted, 'changed answer')}, which only --json lists.\n"
        )
    if tables.relabelled:
        say("Relabelled:\n" if markdown else "Relabelled:")
        table(tables.relabelled, columns["relabelled"])


def _say_markdown_table(rows: Sequence["Row"], names: str) -> None:
    from toolkit.report.cells import cell_text, chosen_columns

    if not rows:
        return
    columns = chosen_columns(rows, names)
    lines = [[column.heading for column in columns.values()], ["---"] * len(columns)]
    lines += [[_escaped(cell_text(row, name)) for name in columns] for row in rows[:MAX_ROWS_SHOWN]]
    say("".join(f"| {' | '.join(cells)} |\n" for cells in lines))
    if len(rows) > MAX_ROWS_SHOWN:
        say(f"... and {len(rows) - MAX_ROWS_SHOWN:,} more rows, which --json and the site give.\n")


def _escaped(text: str) -> str:
    """Return someone else's text on one line, with no character that Markdown would act on."""
    return re.sub(r"[\\`*_\[\]<>|&~#$@!]", r"\\\g<0>", " ".join(text.split()))


def _diff_cassettes(old: Path, new: Path, *, as_json: bool, markdown: bool) -> None:
    from toolkit.fixtures.comparison import as_markdown, as_plain_text, compare_cassettes

    changes = compare_cassettes(_read_cassette(old).exchanges, _read_cassette(new).exchanges)
    if as_json:
        calls = [change._asdict() for change in changes]
        click.echo(json.dumps({"old": str(old), "new": str(new), "calls": calls}))
        return
    for line in (as_markdown if markdown else as_plain_text)(changes):
        say(line)


def _is_a_cassette(path: Path) -> bool:
    return path.suffix == ".jsonl" and not path.is_dir()


def _read_cassette(path: Path) -> "Review":
    from toolkit.fixtures.review import read_for_review

    if not _is_a_cassette(path):
        raise BadInput(f"{path}: this is no .jsonl file. Give two cassettes, or two recordings.")
    if not path.exists():
        raise BadInput(f"{path}: there is no such file. Check the path.")
    review = read_for_review(path)
    for warning in review.warnings:
        warn(warning)
    return review
