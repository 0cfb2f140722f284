"""`toolkit watch`: test a deployed policy on audits."""

from pathlib import Path

import click

from toolkit.cli import arguments
from toolkit.cli.arguments import PATH
from toolkit.cli.output import say, say_json, say_sentences, say_table, tell_next, wrapped
from toolkit.errors import Unfinished

MAX_AUDIT_ROWS_SHOWN = 8


@click.command()
@click.argument("policy", type=PATH)
@click.argument("files", nargs=-1, required=True, type=PATH, metavar="FILE...")
@click.option(
    "--budget", "budget_usd", type=float, metavar="USD", help="The most to spend in this run."
)
@click.option("--study", type=PATH, metavar="FILE", help="The study file, if it is not in tasks/.")
@click.option(
    "--accept-errors", is_flag=True, help="Score failures without checking whose fault they are."
)
@arguments.as_json
@arguments.cassettes
def watch(
    policy: Path,
    files: tuple[Path, ...],
    budget_usd: float | None,
    study: Path | None,
    accept_errors: bool,
    as_json: bool,
    cassettes: Path,
) -> None:
    """Test a policy on random live requests, with no labels.

    Give all the files of audits so far, oldest first. Only new audits are paid for. Exits 1 on an
    alarm: the models disagree more than the policy allows, or it has stopped saving money.

    \b
    Example:
      toolkit watch policy.json audits/*.jsonl --budget 2
    """
    from toolkit.cli.progress import AuditProgress
    from toolkit.recorder.flags import RecordFlags
    from toolkit.report.sentences.watch import NO_AUDITS, watch_sentences
    from toolkit.watching.recording import watch_policy

    flags = RecordFlags(cassettes, budget_usd=budget_usd, accept_errors=accept_errors)
    with AuditProgress() as progress:
        try:
            replayed = watch_policy(policy, files, study, flags, progress)
        except Unfinished as error:
            raise Unfinished(f"{error}\nFor audits, that means to repeat this command.") from None
    tables = replayed.tables
    if not tables.watch:
        raise Unfinished(NO_AUDITS)
    opening, *details = watch_sentences(tables)
    if as_json:
        say_json(replayed, tables, answer=opening)
    else:
        say(wrapped(opening))
        say_sentences(details)
        say()
        say_table(tables.audits[-MAX_AUDIT_ROWS_SHOWN:], "file first last kept hit_rate evidence")
        tell_next("mkdocs serve", f"shows the audits over time, from {replayed.folder.path}")
    if tables.watch[0].alarm or tables.watch[0].lost_its_saving:
        raise SystemExit(1)
