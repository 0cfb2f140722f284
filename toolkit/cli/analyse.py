"""recommend, diff and check."""

from pathlib import Path

import click

from toolkit.cli import arguments
from toolkit.cli.arguments import FRACTION, PATH
from toolkit.cli.output import say, say_json, say_sentences, say_table
from toolkit.errors import BadInput, CheckFailed, counted


@click.command()
@arguments.recording
@click.option("--max-error", type=FRACTION, metavar="P", help="The error that you accept; 0.05.")
@click.option("--baseline", metavar="MODEL", help="The model to fall back on; the most accurate.")
@click.option("--margin", type=FRACTION, metavar="P", help="The loss that you accept; 0.02.")
@arguments.as_json
@arguments.cassettes
def recommend(recording: Path, as_json: bool, cassettes: Path, **given: float | str | None) -> None:
    """Find safe confidence thresholds, and cascades.

    The defaults can be set in the study, under [recommend].

    \b
    Example:
      toolkit recommend cassettes/demo --max-error 0.1
    """
    from toolkit.advice.recommend import recommend_for
    from toolkit.report.sentences.advice import CASCADE_COLUMNS, THRESHOLD_COLUMNS, advice_sentences
    from toolkit.report.view import View

    replayed = arguments.replayed(recording, cassettes)
    replayed.require_complete()
    if baseline := given["baseline"]:
        replayed.folder.model(str(baseline))
    tables = recommend_for(
        replayed.grid, {key: value for key, value in given.items() if value is not None}
    )
    if as_json:
        say_json(replayed, tables)
        return
    view = View(replayed)
    for place in (place for place in view.featured if place.among(tables.thresholds)):
        say(f"On {view.name(place)}:")
        say_sentences(advice_sentences(tables, place))
        say()
    say_table(tables.thresholds, THRESHOLD_COLUMNS)
    say_table(tables.cascades, CASCADE_COLUMNS)
    if len(view.models) == 1:
        say("To try a cascade, add the model that you want to replace, and record again.")


@click.command()
@click.argument("old", type=PATH)
@click.argument("new", type=PATH)
@arguments.as_json
@arguments.cassettes
def diff(old: Path, new: Path, as_json: bool, cassettes: Path) -> None:
    """Show what changed between two recordings.

    Exits 1 on a significant loss of accuracy, or rise in the error of a score.

    \b
    Example:
      toolkit diff cassettes/demo/v1 cassettes/demo/v2
    """
    from toolkit.advice.drift import compare_recordings
    from toolkit.report.sentences.movement import diff_columns, drift_sentences

    before, after = arguments.replayed(old, cassettes), arguments.replayed(new, cassettes)
    before.require_complete()
    after.require_complete()
    tables = compare_recordings(before, after)
    if as_json:
        say_json(after, tables, old=str(before.folder.path))
    else:
        say_sentences(drift_sentences(tables) + [f"Changed: {r.change}" for r in tables.changes])
        say()
        columns = diff_columns(tables)
        say_table(tables.drift, columns["drift"])
        say_table(tables.shifts, columns["shifts"])
        say_table(tables.flips, columns["flips"])
        if tables.relabelled:
            say("Relabelled:")
            say_table(tables.relabelled, columns["relabelled"])
    if not tables.drift:
        raise BadInput(
            f"{old} and {new} have nothing to compare. Give two recordings that asked "
            "one model the same items."
        )
    if losses := tables.regressions:
        what = (
            "accuracy fell"
            if all(row.mae_change is None for row in losses)
            else "answers got worse"
        )
        raise CheckFailed(f"{what} significantly in {counted(len(losses), 'row')}.")


@click.command()
@arguments.recording
@click.option(
    "--require",
    "requirements",
    multiple=True,
    required=True,
    metavar="'COLUMN >= X'",
    help="A condition on a column of results or ordinal. Repeatable.",
)
@arguments.one_model
@click.option("--task-set", metavar="NAME", help="Only this task set or pool.")
@click.option("--question", metavar="NAME", help="Only this question, or all for whole items.")
@click.option("--padding", metavar="N", help="Only this padding, or full or all.")
@arguments.one_run
@arguments.cassettes
def check(
    recording: Path, requirements: tuple[str, ...], cassettes: Path, **filters: object
) -> None:
    """Replay, then hold every matching row to a requirement.

    Provider errors count as wrong, even where the study leaves them out. In a score, any
    failure counts as the level farthest from the right one.

    \b
    Example:
      toolkit check cassettes/demo --require 'accuracy_low >= 0.3'
    """
    from toolkit.advice.gate import check_requirements

    given = {column: value for column, value in filters.items() if value is not None}
    checks = list(check_requirements(arguments.replayed(recording, cassettes), requirements, given))
    for row, requirement, value, passed in checks:
        question = f", question {row.question}" if row.question else ""
        place = f"{row.model}, {row.task_set}{question}, padding {row.padding}, run {row.run}"
        found = "undefined" if value is None else repr(value)
        say(f"{'pass' if passed else 'FAIL'}  {requirement}  ({found}; {place})")
    if failed := sum(not one.passed for one in checks):
        raise CheckFailed(f"{failed:,} of {counted(len(checks), 'check')} failed.")
