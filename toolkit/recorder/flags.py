"""The flags of `toolkit record`, and the items and models that they select."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from toolkit.errors import BadInput, suggest
from toolkit.planner.prepare import Prepared
from toolkit.study.item import Key
from toolkit.study.schema import Model, Study
from toolkit.study.tuning import tuning_items


@dataclass(frozen=True)
class RecordFlags:
    """The settings of one call of `record`, beyond the study file."""

    cassettes: Path = Path("cassettes")
    models: Sequence[str] = ()
    limit: int | None = None
    budget_usd: float | None = None
    concurrency: int | None = None
    new: bool = False
    retry_errors: bool = False
    accept_errors: bool = False
    tuning: bool = False

    def __post_init__(self) -> None:
        if self.new and self.retry_errors:
            raise BadInput("--new already asks everything again. Leave out --retry-errors.")
        if self.budget_usd is not None and not 0 <= self.budget_usd < math.inf:
            raise BadInput("--budget takes an amount in USD, such as 2.50.")
        for flag, count in (("--limit", self.limit), ("--concurrency", self.concurrency)):
            if count is not None and count < 1:
                raise BadInput(f"{flag} takes a whole number from 1 up.")

    def chosen_keys(self, prepared: Prepared) -> list[Key]:
        """List what each run is to finish: all or the tuning items, up to `limit` of each set."""
        asked = list(prepared.asked)
        if self.tuning:
            tuning = tuning_items(prepared.items, prepared.study)
            if not (asked := [key for key in asked if key[:2] in tuning]):
                raise BadInput(
                    f"{prepared.path}: there are no tuning items. Give a task set a share of "
                    "them, as in tuning = 0.33, or raise the share."
                )
        ids: dict[str, dict[str, None]] = {}
        for key in asked:
            ids.setdefault(key.task_set, {})[key.item] = None
        chosen = {name: set(islice(item_ids, self.limit)) for name, item_ids in ids.items()}
        return [key for key in asked if key.item in chosen[key.task_set]]

    def chosen_models(self, study: Study, path: Path) -> list[Model]:
        """List the models to ask: those named, or else all but skipped ones and columns."""
        known = [model.name for model in study.models]
        for name in self.models:
            if name not in known:
                raise BadInput(f"{path}: there is no model {name!r}. {suggest(name, known)}")
        chosen = [model for model in study.models if not self.models or model.name in self.models]
        if self.models and (skipped := next((model for model in chosen if model.skip), None)):
            raise BadInput(f"{path}: {skipped.name} is skipped. Remove its skip to ask it.")
        return [model for model in chosen if not (model.skip or model.is_column)]
