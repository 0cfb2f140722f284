"""The table of outcomes that `toolkit export` writes and `toolkit import` reads."""

from typing import Annotated

from toolkit.protocols.reading import Status
from toolkit.scores import columns
from toolkit.scores.columns import COUNT, FLAG, SCORE, SECONDS, TEXT, TOKENS, USD, Column, Row, key

REQUIRED = ("model", "task_set", "item_id", "gold", "choice")
_UNKNOWN = "it is not known"
_FAILED = "the item failed"


class OutcomeRow(Row, kw_only=True):
    """One row for each outcome. Nothing in it is imputed."""

    model: columns.ModelName
    run: Annotated[int, key("Run", "The run's number. An import takes 1 if it is absent.", COUNT)]
    task_set: Annotated[str, key("Task set", "The task set's name.")]
    item_id: columns.ItemId
    padding: Annotated[
        int, key("Padding", "The length that the state was padded to, or 0.", TOKENS)
    ]
    rotation: Annotated[
        int, key("Rotation", "How many options were moved to the back, or 0.", COUNT)
    ]
    gold: columns.Gold
    choice: Annotated[str | None, Column("Chosen", TEXT, "The label that is scored.", _FAILED)]
    status: Annotated[
        Status,
        Column("Status", TEXT, "If absent, `valid`, or `invalid` where the choice is empty."),
    ]
    confidence: Annotated[
        float | None,
        Column(
            "Confidence",
            SCORE,
            "The choice's probability. An import does not read it.",
            "there is no usable vector",
        ),
    ]
    probabilities: Annotated[
        dict[str, float] | None,
        Column(
            "Probabilities",
            TEXT,
            "A JSON object with every option, in the order asked.",
            "there is no usable vector",
        ),
    ]
    attempts: Annotated[int | None, Column("Attempts", COUNT, "How many it took.", _UNKNOWN)]
    first_attempt_correct: Annotated[
        bool | None, Column("Right at once", FLAG, "Whether the first was right.", _UNKNOWN)
    ]
    cost_usd: Annotated[float | None, Column("Cost (USD)", USD, "Of the final attempt.", _UNKNOWN)]
    cost_all_usd: Annotated[
        float | None, Column("With retries", USD, "Of all attempts whose cost is known.", _UNKNOWN)
    ]
    latency_s: Annotated[
        float | None, Column("Latency (s)", SECONDS, "Of the final attempt.", _UNKNOWN)
    ]
    input_tokens: Annotated[
        int | None, Column("Tokens reported", TOKENS, "As the reply counts its input.", _UNKNOWN)
    ]
