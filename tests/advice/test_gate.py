"""`toolkit check`."""

import pytest

from tests.imports import imported, outcome
from tests.standin import error
from tests.support import right, run


@pytest.mark.parametrize(
    ("flags", "code"),
    [
        (["--require", "accuracy >= 0.5", "--require", "invalid == 0"], 0),
        (["--require", "accuracy > 0.5"], 1),
        (["--require", "accuracy > 0.5", "--model", "a", "--padding", 0, "--run", 1], 0),
        (["--require", "auroc >= 0"], 1),
        (["--require", "acuracy >= 0"], 2),
        (["--require", "ece <= 5"], 2),
        (["--require", "accuracy"], 2),
        (["--require", "accuracy >= 0", "--task-set", "nope"], 2),
    ],
)
def test_check(flags, code):
    imported([outcome(model, n, model == "a" or n % 2) for model in "ab" for n in range(4)])
    assert run("check", "i", *flags, code=code).output


def test_a_partial_recording_is_never_ranked_and_never_passes(lab):
    lab.write(models=[lab.model("a"), lab.model("b")]).record("--limit", 3)
    assert lab.table("comparisons", code=3) == []
    run("check", "s", "--require", "accuracy >= 0", code=3)
    run("recommend", "s", code=3)
    run("diff", "s", "s", code=3)


@pytest.mark.parametrize("status", [400, 500])
@pytest.mark.parametrize(("rule", "n"), [("wrong", 100), ("left-out", 70)])
def test_failed_calls_are_counted_and_fail_a_gate(lab, status, rule, n):
    lab.server.respond = lambda call: right(call) if call.number < 70 else error(status)
    lab.write(100, record={"retries": 1}, scoring={"provider_errors": rule}).record()
    row = lab.result()
    assert (row["n"], row["accuracy"], row["provider_error"]) == (n, 70 / n, 30)
    assert "FAIL" in run("check", lab.v1, "--require", "accuracy >= 0.95", code=1).stdout
