"""A question that is never read is the set-up's fault, though the model answers the others."""

import json

import pytest

from tests.support import gold


def write(lab, items, *models, urgent="urgent"):
    rows = [{"text": f"case {n}", "team": gold(n), "urgent": "yes"} for n in range(items)]
    questions = {
        "team": {"question": "Who?", "options": list("ABCD")},
        "urgent": {"question": "Now?", "type": "yes-no"},
    }
    lab.server.respond = lambda call: call.says(
        json.dumps({"team": gold(call.number), "is_urgent": True})
    )
    fields = {"m": urgent} | dict.fromkeys(models, "is_urgent")
    own = [
        lab.model(m, "chat", reply="text", answer_field={"urgent": f}) for m, f in fields.items()
    ]
    return lab.write(rows, own, {"question": None, "options": None, "questions": questions})


@pytest.mark.parametrize("items", [6, 200])
def test_it_stops_the_model_and_a_mended_field_pays_for_nothing_twice(lab, items):
    assert len(write(lab, items).asked_by(code=3)) <= 25
    assert "the question urgent got no valid answer" in lab.last.stderr
    write(lab, items, urgent="is_urgent").record()
    assert len(lab.server.calls) == items
    assert {row["accuracy"] for row in lab.table("results")} == {1}


def test_it_is_scored_only_once_the_user_accepts_it(lab):
    write(lab, 6, "other").record("--model", "m", code=3)
    lab.record("--model", "other")
    assert not (lab.v1 / "scores.json").exists()
    lab.record("--accept-errors")
    assert [row["accuracy"] for row in lab.table("results")] == [0, 1, 0, 1, 1, 1]


def test_the_acceptance_is_kept(lab):
    write(lab, 30, "other").record("--model", "m", "--accept-errors")
    assert "Sealed" in lab.record().stdout


def test_a_new_version_is_no_way_round_it_but_keeps_an_acceptance(lab):
    write(lab, 12).record(code=3)
    write(lab, 11).record(code=3)
    lab.record("--accept-errors")
    assert write(lab, 10).asked_by() == []


def test_a_field_that_is_mistyped_after_a_seal_is_not_scored(lab):
    write(lab, 40, urgent="is_urgent").record()
    assert write(lab, 40).asked_by(code=2) == []
    assert "holds an answer to the question urgent, so nothing was asked" in lab.last.stderr


@pytest.mark.parametrize("start", [0, 30, 90])
def test_forty_replies_in_a_row_that_lack_a_question_are_not_scored(lab, start):
    def respond(call):
        lacking = start < len(lab.server.calls) <= start + 40
        return call.says(
            json.dumps({"team": gold(call.number)} | ({} if lacking else {"urgent": True}))
        )

    write(lab, 100).server.respond = respond
    for _ in range(5):
        lab.record(code=(0, 3))
    assert {row["accuracy"] for row in lab.table("results")} == {1}
