"""Reading a file of outcomes. A row that is malformed or repeated is refused by its line."""

from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path
from typing import get_args

from msgspec.structs import replace

from toolkit.errors import excerpt, listed
from toolkit.interchange.cells import Cells
from toolkit.interchange.columns import REQUIRED, OutcomeRow
from toolkit.interchange.confidence import with_confidences, with_top_few_marked
from toolkit.interchange.golds import with_unknown_golds
from toolkit.interchange.options import Warn
from toolkit.interchange.questions import ParsedRow, items_of, with_unknown_choices_marked
from toolkit.protocols.answers import invalid_without_probabilities, labelled_answer
from toolkit.protocols.reading import Answer
from toolkit.readers.tables import read_table, without_formula_guard
from toolkit.scores.outcome import Outcome, Run, shared_flags
from toolkit.study.item import SOLE_QUESTION, Item, Key, Options, Position, Question
from toolkit.study.schema import MAX_PADDING_TOKENS, Scoring, Study
from toolkit.tasks.labels import find_label, usual_spellings
from toolkit.textfile import encoding_notice

_POSITIONS = get_args(Position)


def read_outcome_rows(
    paths: Sequence[Path], study: Study, warn: Warn
) -> tuple[list[Item], list[Run]]:
    parsed = with_unknown_golds(_read_rows(paths, warn), study, warn)
    parsed = with_confidences(with_unknown_choices_marked(parsed, study, warn), warn)
    parsed = with_top_few_marked(parsed, warn)
    items, requests = items_of(parsed, study), _rows_by_request(parsed)
    del parsed  # So that each row is freed as its outcome is made.
    runs = [Run(model, number) for model, number in requests]
    # The runs take turns, as a file's rows may, since memory is reused only in whole blocks.
    for keys in zip_longest(*map(list, requests.values())):
        for run, rows_by_key, key in zip(runs, requests.values(), keys):
            if key:
                request = rows_by_key.pop(key)
                run.outcomes[key] = _outcome(request, items[key.unrotated], study.scoring)
    return list(items.values()), runs


def _read_rows(paths: Sequence[Path], warn: Warn) -> list[ParsedRow]:
    tables = {path: read_table(path, REQUIRED) for path in paths}
    lines = [line for table in tables.values() for line in table.rows]
    for column in ("model", "task_set", "question"):  # A slip of case must not make a second one.
        usual = usual_spellings(line.cells.get(column, "") for line in lines)
        for line in lines:
            line.cells[column] = usual[line.cells.get(column, "")]
    for cells in (line.cells for line in lines):
        for column, text in cells.items():
            cells[column] = without_formula_guard(text)
    keys: dict[Key, Key] = {}  # Each is held once, for all the models.
    parsed = [
        _parse_row(Cells(line, path), keys) for path, table in tables.items() for line in table.rows
    ]
    used_columns = set(OutcomeRow.__struct_fields__)
    if not _has_question_names(parsed):
        parsed = [row._replace(question=SOLE_QUESTION) for row in parsed]
        used_columns.remove("question")
    for path, table in tables.items():
        if table.encoding:
            warn(encoding_notice(path, table.encoding))
        if unused := [
            excerpt(column, 40) for column in table.columns if column not in used_columns
        ]:
            text = f"{path}: these columns are not used: {listed(unused, 20)}."
            if "cluster" not in table.columns:
                text += " If one names each item's source, such as a conversation, call it cluster."
            warn(text)
    return parsed


def _parse_row(cells: Cells, keys: dict[Key, Key]) -> ParsedRow:
    padding, rotation = cells.whole_number("padding") or 0, cells.whole_number("rotation") or 0
    if padding > MAX_PADDING_TOKENS:
        raise cells.error(f"padding is over {MAX_PADDING_TOKENS:,}. Give it in tokens.")
    # Other tools use a column of this name for other things.
    position = cells.text("position").lower() if padding else ""
    position = position if position in _POSITIONS else ""
    cells.required("model")
    key = Key(cells.required("task_set"), cells.required("item_id"), padding, rotation, position)
    key = keys.setdefault(key, key)
    return ParsedRow(cells, key, cells.text("question") or SOLE_QUESTION, cells.take_vector())


def _has_question_names(rows: list[ParsedRow]) -> bool:
    """Return whether the column `question` holds names. Other tools keep the wording there."""
    names = {(row.key.task_set, row.question) for row in rows}
    if len(names) == len(dict(names)):  # Each task set has one.
        return all(len(name) <= 100 for _, name in names)
    first: dict[tuple[str, str, Key], str] = {}
    return any(
        first.setdefault((row.cells.text("model"), row.cells.text("run"), row.key), row.question)
        != row.question
        for row in rows
    )


def _rows_by_request(
    rows: list[ParsedRow],
) -> dict[tuple[str, int], dict[Key, tuple[ParsedRow, ...]]]:
    """Return the rows of each request, by model and run and then by what was asked."""
    requests: dict[tuple[str, int], dict[Key, tuple[ParsedRow, ...]]] = {}
    for row in rows:
        model, run = row.cells.text("model"), row.cells.whole_number("run", minimum=1) or 1
        run_requests = requests.setdefault((model, run), {})
        for first in (earlier := run_requests.get(row.key, ())):
            if first.question == row.question:
                raise row.cells.error(
                    f"a duplicate of {first.cells.location_seen_from(row.cells)}: run {run} of "
                    f"{model} on {row.key}. Drop one, or number repeats in a run column."
                )
        run_requests[row.key] = (*earlier, row)
    return requests


def _outcome(request: Sequence[ParsedRow], item: Item, scoring: Scoring) -> Outcome:
    rows, cells = {row.question: row for row in request}, request[0].cells
    if lacking := [question.name for question in item.questions if question.name not in rows]:
        raise cells.error(
            f"{cells.text('model')} has no row for the question {lacking[0]!r} of {item.key}. Add "
            "one, with an empty choice if it gave no answer."
        )
    attempts = _cells_with(request, "attempts").whole_number("attempts", minimum=1)
    cost = _cells_with(request, "cost_usd").number("cost_usd")
    cost_all = _cells_with(request, "cost_all_usd").number("cost_all_usd")
    latency = _cells_with(request, "latency_s").number("latency_s")
    answers = tuple(
        [_answer(rows[question.name], question, scoring) for question in item.questions]
    )
    first_right = [
        rows[question.name].cells.flag("first_attempt_correct") for question in item.questions
    ]
    if attempts == 1:  # Then the first attempt, and all attempts, are the final one.
        cost_all = cost if cost_all is None else cost_all
        first_right = [
            question.is_right(answer.choice) if stated is None else stated
            for question, answer, stated in zip(item.questions, answers, first_right)
        ]
    return Outcome(
        answers=answers,
        first_right=shared_flags(*first_right),
        attempts=attempts,
        cost_usd=cost,
        cost_all_usd=cost_all,
        unpriced_attempts=int(cost is None and (cost_all is not None or attempts == 1)),
        latency_s=latency,
        latency_all_s=latency if attempts == 1 else None,
        input_tokens=_cells_with(request, "input_tokens").whole_number("input_tokens"),
    )


def _cells_with(rows: Sequence[ParsedRow], column: str) -> Cells:
    """Return the row that holds a figure which all the questions of one request share."""
    if len(rows) == 1:
        return rows[0].cells
    filled = [row.cells for row in rows if row.cells.number(column) is not None] or [rows[0].cells]
    for other in filled:
        if other.number(column) != filled[0].number(column):
            raise other.error(
                f"{column} differs from {filled[0].location_seen_from(other)}, but an item's "
                "questions are one request. If each was asked alone, give their sum in each row."
            )
    return filled[0]


def _answer(row: ParsedRow, question: Question, scoring: Scoring) -> Answer:
    cells, vector = row.cells, None if row.is_top_few else row.vector
    typed = cells.text("choice")
    if (status := cells.status()) != "valid":
        return Answer(status)
    if not typed:
        raise cells.error("the status is valid, but choice is empty. Correct one of them.")
    choice = None if row.has_unknown_choice else find_label(typed, question.options) or typed
    if not question.traits.has_levels:
        # A vector that lacks an option is unusable. Its own order is the order that was asked.
        labels = [*question.options, choice] if choice else list(question.options)
        options: Options = dict.fromkeys(
            vector if vector and vector.keys() >= {*labels} else labels
        )
        question = replace(question, options=options)
    answer = labelled_answer(choice, vector, question, scoring)
    if vector is not None and scoring.unusable_probabilities == "wrong":
        [answer] = invalid_without_probabilities((answer,))
    has_confidence = answer.choice and row.confidence is not None
    return replace(answer, lone_confidence=row.confidence) if has_confidence else answer
