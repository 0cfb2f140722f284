"""`toolkit record --dry-run`: what would be asked, of whom, and at what cost."""

from pathlib import Path
from typing import Annotated

from toolkit.local.sources import find_source
from toolkit.planner.limits import over_windows
from toolkit.planner.prepare import Prepared
from toolkit.planner.versions import Version
from toolkit.protocols.costs import likely_cost_usd
from toolkit.protocols.services import SERVICES
from toolkit.protocols.wire import build_request
from toolkit.recorder.flags import RecordFlags
from toolkit.recorder.live import Watcher, open_study, plan_work, uncapped_models
from toolkit.recorder.work import Work
from toolkit.scores.columns import COUNT, NO_COST, TEXT, TOKENS, USD, Column, ModelName, Row
from toolkit.scores.outcome import total
from toolkit.study.item import CHARS_PER_TOKEN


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
    """Return the version that would be recorded, and an estimate for each model.

    Nothing is written.
    """
    prepared, version, chosen = open_study(path, flags, watcher)
    for text in over_windows(prepared.items, chosen):
        watcher.warned(text)
    keys = flags.chosen_keys(prepared)
    works, _ = plan_work(
        version, chosen, keys, budget_usd=flags.budget_usd, accept_errors=flags.accept_errors
    )
    for text in uncapped_models(works):
        watcher.warned(text)
    return version, [_estimate(work, prepared) for work in works]


def _estimate(work: Work, prepared: Prepared) -> ForecastRow:
    model, endpoint = work.model, prepared.endpoints[work.model.name]
    sizes: list[int] = []
    costs: list[float | None] = []
    per_byte = work.meter.mean_usd_per_byte
    for item in (prepared.asked[ask.key] for ask in work.pending):
        sizes.append(len(request := build_request(item, model)))
        if per_byte is None:
            costs.append(likely_cost_usd(request, model, work.meter.price))
        else:
            costs.append(per_byte * len(request))

    return ForecastRow(
        model=model.name,
        requests=len(sizes),
        reused=work.total - len(sizes),
        input_tokens=sum(sizes) // CHARS_PER_TOKEN,
        cost_usd=total(costs) if sizes else 0.0,
        host="embedded" if SERVICES[model.service].embedded else endpoint.host,
        key=endpoint.key_env or "none",
        missing=endpoint.missing,
        code=_describe_function(model.function, prepared.path.parent) if model.function else "",
        request=build_request(min(prepared.items, key=lambda item: item.padding), model).decode(),
    )


def _describe_function(function: str, folder: Path) -> str:
    source = find_source(function.partition(":")[0], folder)
    return f"{function}, from {source}" if source else f"{function}, whose module was not found"
