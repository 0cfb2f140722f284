"""init, export and report."""

import shlex
from pathlib import Path
from typing import Any

import click

from toolkit.cli import arguments
from toolkit.cli.arguments import PATH
from toolkit.cli.output import say, tell, tell_next, warn
from toolkit.cli.overwriting import write_output
from toolkit.errors import BadInput, counted


@click.command()
@click.argument("folder", metavar="DIR", type=PATH)
@click.option(
    "--study", metavar="NAME", help="A study that comes with toolkit, such as medqa or context-rot."
)
@click.option("--from", "source", type=PATH, metavar="FILE", help="Your own examples, or traffic.")
@click.option("--text", metavar="COLUMNS", help="With --from: the column of texts, or several.")
@click.option(
    "--label",
    "labels",
    multiple=True,
    metavar="COLUMN",
    help="With --from: the column of right answers. Repeat it to ask several questions.",
)
@click.option(
    "--question",
    "questions",
    multiple=True,
    metavar="TEXT",
    help="With --from: what to ask of each text, once for each --label.",
)
@click.option(
    "--cluster",
    metavar="COLUMN",
    help="With --from: the column that names each item's source, such as a conversation.",
)
@click.option("--options", metavar="COLUMNS", help="With --from: the columns of options.")
@click.option(
    "--label-is",
    type=click.Choice(["text", "letter", "index", "number"]),
    help="With --from: how a label names its option. An index is from 0, and a number from 1.",
)
@click.option("--header", metavar="NAMES", help="With --from: names for a file with no header.")
@click.option("--encoding", metavar="NAME", help="With --from: the encoding, if you know it.")
@click.option("--unlabelled", is_flag=True, help="With --from: labels may be missing.")
@click.option("--private", is_flag=True, help="Keep the data out of git and out of the site.")
def init(
    folder: Path, study: str | None, source: Path | None, private: bool, **columns: Any
) -> None:
    """Start a project: the demo, a published study, or your own file.

    \b
    Example:
      toolkit init my-study --from tickets.xlsx --private
    """
    from toolkit.starter.from_file import Hints, propose_study
    from toolkit.starter.from_traffic import propose_from_traffic
    from toolkit.starter.project import Proposal, is_free, shipped_study, write_project
    from toolkit.starter.traffic import read_traffic

    if (study and source) or (any(columns.values()) and not source):
        raise BadInput("Give --study or --from. Only --from takes flags about columns.")
    traffic = read_traffic(source) if source and not any(columns.values()) else None
    proposal: Proposal | None
    if source and traffic is not None:
        proposal = propose_from_traffic(source, traffic)
    else:
        proposal = propose_study(source, Hints(**columns)) if source else None
    tasks = proposal.files if proposal else shipped_study(study or "demo")
    write_project(folder, tasks, private=private)
    for note in proposal.notes if proposal else ():
        say(note)
    if traffic and not private:
        say("Real traffic may be confidential. --private keeps it out of git and off the site.")
    study_file = next(name for name in tasks if name.endswith(".toml"))
    record = f"toolkit record tasks/{study_file}"
    steps = [record, "mkdocs serve"] if is_free(tasks[study_file]) else [f"{record} --dry-run"]
    steps.insert(0, f"cd {shlex.quote(str(folder))}")
    say("\n  ".join(["Next:", *steps]))


@click.command()
@arguments.recording
@click.option(
    "--format",
    "kind",
    required=True,
    type=click.Choice(["outcomes", "tables", "vcr"]),
    help="What to write.",
)
@click.option("--out", required=True, type=PATH, help="A file, or for tables a folder.")
@arguments.cassettes
def export(recording: Path, kind: str, out: Path, cassettes: Path) -> None:
    """Write outcomes, tables or a vcrpy cassette.

    Outcomes are CSV, or JSON Lines if --out ends in .jsonl. Tables are CSV and LaTeX.

    \b
    Example:
      toolkit export cassettes/demo --format tables --out build/tables
    """
    from toolkit.fixtures.stored import playable
    from toolkit.fixtures.translation import stock_yaml
    from toolkit.interchange.export import export_outcomes, export_tables

    replayed = arguments.replayed(recording, cassettes)
    if kind == "vcr":
        files = {
            out: b"# Written by toolkit export.\n" + stock_yaml(playable(replayed.folder.path))
        }
    else:
        files = (export_tables if kind == "tables" else export_outcomes)(replayed, out)
    write_output(files)
    tell(f"Wrote {out}.")
    replayed.require_complete()
    command = f"toolkit replay {{}} --expect {replayed.digest}"
    tell_next(command, "lets a reader check where this came from", replayed.folder.path)


@click.command()
@click.option(
    "--out", required=True, type=PATH, metavar="DIR", help="Your site builder's source folder."
)
@click.option("--private", is_flag=True, help="Leave out item texts and raw replies.")
@click.option(
    "--cassettes", type=PATH, metavar="DIR", help="Where recordings live; else as mkdocs.yml says."
)
def report(out: Path, private: bool, cassettes: Path | None) -> None:
    """Write the site's pages and plots, for any site builder.

    \b
    Example:
      toolkit report --out build/pages
    """
    from toolkit.report.project import read_project
    from toolkit.report.standalone import write_report

    project = read_project(cassettes, private=private)
    written = counted(write_report(project, out, warn), "file")
    if project.private_by:
        tell(
            f"Wrote {written}. They are private, as {project.private_by} asks: they hold no texts."
        )
    else:
        tell(f"Wrote {written}. They are public: they hold every item's text and every reply.")
    tell(
        f"Next: build that folder with your site builder. Start at {out / 'studies' / 'index.md'}."
    )
