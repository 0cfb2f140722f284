"""`toolkit label`: write a sheet of items to label."""

import json
import re
from functools import partial
from pathlib import Path

import click

from toolkit.cli import arguments
from toolkit.cli.arguments import PATH
from toolkit.cli.output import say
from toolkit.cli.overwriting import refuse_inside_a_recording
from toolkit.errors import BadInput, counted, listed


@click.command()
@arguments.recording
@click.option(
    "--pick",
    default=0,
    type=click.IntRange(0),
    metavar="N",
    help="How many items to take on which the two models disagree.",
)
@click.option(
    "--random",
    default=0,
    type=click.IntRange(0),
    metavar="K",
    help="How many more to draw at random, for accuracy.",
)
@click.option(
    "--rater",
    "raters",
    multiple=True,
    metavar="NAME",
    help="Write this rater a sheet of their own. Repeatable.",
)
@click.option("--model", metavar="NAME", help="The cheap model, if not the one in the verdict.")
@click.option(
    "--baseline", metavar="NAME", help="The model to replace, if not the one in the verdict."
)
@click.option("--out", required=True, type=PATH, metavar="FILE", help="A new .csv or .xlsx file.")
@arguments.cassettes
def label(
    recording: Path,
    pick: int,
    random: int,
    raters: tuple[str, ...],
    out: Path,
    cassettes: Path,
    **flags: str | None,
) -> None:
    """Write the items most worth labelling to a sheet.

    \b
    Example:
      toolkit label cassettes/traffic --pick 150 --out tasks/labels.xlsx
    """
    from toolkit.advice.picking import pick_items
    from toolkit.advice.recommend import recommend_for
    from toolkit.interchange.label_sheet import shared_questions, sheet_bytes
    from toolkit.tasks.build import sheet_names
    from toolkit.textfile import write_files

    if out.suffix.lower() not in (".csv", ".xlsx"):
        raise BadInput(f"{out}: a sheet is a .csv or .xlsx file. Choose another --out.")
    if not (pick or random):
        raise BadInput("Say how many items to label, as in --pick 150 or --random 100.")
    paths = _sheet_paths(out, raters)
    for path in filter(Path.exists, paths.values()):
        raise BadInput(f"{path}: it is there already, and may hold labels. Choose another --out.")
    refuse_inside_a_recording(out)
    overrides = {key: value for key, value in flags.items() if value is not None}
    advised = recommend_for(arguments.replayed(recording, cassettes), overrides)
    picked, grid = pick_items(advised, pick, random, paths if raters else ()), advised.replayed.grid
    if picked.labels_cannot_help:
        say(
            "No disagreement is picked, since no label could change the verdict. toolkit "
            "recommend says what it rests on, and --random draws items for accuracy."
        )
    if not (items := picked.items):
        say(
            "No sheet is written."
            if picked.labels_cannot_help
            else "Nothing is left to label, so no sheet is written."
        )
        return
    sheet = partial(sheet_bytes, picked, grid.items, workbook=out.suffix.lower() == ".xlsx")
    write_files({path: sheet(rater=rater) for rater, path in paths.items()})

    files = listed(paths.values(), 30)
    parts = [f"{len(picked.random):,} drawn at random"] if random else []
    if verdict := picked.verdict:
        left = f" ({picked.still_open:,} more are left)" if picked.still_open else ""
        pair = f"{verdict.model} and {verdict.baseline}"
        parts.insert(0, f"{len(picked.disputed):,} on which {pair} disagree{left}")
    say(f"Wrote {counted(len(items), 'item')} to {files}: {', and '.join(parts)}.")
    for heading, question in shared_questions(items, grid.items).items():
        under = "" if heading == "label" else f" under {heading}"
        say(f"The labels{under} are {listed(question.options, 30)}.")
    if raters:
        say("Have each rater fill theirs in alone, from the top. Keep them beside the study file.")
    else:
        say("Have it filled in from the top, and keep it beside the study file.")
    task_sets = {item.task_set for item in items}
    for task in (task for task in grid.study.tasks if task.name in task_sets):
        names = list(dict.fromkeys([*sheet_names(task), *(path.name for path in paths.values())]))
        value = json.dumps(names if names[1:] else names[0], ensure_ascii=False)
        say(f"Give the task set {task.name} labels = {value}.")
    is_import = advised.replayed.folder.manifest.is_import
    say(
        "Next: import again with --study."
        if is_import
        else "Next: record again, which asks nothing."
    )


def _sheet_paths(out: Path, raters: tuple[str, ...]) -> dict[str, Path]:
    """Return each rater's file. With no raters there is one, under an empty name."""
    from toolkit.readers.tables import column_key

    for rater in (rater for rater in raters if not re.fullmatch(r"\w[\w .-]{0,59}", rater)):
        raise BadInput(f"--rater: {rater!r} can't go in a file's name. Use letters and digits.")
    names = list(map(column_key, raters))
    if len(set(names)) < len(names):
        raise BadInput("--rater: two raters have the same name. Give each their own.")
    return {name: out.with_stem(f"{out.stem}-{name}") for name in names} or {"": out}
