"""`toolkit import`: make a recording from another harness's results."""

from pathlib import Path

import click

from toolkit.cli import arguments
from toolkit.cli.arguments import PATH
from toolkit.cli.output import report_sealed, say_results, warn


@click.command("import")
@click.argument("files", type=PATH, nargs=-1, required=True, metavar="FILE...")
@click.option("--name", required=True, metavar="NAME", help="The study's folder under cassettes.")
@click.option(
    "--study", type=PATH, metavar="FILE", help="A study file with scoring rules and options."
)
@arguments.cassettes
def import_(files: tuple[Path, ...], name: str, study: Path | None, cassettes: Path) -> None:
    """Make a recording of outcomes from another harness.

    Each FILE is an Inspect log, a file of lm-eval samples, promptfoo's JSON output, or a table
    with the columns model, task_set, item_id, gold and choice.

    \b
    Example:
      toolkit import outcomes.csv --name last-year
      toolkit import logs/*.eval --name medqa
    """
    from toolkit.interchange.importing import import_outcomes

    replayed = import_outcomes(files, name, study, cassettes, warn)
    say_results(replayed)
    report_sealed(replayed)
