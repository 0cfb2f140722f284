"""import."""

from pathlib import Path

import click

from toolkit.cli import arguments
from toolkit.cli.arguments import PATH
from toolkit.cli.output import say, say_results, warn


@click.command("import")
@click.argument("file", type=PATH)
@click.option("--name", required=True, metavar="NAME", help="The study's folder under cassettes.")
@click.option(
    "--study", type=PATH, metavar="FILE", help="Gives scoring rules, families and subsets."
)
@arguments.cassettes
def import_(file: Path, name: str, study: Path | None, cassettes: Path) -> None:
    """Make a recording of outcomes from another harness.

    FILE needs the columns model, task_set, item_id, gold and choice.

    \b
    Example:
      toolkit import outcomes.csv --name last-year
    """
    from toolkit.interchange.importing import import_outcomes

    replayed = import_outcomes(file, name, study, cassettes, warn)
    say_results(replayed)
    say(f"Sealed. Digest: {replayed.digest}")
