"""Which columns of a user's file hold what. Where two readings are plausible, it asks."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from toolkit.errors import BadInput, excerpt, listed
from toolkit.readers.tables import FileTable, add_paths, column_key, fold, value_of
from toolkit.tasks.choices import option_columns
from toolkit.tasks.labels import label_key

TEXT_NAMES = ("text", "message", "input", "content", "body", "prompt", "state", "query")
PASSAGE_NAMES = ("passage", "context", "article", "paragraph", "story", "document")
QUESTION_NAMES = ("question", "stem")
OPTION_NAMES = ("options", "choices", "endings", "candidates")
LABEL_NAMES = (
    *("label", "gold", "category", "class", "intent", "target", "answer", "team", "ideal"),
    *("answerkey", "answer_key", "correct", "correct_answer", "answer_idx", "answer_index", "cop"),
)
KNOWN_NAMES = ("id", *TEXT_NAMES, *PASSAGE_NAMES, *QUESTION_NAMES, *OPTION_NAMES, *LABEL_NAMES)
_ANSWER_NAMES = ("label", "gold", "answer", *LABEL_NAMES[9:])
_PAIRS = (
    ("premise", "hypothesis"),
    ("claim", "evidence"),
    *((f"{stem}1", f"{stem}2") for stem in ("sentence", "question", "text")),
)
_ID_NAME = re.compile(r"(^|[_.])(id|uid|uuid|guid|qid|key|idx|index|url|hash)$")
_CODE = re.compile(r"[!-~]*\d[!-~]*")
LABEL_STUDIO = "annotations.result.value.choices"


class Roles(NamedTuple):
    text: str
    labels: list[str]
    options: str | list[str] | None = None
    question: str | None = None
    state: str | None = None


def cells_of(table: FileTable, name: str) -> list[str]:
    return [row.cells[key] for row in table.rows if (key := column_key(name)) in row.cells]


def repeats(table: FileTable, name: str, most: float = float("inf")) -> bool:
    values = list(map(label_key, cells_of(table, name)))
    return 2 <= len(set(values)) <= min(most, len(values) - 1)


def refuse_data_as_header(table: FileTable, path: Path) -> None:
    named = [cell for cell in table.header if column_key(cell)]
    recurs = any(label_key(c) in map(label_key, cells_of(table, c)) for c in named)
    unlike_names = any(len(c.split()) > 3 or re.fullmatch(r"-?[\d.]+", c.strip()) for c in named)
    if recurs or (unlike_names and not {*map(column_key, named)} & {*KNOWN_NAMES}):
        longest = max(table.header, key=lambda cell: sum(map(len, cells_of(table, cell))))
        rest = [cell for cell in named if cell != longest]
        label = min(rest, key=lambda cell: len({*cells_of(table, cell)}), default=None)
        names = [
            {longest: "text", label: "label"}.get(c, f"column_{n}")
            for n, c in enumerate(table.header, 1)
        ]
        raise BadInput(
            f"{path}: is its first row ({listed(map(excerpt, named), 3)}) data or a header? If it "
            f"is data, name the columns, as in --header {','.join(names)}. If it is a header, "
            "give --text and --label."
        )


def guess_roles(
    table: FileTable, path: Path, text: str | None, labels: Sequence[str], options: Sequence[str]
) -> Roles:
    """What is given stands, and the rest is guessed. `labels` of [""] means that there are none."""
    if not text and (chat := _conversation(table, path, labels)):
        return chat
    names = _flattened(table)
    if not labels and cells_of(table, LABEL_STUDIO):
        inner = [name for name in names if name.startswith("data.")]
        return Roles(text or _text(table, inner, path), [LABEL_STUDIO])
    free = [
        name for name in names if column_key(name) not in map(column_key, (text or "", *labels))
    ]
    own = (options[0] if len(options) == 1 else list(options)) if options else _options(table, free)
    taken = [own] if isinstance(own, str) else own or []
    free = [name for name in free if name not in taken and name.rpartition(".")[0] not in taken]
    roles = Roles(text, []) if text else _reading(table, free, path)
    read = (roles.text, roles.question, *re.findall(r"\{(.*?)\}", roles.state or ""))
    free = [name for name in free if name not in read]
    roles = roles._replace(
        labels=list(labels) or [_label(table, free, path, bool(own))], options=own
    )
    if not (own or (text and labels)):
        _refuse_unsent_options(
            table, [name for name in free if name not in roles.labels], roles, path
        )
    return roles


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
    return option_columns(free) or None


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
            return Roles(first, [], state=f"{first}: {{text}}\n{second}: {{{second}}}")
    if question and not _named(prose, TEXT_NAMES):
        return Roles(question, [])
    return Roles(_text(table, free, path), [])


def _label(table: FileTable, free: list[str], path: Path, multiple_choice: bool) -> str:
    """A guess between two likely columns could score the wrong one, so that is left to the user."""
    others = [n for n in free if n not in ("id", "question") and isinstance(_first(table, n), str)]
    answers = _named(others, _ANSWER_NAMES) if multiple_choice else []
    if "label" in others and len(answers) < 2:
        return "label"
    repeating = [name for name in others if repeats(table, name)]
    likely = answers or _named(others, LABEL_NAMES) or repeating or others
    if len(likely) != 1:
        choices = f"It could be {listed(likely, 10)}. " if likely else ""
        raise BadInput(
            f"{path}: which column holds the labels? {choices}Name it with --label, or give "
            "--unlabelled."
        )
    return likely[0]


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
