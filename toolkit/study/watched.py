"""The policy that a recording of audits is about. `toolkit watch` freezes it in the manifest."""

from typing import Annotated

from msgspec import Meta, Struct

LabelShares = dict[str, dict[str, float]]
"""By question and label."""


class WatchedModel(Struct, frozen=True):
    """A model as it was in the policy's own recording."""

    name: str
    served: list[str]
    labels: LabelShares


class AuditFile(Struct, frozen=True):
    name: str
    audits: int


class Watched(Struct, frozen=True, kw_only=True):
    model: WatchedModel
    baseline: WatchedModel
    question: str | None
    threshold: float | None
    """None in a policy to replace."""
    margin: float
    limit: Annotated[float, Meta(gt=0, lt=1)]
    horizon: Annotated[int, Meta(ge=1)]
    kept: float
    n_effective: int
    saving_per_1k_usd: float | None
    files: list[AuditFile] = []
    """Oldest first. The items are their audits, with ids that count up from 1."""
