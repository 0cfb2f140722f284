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
_PAIRS = (
    ("premise", "hypothesis"),
    ("claim", "evidence"),
    ("question", "sentence"),
    *((f"{stem}1", f"{stem}2") for stem in ("sentence", "question", "text")),
)
LABEL_STUDIO = "annotations.result.value.choices"
_SHOWN_ROWS, _SHOWN_COLUMNS, _SHOWN_CHARS = 3, 12, 30


class Roles(NamedTuple):
    text: str
    labels: list[str]
    options: str | list[str] | None = None
    question: str | None = None
    state: str | None = None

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
    """What is given stands, and the rest is guessed."""
    if not texts and (chat := _conversation(table, path, labels)):
        return chat
    names = _flattened(table)
    if not labels and cells_of(table, LABEL_STUDIO):
        labels, names = [LABEL_STUDIO], [name for name in names if name.startswith("data.")]
    given = {*map(column_key, (*texts, *labels))}
    free = [name for name in names if column_key(name) not in given]
    own = (options[0] if len(options) == 1 else list(options)) if options else _options(table, free)
    if not (options or _named(free, ANSWER_NAMES)) and (marked := _marked(table, names, labels)):
        own, labels = marked[0], marked[1:]
    taken = [own] if isinstance(own, str) else own or []
    free = [name for name in free if name not in taken and name.rpartition(".")[0] not in taken]
    roles = _together(texts) if texts else _texts(table, free)
    labels = labels or _labels(table, free, is_multiple_choice=bool(own))
    if not (roles and labels):
        raise ask(table, path, _which_columns(table, text=not roles, label=not labels))
    return roles._replace(labels=list(labels), options=own)


def _which_columns(table: FileTable, *, text: bool, label: bool) -> str:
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


def _together(texts: Sequence[str]) -> Roles:
    """Several texts go in one state, each after its column's name."""
    first = next((name for name in texts if column_key(name) == "text"), texts[0])
    lines = (f"{name}: {{{'text' if name == first else name}}}" for name in texts)
    return Roles(first, [], state="\n".join(lines) if texts[1:] else None)


def _texts(table: FileTable, free: list[str]) -> Roles | None:
    """Find what the model reads: a known pair, a passage beside its question, or one text."""
    filled = [name for name in free if isinstance(first_value(table, name), str)]
    for pair in _PAIRS:
        if {*pair} <= {*filled}:
            return _together(pair)
    questions, passages = _named(filled, QUESTION_NAMES), _named(filled, PASSAGE_NAMES)
    if questions and passages:
        if len(cells_of(table, passages[0])) == len(table.rows):
            return Roles(passages[0], [], question=questions[0])
        return Roles(questions[0], [], state=f"{{{passages[0]}}}\n\n{{text}}")
    known = _named(filled, TEXT_NAMES) or questions or passages
    return Roles(known[0], []) if known else None


def _labels(table: FileTable, free: list[str], *, is_multiple_choice: bool) -> list[str]:
    """Return the one column with a label's name. Between several, only `label` is chosen."""
    plain = [name for name in free if not isinstance(first_value(table, name), dict)]
    named = _named(plain, ANSWER_NAMES) if is_multiple_choice else []
    if "label" in plain and len(named) < 2:
        return ["label"]
    named = named or list({*_named(plain, LABEL_NAMES), *({*plain} & {*table.class_names})})
    named = [name for name in named if cells_of(table, name)] or named
    if not _named(named, ANSWER_NAMES):  # Beside a column such as best_answer, it may be a topic.
        named += [name for name in plain if named and name not in named and "answer" in name]
    return named if len(named) == 1 else []


def _options(table: FileTable, free: list[str]) -> str | list[str] | None:
    for name in _named(free, OPTION_NAMES):
        if name == "options" or isinstance(first_value(table, name), dict | list):
            return name
    names = option_columns(free)
    # An item's options differ from each other, unlike its labels from several raters.
    by_row = ([row.cells[name] for name in names if name in row.cells] for row in table.rows)
    repeating = sum(len(set(cells)) < len(cells) for cells in by_row)
    return names if names and 2 * repeating <= len(table.rows) else None


def _marked(table: FileTable, names: list[str], labels: Sequence[str]) -> tuple[str, str] | None:
    """Return the columns of the options and of their marks, where each row marks one as right."""
    nested = [name for name in names if isinstance(first_value(table, name), dict | list)]
    for own, marks in product(nested, labels or nested):
        if own.rpartition(".")[0] == marks.rpartition(".")[0] and len(labels) < 2:
            cells = (
                (value_of(r, column_key(own)), value_of(r, column_key(marks))) for r in table.rows
            )
            if all((one := marked_options(*pair)) and len(one.right) == 1 for pair in cells):
                return own, marks
    return None


def _conversation(table: FileTable, path: Path, labels: Sequence[str]) -> Roles | None:
    """Find the roles in a column of chat messages."""
    for name in table.columns:
        first = first_value(table, name)
        if not (
            isinstance(first, list) and first and isinstance(first[0], dict) and "role" in first[0]
        ):
            continue
        turns = (value_of(row, name) or [] for row in table.rows)
        shapes = {tuple(str(m.get("role")) for m in one if isinstance(m, dict)) for one in turns}
        answered = all(shape[-1:] == ("assistant",) for shape in shapes)
        gold = list(labels) or [
            f"{one}.*" if isinstance(first_value(table, one), list) else one
            for one in _named(table.columns, LABEL_NAMES)[:1]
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


def _flattened(table: FileTable) -> list[str]:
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


def _named(names: Iterable[str], wanted: Sequence[str]) -> list[str]:
    """Return the names that are wanted, in that order, with plain columns before paths."""
    by_leaf = [(column_key(name).rpartition(".")[2], name) for name in names]
    found = [name for word in wanted for leaf, name in by_leaf if leaf == word]
    return sorted(found, key=lambda name: "." in name)
