"""`toolkit record --dry-run`: what would be asked, of whom, and at what cost."""

from pathlib import Path
from typing import NamedTuple

from toolkit.protocols.wire import build_request
from toolkit.record.budget import BYTES_PER_TOKEN
from toolkit.record.live import Watcher, open_study, refuse_unknown_spend, version_for
from toolkit.record.options import Options
from toolkit.record.prepare import Prepared
from toolkit.record.versions import Version
from toolkit.record.work import Work, find_work
from toolkit.replay.outcome import total


class Estimate(NamedTuple):
    """For one model, with no retries."""

    model: str
    requests: int
    reused: int
    input_tokens: int
    cost_usd: float | None
    host: str
    key_env: str | None
    missing: tuple[str, ...]


def dry_run(path: Path, options: Options, watcher: Watcher) -> tuple[Version, list[Estimate]]:
    prepared, chosen = open_study(path, options, watcher)
    version = version_for(prepared, options)
    works = [
        find_work(version, model, options.limit, accept_errors=options.accept_errors)
        for model in chosen
    ]
    if options.budget_usd is not None:
        refuse_unknown_spend([work for work in works if work.pending], prepared)
    return version, [_estimate(work, prepared) for work in works]


def _estimate(work: Work, prepared: Prepared) -> Estimate:
    model, endpoint = work.model, prepared.endpoints[work.model.name]
    sizes = [len(build_request(ask.item, model)) for ask in work.pending]

    return Estimate(
        model=model.name,
        requests=len(sizes),
        reused=work.done,
        input_tokens=sum(sizes) // BYTES_PER_TOKEN,
        cost_usd=total(list(map(work.meter.expected_usd, sizes))) if sizes else 0.0,
        host="embedded" if model.service == "local" else endpoint.host,
        key_env=endpoint.key_env,
        missing=endpoint.missing,
    )
