"""`toolkit record --dry-run`: what would be asked, of whom, and at what cost."""

from pathlib import Path
from typing import Annotated

from toolkit.local.functions import source_of
from toolkit.outcomes.outcome import total
from toolkit.planner.limits import over_windows
from toolkit.planner.prepare import Prepared
from toolkit.planner.versions import Version
from toolkit.protocols.costs import likely_cost_usd
from toolkit.protocols.services import SERVICES
from toolkit.protocols.wire import build_request
from toolkit.recorder.flags import RecordFlags
from toolkit.recorder.live import Watcher, open_study, refuse_unknown_spend, version_for
from toolkit.recorder.work import Work, find_work
from toolkit.scores.columns import COUNT, NO_COST, TEXT, TOKENS, USD, Column, ModelName, Row
from toolkit.study.item import CHARS_PER_TOKEN
from toolkit.study.schema import Price


class ForecastRow(Row, kw_only=True):
    """One row for each model, with no retries."""

    model: ModelName
    requests: Annotated[int, Column("Requests", COUNT, "What is left to ask.")]
    reused: Annotated[int, Column("Reused", COUNT, "The outcomes that are there already.")]
    input_tokens: Annotated[int, Column("Tokens in", TOKENS, "Guessed from the requests' length.")]
    cost_usd: Annotated[float | None, Column("Estimated USD", USD, "Of those requests.", NO_COST)]
    host: Annotated[str, Column("Host", TEXT, "Where they would go.")]
    key: Annotated[str, Column("Key", TEXT, "The variable whose key would go with them.")]
    missing: Annotated[tuple[str, ...], Column("Missing", TEXT, "Variables that are not set.")]
    code: Annotated[str, Column("Code", TEXT, "The function that would run, and its file.")]
    request: Annotated[
        str, Column("Request", TEXT, "The body for the first of the shortest items.")
    ]


def dry_run(path: Path, flags: RecordFlags, watcher: Watcher) -> tuple[Version, list[ForecastRow]]:
    prepared, chosen = open_study(path, flags, watcher)
    version = version_for(prepared, flags)
    for text in over_windows(prepared, chosen):
        watcher.warned(text)
    works = [
        find_work(version, model, flags.limit, accept_errors=flags.accept_errors)
        for model in chosen
    ]
    if flags.budget_usd is not None:
        refuse_unknown_spend([work for work in works if work.pending], prepared)
    return version, [
        _estimate(work, prepared, version.manifest.price_of(work.model)) for work in works
    ]


def _estimate(work: Work, prepared: Prepared, price: Price | None) -> ForecastRow:
    model, endpoint = work.model, prepared.endpoints[work.model.name]
    sizes, costs = [], []
    from_replies = work.meter.observed_bytes or work.meter.free
    for ask in work.pending:
        request = build_request(ask.item, model)
        sizes.append(len(request))
        if from_replies:
            costs.append(work.meter.expected_usd(len(request)))
        else:
            costs.append(likely_cost_usd(request, ask.item, model, price))
    return ForecastRow(
        model=model.name,
        requests=len(sizes),
        reused=work.done,
        input_tokens=sum(sizes) // CHARS_PER_TOKEN,
        cost_usd=total(costs) if sizes else 0.0,
        host="embedded" if SERVICES[model.service].embedded else endpoint.host,
        key=endpoint.key_env or "none",
        missing=endpoint.missing,
        code=_code(model.function, prepared.path.parent) if model.function else "",
        request=build_request(min(prepared.items, key=lambda item: item.padding), model).decode(),
    )


def _code(function: str, folder: Path) -> str:
    source = source_of(function, folder)
    return f"{function}, from {source}" if source else f"{function}, whose module was not found"
