"""Replies without a valid answer count against a model only if the server is sound."""

import pytest

from tests.standin import error
from tests.support import cases, right, spawn, wait_for


def junk(call):
    return call.says("Please top up.")


def chat(lab, items=60, runs=1, **record):
    return lab.write(
        items, [lab.model(service="chat", runs=runs)], record={"backoff_s": 0} | record
    )


def in_phases(lab, *phases):
    """Each phase is its last request, counted from 1, and how it responds. Then all is well."""
    calls = lab.server.calls
    lab.server.respond = lambda c: next((how for end, how in phases if len(calls) <= end), right)(c)


def is_perfect_once_mended(lab):
    lab.server.respond = right
    lab.record()
    return all(row["correct"] == row["n"] for row in lab.table("results"))


@pytest.mark.parametrize(
    "phases",
    [
        [(20, right), (999, lambda call: error(503) if call.attempt == 1 else junk(call))],
        [(54, right), (60, lambda call: error(503)), (999, junk)],
        [(56, right), (999, junk)],
        [(59, right), (999, junk)],
        [(20, right), (40, junk), (41, right), (999, junk)],
        [(20, right), (999, lambda call: junk(call) if call.number % 2 else error(500))],
    ],
)
@pytest.mark.parametrize("retries", [0, 10])
def test_junk_that_never_ends_stops_the_model(lab, phases, retries):
    in_phases(lab, *phases)
    assert len(chat(lab, retries=retries).asked_by(code=3)) < 250
    assert is_perfect_once_mended(lab)


@pytest.mark.parametrize("start", [0, 20, 55])
@pytest.mark.parametrize(("retries", "length"), [(0, 5), (0, 8), (0, 17), (0, 18), (10, 12)])
def test_a_burst_that_ends_is_asked_again(lab, start, retries, length):
    in_phases(lab, (start, right), (start + length, junk))
    chat(lab, retries=retries, concurrency=1).record(code=(0, 3))
    assert is_perfect_once_mended(lab)


@pytest.mark.parametrize("good_again", [0, 1])
def test_a_stop_voids_the_junk_before_it(lab, good_again):
    in_phases(lab, (20, right), (32, junk), (32 + good_again, right), (999, lambda c: error(402)))
    chat(lab, retries=0, concurrency=1).record(code=3)
    assert lab.result(code=3)["invalid"] == 0
    assert is_perfect_once_mended(lab)


@pytest.mark.parametrize(("items", "runs"), [(60, 1), (22, 2)])
def test_a_resume_voids_the_junk_that_a_kill_left_open(lab, items, runs):
    in_phases(lab, (20, right), (24, junk), (999, lambda call: junk(call).after(60)))
    process = spawn("record", chat(lab, items, runs, retries=0, concurrency=1).path)
    wait_for(lambda: len(lab.server.calls) > 24, process)
    process.kill()
    process.communicate()
    assert is_perfect_once_mended(lab)


@pytest.mark.parametrize("flags", [(), ("--accept-errors",)])
def test_junk_that_a_control_followed_is_not_asked_again(lab, flags):
    lab.server.respond = lambda call: junk(call) if call.number == 3 else right(call)
    chat(lab, 8, retries=0).record("--limit", 3)
    assert len(lab.asked_by("--limit", 4, *flags)) == (1 if flags else 2)
    assert (len(lab.asked_by()), lab.result()["invalid"]) == (4, 1)


@pytest.mark.parametrize(("hard", "retries"), [(0, 0), (20, 0), (160, 0), (20, 10)])
def test_hard_items_are_scored_at_little_extra_cost(lab, hard, retries):
    lab.server.respond = lambda call: junk(call) if call.number < hard else right(call)
    asked = chat(lab, 200, retries=retries, concurrency=1).asked_by()
    assert lab.result()["invalid"] == hard
    assert len(asked) <= (200 + hard * retries) * (1.1 if hard else 1)


@pytest.mark.parametrize("failure", [junk, lambda call: error(500)])
def test_a_stop_for_controls_that_look_cached_says_so(lab, failure):
    lab.server.respond = lambda c: failure(c) if c.number == 7 else right(c, id=f"r{c.number}")
    chat(lab, 8, retries=0).record("--limit", 7)
    assert "Turn off any cache" in lab.record(code=3).stderr


@pytest.mark.parametrize("accept", [False, True])
def test_junk_on_long_items_alone_is_shown_and_not_scored(lab, accept):
    rows = cases(60)
    for row in rows[::6]:
        row["text"] += " and long" * 400
    lab.server.respond = lambda call: junk(call) if "and long" in call.text else right(call)
    assert len(chat(lab, rows).asked_by(code=3)) <= 61
    assert "10 long items" in lab.last.stderr
    assert "Please top up." in lab.last.stderr
    if accept:
        lab.record("--accept-errors")
        assert lab.result()["invalid"] == 10
    else:
        assert is_perfect_once_mended(lab)
