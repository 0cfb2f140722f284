"""The policy that a recording of audits is about. `toolkit watch` freezes it in the manifest."""

from typing import Annotated

from msgspec import Meta, Struct

LabelShares = dict[str, dict[str, float]]
"""The share of answers with each label, by question and then by label."""


class WatchedModel(Struct, frozen=True):
    """A model as it was in the policy's own recording."""

    name: str
    served: list[str]
    labels: LabelShares


class AuditFile(Struct, frozen=True):
    """A log that was read, with the number of audits in it."""

    name: str
    audits: int


class Watched(Struct, frozen=True, kw_only=True):
    """A policy, with the limits that its audits are tested against."""

    model: WatchedModel
    baseline: WatchedModel
    question: str | None
    threshold: float | None
    """The confidence below which the baseline is asked. It is None if the model replaces it."""
    margin: float
    limit: Annotated[float, Meta(gt=0, lt=1)]
    horizon: Annotated[int, Meta(ge=1)]
    kept: float
    n_effective: int
    saving_per_1k_usd: float | None
    files: list[AuditFile] = []
    """The logs, oldest first. The items are their audits, with ids that count up from 1."""
