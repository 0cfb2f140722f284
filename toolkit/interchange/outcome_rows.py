"""Answer a file of outcomes. A row that is malformed or repeated is refused by its line."""

import re
from pathlib import Path
from typing import NamedTuple

from toolkit.errors import BadInput, excerpt, suggest
from toolkit.interchange.columns import REQUIRED
from toolkit.outcomes.outcome import Outcome, Run
from toolkit.protocols.answers import choice_answer
from toolkit.protocols.documents import Document, amount, parse_object
from toolkit.protocols.reading import STATUSES, Answer
from toolkit.readers.tables import FileRow, column_key, read_table, trim
from toolkit.study.item import YES, YES_NO, Item, Key, Options, Question, State
from toolkit.study.schema import MOST_PADDING_TOKENS, Scoring
from toolkit.tasks.labels import as_yes_no, distinct_labels, find_label, usual_spellings

_UNKNOWN = ("", "na", "n/a", "nan", "null", "none")  # as R, pandas and databases write it


class _Cells:
    """One row's cells, with errors that name it."""

    def __init__(self, row: FileRow, path: Path) -> None:
        self.place, self._cells, self._path = row.place, row.cells, path

    def error(self, problem: str) -> BadInput:
        return BadInput(f"{self._path}, {self.place}: {problem}")

    def text(self, column: str) -> str:
        # Export puts an apostrophe before text that a spreadsheet would run.
        text = re.sub(r"^'(?='*[=+@-])", "", self._cells.get(column, ""))
        if not text and column in REQUIRED[:4]:
            raise self.error(f"{column} is empty. Fill it in or drop the row.")
        return text

    def number(self, column: str) -> float | None:
        if (text := self.text(column)).lower() in _UNKNOWN:
            return None
        text = text.removeprefix("$") if column.endswith("_usd") else text
        if re.fullmatch(r"(0|\d{4,}),\d+|\d+,(\d{1,2}|\d{4,})|\d,\d+[eE][-+]?\d+", text):
            text = text.replace(",", ".")  # A decimal comma, where it can't be one of thousands.
        plain = re.fullmatch(r"\+?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?", text)
        if not plain or amount(float(text)) is None:
            raise self.error(f"{column} is {excerpt(text)!r}. Write a plain number such as 1.5.")
        return float(text)

    def whole(self, column: str, *, least: int = 0) -> int | None:
        if (number := self.number(column)) is not None and (number % 1 or number < least):
            raise self.error(f"{column} is {number:g}. Write a whole number from {least} up.")
        return None if number is None else int(number)

    def flag(self, column: str) -> bool | None:
        if (text := self.text(column)) and not as_yes_no(text):
            raise self.error(f"{column} is {excerpt(text)!r}. Write true or false.")
        return as_yes_no(text) == YES if text else None

    def vector(self) -> Document | None:
        if not (text := self.text("probabilities")):
            return None
        if (vector := parse_object(text)) is None or re.search(r"\\u[dD][89a-fA-F]", ascii(vector)):
            raise self.error('can\'t read probabilities. Write JSON, as in {"a": 0.9, "b": 0.1}.')
        return {trim(label): p for label, p in vector.items()} or None


class _Parsed(NamedTuple):
    cells: _Cells
    key: Key
    vector: Document | None


def read_outcome_rows(path: Path, scoring: Scoring) -> tuple[list[Item], list[Run]]:
    rows = read_table(path, REQUIRED).rows
    for column in ("model", "task_set"):  # A slip of case must not make a second model.
        usual = usual_spellings(row.cells.get(column, "") for row in rows)
        for row in rows:
            row.cells[column] = usual[row.cells.get(column, "")]
    parsed = []
    for row in rows:
        cells = _Cells(row, path)
        place = cells.whole("padding") or 0, cells.whole("rotation") or 0
        if place[0] > MOST_PADDING_TOKENS:
            raise cells.error(f"padding is over {MOST_PADDING_TOKENS:,}. Give it in tokens.")
        key = Key(cells.text("task_set"), cells.text("item_id"), *place)
        parsed.append(_Parsed(cells, key, cells.vector()))

    items = _items(parsed)
    runs: dict[tuple[str, int], Run] = {}
    places: dict[tuple[str, int, Key], str] = {}
    for cells, key, vector in parsed:
        model, run = cells.text("model"), cells.whole("run", least=1) or 1
        if (model, run, key) in places:
            raise cells.error(
                f"a duplicate of {places[model, run, key]}: run {run} of {model} on {key}. "
                "Drop one, or number repeats in a run column."
            )
        [question] = items[key._replace(rotation=0)].questions
        outcomes = runs.setdefault((model, run), Run(model, run)).outcomes
        outcomes[key] = _outcome(cells, question, vector, scoring)
        places[model, run, key] = cells.place
    return list(items.values()), list(runs.values())


def _items(parsed: list[_Parsed]) -> dict[Key, Item]:
    """An item's options are those of its widest vector, or else its task set's labels."""
    seen: dict[str, list[str]] = {}
    widest: dict[Key, Options] = {}
    for cells, key, vector in parsed:
        seen.setdefault(key.task_set, []).extend(filter(None, map(cells.text, ("gold", "choice"))))
        if vector and not key.rotation and len(vector) > len(widest.get(key, ())):
            widest[key] = dict.fromkeys(vector)
    labels: dict[str, Options] = {
        task_set: dict.fromkeys(distinct_labels(found)) for task_set, found in seen.items()
    }

    items: dict[Key, Item] = {}
    for cells, rotated, _ in parsed:
        key, typed = rotated._replace(rotation=0), cells.text("gold")
        options = widest.get(key, labels[key.task_set])
        gold = find_label(typed, options) or typed
        if key not in items:
            question = Question(
                type="yes-no" if options.keys() == YES_NO.keys() else "choice",
                text="",
                options=options | {gold: None},
                gold=gold,
            )
            items[key] = Item(
                task_set=key.task_set,
                id=key.item,
                padding=key.padding,
                state=State(""),
                questions=(question,),
            )
        elif gold != (earlier := items[key].questions[0].gold):
            raise cells.error(
                f"gold is {excerpt(typed)!r}, but an earlier row gives {earlier!r} for "
                f"{key}. Make them agree."
            )
    return items


def _outcome(
    cells: _Cells, question: Question, vector: Document | None, scoring: Scoring
) -> Outcome:
    answer = _answer(cells, question, vector, scoring)
    attempts, cost = cells.whole("attempts", least=1), cells.number("cost_usd")
    cost_all, latency = cells.number("cost_all_usd"), cells.number("latency_s")
    first_right = cells.flag("first_attempt_correct")
    if attempts == 1:  # Then the first attempt, and all attempts, are the final one.
        cost_all = cost if cost_all is None else cost_all
        first_right = question.is_right(answer.choice) if first_right is None else first_right
    return Outcome(
        answers=(answer,),
        first_right=(first_right,),
        attempts=attempts,
        cost_usd=cost,
        cost_all_usd=cost_all,
        unpriced_attempts=int(cost is None and (cost_all is not None or attempts == 1)),
        latency_s=latency,
        latency_all_s=latency if attempts == 1 else None,
        input_tokens=cells.whole("input_tokens"),
    )


def _answer(cells: _Cells, question: Question, vector: Document | None, scoring: Scoring) -> Answer:
    typed = cells.text("choice")
    word = column_key(cells.text("status")) or ("valid" if typed else "invalid")
    if (status := next((known for known in STATUSES if known == word), None)) is None:
        raise cells.error(f"unknown status {excerpt(word)!r}. {suggest(word, STATUSES)}")
    if status != "valid":
        return Answer(status)
    if not typed:
        raise cells.error("the status is valid, but choice is empty. Correct one of them.")
    choice = find_label(typed, question.options) or typed
    # A vector that lacks an option is unusable. Its own order is the order that was asked.
    whole = vector is not None and vector.keys() >= {*question.options, choice}
    options: Options = dict.fromkeys(vector if vector and whole else (*question.options, choice))
    return choice_answer(choice, vector, options, scoring)
