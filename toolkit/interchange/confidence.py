"""The column `confidence`, which stands in for a vector if it is the choice's probability."""

from pathlib import Path

from toolkit.errors import BadInput, excerpt
from toolkit.interchange.options import Warn
from toolkit.interchange.questions import ParsedRow
from toolkit.protocols.documents import amount
from toolkit.tasks.labels import find_label, label_key

MIN_SUSPECT_ROWS = 3


def with_confidences(rows: list[ParsedRow], warn: Warn) -> list[ParsedRow]:
    """Return the rows with their `confidence` read, where they have no vector.

    If any of a model's confidences in a file is not the probability of its choice, none of them is
    used.
    """
    by_model: dict[tuple[Path, str], list[int]] = {}
    labels: dict[tuple[str, str], set[str]] = {}
    for index, row in enumerate(rows):
        if row.vector is None and row.cells.text("confidence") and row.has_valid_choice:
            by_model.setdefault((row.cells.path, row.cells.text("model")), []).append(index)
            seen = filter(None, (row.cells.text("gold"), row.cells.text("choice")))
            labels.setdefault((row.key.task_set, row.question), set()).update(map(label_key, seen))
    updated: dict[int, ParsedRow] = {}
    for (_, model), indexes in by_model.items():
        try:
            model_rows = [
                rows[index]._replace(confidence=rows[index].cells.confidence()) for index in indexes
            ]
            _refuse_one_class_probability(model_rows)
            _refuse_less_than_chance(model_rows, labels)
        except BadInput as error:
            warn(f"{error} Until then, the column confidence is not used for {excerpt(model)}.")
        else:
            updated |= zip(indexes, model_rows)
    return [updated.get(index, row) for index, row in enumerate(rows)]


def with_top_few_marked(rows: list[ParsedRow], warn: Warn) -> list[ParsedRow]:
    """Mark the rows of each model and question whose vectors list only the top few options.

    Such a vector is unusable just when it lacks the gold, so dropping only those would hide wrong
    answers.
    """

    def group(row: ParsedRow) -> tuple[str, str, str]:
        return row.cells.text("model"), row.key.task_set, row.question

    short: dict[tuple[str, str, str], ParsedRow] = {}
    for row in (row for row in rows if row.vector and row.has_valid_choice):
        if (gold := row.cells.any_gold()) and not find_label(gold, row.vector or ()):
            short.setdefault(group(row), row)
    for (model, task_set, _), row in short.items():
        warn(
            f"{row.cells.where}: probabilities lacks the gold, as a list of the "
            f"top few may. So for {excerpt(model)} on {excerpt(task_set)}, only that of the choice "
            "is used. Guards need one for every option."
        )
    return [
        _with_choice_probability_only(row) if short and row.vector and group(row) in short else row
        for row in rows
    ]


def _with_choice_probability_only(row: ParsedRow) -> ParsedRow:
    vector = row.vector or {}
    p = amount(vector.get(find_label(row.cells.text("choice"), vector) or ""))
    return row._replace(is_top_few=True, confidence=p if p is not None and p <= 1 else None)


def _refuse_one_class_probability(rows: list[ParsedRow]) -> None:
    """Refuse confidences that are always one class's probability, whichever was chosen.

    A binary classifier's score is often of that kind.
    """
    groups: dict[tuple[str, ...], dict[str, list[ParsedRow]]] = {}
    for row in (row for row in rows if row.confidence is not None):
        by_choice = groups.setdefault((row.cells.text("model"), row.key.task_set, row.question), {})
        by_choice.setdefault(label_key(row.cells.text("choice")), []).append(row)
    for pair in (by_choice for by_choice in groups.values() if len(by_choice) == 2):
        low, high = sorted(pair.values(), key=lambda group: _sorted_confidences(group)[0])
        do_not_overlap = _sorted_confidences(low)[-1] <= _sorted_confidences(high)[0]
        if do_not_overlap and len(low) >= MIN_SUSPECT_ROWS and _sorted_confidences(low)[0] < 0.5:
            other = excerpt(high[0].cells.text("choice"))
            raise low[0].cells.error(
                f"confidence seems to be the probability of {other!r}, whichever label was chosen. "
                "Give that of the choice, or both in probabilities."
            )


def _refuse_less_than_chance(
    rows: list[ParsedRow], labels: dict[tuple[str, str], set[str]]
) -> None:
    """Refuse confidences that are often below 1/k for k options.

    The likeliest option has at least 1/k, so these are probably margins or entropy scores.
    """
    rows = [row for row in rows if row.confidence is not None]
    sizes = [len(labels[row.key.task_set, row.question]) for row in rows]
    low = [(row, k) for row, k in zip(rows, sizes) if k > 1 and (row.confidence or 0) * k < 0.99]
    if len(low) >= max(MIN_SUSPECT_ROWS, len(rows) / 10):
        raise low[0][0].cells.error(
            f"confidence is below 1 in {low[0][1]}, which is chance, here and in {len(low) - 1:,} "
            "more rows. Give the probability of the choice, or all of them in probabilities."
        )


def _sorted_confidences(rows: list[ParsedRow]) -> list[float]:
    return sorted(row.confidence or 0.0 for row in rows)
