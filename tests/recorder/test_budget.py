"""A budget holds, whatever becomes of the requests."""

import resource
import signal
from functools import partial

import pytest

from tests.standin import Reply, error
from tests.support import right, spawn, wait_for


def test_the_budget_holds_across_models_resumes_and_requests_in_flight(lab):
    def respond(call):
        return (call.answer("?", cost=0.01) if call.attempt == 1 else right(call, cost=0.01)).after(
            0.01
        )

    lab.server.respond = respond
    lab.write(20, [lab.model(name, "openrouter-decisions") for name in "ab"])
    assert 18 <= len(lab.asked_by("--budget", 0.205, code=3)) <= 20
    assert "Raise --budget" in lab.last.stderr
    assert lab.asked_by("--budget", 0.205, code=3) == []
    lab.record("--budget", 0.305, "--model", "a", code=3)
    assert len(lab.server.calls) <= 30
    lab.record("--budget", 5)
    assert [row["correct"] for row in lab.table("results")] == [20, 20]


def test_the_budget_does_not_take_a_missing_cost_as_free(lab):
    lab.server.respond = lambda call: right(call, cost=0.01 if len(lab.server.calls) == 1 else None)
    lab.write(20, [lab.model(service="openrouter-decisions")])
    assert 4 <= len(lab.asked_by("--budget", 0.055, code=3)) <= 5


def test_a_budget_refuses_a_model_whose_spend_is_unknown(lab):
    assert lab.write(models=[lab.model(service="typesafe")]).asked_by("--budget", 1, code=2) == []
    assert "price" in lab.last.stderr
    lab.write(models=[lab.model(service="openrouter-decisions")])
    assert len(lab.asked_by("--budget", 1, code=3)) == 1


def test_thinking_outside_the_completion_is_paid_for(lab):
    usage = {"prompt_tokens": 100, "completion_tokens": 5, "total_tokens": 2105}
    lab.server.respond = lambda call: right(call, usage=usage)
    lab.write(12, [lab.model(service="chat", price={"input": 1, "output": 10}, max_tokens=5)])
    assert len(lab.asked_by("--concurrency", 1, "--budget", 0.05, code=3)) == 2
    lab.record()
    assert lab.result()["cost_per_1k_usd"] == pytest.approx(20.15)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_requests_that_were_in_flight_count(lab, how):
    lab.server.respond = lambda call: right(call, cost=0.01).after(60 * (len(lab.server.calls) > 2))
    lab.write(40, [lab.model(price={"request": 0.01})], record={"concurrency": 4})
    as_in_a_terminal = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    process = spawn("record", lab.path, "--budget", 0.105, preexec_fn=as_in_a_terminal)
    wait_for(lambda: len(lab.server.calls) >= 6, process)
    process.send_signal(how)
    process.communicate()

    lab.server.respond = lambda call: right(call, cost=0.01)
    assert "4 requests whose cost never came back" in lab.record("--budget", 0.105, code=3).stderr
    assert len(lab.server.calls) == 10
    lab.record()
    [spend] = lab.table("spend")
    assert (spend["exchanges"], spend["unpriced"], lab.result()["attempts"]) == (44, 4, 40)
    assert not list(lab.v1.glob(".*"))


def test_replies_that_a_full_disk_lost_count(lab):
    lab.server.respond = lambda call: right(call, cost=0.01, note="long" * 1000).after(0.05)
    lab.write(40, [lab.model(price={"request": 0.01})], record={"concurrency": 4})
    small_files = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (12_000, 12_000))
    for _ in range(3):
        process = spawn("record", lab.path, "--budget", 0.105, preexec_fn=small_files)
        process.communicate()
        assert process.returncode == 3
    lab.record("--budget", 0.105, code=3)
    assert 9 <= len(lab.server.calls) <= 10


@pytest.mark.parametrize("price", [{}, {"price": {"input": 1, "output": 10}}])
def test_a_timeout_counts_at_its_worst_case(lab, price):
    lab.server.respond = lambda call: Reply(b" ", endless=True)
    models = [lab.model(service="openrouter-chat", max_tokens=4000, **price)]
    assert (
        len(lab.write(40, models, record={"timeout_s": 0.5}).asked_by("--budget", 0.05, code=3))
        == 1
    )
    assert ("Give it a price" in lab.last.stderr) == (not price)
    assert lab.asked_by("--budget", 0.05, code=3) == []
    lab.server.respond = lambda call: right(call, cost=0.001)
    lab.write(40, models).record("--budget", 5)


def test_cheap_first_replies_do_not_let_dear_ones_pass_the_cap(lab):
    billed = []

    def respond(call):
        written = 5 if len(lab.server.calls) <= 10 else 4000
        billed.append(written * 15 / 1e6)
        return right(call, usage={"prompt_tokens": 9, "completion_tokens": written}).after(0.05)

    lab.server.respond = respond
    model = lab.model(service="chat", price={"input": 0, "output": 15}, max_tokens=4000)
    said = (
        lab.write(100, [model], record={"concurrency": 32}).record("--budget", 0.25, code=3).stderr
    )
    assert 0.25 - 0.06 < sum(billed) <= 0.25
    assert lab.server.most_in_flight == 4
    assert "the next request may cost USD 0.06" in said


def uncapped(lab, written, items=20):
    """Set up a model whose worst case is USD 1.28, and that writes so many tokens each time."""
    usage = {"prompt_tokens": 9, "completion_tokens": written}
    lab.server.respond = lambda call: right(call, usage=usage).after(0.02)
    model = lab.model(service="chat", price={"input": 0, "output": 10})
    return lab.write(items, [model], record={"concurrency": 4})


@pytest.mark.parametrize(("budget", "at_once"), [(0.05, 1), (3, 2)])
def test_a_model_with_no_cap_on_output_finishes_under_a_small_budget(lab, budget, at_once):
    warning = "no max_tokens, so one request could cost USD 1.28"
    assert warning in uncapped(lab, 10).record("--dry-run").stderr
    assert warning in lab.record("--budget", budget).stderr
    assert (len(lab.server.calls), lab.server.most_in_flight) == (20, at_once)


@pytest.mark.parametrize(("written", "asked"), [(10_000, 5), (100_000, 1)])
def test_with_no_cap_on_output_only_the_last_request_can_pass_the_budget(lab, written, asked):
    assert len(uncapped(lab, written).asked_by("--budget", 0.55, code=3)) == asked
    assert lab.asked_by("--budget", 0.55, code=3) == []


def test_a_kill_does_not_use_up_the_budget_of_a_model_with_no_cap_on_output(lab):
    respond = uncapped(lab, 10).server.respond
    lab.server.respond = lambda call: respond(call).after(60)
    process = spawn("record", lab.path, "--budget", 0.5)
    wait_for(lambda: lab.server.calls, process)
    process.kill()
    process.communicate()
    lab.server.respond = respond
    assert len(lab.asked_by("--budget", 0.5)) == 20


def test_the_line_at_a_stop_counts_the_replies_that_were_in_flight(lab):
    def respond(call):
        return error(402).after(0.2) if call.number == 0 else right(call, cost=0.01).after(0.8)

    lab.server.respond = respond
    said = lab.write(4, record={"concurrency": 4}).record(code=3).stderr
    assert "3/4 done" in said
    assert "USD 0.0300, stopped" in said


def test_the_line_at_a_stop_counts_the_controls_that_followed_the_last_item(lab):
    def respond(call):
        if len(lab.server.calls) <= 6:
            return right(call, cost=0.01)
        return call.says("Please top up.", cost=0.01).after(0.05)

    lab.server.respond = respond
    lab.write(8, [lab.model(service="openrouter-chat")], record={"retries": 0, "concurrency": 1})
    said = lab.record(code=3).stderr
    assert f"6/8 done, 0 failed, 2 to ask again, USD {len(lab.server.calls) / 100:.4f}, st" in said
    assert "JSON schemas" not in said


def test_a_server_on_loopback_is_free_only_if_the_study_says_so(lab):
    assert len(lab.write().asked_by("--budget", 1, code=3)) == 1
    assert "price = { input = 0 }" in lab.last.stderr
    assert lab.asked_by("--budget", 1, code=2) == []
    assert len(lab.write(models=[lab.model(price={"input": 0})]).asked_by("--budget", 0)) == 3
