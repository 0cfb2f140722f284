"""`toolkit record` and `toolkit replay`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from toolkit.cli import arguments
from toolkit.cli.arguments import PATH
from toolkit.cli.output import (
    report_sealed,
    say,
    say_json,
    say_results,
    say_table,
    tell,
    tell_corrections,
    tell_error,
    warn,
)
from toolkit.errors import BadInput, ToolkitError, counted, listed

if TYPE_CHECKING:
    from toolkit.recorder.flags import RecordFlags


@click.command()
@click.argument("study", type=PATH)
@click.option(
    "--model", "models", multiple=True, metavar="NAME", help="Only this model. Repeatable."
)
@click.option("--limit", type=int, metavar="N", help="Only the first N items of each task set.")
@click.option("--tuning", is_flag=True, help="Only the tuning items, set against the last wording.")
@click.option(
    "--budget",
    "budget_usd",
    type=float,
    metavar="USD",
    help="The most that this version may spend.",
)
@click.option("--concurrency", type=int, metavar="N", help="Requests in flight for each model.")
@click.option(
    "--dry-run", is_flag=True, help="Show requests, cost and keys. Send and write nothing."
)
@click.option("--new", is_flag=True, help="Ask everything again, in the next version.")
@click.option(
    "--retry-errors", is_flag=True, help="Ask provider errors again, in the next version."
)
@click.option(
    "--accept-errors", is_flag=True, help="Score failures without checking whose fault they are."
)
@arguments.cassettes
def record(study: Path, dry_run: bool, **options: Any) -> None:
    """Run a study live, and keep every exchange.

    Running it again resumes. After a change to the study, only what is new is asked.

    \b
    Example:
      toolkit record tasks/demo.toml --limit 20 --budget 0.50
    """
    from toolkit.cli.progress import Progress
    from toolkit.cli.tuning import say_tuning
    from toolkit.recorder.faults import explain_failures
    from toolkit.recorder.flags import RecordFlags
    from toolkit.recorder.live import record_study

    flags = RecordFlags(**options)
    if dry_run:
        _dry_run(study, flags)
        return
    with Progress() as progress:
        replayed = record_study(study, flags, progress)
    if not flags.tuning:
        say_results(replayed)
    for sentence in explain_failures(replayed):
        warn(sentence)
    tell_corrections(replayed)
    if flags.tuning:
        say_tuning(replayed, study)
    elif replayed.complete:
        report_sealed(replayed)
    else:
        tell("Record again without --model or --limit to finish it.")


def _dry_run(study: Path, flags: "RecordFlags") -> None:
    from toolkit.cli.progress import Progress, tell_version
    from toolkit.cli.tuning import tell_what_was_seen
    from toolkit.recorder.dry_run import dry_run
    from toolkit.report.numbers import significant

    version, estimates = dry_run(study, flags, Progress())
    tell("Dry run: nothing is sent or written.")
    tell_version(version)
    tell_what_was_seen(version)
    say_table(estimates, "model requests reused input_tokens cost_usd host key")
    unpriced = [estimate.model for estimate in estimates if estimate.cost_usd is None]
    cost = f"about USD {significant(sum(estimate.cost_usd or 0 for estimate in estimates))}"
    if len(unpriced) == len(estimates):
        cost = "cost unknown"
    elif unpriced:
        cost += f", plus {counted(len(unpriced), 'model')} with no price"
    requests = sum(estimate.requests for estimate in estimates)
    say(f"In all: {counted(requests, 'request')}, {cost}.")
    if unpriced:
        say(f"No price is known for {listed(unpriced, 100)}. Add price to the study file.")
    prices = version.manifest.list_prices.values()
    for source in sorted({f"{price.source}, for {price.date}" for price in prices}):
        say(f"List prices are from {source}.")
    say("Tokens are guessed from length. Retries and long reasoning cost more.")
    to_ask = [estimate for estimate in estimates if estimate.requests]
    if missing := dict.fromkeys(name for estimate in to_ask for name in estimate.missing):
        say(f"Missing from the environment and .env: {', '.join(missing)}")
    for estimate in (estimate for estimate in estimates if estimate.code):
        say(f"{estimate.model} would run the Python code {estimate.code}.")
    say(f"Design: {version.manifest.design.sha256}")
    if version.latest:
        say("Some outcomes are recorded already, so say that if you register this hash.")
    else:
        say("To register the study, post that hash before you record. replay --expect takes it.")
    for estimate in estimates:
        say(f"\nA request to {estimate.model}:\n{estimate.request}")
    if to_ask:
        tell("Next: give `--limit 5 --budget 1` in place of `--dry-run`, to try each model.")


@click.command()
@click.argument("recordings", nargs=-1, type=PATH)
@click.option(
    "--expect", metavar="HASH", help="Fail unless this is the digest, or the hash of the design."
)
@arguments.as_json
@arguments.cassettes
def replay(
    recordings: tuple[Path, ...], expect: str | None, as_json: bool, cassettes: Path
) -> None:
    """Check recordings and rescore them, offline.

    A recording is a version's folder, a study's folder for its latest version, or an archive.
    With none given, all are replayed.

    \b
    Example:
      toolkit replay cassettes/demo/v1 --json
    """
    from toolkit.cassette.versions import all_recordings, versions
    from toolkit.replayer.replayed import without_cycle_collection

    if not (paths := recordings or all_recordings(cassettes)):
        raise BadInput(f"{cassettes}: there are no recordings. Make one with toolkit record.")
    exit_codes = []
    for path in paths:
        try:
            superseded = not recordings and path != versions(path.parent)[-1]
            with without_cycle_collection():
                _replay_one(path, cassettes, expect, as_json, superseded=superseded)
        except ToolkitError as error:
            tell_error(error)
            exit_codes.append(error.exit_code)
    raise SystemExit(min(exit_codes, default=0))


def _replay_one(
    path: Path, cassettes: Path, expect: str | None, as_json: bool, *, superseded: bool
) -> None:
    replayed = arguments.replayed(path, cassettes, every_figure=True)
    if expect is not None:
        replayed.require_digest(expect)
    if as_json:
        say_json(replayed, replayed.tables, reproduced=replayed.reproduced)
    else:
        say_results(replayed)
        if expect and (design := replayed.folder.manifest.design.sha256) in expect.lower():
            say(f"Its design is the one expected: {design}")
        if replayed.reproduced:
            say(f"Every stored figure was reproduced. Digest: {replayed.digest}\n")
    tell_corrections(replayed)
    if replayed.complete or not superseded:
        replayed.require_complete()
    else:
        tell(f"{replayed.folder.path} is partial, and a later version has taken its place.")
