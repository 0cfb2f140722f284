"""The model that answers must be the one that was asked."""

import pytest

from tests.support import right
from toolkit.recorder.identity import is_same_model


def test_a_different_model_answering_stops_it_until_allowed(lab):
    lab.server.respond = lambda call: right(call, model="other", cost=0.01)
    lab.write(record={"concurrency": 1})
    assert 'served_as = ["other"]' in lab.record(code=3).stderr
    lab.write(models=[lab.model(served_as=["other"])]).record()
    assert lab.table("served")[0]["served_model"] == "other"
    [spend] = lab.table("spend")
    assert (spend["voided"], spend["spend_usd"], lab.result()["attempts"]) == (1, 0.05, 4)


@pytest.mark.parametrize(
    ("field", "values"), [("model", ["m-20260101", "m-20260202"]), ("provider", ["One", "Two"])]
)
def test_a_change_of_build_or_provider_is_noticed_across_resumes(lab, field, values):
    lab.write(models=[lab.model(service="openrouter-decisions", provider="one")])
    lab.server.respond = lambda call: right(call, **{field: values[0]})
    lab.record("--limit", 2)
    lab.server.respond = lambda call: right(call, **{field: values[1]})
    assert f"a different {field} answered" in lab.record(code=3).stderr
    assert lab.result(code=3)["n"] == 2


@pytest.mark.parametrize(
    ("asked", "served", "same"),
    [
        ("typesafe/jev-1.13", "typesafe/jev-1.13-20260917", True),
        ("jev-1.13", "jev-1.13.0", True),
        ("~typesafe/jev-latest", "typesafe/jev-1.14-20261014", True),
        ("anthropic/claude-haiku-4.5", "anthropic/claude-4.5-haiku-20251001", True),
        ("org/Small-360M", "org/Small-360M@main", True),
        ("a/b:free", "a/b", True),
        ("clef", "clef-flash", False),
        ("clef", "clef-2", False),
        ("jev-1.13.0", "jev-1.14.0", False),
        ("jev-1.1", "jev-1.13", False),
        ("jev-latest", "clef", False),
    ],
)
def test_served_ids(asked, served, same):
    assert is_same_model(asked, served, own_server=False) == same
