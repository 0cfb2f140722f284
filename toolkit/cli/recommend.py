"""recommend."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from toolkit.cli import arguments
from toolkit.cli.arguments import FRACTION, PATH
from toolkit.cli.output import say, say_json, say_sentences, say_table, tell, tell_next, wrapped
from toolkit.cli.overwriting import write_output
from toolkit.errors import BadInput, listed

if TYPE_CHECKING:
    from toolkit.advice.recommend import Advised
    from toolkit.report.view import View


@click.command()
@arguments.recording
@click.option("--baseline", metavar="MODEL", help="The model that you want to replace.")
@click.option("--model", metavar="NAME", help="Advise on this model alone.")
@click.option(
    "--margin",
    type=FRACTION,
    metavar="P",
    help="The loss of accuracy that you accept (default 0.02).",
)
@click.option(
    "--max-error",
    type=FRACTION,
    metavar="P",
    help="The error that you accept above a threshold (default 0.05).",
)
@click.option(
    "--volume", type=click.IntRange(1), metavar="N", help="How many items you send in a month."
)
@click.option("--task-set", metavar="NAME", help="Advise on this task set or pool.")
@click.option("--question", metavar="NAME", help="Advise on this question.")
@click.option("--positive", metavar="LABEL", help="Find a guard that catches this label.")
@click.option(
    "--min-recall",
    type=FRACTION,
    metavar="P",
    help="The share of that label that the guard must catch.",
)
@click.option(
    "--max-false-alarms",
    type=FRACTION,
    metavar="P",
    help="The share of other items that it may block.",
)
@click.option(
    "--miss-cost", type=float, metavar="X", help="How many false alarms are as bad as one miss."
)
@click.option(
    "--prevalence", type=FRACTION, metavar="P", help="The share of that label in production."
)
@click.option("--out", type=PATH, metavar="FILE", help="Write the advice as a policy, in JSON.")
@click.option("--markdown", is_flag=True, help="Print Markdown, for a pull request.")
@arguments.as_json
@arguments.cassettes
def recommend(
    recording: Path,
    out: Path | None,
    markdown: bool,
    as_json: bool,
    cassettes: Path,
    **given: object,
) -> None:
    """Say whether a cheap model can replace yours, or be a guard.

    By default the baseline is the dearest model within the margin of the most accurate. To have
    the site give the same advice, put your settings in the study's [recommend] table.

    \b
    Example:
      toolkit recommend cassettes/demo --margin 0.03 --out policy.json
    """
    from toolkit.advice.recommend import recommend_for
    from toolkit.report.markdown import advice_markdown
    from toolkit.report.sentences.advice import advice_sections
    from toolkit.report.sentences.verdict import is_far_behind
    from toolkit.report.view import View

    if markdown and as_json:
        raise BadInput("Choose one of --markdown and --json.")
    overrides = {key: value for key, value in given.items() if value is not None}
    advised = recommend_for(arguments.replayed(recording, cassettes), overrides)
    view = View(advised.replayed)
    if as_json:
        say_json(
            advised.replayed, advised.tables, verdict=advice_sections(view, advised)[0].sentences[0]
        )
    elif markdown:
        say(advice_markdown(view, advice_sections(view, advised)))
    else:
        _say_advice(view, advised)
    if not as_json:
        _tell_how_to_keep(advised, overrides)
    if out:
        _write_policy(advised, out)
    elif advised.verdict and advised.verdict.advises_a_change and not as_json:
        tell("Next: add `--out policy.json` to write this as a rule for your application.")
    elif advised.verdict and is_far_behind(advised.verdict) and not as_json:
        command = "toolkit export {} --format mistakes --out mistakes.csv"
        tell_next(command, "shows what a better wording must mend", advised.replayed.folder.path)
    elif not as_json:
        tell_next("mkdocs serve", "lets you try other thresholds, on the page When to trust")


def _say_advice(view: "View", advised: "Advised") -> None:
    from toolkit.report.sentences.advice import NOT_CONFIDENCE, advice_sections
    from toolkit.scores.scopes import Place

    lead, left_out = advised.place, 0
    for number, section in enumerate(advice_sections(view, advised)):
        say(f"{section.title}:" if number else wrapped(section.sentences.pop(0)))
        say_sentences(section.sentences)
        say()
        rows = [row for row in section.rows if not lead or Place.of(row).whole == lead.whole]
        left_out += len(section.rows) - len(rows)
        say_table(rows, section.columns)
    if left_out:
        say("For other task sets, give --task-set. --json and the site have every row.")
    if advised.tables.cascades or any(row.n_probability for row in advised.tables.thresholds):
        say(NOT_CONFIDENCE)
    if len(view.models) == 1:
        say("For a verdict, add the model that you want to replace, and record again.")


def _tell_how_to_keep(advised: "Advised", overrides: dict[str, object]) -> None:
    import tomlkit
    from msgspec.structs import asdict

    kept, used = asdict(advised.replayed.grid.study.recommend), asdict(advised.settings)
    if changed := {key: value for key, value in overrides.items() if value != kept[key]}:
        again = "record again, which asks nothing"
        if advised.replayed.folder.manifest.is_import:
            again = "import again with --study"
        tell(f"\nTo have the site say the same, add these keys to the study file and {again}:")
        table = tomlkit.dumps({"recommend": changed}).rstrip()
        tell(table.replace("]", "]  # or the table of this name that is there already", 1))
        if dropped := [key for key, value in kept.items() if value and used[key] is None]:
            tell(f"# Remove {listed(dropped)}, since these keys rule that out.")


def _write_policy(advised: "Advised", out: Path) -> None:
    from toolkit.advice.policy import policy_for

    policy = policy_for(advised)
    write_output({out: policy.encoded()})
    tell(f"Wrote {out}, a {policy.kind} policy for {policy.model.name}.")
    if policy.audit and policy.request:
        tell(f"Have your application log a random {policy.audit.share * 100:g}% of its requests.")
        tell_next("toolkit watch {} FILE...", "tests the policy on those audits", out)
    else:
        does = "tests a later recording against it"
        tell_next("toolkit check {} --policy {}", does, advised.replayed.folder.path.parent, out)
