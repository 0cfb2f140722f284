"""check."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from toolkit.cli import arguments
from toolkit.cli.arguments import FRACTION, PATH
from toolkit.cli.output import say, tell
from toolkit.errors import BadInput, CheckFailed, counted

if TYPE_CHECKING:
    from toolkit.replayer.replayed import Replayed


@click.command()
@arguments.recording
@click.option(
    "--require",
    "requirements",
    multiple=True,
    metavar="'COLUMN >= X'",
    help="A limit on a figure, such as accuracy_low, ece or mae_high. Repeatable.",
)
@click.option("--label", metavar="LABEL", help="Test this label's precision, recall or true rate.")
@click.option("--prevalence", type=FRACTION, metavar="P", help="That label's share in production.")
@click.option("--policy", type=PATH, metavar="FILE", help="Test a policy from recommend --out.")
@arguments.one_model
@click.option("--task-set", metavar="NAME", help="Only this task set or pool.")
@click.option("--question", metavar="NAME", help="Only this question, or all for whole items.")
@click.option("--padding", metavar="N", help="Only this padding, or full or all.")
@arguments.one_run
@arguments.cassettes
def check(
    recording: Path,
    requirements: tuple[str, ...],
    label: str | None,
    prevalence: float | None,
    policy: Path | None,
    cassettes: Path,
    **filters: object,
) -> None:
    """Test a recording against requirements or a policy.

    Exits 1 if it fails. Every failure counts as wrong, even where the study leaves it out.
    In a score, a failure counts as the level farthest from the right one.

    \b
    Example:
      toolkit check cassettes/demo --model word-counts --require 'accuracy_low >= 0.7'
    """
    from toolkit.advice.gate import assumed_share, check_requirements, is_true_rate

    if not (requirements or policy) or (label and not requirements):
        raise BadInput("Say what to check, as in --require 'accuracy >= 0.9', or give --policy.")
    if prevalence and not label:
        raise BadInput("--prevalence is the share of one label. Give that as --label.")
    given = {column: value for column, value in filters.items() if value is not None}
    replayed = arguments.replayed(recording, cassettes)
    for model in (model for model in replayed.folder.manifest.study.models if model.skip):
        checked = "only the runs that it finished are" if model.kept_runs else "it is not"
        tell(f"{model.name} was skipped, so {checked} checked.")
    lines = _policy_lines(replayed, policy, given) if policy else []
    checks = (
        check_requirements(replayed, requirements, given, label, prevalence) if requirements else ()
    )
    for row, requirement, value, passed in checks:
        question = f", question {row.question}" if row.question else ""
        place = f"{row.model}, {row.task_set}{question}, padding {row.padding}, run {row.run}"
        found = "undefined" if value is None else repr(value)
        if label:
            place = f"{label}, {place}"
            weighted = not (prevalence or is_true_rate(requirement))
            if weighted and (own := assumed_share(replayed, given, label, row)) is not None:
                place += f"; at the sample's own share of {own:.3g}, which --prevalence replaces"
        lines.append((passed, requirement, f"{found}; {place}"))
    for passed, requirement, found in lines:
        say(f"{'pass' if passed else 'FAIL'}  {requirement}  ({found})")
    if failed := sum(not passed for passed, _, _ in lines):
        raise CheckFailed(f"{failed:,} of {counted(len(lines), 'check')} failed.")
    tell("Next: to catch a change in the model, record with `--new` and run this check again.")


def _policy_lines(
    replayed: "Replayed", path: Path, filters: dict[str, object]
) -> list[tuple[bool, str, str]]:
    from toolkit.advice.policy import read_policy
    from toolkit.advice.promises import check_policy

    if other := sorted(filters.keys() - {"model", "task_set"}):
        raise BadInput(f"A policy says what it is about. Leave out --{other[0]}.")
    policy = read_policy(path)
    policy.model.name = str(filters.get("model", policy.model.name))
    policy.task_set = str(filters.get("task_set", policy.task_set))
    promises, notes = check_policy(replayed, policy)
    for note in notes:
        tell(note)
    return list(promises)
