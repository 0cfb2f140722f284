"""outcomes.jsonl, which an imported recording has in place of cassettes."""

from collections.abc import Iterable

import msgspec

from toolkit.cassette.folder import Folder
from toolkit.cassette.lines import RESTORE, encode_line, is_intact
from toolkit.cassette.manifest import OUTCOMES
from toolkit.errors import CheckFailed
from toolkit.replay.outcome import Outcome, Run, total
from toolkit.study.item import Key


class ImportedOutcome(msgspec.Struct, frozen=True):
    model: str
    run: int
    key: Key
    outcome: Outcome


def encode_outcomes(outcomes: Iterable[ImportedOutcome]) -> bytes:
    return b"".join(map(encode_line, outcomes))


def imported_runs(folder: Folder) -> list[Run]:
    runs: dict[tuple[str, int], Run] = {}
    known = {item.key for item in folder.items}
    for place, line in enumerate(folder.read(OUTCOMES).splitlines(), 1):
        where = f"{folder.path / OUTCOMES}, line {place}"
        try:
            row = msgspec.json.decode(line, type=ImportedOutcome)
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            raise CheckFailed(f"{where}: the line is damaged. {RESTORE}") from None
        if not is_intact(line) or row.key._replace(rotation=0) not in known:
            raise CheckFailed(f"{where}: the outcome of {row.key} was edited. {RESTORE}")
        if (row.model, row.run) not in runs:
            runs[row.model, row.run] = Run(row.model, row.run)
        runs[row.model, row.run].outcomes[row.key] = row.outcome

    for run in runs.values():
        outcomes = run.outcomes.values()
        costs = [o.cost_usd if o.cost_all_usd is None else o.cost_all_usd for o in outcomes]
        run.spend_usd, run.unpriced = total(costs), costs.count(None)
        run.failures.update((o.status, "", True) for o in outcomes if o.status != "valid")
    if {model for model, _ in runs} != {model.name for model in folder.study.models}:
        raise CheckFailed(f"{folder.path / OUTCOMES}: its models are not the manifest's. {RESTORE}")
    order = {model.name: place for place, model in enumerate(folder.study.models)}
    return sorted(runs.values(), key=lambda run: (order.get(run.model, 0), run.number))
