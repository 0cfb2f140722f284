"""The generators by name."""

import msgspec

from toolkit.errors import BadInput, suggest
from toolkit.study.convert import convert
from toolkit.study.schema import TaskSet
from toolkit.tasks.generators.base import Generator
from toolkit.tasks.generators.capitals import CounterfactualCapitals
from toolkit.tasks.generators.counting import TicketCounting
from toolkit.tasks.generators.lookup import OfficeLookup
from toolkit.tasks.generators.needle import CardNeedle
from toolkit.tasks.generators.routing import Routing
from toolkit.tasks.generators.stacked import StackedBanking, StackedOffice
from toolkit.tasks.source import Source

DEFAULT_SIZE = 50

GENERATORS: dict[str, type[Generator]] = {
    "stacked-office": StackedOffice,
    "stacked-banking": StackedBanking,
    "ticket-counting": TicketCounting,
    "counterfactual-capitals": CounterfactualCapitals,
    "office-lookup": OfficeLookup,
    "card-needle": CardNeedle,
    "routing": Routing,
}


def generate(task: TaskSet, seed: int, where: str) -> tuple[TaskSet, Source]:
    """Return the task set with its size and every setting filled in, and its source."""
    if task.generator not in GENERATORS:
        hint = suggest(task.generator or "", GENERATORS)
        raise BadInput(f"{where}: unknown generator {task.generator!r}. {hint}")
    generator = convert(task.settings, GENERATORS[task.generator], f"{where}, settings")
    size = task.size or DEFAULT_SIZE
    filled = msgspec.structs.replace(task, size=size, settings=msgspec.to_builtins(generator))
    return filled, generator.source(size, seed)
