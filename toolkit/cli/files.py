"""`toolkit init`, `toolkit export` and `toolkit report`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from toolkit.cli import arguments
from toolkit.cli.arguments import PATH
from toolkit.cli.output import say, tell, tell_next, warn
from toolkit.cli.overwriting import write_output
from toolkit.errors import BadInput, counted, listed

if TYPE_CHECKING:
    from toolkit.replayer.replayed import Replayed


@click.command()
@click.argument("folder", metavar="DIR", type=PATH)
@click.option(
    "--study", metavar="NAME", help="A study that comes with toolkit, such as medqa or context-rot."
)
@click.option(
    "--from",
    "sources",
    multiple=True,
    type=PATH,
    metavar="FILE",
    help="Your own examples, or traffic. Repeat it for traffic in several files.",
)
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
@click.option(
    "--rater",
    "raters",
    multiple=True,
    metavar="COLUMN",
    help="With --from: the column of raters' names. Or repeat it, for each rater's labels.",
)
@click.option("--options", metavar="COLUMNS", help="With --from: the columns of options.")
@click.option(
    "--label-is",
    type=click.Choice(["text", "letter", "index", "number", "list"]),
    help="With --from: how a label names its option. An index is from 0, and a number from 1. "
    "A list names all that apply.",
)
@click.option("--header", metavar="NAMES", help="With --from: names for a file with no header.")
@click.option("--encoding", metavar="NAME", help="With --from: the encoding, if you know it.")
@click.option("--unlabelled", is_flag=True, help="With --from: labels may be missing.")
@click.option(
    "--private/--public",
    default=None,
    help="Keep the data out of git and off the site, or don't. Only traffic is private by default.",
)
def init(
    folder: Path, study: str | None, sources: tuple[Path, ...], private: bool | None, **flags: Any
) -> None:
    """Start a project: the demo, a published study, your own file or your traffic.

    \b
    Example:
      toolkit init my-study --from tickets.xlsx --private
    """
    from toolkit.starter.from_file import Hints, propose_study
    from toolkit.starter.from_traffic import propose_from_traffic
    from toolkit.starter.project import is_free, shipped_study, write_project
    from toolkit.traffic.logs import is_traffic, read_log

    if (study and sources) or (any(flags.values()) and not sources):
        raise BadInput("Give --study or --from. Only --from takes flags about columns.")
    hints, proposal = Hints(**flags), None
    log = None if hints.names_columns else read_log(sources, hints.cluster)
    if log and (hints.questions or hints.label_is):
        raise BadInput("Traffic brings its own questions. To reword them, edit the study file.")
    if log:
        proposal = propose_from_traffic(sources[0], log, hints.cluster)
    elif sources[1:]:
        raise BadInput("Only traffic can be in several files, and it takes no flags about columns.")
    elif sources:
        proposal = propose_study(sources[0], hints)
    if private is None:
        private = bool(log) or any(map(is_traffic, sources))
    tasks = proposal.files if proposal else shipped_study(study or "demo")
    write_project(folder, tasks, private=private)
    for note in proposal.notes if proposal else ():
        say(note)
    if private:
        say("The project is private: git ignores its data, and its site shows no texts.")
    elif log:
        say("The project is public: git tracks every request and reply, and its site shows them.")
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
    type=click.Choice(["outcomes", "mistakes", "tables", "archive", "vcr"]),
    help="What to write.",
)
@click.option("--out", required=True, type=PATH, help="A file, or for tables a folder.")
@click.option("--public", is_flag=True, help="Write an archive although the project is private.")
@arguments.cassettes
def export(recording: Path, kind: str, out: Path, public: bool, cassettes: Path) -> None:
    """Write outcomes, mistakes, tables, an archive or a vcrpy cassette.

    Outcomes and mistakes are CSV, or JSON Lines if --out ends in .jsonl. Mistakes leave out the
    held-out items. Tables are CSV and LaTeX, and those for a paper go in the folder paper. An
    archive is one zip file, to hand to a reviewer.

    \b
    Example:
      toolkit export cassettes/demo --format tables --out build/tables
    """
    from toolkit.cli.tuning import export_mistakes
    from toolkit.fixtures.stored import playable
    from toolkit.fixtures.translation import stock_yaml
    from toolkit.interchange.export import export_outcomes, export_tables
    from toolkit.study.mix import mixes_as_toml

    if public and kind != "archive":
        raise BadInput("Only --format archive takes --public. Remove it.")
    replayed = arguments.replayed(recording, cassettes, every_figure=kind == "archive")
    if kind == "mistakes":
        export_mistakes(replayed, out)
        return
    if kind == "archive":
        files = {out: _archive(replayed, out, public=public)}
    elif kind == "tables":
        files = export_tables(replayed, out) | _paper_tables(replayed, out / "paper")
        _warn_of_unprintable(files)
    elif kind == "vcr":
        files = {
            out: b"# Written by toolkit export.\n" + stock_yaml(playable(replayed.folder.path))
        }
    else:
        files = export_outcomes(replayed, out)
    write_output(files)
    tell(f"Wrote {out}.")
    if kind == "outcomes" and (mixes := mixes_as_toml(replayed.grid.study)):
        tell(f"It lacks the mix. To import it, give --study a file that says:\n\n{mixes}")
    replayed.require_complete()
    command = f"toolkit replay {{}} --expect {replayed.digest}"
    source = out if kind == "archive" else replayed.folder.path
    tell_next(command, "lets a reader check where this came from", source)


def _reason_for_privacy(replayed: "Replayed") -> str | None:
    """Return the setting that makes the recording private, or None if it is public."""
    from toolkit.report.project import read_project

    if replayed.folder.study.watch:  # Audits are live users' requests.
        return "The study's [watch]"
    return read_project(_cassettes_of(replayed), private=False).private_by


def _cassettes_of(replayed: "Replayed") -> Path:
    return replayed.folder.path.resolve().parent.parent


def _paper_tables(replayed: "Replayed", out: Path) -> dict[Path, bytes]:
    from toolkit.report.paper import paper_tables
    from toolkit.report.view import View

    return paper_tables(View(replayed, private=bool(_reason_for_privacy(replayed))), out)


def _warn_of_unprintable(files: dict[Path, bytes]) -> None:
    from toolkit.interchange.latex import numbered_characters

    latex = b"".join(data for path, data in files.items() if path.suffix == ".tex")
    if lacking := numbered_characters(latex.decode()):
        warn(
            f"pdfLaTeX lacks {listed(lacking)}, and prints a number such as "
            f"U+{ord(lacking[0]):04X} instead. Compile the tables with XeLaTeX or LuaLaTeX, and "
            "choose a font that has these characters."
        )


def _archive(replayed: "Replayed", out: Path, *, public: bool) -> bytes:
    """Return the archive's bytes, and warn of anything that its author should check first."""
    from toolkit.cassette.archive import SUFFIX
    from toolkit.interchange.archive import CITATION, archive_bytes, read_citation
    from toolkit.masking.shapes import shaped_secrets
    from toolkit.transport.endpoints import read_environment

    if out.suffix.lower() != SUFFIX:
        raise BadInput(f"{out}: an archive is a zip file. Give --out a name that ends in .zip.")
    if not public and (private_by := _reason_for_privacy(replayed)):
        raise BadInput(
            f"{private_by} makes this recording private, and an archive holds every text and every "
            "reply. If you may share those, add --public."
        )
    citation = read_citation(Path(CITATION))
    project = _cassettes_of(replayed).parent  # It need not be the working folder.
    folders = (Path("tasks"), project, project / "tasks")
    data = archive_bytes(replayed, citation, [read_environment(f / "study.toml") for f in folders])
    # This only warns, since a key in an item may be made up, as in a study of a guard.
    for item in replayed.folder.items:
        if shaped_secrets(item.state.searchable_text):
            warn(f"{item.key} holds what looks like a key. If it is real, don't share the archive.")
            break
    if "authors" not in citation:
        warn(f"the archive names no authors. To name them, put a {CITATION} in this folder.")
    tasks = replayed.folder.study.tasks
    if uncredited := [task.name for task in tasks if not (task.credit or task.generator)]:
        warn(f"it gives no licence for {listed(uncredited)}. Add credit to the study file.")
    return data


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
