"""`toolkit check`: test a recording against requirements or a policy."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from toolkit.cli import arguments
from toolkit.cli.arguments import FRACTION, PATH
from toolkit.cli.output import say, tell, tell_next, wrapped
from toolkit.errors import BadInput, CheckFailed, counted, listed

if TYPE_CHECKING:
    from toolkit.advice.policy import Policy
    from toolkit.advice.policy_check import PolicyCheck
    from toolkit.replayer.replayed import Replayed

MAX_IDS_SHOWN = 20
_OPENINGS = {
    "holds": "Holds: with 95% certainty, {policy} keeps its promises on {recording}.",
    "not settled": "Not settled: {recording} shows neither that {policy} holds nor that it fails.",
    "broken": "Broken: {policy} does not keep its promises on {recording}.",
}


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

    Exits 1 if a requirement fails or the policy is broken. Every failure counts as wrong, even
    where the study leaves it out. In a score, it counts as the level farthest from the right one.

    \b
    Example:
      toolkit check cassettes/demo --model word-counts --require 'accuracy_low >= 0.7'
    """
    from toolkit.advice.gate import assumed_share, check_requirements, is_true_rate

    if not (requirements or policy) or (label and not requirements):
        raise BadInput("Say what to check, as in --require 'accuracy >= 0.9', or give --policy.")
    if prevalence and not label:
        raise BadInput("--prevalence is the share of one label. Give that as --label.")
    chosen = {column: value for column, value in filters.items() if value is not None}
    replayed = arguments.replayed(recording, cassettes)
    for model in (model for model in replayed.folder.manifest.study.models if model.skip):
        which_runs = "only the runs that it finished are" if model.kept_runs else "it is not"
        tell(f"{model.name} was skipped, so {which_runs} checked.")
    results = _check_policy(replayed, policy, chosen) if policy else []
    checks = (
        check_requirements(replayed, requirements, chosen, label, prevalence)
        if requirements
        else ()
    )
    for row, requirement, value, passed in checks:
        question = f", question {row.question}" if row.question else ""
        row_name = f"{row.model}, {row.task_set}{question}, padding {row.padding}, run {row.run}"
        found = "undefined" if value is None else repr(value)
        if label:
            row_name = f"{label}, {row_name}"
            if value is not None and not is_true_rate(requirement):
                row_name += f"; {assumed_share(replayed, chosen, label, prevalence, row)}"
        say(f"{'pass' if passed else 'FAIL'}  {requirement}  ({found}; {row_name})")
        results.append(passed)
    if failed := results.count(False):
        raise CheckFailed(f"{failed:,} of {counted(len(results), 'check')} failed.")


def _check_policy(replayed: "Replayed", path: Path, filters: dict[str, object]) -> list[bool]:
    """Print the answer and each promise. Return, for each, whether it is not broken."""
    from toolkit.advice.policy import read_policy
    from toolkit.advice.policy_check import check_policy

    if other := sorted(filters.keys() - {"model", "task_set"}):
        raise BadInput(f"A policy says what it is about. Leave out --{other[0]}.")
    policy = read_policy(path)
    policy.model.name = str(filters.get("model", policy.model.name))
    if task_set := str(filters.get("task_set", "")):
        policy.move_to(task_set)
    checked = check_policy(replayed, policy)
    say(wrapped(_OPENINGS[checked.answer].format(policy=path, recording=replayed.folder.path)))
    for answer, claim, found in checked.promises:
        say(f"{answer:<11}  {claim}  ({found})")
    if checked.mix:
        say(f"The figures are weighted to {checked.mix}.")
    for note in checked.notes:
        tell(note)
    if checked.answer == "not settled":
        _say_how_to_settle(checked, policy, replayed)
    return [promise.answer != "broken" for promise in checked.promises]


def _say_how_to_settle(checked: "PolicyCheck", policy: "Policy", replayed: "Replayed") -> None:
    from toolkit.report.sentences.sample import how_to_settle
    from toolkit.report.view import View

    recording = replayed.folder.path
    if checked.failed_calls:
        calls = counted(checked.failed_calls, "call")
        failed = (policy.baseline or policy.model).name
        say(f"{calls} failed. {how_to_settle(View(replayed), failed, failed_calls=True)}")
    if ids := checked.to_label:
        say(wrapped(f"Label {counted(len(ids), 'item')}: {listed(ids, MAX_IDS_SHOWN)}."))
        command, names = f"toolkit label {{}} --pick 0 --random {len(ids)}", []
        if policy.baseline:
            command = f"toolkit label {{}} --pick {len(ids)} --model {{}} --baseline {{}}"
            names = [policy.model.name, policy.baseline.name]
        tell_next(f"{command} --out labels.csv", "writes them to a sheet", recording, *names)
    elif not checked.failed_calls:
        say("No label is missing. Add items to the study, or the prices that it lacks.")
