"""`spend`, `served` and `failures`: totals of each model's requests, over all its runs."""

from collections import Counter
from typing import Annotated

from toolkit.scores.columns import (
    COUNT,
    DATE,
    NO_COST,
    NOT_IMPORTED,
    USD,
    Column,
    ModelName,
    Row,
    key,
)
from toolkit.scores.grid import Grid
from toolkit.scores.outcome import Served, total

_NO_EXCHANGE = "no request shows it"
FirstStarted = Annotated[
    str | None, Column("From (UTC)", DATE, "The first attempt's start.", _NO_EXCHANGE)
]
LastStarted = Annotated[
    str | None, Column("To (UTC)", DATE, "The last attempt's start.", _NO_EXCHANGE)
]
Concurrency = Annotated[
    int | None,
    Column("Concurrency", COUNT, "The most requests allowed in flight.", _NO_EXCHANGE),
]


def _request_count(heading: str, definition: str) -> Column:
    return Column(heading, COUNT, definition, NOT_IMPORTED)


class SpendRow(Row, kw_only=True):
    """One row for each model, over all its runs."""

    model: ModelName
    spend_usd: Annotated[
        float | None,
        Column("Spend (USD)", USD, "The cost of every exchange, voided or not.", NO_COST),
    ]
    exchanges: Annotated[int | None, _request_count("Requests", "All that were sent.")]
    voided: Annotated[
        int | None, _request_count("Voided", "Those never scored, controls included.")
    ]
    billed: Annotated[int | None, _request_count("Billed", "Those whose reply stated its cost.")]
    estimated: Annotated[int | None, _request_count("Estimated", "Those costed by a stored price.")]
    unpriced: Annotated[
        int, Column("Unpriced", COUNT, "Those that may have been billed, but have no cost.")
    ]
    first_started: FirstStarted
    last_started: LastStarted
    concurrency: Concurrency


class ServedRow(Row, kw_only=True):
    """One row for each build and provider that answered for a model."""

    model: ModelName
    served_model: Annotated[str, key("Served model", "The id that the replies give.")]
    served_provider: Annotated[
        str | None,
        key("Served by", "The provider that they name.", undefined="the replies name no provider"),
    ]
    replies: Annotated[int, Column("Replies", COUNT, "How many replies name both.")]


class FailureRow(Row, kw_only=True):
    """One row for each way in which a model's attempts failed, over all its runs."""

    model: ModelName
    status: Annotated[str, key("Status", "The attempts' status.")]
    cause: Annotated[str, key("Cause", "Why they failed.")]
    attempts: Annotated[
        int | None, Column("Attempts", COUNT, "How many failed in this way.", NOT_IMPORTED)
    ]
    outcomes: Annotated[int, Column("Outcomes", COUNT, "How many of them were an item's last.")]


def spend_table(grid: Grid) -> list[SpendRow]:
    table = []
    for model in grid.first_runs:
        runs = [answers.run for answers in grid.answers_of_model(model)]
        traffics = [run.traffic for run in runs if run.traffic]
        dates = [
            date
            for traffic in traffics
            for date in (traffic.first_started, traffic.last_started)
            if date
        ]
        row = SpendRow(
            model=model,
            spend_usd=total([run.spend_usd for run in runs]),
            exchanges=_sum_or_none([traffic.exchanges for traffic in traffics]),
            voided=_sum_or_none([traffic.voided for traffic in traffics]),
            billed=_sum_or_none([traffic.billed for traffic in traffics]),
            estimated=_sum_or_none([traffic.estimated for traffic in traffics]),
            unpriced=sum(run.unpriced for run in runs),
            first_started=min(dates, default=None),
            last_started=max(dates, default=None),
            concurrency=max(
                filter(None, (traffic.concurrency for traffic in traffics)), default=None
            ),
        )
        table.append(row)
    return table


def _sum_or_none(counts: list[int]) -> int | None:
    return sum(counts) if counts else None


def served_table(grid: Grid) -> list[ServedRow]:
    table = []
    for model in grid.first_runs:
        traffics = (answers.run.traffic for answers in grid.answers_of_model(model))
        served = sum((traffic.served for traffic in traffics if traffic), Counter[Served]())
        table += [
            ServedRow(model=model, served_model=build or "", served_provider=provider, replies=n)
            for (build, provider), n in sorted(served.items(), key=str)
        ]
    return table


def failures_table(grid: Grid) -> list[FailureRow]:
    table = []
    for model, first_run in grid.first_runs.items():
        attempts: Counter[tuple[str, str]] = Counter()
        outcomes: Counter[tuple[str, str]] = Counter()
        for answers in grid.answers_of_model(model):
            for (status, cause, final), times in answers.run.failures.items():
                attempts[status, cause] += times
                outcomes[status, cause] += times * final
        table += [
            FailureRow(
                model=model,
                status=status,
                cause=cause,
                attempts=times if first_run.run.traffic else None,
                outcomes=outcomes[status, cause],
            )
            for (status, cause), times in sorted(attempts.items())
        ]
    return table
