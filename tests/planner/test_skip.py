"""`skip`, by which a study can finish without a model that has gone."""

import pytest

from tests.report.test_sentences import pages
from tests.standin import Reply, error
from tests.support import everything_in, right, run, shared

FAMILIES = [
    {"name": "f", "pairs": [["a", "b"], ["a", "gone"]]},
    {"name": "g", "pairs": [["b", "gone"]]},
]


def write(lab, **keys):
    models = [lab.model("a"), lab.model("b"), lab.model("gone", title="D09", **keys)]
    return lab.write(40, models, record={"reconnects": 1, "concurrency": 1}, families=FAMILIES)


@pytest.mark.parametrize("answered", [0, 7])
def test_a_vanished_model_is_skipped_and_no_answer_is_lost(lab, answered):
    left = iter(range(answered))
    lab.server.respond = lambda call: (
        error(404, "No endpoints found")
        if call.model == "gone" and next(left, None) is None
        else right(call)
    )
    assert 'add skip = "retired"' in write(lab).record(code=3).stderr

    assert write(lab, skip="retired <b>").asked_by() == []
    assert "gone is skipped: retired <b>" in lab.last.stderr
    assert lab.replay()["reproduced"]
    assert [row["model"] for row in lab.table("results")] == ["a", "b"]
    assert [(row["a"], row["b"]) for row in lab.table("comparisons")] == [("a", "b")]
    assert "gone (D09): retired <b>" in pages("s")["methods"]
    assert lab.asked_by() == []

    lab.server.respond = right
    assert len(write(lab).asked_by()) == 40 - answered


def test_a_skipped_models_answers_outlive_a_retry_of_errors(lab):
    lab.server.respond = lambda call: (
        error(400) if (call.model, call.number) == ("a", 1) else right(call)
    )
    write(lab).record()
    lab.server.respond = right
    assert len(write(lab, skip="away").asked_by("--retry-errors")) == 1
    assert write(lab, skip="away", kept_runs=0).asked_by() == []
    assert "the family g has no effect" in lab.last.stderr
    assert "gone was skipped" in run("check", "s", "--require", "accuracy > 0").stderr
    assert write(lab).asked_by() == []


def test_a_retired_models_finished_runs_are_kept_and_the_rest_is_named(lab):
    left = iter(range(40 * 2 + 7))
    lab.server.respond = lambda call: (
        error(404) if call.model == "gone" and next(left, None) is None else right(call)
    )
    write(lab, runs=3).record(code=3)
    assert write(lab, runs=3, skip="retired").asked_by() == []
    note = "retired (it finished 2 of 3 runs, which are scored)"
    assert note in lab.last.stderr
    assert lab.replay()["reproduced"]
    scored = [(row["run"], row["n"]) for row in lab.table("results") if row["model"] == "gone"]
    assert scored == [(1, 40), (2, 40)]
    assert ("a", "gone") in [(row["a"], row["b"]) for row in lab.table("comparisons")]
    site = pages("s")
    assert note in site["methods"]
    assert "gone was skipped after 2 of its 3 runs." in site["index"]
    assert "only the runs that it finished" in run("check", "s", "--require", "n > 0").stderr
    assert "is finished and up to date" in lab.record().stderr

    lab.server.respond = right
    assert len(write(lab, runs=3).asked_by()) == 40 - 7


def test_a_skipped_model_needs_no_key(lab):
    hosted = {"name": "jev", "service": "typesafe", "model": "jev", "skip": "no account"}
    lab.write(models=[lab.model(), hosted])
    assert "TYPESAFE" not in lab.record("--dry-run").output
    lab.record()
    assert lab.result()["n"] == 4


def test_what_needs_a_skipped_model_is_refused(lab):
    assert "gone is skipped" in write(lab, skip="x").record("--model", "gone", code=2).stderr
    lab.write(models=[lab.model(skip="x")])
    assert "every model is skipped" in lab.record(code=2).stderr
    lab.write(models=[lab.model(skip="x"), lab.model("b")], recommend={"baseline": "m"})
    assert "the baseline is skipped" in lab.record(code=2).stderr


def test_the_address_that_manages_a_key_is_never_stored_or_shown(lab):
    body = shared("wire/reconstructed/openrouter-403-key-limit.json").read_bytes()
    lab.server.respond = lambda call: Reply(body, 403)
    said = lab.write().record(code=3).output.encode()
    assert b"ab12ab12" in body
    assert not any(b"ab12ab12" in data for data in (said, *everything_in("cassettes").values()))
