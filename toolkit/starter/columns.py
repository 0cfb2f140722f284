"""Which columns of a user's file hold what, by known names and shapes alone."""

import re
from collections.abc import Iterable, Sequence
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from toolkit.errors import BadInput, excerpt
from toolkit.readers.tables import FileTable, add_paths, column_key, value_of
from toolkit.tasks.choices import option_columns
from toolkit.tasks.marks import marked_options

TEXT_NAMES = (
    *("text", "message", "input", "content", "body", "prompt", "state", "query"),
    *("sentence", "review", "comment", "utterance", "tweet"),
)
PASSAGE_NAMES = ("passage", "context", "article", "paragraph", "story", "document", "premise")
QUESTION_NAMES = ("question", "stem", "goal")
OPTION_NAMES = ("options", "choices", "endings", "candidates")
ANSWER_NAMES = (
    *("label", "gold", "answer", "answerkey", "answer_key", "correct", "correct_answer"),
    *("answer_idx", "answer_index", "cop"),
)
LABEL_NAMES = (*ANSWER_NAMES, "labels", "category", "class", "intent", "target", "team", "ideal")
KNOWN_NAMES = ("id", *TEXT_NAMES, *PASSAGE_NAMES, *QUESTION_NAMES, *OPTION_NAMES, *LABEL_NAMES)
_TEXT_PAIRS = (
    ("premise", "hypothesis"),
    ("claim", "evidence"),
    ("question", "sentence"),
    *((f"{stem}1", f"{stem}2") for stem in ("sentence", "question", "text")),
)
LABEL_STUDIO = "annotations.result.value.choices"
_SHOWN_ROWS, _SHOWN_COLUMNS, _SHOWN_CHARS = 3, 12, 30


class Roles(NamedTuple):
    """The columns that hold the text, the labels, the options and the question."""

    text: str
    labels: list[str]
    options: str | list[str] | None = None
    question: str | None = None
    state: str | None = None
    """The template of the state, if it is more than the one text."""

    @property
    def sent(self) -> list[str]:
        """The columns that the state is made of."""
        named = re.findall(r"\{(.*?)\}", self.state or "{text}")
        return [self.text if name == "text" else name for name in named]


def cells_of(table: FileTable, name: str) -> list[str]:
    return [row.cells[key] for row in table.rows if (key := column_key(name)) in row.cells]


def first_value(table: FileTable, name: str) -> Any:
    key = column_key(name)
    return next((value_of(row, key) for row in table.rows if key in row.cells), None)


def ask(table: FileTable, path: Path, question: str) -> BadInput:
    """Return a question for the user, followed by the first rows as they were read."""
    names = table.columns[:_SHOWN_COLUMNS]
    rows = [[row.cells.get(name, "") for name in names] for row in table.rows[:_SHOWN_ROWS]]
    cells = [[excerpt(cell, _SHOWN_CHARS) for cell in row] for row in (names, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells)]
    lines = ("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
    return BadInput("\n".join([f"{path}: {question}", "", *lines]))


def guess_roles(
    table: FileTable,
    path: Path,
    texts: Sequence[str],
    labels: Sequence[str],
    options: Sequence[str],
) -> Roles:
    """Return the roles of the columns.

    Those that the user named stand, and the rest are guessed.
    """
    if not texts and (chat := _guess_conversation(table, path, labels)):
        return chat
    names = _columns_and_paths(table)
    if not labels and cells_of(table, LABEL_STUDIO):
        labels, names = [LABEL_STUDIO], [name for name in names if name.startswith("data.")]
    named = {*map(column_key, (*texts, *labels))}
    free = [name for name in names if column_key(name) not in named]
    option_names = (
        (options[0] if len(options) == 1 else list(options))
        if options
        else _guess_options(table, free)
    )
    if not (options or _with_known_name(free, ANSWER_NAMES)) and (
        marked := _guess_marked_options(table, names, labels)
    ):
        option_names, labels = marked[0], marked[1:]
    taken = [option_names] if isinstance(option_names, str) else option_names or []
    free = [name for name in free if name not in taken and name.rpartition(".")[0] not in taken]
    roles = _joined_texts(texts) if texts else _guess_texts(table, free)
    labels = labels or _guess_labels(table, free, is_multiple_choice=bool(option_names))
    if not (roles and labels):
        raise ask(table, path, _which_columns(table, text=not roles, label=not labels))
    return roles._replace(labels=list(labels), options=option_names)


def _which_columns(table: FileTable, *, text: bool, label: bool) -> str:
    """Return the question to ask when the text's column or the label's could not be guessed."""
    if not label:
        return "which column holds the texts? Name it with --text."
    unlabelled = "With no labels, give --unlabelled. For multiple choice, add --options."
    if not text:
        return f"which column holds the labels? Name it with --label. {unlabelled}"
    header = " If the first row is data, name the columns in order, as in --header text,label."
    return (
        "which columns hold the texts and the labels? Name them with --text and --label. "
        + unlabelled
        + (header if table.header else "")
    )


def _joined_texts(texts: Sequence[str]) -> Roles:
    """Return roles whose state holds each of the texts after its column's name."""
    first = next((name for name in texts if column_key(name) == "text"), texts[0])
    lines = (f"{name}: {{{'text' if name == first else name}}}" for name in texts)
    return Roles(first, [], state="\n".join(lines) if texts[1:] else None)


def _guess_texts(table: FileTable, free: list[str]) -> Roles | None:
    """Find what the model reads: a known pair, a passage beside its question, or one text."""
    filled = [name for name in free if isinstance(first_value(table, name), str)]
    for pair in _TEXT_PAIRS:
        if {*pair} <= {*filled}:
            return _joined_texts(pair)
    questions, passages = (
        _with_known_name(filled, QUESTION_NAMES),
        _with_known_name(filled, PASSAGE_NAMES),
    )
    if questions and passages:
        if len(cells_of(table, passages[0])) == len(table.rows):
            return Roles(passages[0], [], question=questions[0])
        return Roles(questions[0], [], state=f"{{{passages[0]}}}\n\n{{text}}")
    known = _with_known_name(filled, TEXT_NAMES) or questions or passages
    return Roles(known[0], []) if known else None


def _guess_labels(table: FileTable, free: list[str], *, is_multiple_choice: bool) -> list[str]:
    """Return the one column with a label's name. Between several, only `label` is chosen."""
    plain = [name for name in free if not isinstance(first_value(table, name), dict)]
    named = _with_known_name(plain, ANSWER_NAMES) if is_multiple_choice else []
    if "label" in plain and len(named) < 2:
        return ["label"]
    named = named or list(
        {*_with_known_name(plain, LABEL_NAMES), *({*plain} & {*table.class_names})}
    )
    named = [name for name in named if cells_of(table, name)] or named
    if not _with_known_name(
        named, ANSWER_NAMES
    ):  # Beside a column such as best_answer, it may be a topic.
        named += [name for name in plain if named and name not in named and "answer" in name]
    return named if len(named) == 1 else []


def _guess_options(table: FileTable, free: list[str]) -> str | list[str] | None:
    for name in _with_known_name(free, OPTION_NAMES):
        if name == "options" or isinstance(first_value(table, name), dict | list):
            return name
    names = option_columns(free)
    # An item's options differ from each other, unlike its labels from several raters.
    by_row = ([row.cells[name] for name in names if name in row.cells] for row in table.rows)
    repeating = sum(len(set(cells)) < len(cells) for cells in by_row)
    return names if names and 2 * repeating <= len(table.rows) else None


def _guess_marked_options(
    table: FileTable, names: list[str], labels: Sequence[str]
) -> tuple[str, str] | None:
    """Return the columns of the options and of their marks, where each row marks one as right."""
    nested = [name for name in names if isinstance(first_value(table, name), dict | list)]
    for options, marks in product(nested, labels or nested):
        if options.rpartition(".")[0] == marks.rpartition(".")[0] and len(labels) < 2:
            cells = (
                (value_of(row, column_key(options)), value_of(row, column_key(marks)))
                for row in table.rows
            )
            if all((marked := marked_options(*pair)) and len(marked.right) == 1 for pair in cells):
                return options, marks
    return None


def _guess_conversation(table: FileTable, path: Path, labels: Sequence[str]) -> Roles | None:
    """Find the roles in a column of chat messages."""
    for name in table.columns:
        first = first_value(table, name)
        if not (
            isinstance(first, list) and first and isinstance(first[0], dict) and "role" in first[0]
        ):
            continue
        turns = (value_of(row, name) or [] for row in table.rows)
        shapes = {
            tuple(str(message.get("role")) for message in chat if isinstance(message, dict))
            for chat in turns
        }
        answered = all(shape[-1:] == ("assistant",) for shape in shapes)
        gold = list(labels) or [
            f"{column}.*" if isinstance(first_value(table, column), list) else column
            for column in _with_known_name(table.columns, LABEL_NAMES)[:1]
        ]
        asked = {shape[: len(shape) - answered] for shape in shapes}
        if asked in ({("user",)}, {("system", "user")}) and (gold or answered):
            system = len(min(asked)) - 1
            question = f"{name}.0.content" if system else None
            roles = Roles(
                f"{name}.{system}.content", gold or [f"{name}.-1.content"], None, question
            )
        elif gold and not any(shape[-1:] == ("assistant",) for shape in shapes):
            roles = Roles(name, gold, state="{text}")
        else:
            raise BadInput(
                f"{path}: which of the turns in {name!r} are read, and which is the answer? Name "
                f"them, as in --text {name}.-2.content --label {name}.-1.content."
            )
        add_paths(table, [roles.text, roles.question or "", *roles.labels])
        return roles
    return None


def _columns_and_paths(table: FileTable) -> list[str]:
    """Return the columns, and a dotted path to each field of those that hold objects."""
    paths = [
        f"{name}.{field}"
        for name in table.columns
        if isinstance(value := first_value(table, name), dict)
        for field in value
    ]
    add_paths(table, [*paths, LABEL_STUDIO])
    spelled = {column_key(name): name for name in paths}
    return [spelled.get(name, name) for name in table.columns if name != LABEL_STUDIO]


def _with_known_name(names: Iterable[str], wanted: Sequence[str]) -> list[str]:
    """Return the names that are wanted, in that order, with plain columns before paths."""
    by_leaf = [(column_key(name).rpartition(".")[2], name) for name in names]
    found = [name for word in wanted for leaf, name in by_leaf if leaf == word]
    return sorted(found, key=lambda name: "." in name)
