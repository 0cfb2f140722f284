"""The answers that a task file already holds, for models whose service is `column`."""

from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from pathlib import Path

from toolkit.errors import BadInput, counted, excerpt, listed, suggest
from toolkit.readers.numbers import NumberKind, read_number
from toolkit.readers.tables import FileRow, column_key, value_of
from toolkit.study.item import Answered, GivenAnswer, Question
from toolkit.study.schema import Model
from toolkit.tasks.labels import find_label, marks_no_value
from toolkit.tasks.source import Draft

FindOption = Callable[[str, Question], str | None]
"""A function that returns the option that a cell names, by the same rule as for a label."""
_ByQuestion = str | dict[str, str] | None


def _column_for(columns: _ByQuestion, question: str) -> str | None:
    return columns.get(question) if isinstance(columns, dict) else columns


def answer_columns(model: Model, questions: Sequence[str], where: str) -> list[str]:
    """List the columns that a model reads in a task set with these questions."""
    for key, columns in (("answers", model.answers), ("probability", model.probability)):
        if isinstance(columns, str) and len(questions) > 1:
            raise BadInput(
                f"{where}: it has several questions, so give {model.name} a column for each, as "
                f'in {key} = {{ {questions[0]} = "{columns}" }}.'
            )
    if lacking := [name for name in questions if not _column_for(model.answers, name)]:
        raise BadInput(f"{where}: {model.name} has no column for {lacking[0]}. Add it to answers.")
    per_question = (
        _column_for(setting, name)
        for setting in (model.answers, model.probability)
        for name in questions
    )
    return [column for column in (*per_question, model.cost, model.latency) if column]


def read_answered(
    model: Model, row: FileRow, questions: Sequence[Question], find: FindOption, path: Path
) -> Answered:
    """Read one model's answers, cost and latency from a row."""

    def number(column: str | None, kind: NumberKind) -> float | None:
        cell = row.cells.get(column_key(column), "") if column else ""
        return read_number(cell, kind, f"{path}, {row.location}: {column}")

    def answer(question: Question) -> GivenAnswer:
        answer_cell = row.cells.get(column_key(_column_for(model.answers, question.name) or ""), "")
        if not (choice := answer_cell and find(answer_cell, question)):
            return GivenAnswer(is_empty=not answer_cell or marks_no_value(answer_cell))
        if not (column := _column_for(model.probability, question.name)):
            return GivenAnswer(choice)
        where = f"{path}, {row.location}: {column}"
        if isinstance(vector := value_of(row, column_key(column)), dict):
            return GivenAnswer(choice, _vector(vector, question, where))
        if (p := number(column, "probability")) is None:
            return GivenAnswer(choice)
        if len(question.options) > 2 and not model.probability_of:
            return GivenAnswer(choice, confidence=p)
        return GivenAnswer(
            choice, _two_option_vector(model.probability_of or choice, p, question, where)
        )

    latency = number(model.latency, "count")
    if latency and column_key(model.latency or "").endswith(("_ms", "(ms)")):
        latency /= 1000
    return Answered(tuple(map(answer, questions)), number(model.cost, "usd"), latency)


def _vector(by_label: dict[str, object], question: Question, where: str) -> dict[str, float]:
    """Return a probability for each option. One that the cell leaves out gets 0."""
    vector = dict.fromkeys(question.options, 0.0)
    for label, value in by_label.items():
        if (option := find_label(str(label), question.options)) is None:
            hint = suggest(str(label), question.options)
            raise BadInput(f"{where} has {excerpt(str(label))!r}, which is not an option. {hint}")
        vector[option] = read_number(str(value), "probability", where) or 0.0
    return vector


def _two_option_vector(label: str, p: float, question: Question, where: str) -> dict[str, float]:
    """Return both options' probabilities, given that `label` has the probability `p`."""
    if len(question.options) != 2 or (named := find_label(label, question.options)) is None:
        raise BadInput(
            f"{where} is the probability_of {label!r}, which must be one of two options. Its "
            f"question has {listed(question.options)}."
        )
    rest = float(1 - Decimal(repr(p)))  # In binary, 1 - 0.07 is not 0.93, which would split a tie.
    return {option: p if option == named else rest for option in question.options}


def check_answered(
    model: Model, rows: Sequence[FileRow], drafts: Sequence[Draft], path: Path
) -> Iterator[str]:
    """Refuse a column that was plainly misread, and yield a warning for each kind of failure."""
    for index, question in enumerate(drafts[0].questions):
        column = _column_for(model.answers, question.name) or ""
        answers = [draft.answered[model.name].answers[index] for draft in drafts]
        empty = [row for row, answer in zip(rows, answers) if answer.is_empty]
        unmatched = [
            row for row, answer in zip(rows, answers) if not (answer.choice or answer.is_empty)
        ]
        cells = listed(
            dict.fromkeys(repr(excerpt(r.cells[column_key(column)])) for r in unmatched), 3
        )
        if not any(answer.choice for answer in answers):
            raise BadInput(
                f"{path}: no cell of {column} is an option. It has {cells or 'none'}, and the "
                f"options are {listed(question.options)}. Check the answers of {model.name}."
            )
        if unmatched:
            yield (
                f"{column} names no option in {counted(len(unmatched), 'row')}, the first on "
                f"{unmatched[0].location}: {cells}. Each is an invalid answer of {model.name}."
            )
        if empty:
            yield (
                f"{column} is empty in {counted(len(empty), 'row')}, the first on "
                f"{empty[0].location}. Each is a provider error of {model.name}."
            )
        if not model.probability_of and (label := _label_that_column_describes(answers)):
            raise BadInput(
                f"{path}: {_column_for(model.probability, question.name)} is low wherever "
                f"{model.name} does not answer {label!r}, so it is not the probability of each "
                f'answer. Give that model probability_of = "{label}".'
            )


def _label_that_column_describes(answers: Sequence[GivenAnswer]) -> str | None:
    """Return the label that a column of probabilities seems to be about, whatever the answer.

    The sign is that most answers with the other label have a probability below one half.
    """
    is_below_half: dict[str, list[bool]] = {}
    for answer in answers:
        if answer.choice and answer.probabilities and len(answer.probabilities) == 2:
            [other] = answer.probabilities.keys() - {answer.choice}
            is_below_half.setdefault(other, []).append(answer.probabilities[answer.choice] < 0.5)
    shares = {label: sum(flags) / len(flags) for label, flags in is_below_half.items()}
    return next((label for label, share in shares.items() if share > 0.5), None)
