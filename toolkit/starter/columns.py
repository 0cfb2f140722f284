"""Which columns of a user's file hold what. Where two readings are plausible, it asks."""

import re
import shlex
from collections.abc import Iterable, Sequence
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from toolkit.errors import BadInput, listed
from toolkit.readers.tables import FileTable, add_paths, column_key, fold, value_of
from toolkit.study.item import NO, YES
from toolkit.tasks.choices import option_columns
from toolkit.tasks.labels import as_yes_no, label_key
from toolkit.tasks.marks import marked_options

TEXT_NAMES = ("text", "message", "input", "content", "body", "prompt", "state", "query")
PASSAGE_NAMES = ("passage", "context", "article", "paragraph", "story", "document")
QUESTION_NAMES = ("question", "stem")
OPTION_NAMES = ("options", "choices", "endings", "candidates")
_ANSWER_KEY_NAMES = (
    *("answerkey", "answer_key", "correct", "correct_answer", "answer_idx", "answer_index", "cop"),
)
LABEL_NAMES = (
    *("label", "gold", "category", "class", "intent", "target", "answer", "team", "ideal"),
    *_ANSWER_KEY_NAMES,
)
KNOWN_NAMES = ("id", *TEXT_NAMES, *PASSAGE_NAMES, *QUESTION_NAMES, *OPTION_NAMES, *LABEL_NAMES)
_ANSWER_NAMES = ("label", "gold", "answer", *_ANSWER_KEY_NAMES)
_PAIRS = (
    ("premise", "hypothesis"),
    ("claim", "evidence"),
    ("question", "sentence"),
    *((f"{stem}1", f"{stem}2") for stem in ("sentence", "question", "text")),
)
_ID_NAME = re.compile(r"(^|[_.])(id|uid|uuid|guid|qid|key|idx|index|url|hash)$")
_ANSWER_WORD = re.compile(r"(^|[_.])(answers?|correct|gold|labels?)($|_)")
FEW_ROWS = 10
"""In so few, a column of labels may well have no repeats."""
_CODE = re.compile(r"[!-~]*\d[!-~]*")
LABEL_STUDIO = "annotations.result.value.choices"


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


def repeats(table: FileTable, name: str, most: float = float("inf")) -> bool:
    values = list(map(label_key, cells_of(table, name)))
    return 2 <= len(set(values)) <= min(most, len(values) - 1)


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
        inner = [name for name in names if name.startswith("data.")]
        return _together(texts or [_text(table, inner, path)])._replace(labels=[LABEL_STUDIO])
    given = {*map(column_key, (*texts, *labels))}
    free = [name for name in names if column_key(name) not in given]
    own = (options[0] if len(options) == 1 else list(options)) if options else _options(table, free)
    if not (options or _named(free, _ANSWER_NAMES)) and (marked := _marked(table, names, labels)):
        own, labels = marked[0], marked[1:]
    taken = [own] if isinstance(own, str) else own or []
    free = [name for name in free if name not in taken and name.rpartition(".")[0] not in taken]
    roles = _together(texts) if texts else _reading(table, free, path)
    free = [name for name in free if name not in (*roles.sent, roles.question)]
    roles = roles._replace(
        labels=list(labels) or [_label(table, free, path, bool(own))], options=own
    )
    rest = [name for name in free if name not in roles.labels]
    if not (own or (texts and labels)):
        _refuse_unsent_options(table, rest, roles, path)
    if not texts:
        _refuse_unsent_text(table, rest, roles, path)
    return roles


def _together(texts: Sequence[str]) -> Roles:
    """Several texts go in one state, each after its column's name."""
    first = next((name for name in texts if column_key(name) == "text"), texts[0])
    lines = (f"{name}: {{{'text' if name == first else name}}}" for name in texts)
    return Roles(first, [], state="\n".join(lines) if texts[1:] else None)


def _marked(table: FileTable, names: list[str], labels: Sequence[str]) -> tuple[str, str] | None:
    """The columns of the options and of their marks, where each row has one marked right."""
    nested = [name for name in names if isinstance(_first(table, name), dict | list)]
    for own, marks in product(nested, labels or nested):
        if own.rpartition(".")[0] == marks.rpartition(".")[0] and len(labels) < 2:
            cells = (
                (value_of(r, column_key(own)), value_of(r, column_key(marks))) for r in table.rows
            )
            if all((one := marked_options(*pair)) and len(one.right) == 1 for pair in cells):
                return own, marks
    return None


def _flattened(table: FileTable) -> list[str]:
    """The columns, and a dotted path to each field of those that hold objects."""
    paths = [
        f"{name}.{field}"
        for name in table.columns
        if isinstance(value := _first(table, name), dict)
        for field in value
    ]
    add_paths(table, [*paths, LABEL_STUDIO])
    spelled = {column_key(name): name for name in paths}
    return [spelled.get(name, name) for name in table.columns if name != LABEL_STUDIO]


def _first(table: FileTable, name: str) -> Any:
    return next(
        (value_of(r, key) for r in table.rows if (key := column_key(name)) in r.cells), None
    )


def _named(names: Iterable[str], wanted: Sequence[str]) -> list[str]:
    """In the order of `wanted`, with plain columns before paths."""
    by_leaf = [(column_key(name).rpartition(".")[2], name) for name in names]
    found = [name for word in wanted for leaf, name in by_leaf if leaf == word]
    return sorted(found, key=lambda name: "." in name)


def _conversation(table: FileTable, path: Path, labels: Sequence[str]) -> Roles | None:
    for name in table.columns:
        first = _first(table, name)
        if not (
            isinstance(first, list) and first and isinstance(first[0], dict) and "role" in first[0]
        ):
            continue
        turns = (value_of(row, name) or [] for row in table.rows)
        shapes = {tuple(str(m.get("role")) for m in one if isinstance(m, dict)) for one in turns}
        answered = all(shape[-1:] == ("assistant",) for shape in shapes)
        gold = list(labels) or [
            f"{one}.*" if isinstance(_first(table, one), list) else one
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


def _options(table: FileTable, free: list[str]) -> str | list[str] | None:
    for name in _named(free, OPTION_NAMES):
        if name == "options" or isinstance(_first(table, name), dict | list):
            return name
    names = option_columns(free)
    # An item's options differ from each other, unlike its labels from several raters.
    by_row = ([row.cells[name] for name in names if name in row.cells] for row in table.rows)
    repeating = sum(len(set(cells)) < len(cells) for cells in by_row)
    return names if names and 2 * repeating <= len(table.rows) else None


def _is_prose(table: FileTable, name: str) -> bool:
    """Neither an id nor JSON."""
    cells = cells_of(table, name)
    if not cells or not isinstance(_first(table, name), str) or _ID_NAME.search(column_key(name)):
        return False
    return column_key(name) in TEXT_NAMES or not all(map(_CODE.fullmatch, cells))


def _text(table: FileTable, names: list[str], path: Path) -> str:
    prose = [n for n in names if column_key(n) not in _ANSWER_NAMES and _is_prose(table, n)]
    varied = [name for name in prose if len({*cells_of(table, name)}) * 2 > len(table.rows)]
    if known := _named(prose, TEXT_NAMES):
        return known[0]
    if not (candidates := varied or _named(prose, QUESTION_NAMES)):
        raise BadInput(
            f"{path}: which column holds the texts? It has {listed(names, 12)}. Name "
            f"it with --text."
        )
    return max(candidates, key=lambda name: sum(map(len, cells_of(table, name))))


def _reading(table: FileTable, free: list[str], path: Path) -> Roles:
    """What the model reads: a passage beside its question, two texts, or one."""
    prose = [name for name in free if _is_prose(table, name)]
    question = next(iter(_named(prose, QUESTION_NAMES)), None)
    if question and (passage := next(iter(_named(prose, PASSAGE_NAMES)), None)):
        if len(cells_of(table, passage)) == len(table.rows):
            return Roles(passage, [], question=question)
        return Roles(question, [], state=f"{{{passage}}}\n\n{{text}}")
    for first, second in _PAIRS:
        if first in prose and second in prose:
            return _together([first, second])
    if question and not _named(prose, TEXT_NAMES):
        return Roles(question, [])
    return Roles(_text(table, free, path), [])


def _label(table: FileTable, free: list[str], path: Path, multiple_choice: bool) -> str:
    """A guess between two likely columns could score the wrong one, so that is left to the user."""
    others = [
        name
        for name in free
        if name not in ("id", "question") and isinstance(_first(table, name), str | None)
    ]
    answers = _named(others, _ANSWER_NAMES) if multiple_choice else []
    if "label" in others and len(answers) < 2:
        return "label"
    named = [name for name in others if name in (*_named(others, LABEL_NAMES), *table.class_names)]
    filled = [name for name in named if cells_of(table, name)]
    likely = [name for name in answers if name in filled] or answers
    if not likely:
        fitting = [name for name in others if _could_be_labels(table, name, name in named)]
        likely = [name for name in fitting if name in filled] or fitting
        likely = likely if filled or not named else named
        if not (likely and _named(likely, _ANSWER_NAMES)):  # Beside answers, it may be a topic.
            rivals = [n for n in others if n not in likely and _ANSWER_WORD.search(column_key(n))]
            rivals = [name for name in rivals if _is_prose(table, name)]
            if rivals:
                raise _which_labels(path, [*likely, *rivals])
    if len(likely) != 1:
        raise _which_labels(path, likely)
    return likely[0]


def _could_be_labels(table: FileTable, name: str, is_named_so: bool) -> bool:
    """Labels recur, which ids and the answers to open questions don't."""
    cells = list(map(label_key, cells_of(table, name)))
    if not is_named_so and (_ID_NAME.search(column_key(name)) and not repeats(table, name)):
        return False
    if not is_named_so and 2 * len(cells) <= len(table.rows):
        return False
    if len(cells) > FEW_ROWS:
        return repeats(table, name, len(cells) * (0.9 if is_named_so else 0.5))
    return is_named_so or repeats(table, name) or {*map(as_yes_no, cells)} == {YES, NO}


def _which_labels(path: Path, likely: list[str]) -> BadInput:
    choices = f"It could be {listed(likely, 10)}. " if likely else ""
    return BadInput(
        f"{path}: which column holds the labels? {choices}Name it with --label, or give "
        "--unlabelled. For multiple choice, name the options' columns with --options too."
    )


def _refuse_unsent_text(table: FileTable, rest: list[str], roles: Roles, path: Path) -> None:
    """A second column of sentences may be half of the input, or may give the answer away."""
    if roles.options or roles.text == "text":
        rest = _named(rest, PASSAGE_NAMES)
    unsent = [name for name in rest if name != "question" and _holds_sentences(table, name)]
    if unsent:
        sent = [*roles.sent, *filter(None, [roles.question])]
        raise BadInput(
            f"{path}: should a model read {listed(unsent)} as well as {listed(sent)}? Name all "
            f"that it reads, as in --text {shlex.quote(','.join([*sent, unsent[0]]))} or "
            f"--text {shlex.quote(','.join(sent))}."
        )


def _holds_sentences(table: FileTable, name: str) -> bool:
    cells = cells_of(table, name)
    varied = 2 * len({*cells}) > len(table.rows) or _named([name], PASSAGE_NAMES)
    # Length counts too, since some scripts have no spaces.
    long = sum(len(cell.split()) > 3 or len(cell.encode()) > 40 for cell in cells)
    return bool(varied) and 2 * long > len(table.rows) and _is_prose(table, name)


def _refuse_unsent_options(table: FileTable, rest: list[str], roles: Roles, path: Path) -> None:
    """Bare letters or numbers as labels, beside columns that they could point into."""
    labels = {fold(cell) for cell in cells_of(table, roles.labels[0])}
    if not labels or not all(re.fullmatch(r"\(?[a-j0-9]\)?", label) for label in labels):
        return
    lists = [name for name in rest if isinstance(_first(table, name), list)]
    stems: dict[str, list[str]] = {}
    for name in (
        name for name in rest if _is_prose(table, name) and re.search(r"(\d|_[a-j])$", name)
    ):
        stems.setdefault(name[:-1], []).append(name)
    numbered = [names for names in stems.values() if len(names) >= max(2, len(labels))]
    if suspect := next(iter(numbered), lists[:1]):
        raise BadInput(
            f"{path}: do the labels in {roles.labels[0]!r} point into "
            f"{listed(suspect)}? If so, give "
            f"--options {','.join(suspect)}. If they stand alone, give --text and --label."
        )
