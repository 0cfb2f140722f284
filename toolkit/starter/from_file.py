"""A first study for a user's own file."""

import re
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from toolkit.errors import BadInput, counted, excerpt, listed
from toolkit.readers.tables import FileTable, UnnamedCells, column_key, read_table
from toolkit.starter import columns
from toolkit.starter.clusters import cluster_note, guess_cluster
from toolkit.starter.columns import Roles, ask, cells_of
from toolkit.starter.doubts import (
    FEW_ROWS,
    Doubt,
    NamedByUser,
    column_doubts,
    item_doubts,
    list_question,
    marks_in,
    may_hold_texts,
)
from toolkit.starter.preview import described, first_item
from toolkit.starter.project import TUNING_SHARE, Proposal, study_name
from toolkit.starter.raters import find_ratings, find_verdicts, ratings_notes
from toolkit.starter.rendering import render
from toolkit.starter.study_toml import study_toml
from toolkit.study.checks import check_names
from toolkit.study.item import NO, YES, Question
from toolkit.study.question_types import QuestionType
from toolkit.study.schema import ALL, LabelIs, NamedQuestion, TaskSet
from toolkit.tasks.choices import READINGS
from toolkit.tasks.files import file_source
from toolkit.tasks.label_lists import labels_in
from toolkit.tasks.labels import as_yes_no, distinct_labels, label_key, marks_no_value
from toolkit.tasks.row_questions import LabelMissing
from toolkit.tasks.source import Draft
from toolkit.textfile import read_bytes, readable

MAX_LISTED_LABELS = 200
_NO_YES_NO = "The embedded model is at chance on yes/no, so try a hosted one."
_PLACEHOLDERS = ["first label", "second label"]


class Hints(NamedTuple):
    """The flags of `init --from` that say how to read the file."""

    text: str | None = None
    labels: Sequence[str] = ()
    questions: Sequence[str] = ()
    cluster: str | None = None
    raters: Sequence[str] = ()
    options: str | None = None
    label_is: LabelIs | None = None
    header: str | None = None
    encoding: str | None = None
    unlabelled: bool = False

    @property
    def names_columns(self) -> bool:
        """Whether the file must be read as a table, even if it looks like traffic."""
        return any((self.text, self.labels, self.raters, self.options, self.header, self.encoding))


def propose_study(path: Path, hints: Hints) -> Proposal:
    """Return a study for the file.

    Errors name a flag as the fix, since there is no study file yet to hold a key.
    """
    try:
        return _propose(path, hints)
    except UnnamedCells as error:
        names = shlex.quote(",".join(error.names))
        raise BadInput(
            f"{error.where}: the row has more cells than the header. Put quotes around text that "
            f"holds the separator, or name every column with --header {names}."
        ) from None
    except LabelMissing as error:
        raise BadInput(f"{error.opening} give --unlabelled.") from None


def _propose(path: Path, hints: Hints) -> Proposal:
    header, options = _split_names(hints.header), _split_names(hints.options)
    labels = list({column_key(name): name for name in hints.labels}.values())
    texts = _text_columns(path, hints)
    table = read_table(
        path,
        [*texts, *labels, *hints.raters, *options, *filter(None, [hints.cluster])],
        optional=columns.KNOWN_NAMES,
        header=header,
        encoding=hints.encoding,
    )
    named_by_user = NamedByUser(bool(texts), bool(labels))
    ratings = find_ratings(table, hints.raters, labels)
    if hints.unlabelled and not (ratings or labels):
        ratings = find_verdicts(table)
    if ratings:
        # Some items may have no rating, so the study must list its options.
        table, labels, hints = (
            ratings.as_one_label(table),
            ratings.labels,
            hints._replace(unlabelled=True),
        )
    needs_texts = not (ratings and ratings.judges and ratings.columns)
    has_texts = bool(texts) or needs_texts or may_hold_texts(table)
    if hints.unlabelled and not (
        labels or {*table.columns} & {*columns.LABEL_NAMES, *table.class_names}
    ):
        labels = ["label"]
    cluster = _name_in_study(hints.cluster) if hints.cluster else guess_cluster(table)
    table = table._replace(columns=[name for name in table.columns if name != cluster])
    roles = columns.guess_roles(table, path, texts if has_texts else ["text"], labels, options)
    warnings = _ask_or_warn(column_doubts(table, roles, named_by_user), table, path)
    if not (roles.options or hints.label_is):
        _ask_about_labels(table, roles.labels, path, marks=not (hints.unlabelled or labels))
    if len(hints.questions) not in (0, len(roles.labels)):
        raise BadInput("Give --question once for each --label, in the same order, or not at all.")

    name = study_name(path)
    task = TaskSet(
        name=name,
        file=name + readable(path.suffix.lower()),
        state=roles.state,
        header=header,
        encoding=hints.encoding or table.encoding,
        label_is=hints.label_is,
        tuning=TUNING_SHARE,
    )
    if hints.label_is == "list":
        task = _with_listed_labels(task, table, roles, hints)
    else:
        task = _with_questions(task, table, roles, hints)
    if cluster:
        task.columns["cluster"] = cluster
    if not has_texts:
        del task.columns["text"]
    task = ratings.applied_to(task) if ratings else task
    if "options" in task.columns and not task.label_is:
        task = replace(task, label_is=_guess_label_is(task, path))
    judges = ratings.models(task, path) if ratings else []
    drafts = file_source(task, path, judges).drafts
    warnings += _ask_or_warn(item_doubts(drafts, named_by_user), table, path) if has_texts else []
    toml = study_toml(readable(path.stem), task, drafts[0].questions, judges)
    study = toml.encode() if judges else render("study.toml", opening=toml, baseline=None)
    notes = [
        *_what_was_read(path, table, task, roles, drafts),
        *([cluster_note(cluster, drafts)] if cluster else []),
        *(ratings_notes(ratings, judges, drafts) if ratings else []),
        *warnings,
        *(
            [_NO_YES_NO]
            if not judges and any(q.traits.is_yes_no for q in drafts[0].questions)
            else []
        ),
        *_advice(table, task, roles, drafts),
        *(first_item(drafts[0].text, drafts[0].questions, with_gold=True) if has_texts else []),
    ]
    return Proposal({f"{name}.toml": study, task.file or "": read_bytes(path)}, notes)


def _split_names(flag: str | None) -> list[str]:
    return [name.strip() for name in flag.split(",")] if flag else []


def _text_columns(path: Path, hints: Hints) -> list[str]:
    """Split `--text` on commas, unless a column has that exact name."""
    if not hints.text or "," not in hints.text:
        return [hints.text] if hints.text else []
    with suppress(BadInput):
        read_table(path, [hints.text], header=_split_names(hints.header), encoding=hints.encoding)
        return [hints.text]
    return _split_names(hints.text)


def _ask_or_warn(doubts: Iterator[Doubt], table: FileTable, path: Path) -> list[str]:
    """Ask the first question that is open, or else return the settled ones as warnings."""
    warnings = []
    for question, is_settled in doubts:
        if not is_settled:
            raise ask(table, path, question)
        warnings.append(f"Check this: {question}")
    return warnings


def _ask_about_labels(table: FileTable, labels: list[str], path: Path, *, marks: bool) -> None:
    """Raise a question if a label may mean "no label", or may be a list of labels."""
    if marks and (found := marks_in(table, labels[0])):
        raise BadInput(
            f"{path}: does {found[0]!r} in {labels[0]!r} mean that a row has no label? If so, give "
            f"--unlabelled. If it is a label, give --label {shlex.quote(labels[0])}."
        )
    for column in (column for column in labels if "." not in column):
        if question := list_question(table, column):
            raise ask(table, path, question)


def _name_in_study(name: str) -> str:
    """Return a column's name as the study gives it. A path into JSON keeps its own spelling."""
    return name if "." in name else column_key(name)


def _with_questions(task: TaskSet, table: FileTable, roles: Roles, hints: Hints) -> TaskSet:
    """Return the task set with a question for each column of labels."""
    gaps = any(len(cells_of(table, name)) < len(table.rows) for name in roles.labels)
    unlabelled = hints.unlabelled or (gaps and roles.labels == [columns.LABEL_STUDIO])
    task = replace(task, unlabelled=unlabelled, columns={"text": _name_in_study(roles.text)})
    asked = [
        _question(table, roles, _name_in_study(column), text, listing=unlabelled)
        for column, text in zip_longest(roles.labels, hints.questions)
    ]
    if len(asked) > 1:
        names = [
            re.sub(r"[^A-Za-z0-9]+", "_", question.label or "").strip("_")[:60]
            for question in asked
        ]
        if not all(names) or len(set(names)) < len(names):
            names = [f"question_{number}" for number in range(1, len(asked) + 1)]
        return replace(task, questions=dict(zip(names, asked)))
    [question] = asked
    task.columns["label"] = question.label or ""
    if roles.options:
        task.columns["options"] = roles.options
    if roles.question and not hints.questions:
        task.columns["question"] = roles.question
    rows_with_question = len(cells_of(table, roles.question or ""))
    in_every_row = "question" in task.columns and rows_with_question == len(table.rows)
    return replace(
        task,
        question=None if in_every_row else question.question,
        type=question.type,
        options=question.options,
    )


def _with_listed_labels(task: TaskSet, table: FileTable, roles: Roles, hints: Hints) -> TaskSet:
    """Ask a yes/no question for each label that the column lists."""
    if len(roles.labels) > 1 or roles.options or hints.questions:
        raise BadInput("With --label-is list, give one --label, and no --options or --question.")
    column = _name_in_study(roles.labels[0])
    found = distinct_labels(label for cell in cells_of(table, column) for label in labels_in(cell))
    if not 0 < len(found) <= MAX_LISTED_LABELS:
        raise BadInput(
            f"--label-is list needs 1 to {MAX_LISTED_LABELS} labels, and {column!r} has "
            f"{len(found):,}. Check the column."
        )
    questions = {
        label: NamedQuestion(
            question=f"Does '{label}' apply to this text?", type="yes-no", label=column
        )
        for label in found
    }
    check_names([ALL, *questions], "question", f"the column {column!r}")
    return replace(
        task,
        columns={"text": _name_in_study(roles.text)},
        questions=questions,
        unlabelled=hints.unlabelled,
    )


def _question(
    table: FileTable, roles: Roles, column: str, text: str | None, *, listing: bool
) -> NamedQuestion:
    """Guess one column's question. With `listing`, its options are listed in the study."""
    cells = [cell.strip('[]"') if "." in column else cell for cell in cells_of(table, column)]
    if listing:
        hidden = {*map(label_key, cells)} == {"-1"}
        cells = [cell for cell in cells if not (hidden or marks_no_value(cell))]
    yes_no = {*map(as_yes_no, cells)} == {YES, NO} and not roles.options
    topic = "label" if "." in column else column.replace("_", " ")
    guess = f"Which {topic} fits this text?"
    if roles.options:
        guess = "Which option is right?"
    elif yes_no and (column in columns.LABEL_NAMES or "." in column):
        positive = next(label_key(cell) for cell in cells if as_yes_no(cell) == YES)
        guess = f"Should this text get the {topic} '{positive}'?"
    elif yes_no:
        guess = f"Does '{topic}' apply to this text?"
    kind: QuestionType = "yes-no" if yes_no else "choice"
    options: list[str | int] | None = None
    if listing and not (yes_no or roles.options or column in table.class_names):
        seen = distinct_labels(cell.split('", "')[0] for cell in cells)
        options = [*seen, *_PLACEHOLDERS[len(seen) :]]
    return NamedQuestion(question=readable(text or guess), type=kind, label=column, options=options)


def _guess_label_is(task: TaskSet, path: Path) -> LabelIs | None:
    """Return the one way of reading the labels that fits every row. Ask if several do."""
    fitting: dict[tuple[object, ...], tuple[LabelIs, Question]] = {}
    for reading in READINGS:
        with suppress(BadInput):
            asked = [
                draft.questions[0]
                for draft in file_source(replace(task, label_is=reading), path).drafts
            ]
            gold_indexes = tuple(
                question.gold and list(question.options).index(question.gold) for question in asked
            )
            fitting.setdefault(gold_indexes, (reading, asked[0]))
    if len(fitting) > 1:
        choices = (
            f"--label-is {how} makes it {described(first, first.gold)}"
            for how, first in fitting.values()
        )
        raise BadInput(
            f"{path}: the labels can be read in {len(fitting)} ways. For the first item's right "
            f"answer, {', and '.join(choices)}. Give the one that is meant."
        )
    if fitting:
        return next(iter(fitting.values()))[0]
    first = label_key(next(iter(_label_cells(task, path)), "")).strip("().")
    return "letter" if re.fullmatch("[a-z]", first) else "index" if first.isdigit() else None


def _label_cells(task: TaskSet, path: Path) -> list[str]:
    column = str(task.columns["label"])
    table = read_table(path, optional=[column], header=task.header, encoding=task.encoding)
    return cells_of(table, column)


def _gold_counts(drafts: list[Draft], index: int) -> Counter[str]:
    return Counter(filter(None, (draft.questions[index].gold for draft in drafts)))


def _what_was_read(
    path: Path, table: FileTable, task: TaskSet, roles: Roles, drafts: list[Draft]
) -> Iterator[str]:
    yield f"Read {counted(len(drafts), 'item')} from {path}."
    if table.encoding:
        yield f"It was read as {table.encoding}. If its letters look wrong, give --encoding."
    texts = listed((repr(_name_in_study(name)) for name in roles.sent), 100)
    asked = f", questions in {task.columns['question']!r}," if "question" in task.columns else ""
    labels = listed((repr(_name_in_study(name)) for name in task.raters or roles.labels), 100)
    labelled = any(question.gold for draft in drafts for question in draft.questions)
    if drafts[0].text:
        yield f"Texts are in {texts}{asked} and " + (
            f"labels in {labels}." if labelled else "no item has a label."
        )
    else:
        yield f"Labels are in {labels}. No texts were found, so no model is asked."
    if is_list := task.label_is == "list":
        yield f"It asks yes or no for each of: {listed(task.questions, 100)}"
    if option_columns := task.columns.get("options"):
        where = listed(
            map(repr, [option_columns] if isinstance(option_columns, str) else option_columns), 12
        )
        by_index = labelled and task.label_is not in (None, "text")
        how = f", and a label is the {task.label_is} of one" if by_index else ""
        yield f"Options are in {where}{how}."
    for index, column in enumerate(
        roles.labels if labelled and not (option_columns or is_list) else ()
    ):
        seen = [
            f"{excerpt(label)} ({n:,})" for label, n in _gold_counts(drafts, index).most_common()
        ]
        where = f" in {_name_in_study(column)!r}" if len(roles.labels) > 1 else ""
        yield f"{counted(len(seen), 'label')}{where}: {listed(seen, 100)}".removesuffix(": ")
    if unsent := [name for name in drafts[0].extra if f"{{{name}}}" not in (roles.state or "")]:
        yield f"No model sees {listed(map(repr, unsent), 12)}. To send a column, use state."


def _advice(table: FileTable, task: TaskSet, roles: Roles, drafts: list[Draft]) -> Iterator[str]:
    for question, column in zip(drafts[0].questions, roles.labels):
        if question.traits.is_yes_no and "1" in map(label_key, cells_of(table, column)):
            yield f"A 1 in {_name_in_study(column)!r} is read as yes, so word the question to fit."
    first = [draft.questions[0] for draft in drafts]
    gold_indexes = [
        list(question.options).index(question.gold) for question in first if question.gold
    ]
    if roles.options and len(gold_indexes) > FEW_ROWS and len({*gold_indexes}) == 1:
        yield "The right option is always in the same place, so set rotations to test for bias."
    lacking = any(question.gold is None for draft in drafts for question in draft.questions)
    if lacking and not roles.options:
        yield "Where labels are missing, make sure that the study lists every option."
    for index, column in enumerate(() if roles.options else map(_name_in_study, roles.labels)):
        labels = _gold_counts(drafts, index)
        if task.label_is != "list" and (marks := marks_in(table, column)):
            taken = (
                "no label" if task.unlabelled else "a label. If it means none, give --unlabelled"
            )
            yield f"{marks[0]!r} in {column!r} is taken as {taken}."
        rare = [label for label, times in labels.items() if times == 1]
        if rare and len(labels) < labels.total() / 10:
            yield f"Seen only once, so perhaps a typing slip: {listed(rare)}."
        if (
            not first[0].traits.has_levels
            and len(labels) > 2
            and all(label_key(label).isdigit() for label in labels)
        ):
            yield f'If the numbers in {column!r} are levels, give its question type = "score".'
