"""Files of outcomes, ours and other harnesses', as one set of items and runs."""

from collections.abc import Sequence
from pathlib import Path

from toolkit.errors import BadInput, listed
from toolkit.interchange.harnesses.files import read_harness_file
from toolkit.interchange.harnesses.outcomes import outcomes_of, scoring_for
from toolkit.interchange.harnesses.sample import LoggedItem
from toolkit.interchange.options import Warn
from toolkit.interchange.outcome_rows import read_outcome_rows
from toolkit.scores.outcome import Run
from toolkit.study.item import Item
from toolkit.study.schema import Scoring, Study


def read_sources(
    paths: Sequence[Path], study: Study | None, warn: Warn
) -> tuple[list[Item], list[Run], Scoring]:
    tables: list[Path] = []
    samples: list[LoggedItem] = []
    for path in dict.fromkeys(paths):
        if (found := read_harness_file(path, warn)) is None:
            tables.append(path)
        elif not found and not any(_is_samples_of(other, path) for other in paths):
            raise BadInput(
                f"{path}: this is lm-eval's summary, which holds no answers. Import the samples "
                "files that --log_samples writes beside it."
            )
        samples += found or ()
    declared = study or Study(title="")
    scoring = scoring_for(samples, study.scoring if study else None, warn)
    items, runs = outcomes_of(samples, declared, warn)
    if not tables:
        return items, runs, scoring

    table_items, table_runs = read_outcome_rows(tables, declared, warn)
    if both := sorted({i.task_set for i in items} & {i.task_set for i in table_items}):
        raise BadInput(
            f"{listed(tables)}: a harness's file has the task set {both[0]!r} too, and a table has "
            "no texts to show that their items are the same. Import that file alone, export its "
            "outcomes, and import the two tables."
        )
    if study is None and scoring.left_out and any(map(_has_provider_error, table_runs)):
        warn(f"{listed(tables)}: provider errors are left out of accuracy, as Inspect leaves them.")
    merged: dict[tuple[str, int], Run] = {}
    for run in table_runs + runs:
        merged.setdefault((run.model, run.number), run).outcomes |= run.outcomes
    return table_items + items, list(merged.values()), scoring


def _is_samples_of(path: Path, summary: Path) -> bool:
    return (
        path.parent == summary.parent
        and path.stem.endswith(summary.stem.removeprefix("results"))
        and path != summary
    )


def _has_provider_error(run: Run) -> bool:
    return any(a.status == "provider_error" for o in run.outcomes.values() for a in o.answers)
