"""The exchanges that an application made, which a new version takes as its model's answers."""

import json
from datetime import UTC

from toolkit.cassette.exchange import TRAFFIC, Exchange
from toolkit.study.item import Item
from toolkit.study.schema import Model
from toolkit.tasks.call_columns import read_captured


def captured_exchange(item: Item, model: Model) -> Exchange | None:
    """Return the exchange that the item's row holds for this model, if there is one."""
    if not (cell := item.call_columns.get(model.captured or "")):
        return None
    captured = read_captured(cell)
    started = captured.started and captured.started.astimezone(UTC)
    return Exchange(
        task_set=item.task_set,
        item=item.id,
        final=True,
        started=started.isoformat(timespec="microseconds") if started else "",
        duration_us=round((captured.latency_s or 0) * 1e6),
        stalled=captured.latency_s is None,
        reused_from=TRAFFIC,
        url=model.url or "",
        request=item.call_columns[model.request or ""],
        status=200,
        reply=json.dumps(captured.reply, ensure_ascii=False),
    )
