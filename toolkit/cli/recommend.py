"""`toolkit recommend`: print a verdict, a guard or thresholds, and write the policy."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from toolkit.cli import arguments
from toolkit.cli.arguments import FRACTION, PATH
from toolkit.cli.output import say, say_json, say_sentences, say_table, tell, tell_next, wrapped
from toolkit.cli.overwriting import write_output
from toolkit.errors import BadInput

if TYPE_CHECKING:
    from toolkit.advice.recommend import Advised
    from toolkit.report.sentences.advice import Passage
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
    help="Find thresholds above which the error is at most this (default 0.05).",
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
    **flags: object,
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
    from toolkit.report.view import View

    if markdown and as_json:
        raise BadInput("Choose one of --markdown and --json.")
    overrides = {key: value for key, value in flags.items() if value is not None}
    advised = recommend_for(arguments.replayed(recording, cassettes), overrides)
    view = View(advised.replayed)
    if as_json:
        say_json(
            advised.replayed, advised.tables, verdict=advice_sections(view, advised)[0].sentences[0]
        )
    elif markdown:
        say(advice_markdown(view, advice_sections(view, advised)))
    else:
        _say_advice(view, advised, overrides)
    if out:
        _write_policy(advised, out)
    elif not as_json:
        _suggest_next(advised)


def _say_advice(view: "View", advised: "Advised", overrides: dict[str, object]) -> None:
    """Print the leading advice, and any other kind only if one of its settings was given."""
    from toolkit.advice.policy import policy_row
    from toolkit.report.sentences.advice import NOT_CONFIDENCE, advice_sections
    from toolkit.scores.promises.verdicts import VerdictRow

    # The study's own baseline asks for a verdict, unless the command asks for a guard.
    has_baseline = advised.settings.baseline and "positive" not in overrides
    is_wanted = {
        "Verdict": has_baseline or overrides.keys() & {"baseline", "margin", "volume"},
        "Thresholds": advised.wants_a_threshold,
    }
    leading, *others = advice_sections(view, advised)
    sections = [leading, *(section for section in others if is_wanted[section.title])]
    for section in sections:
        say(wrapped(section.sentences.pop(0)) if section is leading else f"{section.title}:")
        say_sentences(section.sentences)
        say()
        _say_rows_asked_about(section, advised)
    if len({row.task_set for section in sections for row in section.rows}) > 1:
        say("For other task sets, give --task-set. --json and the site have every row.")
    row = policy_row(advised)
    if row and not (isinstance(row, VerdictRow) and row.verdict == "replace"):
        say(NOT_CONFIDENCE)
    if len(view.models) == 1 and not (advised.settings.positive or advised.wants_a_threshold):
        say("For a verdict, add the model that you want to replace, and record again.")


def _say_rows_asked_about(section: "Passage", advised: "Advised") -> None:
    """Print the section's rows for the leading task set, and only the question named, if any."""
    from toolkit.scores.scopes import ScopeKey

    rows = section.rows
    if leading := advised.scope_key:
        rows = [row for row in rows if ScopeKey.of(row).whole == leading.whole]
        if advised.settings.question not in (None, "all"):
            rows = [row for row in rows if row.question == leading.question]
    if len(rows) > 1:  # The sentences have said all that a single row holds.
        names = section.columns.split()
        filled = [name for name in names if any(getattr(row, name.rstrip("?")) for row in rows)]
        say_table(rows, " ".join(filled))


def _suggest_next(advised: "Advised") -> None:
    from toolkit.advice.caveats import is_far_behind
    from toolkit.advice.policy import policy_row

    if policy_row(advised):
        tell("Next: add `--out policy.json` to write this as a rule for your application.")
    elif advised.verdict and not advised.settings.positive and is_far_behind(advised.verdict):
        command = "toolkit export {} --format mistakes --out mistakes.csv"
        tell_next(command, "shows what a better wording must mend", advised.replayed.folder.path)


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
