"""`spend`, `served` and `failures`: what happened on the wire, over all runs."""

from collections import Counter

from toolkit.replay.outcome import Served, total
from toolkit.scores.grid import Grid, Row


def spend_table(grid: Grid) -> list[Row]:
    table = []
    for model in grid.first_runs:
        runs = [answers.run for answers in grid.runs_of(model)]
        dates = sorted(
            date for run in runs for date in (run.first_started, run.last_started) if date
        )
        counts = {
            name: None if grid.imported else sum(getattr(run, name) for run in runs)
            for name in ("exchanges", "voided", "billed", "estimated")
        }
        table.append(
            {"model": model, "spend_usd": total([run.spend_usd for run in runs]), **counts}
            | {"unpriced": sum(run.unpriced for run in runs)}
            | {"first_started": min(dates, default=None), "last_started": max(dates, default=None)}
            | {"concurrency": max(filter(None, (run.concurrency for run in runs)), default=None)}
        )
    return table


def served_table(grid: Grid) -> list[Row]:
    table = []
    for model in grid.first_runs:
        served = sum((answers.run.served for answers in grid.runs_of(model)), Counter[Served]())
        table += [
            {"model": model, "served_model": build, "served_provider": provider, "replies": replies}
            for (build, provider), replies in sorted(served.items(), key=str)
        ]
    return table


def failures_table(grid: Grid) -> list[Row]:
    table = []
    for model in grid.first_runs:
        attempts: Counter[tuple[str, str]] = Counter()
        outcomes: Counter[tuple[str, str]] = Counter()
        for answers in grid.runs_of(model):
            for (status, cause, final), times in answers.run.failures.items():
                attempts[status, cause] += times
                outcomes[status, cause] += times * final
        table += [
            {"model": model, "status": status, "cause": cause}
            | {"attempts": None if grid.imported else times, "outcomes": outcomes[status, cause]}
            for (status, cause), times in sorted(attempts.items())
        ]
    return table
