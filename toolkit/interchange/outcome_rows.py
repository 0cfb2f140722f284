"""Reading a file of outcomes. A row that is malformed or repeated is refused by its line."""

from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from msgspec.structs import replace

from toolkit.errors import excerpt, listed
from toolkit.interchange.cells import Cells
from toolkit.interchange.columns import REQUIRED, OutcomeRow
from toolkit.interchange.confidence import with_confidences, with_top_few_marked
from toolkit.interchange.golds import with_unknown_golds
from toolkit.interchange.options import Warn
from toolkit.interchange.questions import ParsedRow, items_of, with_strays_marked
from toolkit.outcomes.outcome import Outcome, Run
from toolkit.protocols.answers import labelled_answer, without_lone_labels
from toolkit.protocols.reading import Answer
from toolkit.readers.tables import read_table
from toolkit.study.item import SOLE_QUESTION, Item, Key, Options, Position, Question
from toolkit.study.schema import MOST_PADDING_TOKENS, Scoring, Study
from toolkit.tasks.labels import find_label, usual_spellings
from toolkit.textfile import encoding_notice

_OF_THE_REQUEST = ("attempts", "cost_usd", "cost_all_usd", "latency_s", "input_tokens")


def read_outcome_rows(
    paths: Sequence[Path], rules: Study, warn: Warn
) -> tuple[list[Item], list[Run]]:
    tables = {path: read_table(path, REQUIRED) for path in paths}
    lines = [line for table in tables.values() for line in table.rows]
    for column in ("model", "task_set", "question"):  # A slip of case must not make a second one.
        usual = usual_spellings(line.cells.get(column, "") for line in lines)
        for line in lines:
            line.cells[column] = usual[line.cells.get(column, "")]
    parsed = [_parsed(Cells(line, path)) for path, table in tables.items() for line in table.rows]
    read = set(OutcomeRow.__struct_fields__)
    if not _names_questions(parsed):
        parsed = [row._replace(question=SOLE_QUESTION) for row in parsed]
        read.remove("question")
    for path, table in tables.items():
        if table.encoding:
            warn(encoding_notice(path, table.encoding))
        if unused := [excerpt(column, 40) for column in table.columns if column not in read]:
            hint = " If one names each item's source, such as a conversation, call it cluster."
            hint *= "cluster" not in table.columns
            warn(f"{path}: these columns are not used: {listed(unused, 20)}.{hint}")
    parsed = with_unknown_golds(parsed, rules, warn)
    parsed = with_confidences(with_strays_marked(parsed, rules, warn), warn)
    parsed = with_top_few_marked(parsed, warn)
    items = items_of(parsed, rules)

    requests: dict[tuple[str, int, Key], dict[str, ParsedRow]] = {}
    for row in parsed:
        model, run = row.cells.text("model"), row.cells.whole("run", least=1) or 1
        request = requests.setdefault((model, run, row.key), {})
        if (first := request.setdefault(row.question, row)) is not row:
            raise row.cells.error(
                f"a duplicate of {first.cells.place_seen_from(row.cells)}: run {run} of {model} on "
                f"{row.key}. Drop one, or number repeats in a run column."
            )
    runs: dict[tuple[str, int], Run] = {}
    for (model, run, key), by_question in requests.items():
        outcome = _outcome(by_question, items[key._replace(rotation=0)], rules.scoring)
        runs.setdefault((model, run), Run(model, run)).outcomes[key] = outcome
    return list(items.values()), list(runs.values())


def _parsed(cells: Cells) -> ParsedRow:
    padding, rotation = cells.whole("padding") or 0, cells.whole("rotation") or 0
    if padding > MOST_PADDING_TOKENS:
        raise cells.error(f"padding is over {MOST_PADDING_TOKENS:,}. Give it in tokens.")
    # Other tools use a column of this name for other things.
    position = cells.text("position").lower() if padding else ""
    position = position if position in get_args(Position) else ""
    key = Key(cells.text("task_set"), cells.text("item_id"), padding, rotation, position)
    return ParsedRow(cells, key, cells.text("question") or SOLE_QUESTION, cells.vector())


def _names_questions(rows: list[ParsedRow]) -> bool:
    """Other tools keep each item's wording in a column called question. That names nothing."""
    by_item: dict[tuple[str, str, Key], set[str]] = {}
    by_task_set: dict[str, set[str]] = {}
    for row in rows:
        request = row.cells.text("model"), row.cells.text("run"), row.key
        by_item.setdefault(request, set()).add(row.question)
        by_task_set.setdefault(row.key.task_set, set()).add(row.question)
    several = any(len(names) > 1 for names in by_item.values())
    return several or all(
        len(names) == 1 and len(min(names)) <= 100 for names in by_task_set.values()
    )


def _outcome(rows: dict[str, ParsedRow], item: Item, scoring: Scoring) -> Outcome:
    cells = next(iter(rows.values())).cells
    if lacking := [question.name for question in item.questions if question.name not in rows]:
        raise cells.error(
            f"{cells.text('model')} has no row for the question {lacking[0]!r} of {item.key}. Add "
            "one, with an empty choice if it gave no answer."
        )
    said = {name: _said_of_the_request(list(rows.values()), name) for name in _OF_THE_REQUEST}
    attempts = said["attempts"].whole("attempts", least=1)
    cost, cost_all, latency = (said[n].number(n) for n in ("cost_usd", "cost_all_usd", "latency_s"))
    answers = tuple(_answer(rows[one.name], one, scoring) for one in item.questions)
    first_right = [rows[one.name].cells.flag("first_attempt_correct") for one in item.questions]
    if attempts == 1:  # Then the first attempt, and all attempts, are the final one.
        cost_all = cost if cost_all is None else cost_all
        first_right = [
            question.is_right(answer.choice) if given is None else given
            for question, answer, given in zip(item.questions, answers, first_right)
        ]
    return Outcome(
        answers=answers,
        first_right=tuple(first_right),
        attempts=attempts,
        cost_usd=cost,
        cost_all_usd=cost_all,
        unpriced_attempts=int(cost is None and (cost_all is not None or attempts == 1)),
        latency_s=latency,
        latency_all_s=latency if attempts == 1 else None,
        input_tokens=said["input_tokens"].whole("input_tokens"),
    )


def _said_of_the_request(rows: list[ParsedRow], column: str) -> Cells:
    """The row that gives a figure which all the questions of one request share."""
    giving = [row.cells for row in rows if row.cells.number(column) is not None] or [rows[0].cells]
    for other in giving:
        if other.number(column) != giving[0].number(column):
            raise other.error(
                f"{column} differs from {giving[0].place_seen_from(other)}, but an item's "
                "questions are one request. If each was asked alone, give their sum in each row."
            )
    return giving[0]


def _answer(row: ParsedRow, question: Question, scoring: Scoring) -> Answer:
    cells, vector = row.cells, None if row.is_top_few else row.vector
    typed = cells.text("choice")
    if (status := cells.status()) != "valid":
        return Answer(status)
    if not typed:
        raise cells.error("the status is valid, but choice is empty. Correct one of them.")
    choice = None if row.is_stray else find_label(typed, question.options) or typed
    if not question.traits.has_levels:
        # A vector that lacks an option is unusable. Its own order is the order that was asked.
        labels = [*question.options, choice] if choice else list(question.options)
        options: Options = dict.fromkeys(
            vector if vector and vector.keys() >= {*labels} else labels
        )
        question = replace(question, options=options)
    answer = labelled_answer(choice, vector, question, scoring)
    if vector is not None and scoring.unusable_probabilities == "wrong":
        [answer] = without_lone_labels((answer,))
    return replace(answer, lone_confidence=row.confidence) if answer.choice else answer
