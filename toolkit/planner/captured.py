"""The exchanges that an application made, which a new version takes as its model's answers."""

import json
from datetime import UTC

from msgspec import UNSET

from toolkit.cassette.exchange import TRAFFIC, Exchange, Repeat
from toolkit.study.item import Item
from toolkit.study.schema import Model
from toolkit.tasks.call_columns import CapturedReply, read_captured


def captured_exchange(item: Item, model: Model) -> Exchange | None:
    """Return the exchange that the item's row holds for this model, if there is one."""
    if not (cell := item.call_columns.get(model.captured or "")):
        return None
    captured = read_captured(cell)
    first, *repeats = map(_as_stored, [captured, *captured.repeats])
    return Exchange(
        task_set=item.task_set,
        item=item.id,
        final=True,
        started=first.started,
        duration_us=first.duration_us,
        stalled=first.stalled,
        reused_from=TRAFFIC,
        url=model.url or "",
        request=item.call_columns[model.request or ""],
        status=200,
        reply=first.reply,
        repeats=repeats or UNSET,
    )


def _as_stored(call: CapturedReply) -> Repeat:
    started = call.started and call.started.astimezone(UTC)
    return Repeat(
        started=started.isoformat(timespec="microseconds") if started else "",
        duration_us=round((call.latency_s or 0) * 1e6),
        stalled=call.latency_s is None,
        reply=json.dumps(call.reply, ensure_ascii=False),
    )
