"""A key that has no effect is named."""

import pytest

import toolkit
from tests.support import cases
from tests.writing import ROOT
from toolkit.planner.prepare import prepare

OWN = [row | {"question": "Own?", "options": "D|C|B|A"} for row in cases(4)]
YES_NO = [{"text": f"case {n}", "label": label} for n, label in enumerate(["yes", "no"])]
NEEDLE = {"file": None, "question": None, "options": None, "generator": "card-needle", "size": 2}


def warnings(lab):
    return [line for line in lab.record("--dry-run").stderr.splitlines() if "no effect" in line]


@pytest.mark.parametrize(
    ("key", "task", "items"),
    [
        ("balanced", {"balanced": True}, 4),
        ("balanced", NEEDLE | {"balanced": True}, 4),
        ("pad_with", {"pad_with": "filler"}, 4),
        ("position", {"position": "end"}, 4),
        ("tag_unpadded", {"tag_unpadded": True}, 4),
        ("sheet", {"sheet": "One"}, 4),
        ("rotations above 4", {"rotations": 9}, 4),
        ("question", {"options": None}, OWN),
        ("options", {"question": None}, OWN),
    ],
)
def test_of_a_task_set(lab, key, task, items):
    [said] = warnings(lab.write(items, task=task))
    assert said.startswith(f"Warning: s.toml, task set 't': {key} has no effect")


@pytest.mark.parametrize(
    ("key", "keys"),
    [
        ("instructions", {"service": "chat", "instructions": "Be brief. {question}"}),
        ("max_tokens_field", {"service": "chat", "max_tokens_field": "max_completion_tokens"}),
        ("max_tokens", {"service": "chat", "max_tokens": 9, "body": {"max_tokens": 5}}),
        ("effort", {"service": "chat", "effort": "low", "body": {"reasoning_effort": "high"}}),
        ("model", {"body": {"model": "other"}}),
        ("key_header", {"key_header": "Api-Key"}),
        ("the header Authorization", {"key_env": "MY_KEY", "headers": {"Authorization": "x"}}),
        ("body", {"service": "local", "model": "minilm", "url": "", "body": {"temperature": 0}}),
        ("the task set's question", {"instructions": "Pick."}),
        ("the description of an option", {"service": "chat", "prompt": "{text} {question}"}),
    ],
)
def test_of_a_model(lab, key, keys):
    [said] = warnings(
        lab.write(models=[lab.model(**keys)], task={"options": dict.fromkeys("ABCD", "x")})
    )
    assert said.startswith(f"Warning: s.toml, model 'm': {key} has no effect")


@pytest.mark.parametrize(
    ("key", "study"),
    [
        ("[[pools]]", {"pools": [{"name": "p", "task_sets": ["t"]}]}),
        ("[groups.spare]", {"groups": {"spare": {"runs": 2}}}),
        ("[recommend] baseline", {"recommend": {"baseline": "m"}}),
        ("[recommend] margin", {"recommend": {"margin": 0.1}}),
        ("[record] retry_on", {"record": {"retries": 0, "retry_on": "any-error"}}),
        ("Seed", {"Seed": 3, "seed": 4}),
    ],
)
def test_of_the_study(lab, key, study):
    [said] = warnings(lab.write(**study))
    assert said.startswith(f"Warning: s.toml, {key} has no effect")


def test_from_python_it_is_a_warning_at_the_call(lab):
    with pytest.warns(UserWarning, match="balanced has no effect") as caught:
        toolkit.record(lab.write(task={"balanced": True}).path)
    assert caught[0].filename == __file__


@pytest.mark.parametrize("name", ["demo", "example", "medqa"])
@pytest.mark.usefixtures("datasets")
def test_the_shipped_studies_have_none(name):
    assert prepare(ROOT / f"tasks/{name}.toml").warnings == []
