"""Write the manual's reference pages from the commands and from the study file's schema."""

import ast
import inspect
import json
import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import click
import msgspec

from toolkit.cli.main import cli
from toolkit.study import schema
from toolkit.tasks.generators.catalogue import GENERATORS

FOLDER = Path(__file__).parent.parent / "site" / "reference"
NOTICE = "<!-- Written by `make reference`. Edit the docstrings, not this file. -->"

SECTIONS: dict[str, type[msgspec.Struct]] = {
    "Top level": schema.Study,
    "`[[tasks]]`": schema.TaskSet,
    "`[[models]]`": schema.Model,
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
        yield f"### {name}\n\n{generator.__doc__}\n\n{_keys(generator)}".strip()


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
    return f" One of: {', '.join(f'`{word}`' for word in words)}." if words else ""


def pages() -> dict[Path, str]:
    return {
        FOLDER / name: "\n\n".join([*parts, NOTICE]) + "\n"
        for name, parts in (("commands.md", commands_page()), ("study-file.md", study_page()))
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
