"""The columns that hold a model's own requests, and the replies that they got."""

import json
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any

import msgspec
from msgspec.structs import replace

from toolkit.errors import BadInput, excerpt
from toolkit.readers.tables import column_key
from toolkit.study.schema import Model, TaskSet
from toolkit.tasks.source import Draft


class CapturedReply(msgspec.Struct, forbid_unknown_fields=True):
    """The reply that an application got to one call, with its time and latency if known."""

    reply: dict[str, Any]
    started: Annotated[datetime, msgspec.Meta(tz=True)] | None = None
    latency_s: Annotated[float, msgspec.Meta(ge=0, le=1e6)] | None = None


class CapturedCell(CapturedReply):
    """The contents of a cell in a model's `captured` column."""

    repeats: list[CapturedReply] = []
    """The other calls that the row counts, each with its own cost and latency."""


def read_captured(cell: str) -> CapturedCell:
    return msgspec.convert(json.loads(cell), CapturedCell)


def with_call_columns(
    task: TaskSet, drafts: list[Draft], models: Sequence[Model], where: str
) -> list[Draft]:
    """Check the columns that models name, and take them out of those that slice the results."""
    if not (senders := [model for model in models if model.request]):
        return drafts
    if task.padding != [0] or task.rotations > 1 or task.swap:
        raise BadInput(
            f"{where}: the requests of {senders[0].name} are sent as they are, so they can't be "
            "padded, rotated or swapped. Do that in a study without this model."
        )
    keys = {name: column_key(name) for m in senders for name in (m.request, m.captured) if name}
    for model in senders:
        if model.captured and not any(keys[model.captured] in d.extra for d in drafts):
            fix = f"Correct captured in the model {model.name!r}."
            raise BadInput(f"{where}: there is no column {model.captured!r}. {fix}")
    checked_drafts = []
    for draft in drafts:
        cells = {name: draft.extra[key] for name, key in keys.items() if key in draft.extra}
        for model in senders:
            _check_call_cells(cells, model, f"{where}, {draft.location or draft.id}")
        extra = {key: cell for key, cell in draft.extra.items() if key not in keys.values()}
        checked_drafts.append(replace(draft, extra=extra, call_columns=cells))
    return checked_drafts


def _check_call_cells(cells: dict[str, str], model: Model, where: str) -> None:
    try:
        request = msgspec.json.decode(cells.get(model.request or "", ""), type=dict[str, Any])
    except (msgspec.DecodeError, RecursionError):
        raise BadInput(
            f"{where}: the column {model.request!r} must hold the request of {model.name}, as a "
            "JSON object. Fill it in or drop the row."
        ) from None
    if request.get("stream"):
        raise BadInput(f"{where}: streamed replies are not supported. Remove stream from it.")
    # An id may have a prefix, such as models/, that the study leaves out.
    if not str(request.get("model", model.model)).endswith(str(model.model)):
        raise BadInput(
            f"{where}: its request asks {excerpt(str(request['model']))}, not {model.model}. To "
            f"try another model, keep {model.name} as it was and add a [[models]] table."
        )
    try:
        if model.captured in cells:
            read_captured(cells[model.captured])
    except (ValueError, RecursionError) as error:
        raise BadInput(
            f"{where}: the column {model.captured!r} can't be read ({excerpt(str(error))}). Write "
            'it as {"reply": BODY, "started": "2026-01-31T12:00:00Z", "latency_s": 0.4}.'
        ) from None
