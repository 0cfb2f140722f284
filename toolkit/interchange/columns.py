"""The table of outcomes that `toolkit export` writes and `toolkit import` reads."""

from typing import Annotated

from toolkit.protocols.reading import Status
from toolkit.scores import columns
from toolkit.scores.columns import COUNT, FLAG, SCORE, SECONDS, TEXT, TOKENS, USD, Column, Row, key
from toolkit.study.question_types import QuestionType

REQUIRED = ("model", "task_set", "item_id", "gold", "choice")
_UNKNOWN = "the reply or the imported file does not say"
_FAILED = "the item failed"


class OutcomeRow(Row, kw_only=True):
    """One row for each answer. Cost and latency are the whole request's, and never imputed."""

    model: columns.ModelName
    run: Annotated[int, key("Run", "The run's number. An import takes 1 if it is absent.", COUNT)]
    task_set: Annotated[str, key("Task set", "The task set's name.")]
    question: Annotated[
        str | None,
        key(
            "Question",
            "Its name. The rows of one item's questions are one request.",
            undefined="the task set has one unnamed question",
        ),
    ]
    item_id: columns.ItemId
    padding: Annotated[
        int, key("Padding", "The length that the state was padded to, or 0.", TOKENS)
    ]
    position: Annotated[
        str | None,
        key(
            "Position",
            "Where the task stood in its padding: `start`, `middle`, `end` or `spread`.",
            undefined="it is unpadded, or its task set has one position",
        ),
    ]
    rotation: Annotated[
        int, key("Rotation", "How many options were moved to the back, or 0.", COUNT)
    ]
    gold: columns.GoldIfKnown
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
            "The choice's probability. An import reads it where `probabilities` is empty.",
            "there is no usable vector, and none was imported",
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
    type: Annotated[
        QuestionType,
        Column("Type", TEXT, "`choice`, `yes-no` or `score`. An import needs it only for a score."),
    ]
    levels: Annotated[
        list[str] | None,
        Column(
            "Levels",
            TEXT,
            "A score's, as a JSON list, lowest first. An import can do without it if they are "
            "whole numbers with few gaps.",
            "it is no score",
        ),
    ]
    picked_gold: Annotated[
        str | None,
        Column(
            "Picked label",
            TEXT,
            "The right label of an item that was picked for labelling. Accuracy never rests on it.",
            "it has no such label",
        ),
    ]
    cluster: Annotated[
        str | None,
        Column(
            "Cluster",
            TEXT,
            "The source that the item shares with others, such as a conversation.",
            "the item is on its own",
        ),
    ]
    count: Annotated[
        int,
        Column("Count", COUNT, "How many times the item occurred. An import takes 1 if absent."),
    ]
