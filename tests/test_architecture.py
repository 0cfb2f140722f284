"""What the architecture page promises."""

import ast
import graphlib
import json
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import get_args

import grimp

from tests.writing import ROOT
from toolkit.advice.drift import Diff
from toolkit.interchange.columns import OutcomeRow
from toolkit.protocols.reading import Answer
from toolkit.scores.columns import columns_of
from toolkit.scores.grid import build_grid
from toolkit.scores.outcome import Outcome, Run
from toolkit.scores.tables import Tables
from toolkit.study.item import YES_NO, Item, Question, State
from toolkit.study.question_types import QuestionType
from toolkit.study.schema import Study, TaskSet

PAGE = (ROOT / "site/reference/architecture.md").read_text()


def test_no_import_leads_back_to_itself():
    graph = grimp.build_graph("toolkit", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) == len(imports) > 100


def test_no_name_is_given_to_two_types():
    names = Counter()
    for path in (ROOT / "toolkit").rglob("*.py"):
        for node in ast.parse(path.read_text()).body:
            name = node.targets[0] if isinstance(node, ast.Assign) else None
            name = node.name if isinstance(node, ast.ClassDef) else getattr(name, "id", "")
            names[name] += bool(re.fullmatch(r"([A-Z][a-z0-9]+)+", name))
    assert names["Item"] == 1
    assert [name for name, times in names.items() if times > 1] == []


def test_no_code_compares_a_question_type_by_name():
    """A comparison lets a new type pass as a choice. A trait or a `match` does not."""
    wire_types = {"local/systemone.py", "traffic/decisions.py"}
    comparison = re.compile(rf"\.type [=!]= .({'|'.join(get_args(QuestionType))})\b")
    found = {
        path.relative_to(ROOT / "toolkit").as_posix()
        for path in (ROOT / "toolkit").rglob("*.py")
        if comparison.search(path.read_text())
    }
    assert found == wire_types


def test_the_page_lists_every_part():
    parts = {path.parent.name for path in (ROOT / "toolkit").glob("*/__init__.py")}
    assert parts == set(re.findall(r"^\| `(\w+)/` \|", PAGE, re.MULTILINE))


def test_a_column_that_can_be_null_says_why():
    for table in [*Tables.row_types().values(), *Diff.row_types().values(), OutcomeRow]:
        for name, column in columns_of(table).items():
            hint = next(c.__annotations__[name] for c in table.__mro__ if name in c.__annotations__)
            assert bool(column.undefined) == (type(None) in get_args(hint.__origin__)), (
                table,
                name,
            )
            assert column.definition.endswith(".")


def test_an_unknown_gold_is_neither_right_nor_wrong():
    question = Question(text="So?", options=YES_NO)
    item = Item(task_set="t", id="1", state=State("text"), questions=(question,))
    failed = Outcome(answers=(Answer("invalid"),), first_right=(question.is_right(None),))
    grid = build_grid(Study(tasks=[TaskSet(name="t")]), [item], [Run("m", 1, {item.key: failed})])
    [answers] = grid.run_answers
    assert (answers.present.tolist(), answers.scored.tolist(), answers.correct.tolist()) == (
        [True],
        [False],
        [False],
    )


def test_a_column_is_added_as_the_page_shows():
    for folder in ("toolkit", "scripts", "site/reference"):
        shutil.copytree(ROOT / folder, folder)
    shutil.copytree(ROOT / "tests/recordings/format-1/demo", "cassettes/demo")
    source = Path("toolkit/scores/measures/results.py")
    [patch] = re.findall(r"```diff\n(.*?)```", PAGE, re.DOTALL)
    for context, added in re.findall(r"^ (.*\n)((?:\+.*\n)+)", patch, re.MULTILINE):
        assert source.read_text().count(context) == 1
        source.write_text(
            source.read_text().replace(context, context + re.sub(r"(?m)^\+", "", added))
        )

    def python(*command):
        environment = os.environ | {"PYTHONPATH": str(Path.cwd())}
        return subprocess.check_output([sys.executable, "-m", *command], env=environment, text=True)

    replayed = json.loads(python("toolkit", "replay", "--json"))
    row = replayed["tables"]["results"][0]
    assert (row["errors"], replayed["reproduced"]) == (row["n"] - row["correct"], True)
    assert "pass" in python("toolkit", "check", "demo", "--require", f"errors == {row['errors']}")
    python("toolkit", "export", "demo", "--format", "tables", "--out", "tables")
    assert ",errors," in Path("tables/results.csv").read_text()
    python("scripts.make_reference")
    assert "| `errors` | a count | The wrong" in Path("site/reference/tables.md").read_text()
