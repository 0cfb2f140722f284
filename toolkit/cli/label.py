"""label."""

import json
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
    required=True,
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
@click.option("--model", metavar="NAME", help="The cheap model, if not the one in the verdict.")
@click.option(
    "--baseline", metavar="NAME", help="The model to replace, if not the one in the verdict."
)
@click.option("--out", required=True, type=PATH, metavar="FILE", help="A new .csv or .xlsx file.")
@arguments.cassettes
def label(
    recording: Path, pick: int, random: int, out: Path, cassettes: Path, **given: str | None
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
    if out.exists():
        raise BadInput(f"{out}: it is there already, and may hold labels. Choose another --out.")
    refuse_inside_a_recording(out)
    overrides = {key: value for key, value in given.items() if value is not None}
    advised = recommend_for(arguments.replayed(recording, cassettes), overrides)
    picked, grid = pick_items(advised, pick, random), advised.replayed.grid
    if picked.in_vain:
        say(
            "No disagreement is picked, since no label could change the verdict. toolkit "
            "recommend says what it rests on, and --random draws items for accuracy."
        )
    if not (items := picked.items):
        say(
            "No sheet is written."
            if picked.in_vain
            else "Nothing is left to label, so no sheet is written."
        )
        return
    write_files({out: sheet_bytes(picked, grid.items, workbook=out.suffix.lower() == ".xlsx")})

    parts = [f"{len(picked.random):,} drawn at random"] if random else []
    if verdict := picked.verdict:
        left = f" ({picked.still_open:,} more are left)" if picked.still_open else ""
        pair = f"{verdict.model} and {verdict.baseline}"
        parts.insert(0, f"{len(picked.disputed):,} on which {pair} disagree{left}")
    say(f"Wrote {counted(len(items), 'item')} to {out}: {', and '.join(parts)}.")
    for heading, question in shared_questions(items, grid.items).items():
        under = "" if heading == "label" else f" under {heading}"
        say(f"The labels{under} are {listed(question.options, 30)}.")
    say("Have it filled in from the top, and keep it beside the study file.")
    task_sets = {item.task_set for item in items}
    for task in (task for task in grid.study.tasks if task.name in task_sets):
        names = list(dict.fromkeys([*sheet_names(task), out.name]))
        value = json.dumps(names if names[1:] else out.name, ensure_ascii=False)
        say(f"Give the task set {task.name} labels = {value}.")
    is_import = advised.replayed.folder.manifest.is_import
    say(
        "Next: import again with --study."
        if is_import
        else "Next: record again, which asks nothing."
    )
