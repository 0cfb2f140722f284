"""The types that describe tables. A column's heading, unit and definition are on its field."""

from enum import Enum
from functools import cache
from typing import Annotated, Any, Literal, NamedTuple, Protocol, get_type_hints

import msgspec


class Unit(Enum):
    """What a column's values measure. Each value is the unit's name in the manual."""

    TEXT = "text"
    FLAG = "true or false"
    DATE = "a date and time, in UTC"
    COUNT = "a count"
    TOKENS = "tokens"
    RATE = "a share, 0 to 1"
    SCORE = "0 to 1"
    THRESHOLD = "a confidence, 0 to 1"
    P = "a p value"
    CHANGE = "a difference of shares"
    GAP = "the size of a difference of shares"
    USD = "USD"
    SECONDS = "seconds"
    AMOUNT = "a number"


TEXT, FLAG, DATE, COUNT, TOKENS, RATE, SCORE, THRESHOLD, P, CHANGE, GAP, USD, SECONDS, AMOUNT = Unit


class Column(NamedTuple):
    """The description of one column, for pages, exports and the reference."""

    heading: str
    unit: Unit
    definition: str
    undefined: str = ""
    """Why a cell can be null."""
    key: bool = False
    """Whether it is one of the columns that tell a table's rows apart."""
    starts_interval: bool = False
    """Whether it is shown together with the next column, as 'low to high'."""
    null_text: str = ""
    """What to show for null, where null has a meaning and is not a missing value."""
    of_one_question: bool = False
    """Whether it is always null in a row about an item's several questions together."""
    method: str = ""
    """How an interval is computed, for a caption."""


class Row(msgspec.Struct, kw_only=True, gc=False):
    """A table's row. A subclass's docstring says what gets a row, and each field has a Column."""


@cache
def columns_of(table: type[Row]) -> dict[str, Column]:
    hints = get_type_hints(table, include_extras=True)
    return {name: hints[name].__metadata__[0] for name in table.__struct_fields__}


def keys_of(table: type[Row]) -> list[str]:
    return [name for name, column in columns_of(table).items() if column.key]


class TableGroup(msgspec.Struct, kw_only=True):
    """Several tables that are returned together. Each field is a list of rows."""

    @classmethod
    def row_types(cls) -> dict[str, type[Row]]:
        return {field.name: field.type.__args__[0] for field in msgspec.structs.fields(cls)}

    def by_name(self) -> dict[str, list[Row]]:
        return msgspec.structs.asdict(self)

    def as_dicts(self) -> dict[str, list[dict[str, Any]]]:
        return dict(msgspec.to_builtins(self))


def key(heading: str, definition: str, unit: Unit = TEXT, undefined: str = "") -> Column:
    """Describe a column that identifies its row."""
    return Column(heading, unit, definition, undefined, key=True)


def low_end(method: str, unit: Unit, undefined: str, heading: str = "95% interval") -> Column:
    """Describe the low end of a 95% interval. The next column must be its high end."""
    definition = f"The low end of the 95% interval, by {method}."
    return Column(heading, unit, definition, undefined, starts_interval=True, method=method)


def high_end(unit: Unit, undefined: str) -> Column:
    return Column("High end", unit, "Its high end.", undefined)


NO_ITEMS = "no item was scored"
NO_LABELS = "no item has a label from the task file, or one that was drawn at random"
NO_PROBABILITY = "no answer had a usable probability"
NO_COST = "no cost was given, and the model has no price"
NO_TIME = "no duration was recorded"
UNSHARED = "the two share no scored item"
NOT_IMPORTED = "an import does not say"
WILSON = "Wilson's (1927) score method"

Level = int | Literal["full", "all"]
"""A padding: a length in tokens, `full` for each task set's longest, or `all` pooled."""

# Columns that several tables have.
ModelName = Annotated[str, key("Model", "The model's name in the study.")]
TaskSetName = Annotated[str, key("Task set", "A task set, a pool, or `all`.")]
QuestionName = Annotated[
    str | None,
    Column(
        "Question",
        TEXT,
        "One of a task set's several questions.",
        "the row is about whole items",
        key=True,
        null_text="(whole item)",
    ),
]
Padding = Annotated[
    Level, key("Padding", "A length in tokens, `full` for each set's longest, or `all`.", COUNT)
]
ItemId = Annotated[str, key("Item", "The item's id.")]
Gold = Annotated[str, Column("Right label", TEXT, "The right answer.")]
ScoredItems = Annotated[
    int,
    Column(
        "Scored", COUNT, "Those that accuracy is taken on: labelled at random or in the task file."
    ),
]
GoldIfKnown = Annotated[
    str | None,
    Column(
        "Right label", TEXT, "The right answer.", "it is unknown, or was picked for disagreement"
    ),
]
Scored = Annotated[int, Column("Items", COUNT, "The items that were scored.")]
EffectiveSize = Annotated[
    int,
    Column(
        "Effective items",
        COUNT,
        "How many independent items they are worth, given their clusters and, in advice, the mix.",
    ),
]
Candidates = Annotated[int, Column("Candidates", COUNT, "The models that share the 5%.")]
Shared = Annotated[int, Column("Items", COUNT, "The items that were scored on both sides.")]
Correct = Annotated[int, Column("Correct", COUNT, "The right answers among them.")]
Accuracy = Annotated[float | None, Column("Accuracy", RATE, "`correct` over `n`.", NO_ITEMS)]
AccuracyLow = Annotated[float | None, low_end(WILSON, RATE, NO_ITEMS)]
RateHigh = Annotated[float | None, high_end(RATE, NO_ITEMS)]
ChangeHigh = Annotated[float | None, high_end(CHANGE, UNSHARED)]
WithProbability = Annotated[
    int, Column("With a probability", COUNT, "Valid answers that have a usable vector.")
]
CostPer1k = Annotated[
    float | None, Column("USD per 1,000", USD, "The final attempts' cost for 1,000 items.", NO_COST)
]
MedianLatency = Annotated[
    float | None,
    Column("Median latency (s)", SECONDS, "Each final attempt is timed to its last byte.", NO_TIME),
]
McNemar = Annotated[
    float | None,
    Column(
        "p",
        P,
        "McNemar's (1947) test, exact and two-sided.",
        "no item is shared, or one is there twice",
    ),
]
ErrorChange = Annotated[
    float | None,
    Column(
        "Change in error (levels)",
        AMOUNT,
        "For a score, which `p` then tests by sign flips. A failure counts as the farthest level.",
        "it is no score",
    ),
]
Holm = Annotated[
    float | None, Column("p, Holm", P, "`p` with Holm's (1979) correction in its family.", UNSHARED)
]


class ModelRow(Row, kw_only=True):
    """The opening columns of a row about one model in one scope."""

    model: ModelName
    task_set: TaskSetName
    question: QuestionName
    padding: Padding


class Scoped(Protocol):
    """A row that names its scope."""

    task_set: str
    question: str | None
    padding: Level


class Tested(Protocol):
    """A row with a p value, before and after Holm's correction."""

    p: float | None
    p_holm: float | None
