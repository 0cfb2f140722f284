"""`service = "python"`: a user's function, recorded like any model."""

import sys
from pathlib import Path

import pytest

import toolkit
from tests.support import everything_in, load_or_skip, run

MODEL = {"name": "m", "service": "python", "function": "mine:decide"}
RIGHT = 'return "ABCD"[int(state.split()[1]) % 4]'
PIPELINE = """
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

pipeline = make_pipeline(TfidfVectorizer(), LogisticRegression())
pipeline.fit(["charged twice", "wrong invoice", "parcel lost"], ["billing", "billing", "delivery"])

def decide(state, question):
    return dict(zip(pipeline.classes_, pipeline.predict_proba([state])[0]))
"""


def define(body, opening=""):
    Path("mine.py").write_text(f"{opening}\ndef decide(state, question):\n    {body}\n")


def test_a_pipeline_beside_minilm_replays_with_its_module_deleted(lab):
    load_or_skip("minilm")
    Path("mine.py").write_text(PIPELINE)
    items = [{"text": "I was charged twice", "label": "billing"}]
    items.append({"text": "My parcel is lost", "label": "delivery"})
    models = [MODEL, {"name": "minilm", "service": "local"}]
    lab.write(items, models, {"options": ["billing", "delivery", "other"]}).record()
    scope = {}
    exec(PIPELINE, scope)
    Path("mine.py").unlink()

    recording = toolkit.replay("s")
    assert recording.reproduced
    assert [(row["n"], row["cost_per_1k_usd"]) for row in lab.table("results")] == [(2, 0)] * 2
    ours = {row["confidence"] for row in recording.outcomes if row["model"] == "m"}
    assert ours == {max(scope["decide"](item["text"], None).values()) for item in items}
    assert "mine" not in sys.modules


@pytest.mark.parametrize(
    ("task", "returned", "choice", "confidence"),
    [
        ({"type": "yes-no", "options": None}, "True", "yes", None),
        ({"type": "yes-no", "options": None}, "np.int64(0)", "no", None),
        (
            {"type": "yes-no", "options": None},
            "{np.True_: np.float32(0.25), False: 0.75}",
            "no",
            0.75,
        ),
        ({"type": "score", "options": {1: "low", 2: "mid", 3: "top"}}, "2", "2", None),
        ({"type": "score", "options": [1, 2, 3]}, "{1.0: 0.2, 3.0: 0.8}", "3", 0.8),
        ({}, "enum.Enum('E', {'X': 'B'}).X", "B", None),
        ({}, "{'A': 30, 'B': 10}", "A", None),
        ({}, "{'A': 0.4, 'unknown': 0.6}", None, None),
        ({}, "{'A': 0.4, 'B': float('nan')}", None, None),
        ({}, "{'A': 0.4, 'a': 0.6}", None, None),
        ({"type": "yes-no", "options": None}, "{'yes': 0.1}", "no", 0.9),
        ({}, "{'A': 0.3}", None, None),
        ({}, "None", None, None),
    ],
)
def test_what_a_function_may_return(lab, task, returned, choice, confidence):
    define(f"return {returned}", "import numpy as np" if "np." in returned else "import enum")
    if isinstance(task.get("options"), dict):
        task = task | {"options": {str(k): v for k, v in task["options"].items()}}
    lab.write([{"text": "x", "label": choice or "A"}], [MODEL], task, {"retries": 0}).record()
    [row] = toolkit.replay("s").outcomes
    assert (row["choice"], row["confidence"]) == (choice, confidence)


def test_it_gets_the_state_and_system_ones_question(lab):
    asked = {"type": "choice", "instructions": "Which?", "criteria": dict.fromkeys("ABCD")}
    define(f"return 'A' if (state, question) == ({{'said': 'case 0 here'}}, {asked}) else 'B'")
    lab.write(1, [MODEL], {"state": {"said": "{text}"}}).record()
    assert lab.result()["correct"] == 1


def test_an_exception_stops_that_model_alone_and_a_mend_resumes_it(lab):
    define(
        f"assert '2' not in state or Path(__file__ + 'x').read_text()\n    {RIGHT}",
        "from pathlib import Path",
    )
    said = lab.write(4, [MODEL, lab.model("other")]).record(code=3).stderr
    assert "item 'q2'" in said
    assert "FileNotFoundError at mine.py, line 3" in said
    assert f"{Path.cwd()}/mine.pyx" in said
    assert [row["n"] for row in lab.table("results", 3) if row["model"] == "other"] == [4]
    assert not any(str(Path.cwd()).encode() in data for data in everything_in("cassettes").values())
    define(RIGHT)
    lab.record()
    assert [row["correct"] for row in lab.table("results")] == [4, 4]


@pytest.mark.parametrize(
    ("code", "words"),
    [
        (None, "no module mine"),
        ("x = 1", "the module mine has no decide"),
        ("def decide(:", "invalid syntax at mine.py, line 1"),
        ("\nimport absent", "ModuleNotFoundError at mine.py, line 2"),
        ("def decide(text): pass", "raised TypeError: decide() takes 1 positional argument"),
        ("def decide(s, q): return ['A']", "type list"),
        ("def decide(s, q): raise BaseException", "raised BaseException at mine.py, line 1"),
        ("import os\ndef decide(s, q): os._exit(7)", "ended its process, with exit code 7"),
        ("import os; os._exit(7)", "importing mine:decide ended its process"),
        ("def decide(s, q): raise SystemExit", "raised SystemExit at mine.py, line 1"),
    ],
)
def test_code_that_cannot_run_is_explained(lab, code, words):
    if code:
        Path("mine.py").write_text(code)
    assert words in lab.write(4, [MODEL]).record(code=3).stderr


def test_only_recording_imports_it(lab):
    define(RIGHT, "open('imported', 'w').close()")
    said = lab.write(4, [MODEL]).record("--dry-run").stdout
    assert f"mine:decide, from {Path.cwd() / 'mine.py'}" in said
    assert not Path("imported").exists()
    lab.record()
    Path("imported").unlink()
    lab.record()
    run("replay")
    assert not Path("imported").exists()


def test_an_edit_or_a_new_revision_asks_again(lab):
    define("return 'A'")
    lab.write(4, [MODEL]).record("--limit", 2)
    assert "To ask: 2." in lab.record().stderr
    assert "up to date" in lab.record().stderr
    define(RIGHT)
    assert "models.m: its code changed" in lab.record().stderr
    assert (lab.result()["correct"], lab.warnings()) == (4, [])
    assert "To ask: 4." in lab.write(4, [MODEL | {"revision": "2"}]).record().stderr


@pytest.mark.parametrize(
    ("opening", "label"),
    [
        ("from lib import helper", "helper.LABEL"),
        ("import importlib", "importlib.import_module('lib.helper').LABEL"),
        ("import sys; sys.path.insert(0, 'lib'); import helper", "helper.LABEL"),
        ("import runpy", "runpy.run_path('lib/helper.py')['LABEL']"),
    ],
)
def test_an_edit_to_a_file_that_it_loads_asks_again(lab, opening, label):
    Path("lib").mkdir()
    Path("lib/helper.py").write_text("LABEL = 'A'")
    define(f"return {label}", opening)
    lab.write(1, [MODEL]).record()
    Path("lib/unused.py").write_text("LABEL = 'C'")
    assert "up to date" in lab.record().stderr
    Path("lib/helper.py").write_text("LABEL = 'B'")
    lab.record()
    assert [row["choice"] for row in toolkit.replay("s").outcomes] == ["B"]


def test_a_module_that_a_library_generates_is_no_part_of_it(lab):
    opening = "import sys, tempfile; made = tempfile.TemporaryDirectory()\n"
    opening += "open(made.name + '/made.py', 'w').close(); sys.path.append(made.name)\n"
    define(RIGHT, opening + "__import__('made')")
    lab.write(2, [MODEL]).record("--limit", 1)
    assert "Already recorded: 1." in lab.record().stderr


def test_what_it_does_to_its_process_leaves_the_recording_alone(lab):
    mischief = "os.chdir('/'); sys.stdout.close(); os.closerange(0, 2)"
    define(f"os.chdir('..'); sys.stdout.close()\n    {RIGHT}", f"import os, sys; {mischief}")
    assert "Sealed" in lab.write(4, [MODEL, lab.model("other")]).record().stdout
    assert [row["correct"] for row in lab.table("results")] == [4, 4]


def test_a_module_on_the_path(lab, monkeypatch):
    Path("src/shop").mkdir(parents=True)
    Path("src/shop/rules.py").write_text("class Rule:\n    first = lambda state, question: 'A'")
    monkeypatch.syspath_prepend("src")
    lab.write(4, [MODEL | {"function": "shop.rules:Rule.first"}]).record()
    assert lab.table("served")[0]["served_model"].startswith("shop.rules:Rule.first@")


@pytest.mark.parametrize("function", [None, "mine", "mine.py:decide", "src/mine:decide"])
def test_a_malformed_name_is_refused(lab, function):
    model = {key: value for key, value in (MODEL | {"function": function}).items() if value}
    assert 'function = "rules:classify"' in lab.write(4, [model]).record(code=2).stderr


def test_levels_that_count_from_zero_stop_the_model(lab):
    define("return {0: 0.1, 1: 0.8, 2: 0.1}")
    items = [{"text": f"case {n}", "label": 2} for n in range(8)]
    task = {"type": "score", "options": {"1": "calm", "2": "annoyed", "3": "furious"}}
    said = lab.write(items, [MODEL], task).record(code=3).stderr
    assert "key that is no label" in said
    assert "1, 2, 3" in said
