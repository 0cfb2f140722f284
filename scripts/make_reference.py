"""Write the manual's reference pages from the commands, the study's schema and the tables."""

import ast
import inspect
import json
import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import click
import msgspec

from toolkit.advice.drift import Diff
from toolkit.cli.main import cli
from toolkit.interchange.columns import OutcomeRow
from toolkit.scores.columns import Row, columns_of
from toolkit.scores.tables import Tables
from toolkit.study import schema
from toolkit.tasks.generators.catalogue import GENERATORS

FOLDER = Path(__file__).parent.parent / "site" / "reference"
NOTICE = "<!-- Written by `make reference`. Edit the docstrings, not this file. -->"

SECTIONS: dict[str, type[msgspec.Struct]] = {
    "Top level": schema.Study,
    "`[[tasks]]`": schema.TaskSet,
    "`[tasks.questions.NAME]`": schema.NamedQuestion,
    "`[[models]]`": schema.Model,
    "`wording.NAME`": schema.Wording,
    "`price`": schema.Price,
    "`[record]`": schema.Record,
    "`[scoring]`": schema.Scoring,
    "`[[families]]`": schema.Family,
    "`[[subsets]]`": schema.Subset,
    "`[[pools]]`": schema.Pool,
    "`[recommend]`": schema.Recommend,
}
STUDY_INTRODUCTION = """A study is one TOML file. An unknown key is an error.

`[defaults]` and each `[groups.NAME]` take the keys of a model. A model's own keys override its
group's, which override the defaults. Tables such as `body` are merged key by key."""
EVERYWHERE = ("model", "task_set", "question", "padding")
TABLES_INTRODUCTION = """These are the columns of `--json`, the exports and `Recording.tables`.
[Figures](../manual/figures.md) explains the methods.

Four columns mean the same in every table. `model` is the model's name. `task_set` is a task set, a
pool, or `all`. `question` is one of a task set's several questions, and is null in a row about
whole items. `padding` is a length in tokens, or in a pooled row `full` (each set's longest) or
`all`. Those last three together are a **scope**, and are null in a warning that has none.

Tables with an exact test leave out a scope that holds an item twice, such as `padding = "all"`.
Tables of labels or confidences leave out whole items of several questions. A table with a scope but
no `run` uses each model's first run, unless it says otherwise."""


def commands_page() -> Iterator[str]:
    yield "# Commands"
    root = click.Context(cli, info_name="toolkit", terminal_width=88, **cli.context_settings)
    yield f"```text\n{root.get_help()}\n```"
    for name, command in cli.commands.items():
        yield f"## {name}\n\n```text\n{click.Context(command, root, name).get_help()}\n```"


def study_page() -> Iterator[str]:
    yield f"# Study file\n\n{STUDY_INTRODUCTION}"
    for title, table in SECTIONS.items():
        yield f"## {title}\n\n{table.__doc__}\n\n{_keys(table)}"
    yield "## Generators\n\nName one as a task set's `generator`. Its keys go in `settings`."
    for name, generator in GENERATORS.items():
        yield f"### {name}\n\n{inspect.getdoc(generator)}\n\n{_keys(generator)}".strip()


def tables_page() -> Iterator[str]:
    yield f"# Tables\n\n{TABLES_INTRODUCTION}"
    for title, tables in (
        ("From `toolkit replay`", Tables.row_types()),
        ("From `toolkit diff`", Diff.row_types()),
        ("From `toolkit export`", {"outcomes": OutcomeRow}),
    ):
        yield f"## {title}"
        yield from (f"### `{name}`\n\n{_columns(table)}" for name, table in tables.items())


def _columns(table: type[Row]) -> str:
    columns = columns_of(table)
    keys = ", ".join(f"`{name}`" for name, column in columns.items() if column.key)
    rows = [
        f"| `{name}` | {column.unit.value} | {column.definition} | {column.undefined} |"
        for name, column in columns.items()
        if name not in EVERYWHERE or table is OutcomeRow
    ]
    head = ["| Column | Unit | Definition | It is null where |", "|---|---|---|---|"]
    return "\n".join([f"{inspect.getdoc(table)} Rows are told apart by {keys}.", "", *head, *rows])


def _keys(table: type[msgspec.Struct]) -> str:
    [definition] = ast.parse(inspect.getsource(table)).body
    meanings = {
        ast.unparse(field.target): ast.literal_eval(docstring.value)
        for field, docstring in pairwise(ast.iter_child_nodes(definition))
        if isinstance(field, ast.AnnAssign) and isinstance(docstring, ast.Expr)
    }
    rows = [
        f"| `{field.name}` | {_default(field)} | {meanings[field.name]}{_choices(field)} |"
        for field in msgspec.structs.fields(table)
        if field.name in meanings
    ]
    return "\n".join(["| Key | Default | Meaning |", "|---|---|---|", *rows]) if rows else ""


def _default(field: msgspec.structs.FieldInfo) -> str:
    if field.required:
        return "required"
    value = field.default_factory() if field.default is msgspec.NODEFAULT else field.default
    return "" if value in (None, "", [], {}) else f"`{json.dumps(value)}`"


def _choices(field: msgspec.structs.FieldInfo) -> str:
    words = re.findall(r"'([\w-]+)'", str(field.type)) if "Literal" in str(field.type) else []
    return f" One of: {', '.join(f'`{word}`' for word in dict.fromkeys(words))}." if words else ""


def pages() -> dict[Path, str]:
    parts = {"commands": commands_page(), "study-file": study_page(), "tables": tables_page()}
    return {
        FOLDER / f"{name}.md": "\n\n".join([*page, NOTICE]) + "\n" for name, page in parts.items()
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
