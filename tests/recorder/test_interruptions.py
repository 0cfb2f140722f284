"""However recording ends, running it again asks only for what was missing or in flight."""

import asyncio
import json
import random
import resource
import signal
import time
from functools import partial

import pytest

from tests.standin import Reply, error
from tests.support import gold, right, run, spawn, wait_for, wrong
from toolkit import replay
from toolkit.cassette import writer
from toolkit.recorder.stalls import Stalls


def stored_answers(lab):
    path = lab.v1 / "m.run1.jsonl"
    lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
    answers = [line for line in map(json.loads, lines) if line.get("status") == 200]
    return [line["request"].encode() for line in answers if not (line["void"] or line["error"])]


@pytest.mark.parametrize(
    ("how", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 130), (signal.SIGKILL, -9)]
)
def test_a_stop_loses_no_answer(lab, how, code):
    lab.server.respond = lambda call: right(call).after(0.2 if len(lab.server.calls) > 40 else 0)
    # A suite run in the background inherits an ignored SIGINT, which a terminal would not give.
    as_in_a_terminal = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    lab.write(100, record={"concurrency": 4})
    process = spawn("record", lab.path, preexec_fn=as_in_a_terminal)
    wait_for(lambda: len(lab.server.calls) >= 44, process)
    process.send_signal(how)
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode == code
    kept = len(lab.lines())
    assert kept >= len(lab.server.calls) - (4 if how == signal.SIGKILL else 0)

    assert "PARTIAL" in run("replay", code=3).stdout
    assert lab.replay(code=3)["complete"] is False
    lab.server.respond = right
    assert len(lab.asked_by()) == 100 - kept
    assert lab.result()["correct"] == 100


def test_a_reply_that_has_arrived_outlives_a_cancellation(lab, monkeypatch):
    async def cancelled(_):
        asyncio.current_task().cancel()
        await asyncio.sleep(0)

    monkeypatch.setattr(Stalls, "yield_to_transfers", cancelled)
    lab.write(record={"concurrency": 1}).record(code=(0, 3))
    assert len(stored_answers(lab)) == len(lab.server.calls) == 1


@pytest.mark.parametrize(("cut", "asked"), [(1, 2), (2, 3), (150, 3)])
def test_a_torn_last_line_is_asked_again_unless_it_is_whole(lab, cut, asked):
    lab.write(6).record("--limit", 4)
    path = lab.v1 / "m.run1.jsonl"
    path.write_bytes(path.read_bytes()[:-cut])
    run("replay", code=3)
    assert len(lab.asked_by()) == asked
    assert len(lab.lines()) == 6


def test_a_kill_during_an_outage_scores_nothing_against_the_model(lab):
    lab.server.respond = lambda call: right(call) if len(lab.server.calls) <= 5 else error(503)
    lab.write(6, record={"concurrency": 1, "retries": 0}).record(code=3)
    path = lab.v1 / "m.run1.jsonl"
    path.write_bytes(b"".join(path.read_bytes().splitlines(True)[:7]))
    assert lab.lines()[-1]["final"]
    assert (lab.result(code=3)["n"], lab.result(code=3)["provider_error"]) == (5, 0)
    lab.server.respond = right
    lab.record()
    assert (lab.result()["correct"], lab.result()["attempts"]) == (6, 6)


@pytest.mark.parametrize("timeout_s", [1, 60])
def test_a_sleep_of_the_recorder_is_neither_a_failure_nor_latency(lab, timeout_s):
    lab.server.respond = lambda call: right(call).after(
        0.3 if 8 < len(lab.server.calls) <= 12 else 0
    )
    lab.write(16, record={"concurrency": 4, "timeout_s": timeout_s, "retries": 0})
    process = spawn("record", lab.path)
    wait_for(lambda: len(lab.server.calls) >= 12, process)
    process.send_signal(signal.SIGSTOP)
    time.sleep(2.5)
    process.send_signal(signal.SIGCONT)
    process.communicate()
    row = lab.result()
    assert (row["correct"], row["first_attempt_correct"]) == (16, 16)
    assert any(line["stalled"] for line in lab.lines())
    assert max(outcome["latency_s"] or 0 for outcome in replay(lab.v1).outcomes) < 2.5
    assert max(row["latency_p95_s"], row["latency_all_median_s"]) < 2.5


def test_a_full_disk_leaves_the_recording_resumable(lab):
    def small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))

    process = spawn("record", lab.write(100).path, preexec_fn=small_files)
    said = process.communicate()[1]
    assert (process.returncode, "Traceback" in said) == (3, False)
    assert "can't write" in said
    kept = len(stored_answers(lab))
    assert len(lab.asked_by()) == 100 - kept < 100


def test_a_second_record_is_refused(lab):
    lab.server.respond = lambda call: right(call).after(60)
    process = spawn("record", lab.write().path)
    wait_for(lambda: lab.server.calls, process)
    try:
        assert "already recording" in lab.record(code=2).stderr
    finally:
        process.kill()
        process.communicate()


def test_a_long_cassette_goes_on_in_another_file(lab, monkeypatch):
    monkeypatch.setattr(writer, "MAX_FILE_BYTES", 5000)
    lab.write(20).record("--limit", 9)
    lab.record()
    assert (lab.v1 / "m.run1.3.jsonl").exists()
    assert all(path.stat().st_size <= 5000 for path in lab.v1.glob("m.*"))
    assert lab.result()["correct"] == 20
    (lab.v1 / "m.run1.2.jsonl").unlink()
    run("replay", code=1)


def test_chaos_ends_with_the_answers_of_an_undisturbed_run(lab):
    def calm(call):
        return call.answer(
            (gold if call.luck() < 0.8 else wrong)(call.number), round(0.5 + call.luck(1) / 2, 2)
        )

    def stormy(call):
        trouble = [error(429), error(500), error(503), Reply(drop=True), Reply(b" ", endless=True)]
        if (luck := call.luck(call.attempt, "storm")) < 0.3 and call.attempt < 7:
            return trouble[int(luck / 0.3 * 4.1)]
        return calm(call).after(luck / 100)

    lab.server.respond = stormy
    lab.write(150, record={"timeout_s": 1})
    dice = random.Random(7)
    for _ in range(5):
        process, goal = spawn("record", lab.path), len(lab.server.calls) + dice.randint(1, 40)
        wait_for(lambda goal=goal: len(lab.server.calls) >= goal, process)
        process.kill()
        process.communicate()
    assert stored_answers(lab)
    lab.record()
    assert len(stored_answers(lab)) == len(set(stored_answers(lab))) == 150

    lab.server.respond = calm
    lab.record("--cassettes", "calm")
    stormy_rows, calm_rows = (replay(f"{folder}/s").outcomes for folder in ("cassettes", "calm"))
    assert [(r["choice"], r["probabilities"]) for r in stormy_rows] == [
        (r["choice"], r["probabilities"]) for r in calm_rows
    ]
