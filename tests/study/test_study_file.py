from pathlib import Path

import pytest

from tests.support import cases, run
from tests.writing import ROOT, write_csv
from toolkit.planner.limits import over_windows
from toolkit.planner.prepare import prepare
from toolkit.study.checks import pairs_of

STUDY = """
[[tasks]]
name = "t"
file = "items.csv"
question = "Which?"

[[models]]
name = "m"
service = "typesafe"
model = "jev"
"""


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("service", "servce", "[[models]] 1 (m): unknown key 'servce'. Did you mean 'service'?"),
        ("typesafe", "typsafe", "Did you mean 'typesafe'?"),
        ("[[models]]", "[[model]]", "Did you mean 'models'?"),
        ("[[models]]", "[models]", "double brackets"),
        ('"jev"', '"jev"\n[scoring]\nparse = "strickt"', "Did you mean 'strict'?"),
        ('"jev"', '"jev"\nprice = { inptu = 1 }', "Did you mean 'input'?"),
        ('"jev"', '"jev"\nruns = 0', "runs: expected a whole number >= 1"),
        ('"jev"', '"jev"\nruns = "many"', "runs: expected a whole number"),
        ('"jev"', '"jev"\neffort = "low"', "effort applies only to"),
        ('"jev"', '"jev"\nprompt = "{txet}"', "Did you mean 'text'?"),
        ('"jev"', '"jev"\nurl = "localhost:80"', "url is malformed"),
        ('"jev"', '"jev"\nkey_env = "sk-123"', "never the key itself"),
        ('"jev"', '"jev"\nbody = ' + "[" * 5000, "nest"),
        ('"jev"', '"jev"\n[[models]]\nname = "M"', "'M' is taken"),
        (
            '"jev"',
            '"jev"\n[[families]]\nname = "f"\npairs = [["m", "x"]]',
            "unknown model or group 'x'",
        ),
        ('"jev"', '"jev"\n[[subsets]]\nname = "s"\nexclude = ["q9"]', "no item has the id q9"),
        ('"jev"', "jev", "line 10"),
        ('model = "jev"', "", "'model' is missing"),
        ('file = "items.csv"', 'dataset = "medq"', "Did you mean 'medqa'?"),
        ('file = "items.csv"', "", "exactly one of"),
    ],
    ids=lambda value: value[-25:],
)
def test_a_mistake_is_named_with_its_fix(old, new, message):
    write_csv("items.csv", cases(4))
    Path("s.toml").write_text(STUDY.replace(old, new))
    said = run("record", "s.toml", "--dry-run", code=2).stderr
    assert said.startswith("Error: s.toml")
    assert message in said


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_study_as_windows_saves_it(encoding):
    write_csv("items.csv", cases(4))
    text = 'title = "Café"' + STUDY
    Path("a.toml").write_text(text, "utf-8")
    Path("b.toml").write_text(
        text.replace("service", "Service").replace("typesafe", "TypeSafe "),
        encoding,
        newline="\r\n",
    )
    assert prepare(Path("a.toml")).study == prepare(Path("b.toml")).study


def test_a_model_overrides_its_group_which_overrides_the_defaults():
    write_csv("items.csv", cases(4))
    shared = """
        group = "g"
        body = { c = 3 }
        [defaults]
        runs = 2
        body = { a = 1, b = 1 }
        [groups.g]
        body = { b = 2, c = 2 }
    """
    Path("s.toml").write_text(STUDY + shared)
    [model] = prepare(Path("s.toml")).study.models
    assert (model.runs, model.body) == (2, {"a": 1, "b": 2, "c": 3})


@pytest.mark.usefixtures("datasets")
def test_the_medqa_study_has_the_published_design():
    prepared = prepare(ROOT / "tasks/medqa.toml")
    study = prepared.frozen
    assert [model.title for model in study.models if model.skip] == ["D09"]
    assert len(prepared.asked) * sum(model.runs for model in study.models) == 68_742
    assert [len(pairs_of(family, study)) for family in study.families] == [273, 3]
    assert sum(map(study.subsets[0].selector(), prepared.items)) == 1165
    assert {model.key_env for model in study.models} == {"OPENROUTER_API_KEY"}
    assert all(model.body["provider"]["allow_fallbacks"] is False for model in study.models)
    assert {m.body["max_tokens"] for m in study.models if m.group == "llm"} == {16_384}
    assert study.model_named("microsoft-decision-1").body["provider"]["only"] == ["azure"]


@pytest.mark.usefixtures("datasets")
def test_the_context_rot_study_has_the_published_design():
    prepared = prepare(ROOT / "tasks/context-rot.toml")
    assert (len(prepared.asked), len(prepared.study.models)) == (1100, 8)
    assert prepared.warnings == []
    scoring = prepared.study.scoring
    assert scoring.left_out == ["provider_error", "too_long"]
    assert scoring.unusable_probabilities == "wrong"
    assert [text.split()[0] for text in over_windows(prepared.items, prepared.study.models)] == [
        "clef-flash"
    ]
    assert all(
        abs(item.state.tokens - item.padding) <= 5 for item in prepared.items if item.padding
    )
