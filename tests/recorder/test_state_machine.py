"""Any sequence of answers, failures, junk, kills, resumes and edits keeps four promises.

No sound item is blamed, no paid answer is lost or bought twice, the budget holds, and resuming
ends where an undisturbed recording would. TOOLKIT_CHAOS_SEEDS sets how many sequences are tried.
"""

import json
import os
import shutil
from collections import deque
from contextlib import suppress
from pathlib import Path

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

import toolkit
from tests.standin import Reply, error
from tests.support import cases, gold, right
from toolkit.cassette.folder import Folder
from toolkit.cassette.versions import versions

SEEDS = int(os.environ.get("TOOLKIT_CHAOS_SEEDS", "8"))
STUDY = Path("cassettes/s")
MAX_TOKENS, USD_PER_TOKEN = 1000, 1e-5
BROKEN_ITEM = 3
FAILURES = [error(503), error(429), error(400), error(404), Reply(drop=True)]


def top_up(call, tokens=0):
    return call.says("Please top up.", tokens=tokens)


class Recorder(RuleBasedStateMachine):
    def __init__(self, lab):
        super().__init__()
        for folder in ("cassettes", "at-kill"):
            shutil.rmtree(folder, ignore_errors=True)
        self.lab, lab.server.respond = lab, self.respond
        self.script = deque()
        """What the server does with its next requests, before it goes back to answering."""
        self.lasting_fault = None
        self.calls_until_kill = None
        self.billed_usd = 0
        self.answers = {}
        """The id of the reply that was first stored as each request's answer."""

    @initialize(
        retries=st.sampled_from([0, 2]),
        concurrency=st.sampled_from([1, 4]),
        has_broken_item=st.booleans(),
    )
    def write_study(self, retries, concurrency, has_broken_item):
        self.rules = {"retries": retries, "concurrency": concurrency, "backoff_s": 0}
        self.broken = {BROKEN_ITEM} if has_broken_item else set()
        self.items, self.name = 20, "m"
        self.write()

    def write(self):
        rows = cases(self.items)
        for row in rows[::5]:
            row["text"] += " and long" * 100
        price = {"input": 0, "output": USD_PER_TOKEN * 1e6}
        model = self.lab.model(self.name, "chat", model="m", price=price, max_tokens=MAX_TOKENS)
        self.lab.write(rows, [model], record=self.rules)

    def respond(self, call):
        if self.calls_until_kill is not None:
            self.calls_until_kill -= 1
            if self.calls_until_kill == 0:
                self.copy_as_a_kill_would_leave_it()
            elif self.calls_until_kill < 0:
                return error(401)
        fault = self.script.popleft() if self.script else self.lasting_fault
        if reply := fault and fault(call):
            return reply
        if call.number in self.broken:
            return error(500)
        written = MAX_TOKENS if call.number % 3 == 0 else 10
        self.billed_usd += written * USD_PER_TOKEN
        usage = {"prompt_tokens": 100, "completion_tokens": written}
        return right(call, usage=usage, id=f"reply-{len(self.lab.server.calls)}")

    def copy_as_a_kill_would_leave_it(self):
        shutil.copytree(STUDY, "at-kill", ignore=shutil.ignore_patterns(".*"))
        for notes in STUDY.glob("v*/.in-flight"):
            shutil.copy(notes, "at-kill" / notes.relative_to(STUDY))

    @rule(count=st.integers(1, 20))
    def answer(self, count):
        self.script += [None] * count

    @rule(count=st.integers(1, 40), reply=st.sampled_from(FAILURES))
    def fail(self, count, reply):
        self.script += [lambda call: reply] * count

    @rule(count=st.integers(1, 40))
    def send_junk(self, count):
        self.script += [top_up] * count

    @rule(only_if_long=st.booleans())
    def run_out_of_credit(self, only_if_long):
        if only_if_long:
            self.lasting_fault = lambda call: "long" in call.text and top_up(call)
        else:
            self.lasting_fault = lambda call: top_up(call, tokens=100)
        self.resume(None)
        self.lasting_fault = None

    @rule(more_usd=st.none() | st.sampled_from([0.005, 0.025, 0.06]))
    def resume(self, more_usd):
        before = self.billed_usd
        # What this version has spent already only leaves less.
        with suppress(toolkit.Unfinished):
            toolkit.record(self.lab.path, budget_usd=more_usd)
        assert more_usd is None or self.billed_usd - before <= more_usd + 1e-9
        self.check_recording()

    @rule(after=st.integers(1, 30))
    def kill(self, after):
        self.calls_until_kill = after
        with suppress(toolkit.Unfinished):
            toolkit.record(self.lab.path)
        if self.calls_until_kill <= 0:
            shutil.rmtree(STUDY)
            Path("at-kill").rename(STUDY)
        self.calls_until_kill = None
        self.check_recording()

    @rule(more_items=st.integers(0, 6), name=st.sampled_from("mn"))
    def edit(self, more_items, name):
        self.items, self.name = self.items + more_items, name
        self.write()

    def check_recording(self):
        if not versions(STUDY):
            return
        folder = Folder(versions(STUDY)[-1])
        stored = {
            exchange.request: reply["id"]
            for _, _, cassette in folder.cassettes()
            for *_, exchange in cassette.attempts().values()
            if exchange.status == 200 and not exchange.error
            if (reply := json.loads(exchange.reply))["id"].startswith("reply-")
        }
        assert self.answers.items() <= stored.items()
        self.answers = stored
        recording = toolkit.replay(folder.path)
        blamed = {row["item_id"] for row in recording.outcomes if row["status"] != "valid"}
        # Until a reply holds a valid answer, junk is kept for a mended study, and is never sealed.
        awaits_a_mend = not (stored or recording.complete)
        assert awaits_a_mend or blamed <= {f"q{number}" for number in self.broken}

    def teardown(self):
        if not hasattr(self, "items"):
            return
        self.script.clear()
        self.lasting_fault = self.calls_until_kill = None
        recording = toolkit.record(self.lab.path)
        self.check_recording()
        assert recording.complete
        assert {row["item_id"]: row["choice"] for row in recording.outcomes} == {
            f"q{n}": None if n in self.broken else gold(n) for n in range(self.items)
        }


def test_any_sequence_of_mishaps(lab):
    run_state_machine_as_test(
        lambda: Recorder(lab),
        settings=settings(
            max_examples=SEEDS,
            stateful_step_count=12,
            derandomize=True,
            database=None,
            deadline=None,
            phases=[Phase.generate],  # The threads' timing varies, so shrinking would mislead.
            suppress_health_check=list(HealthCheck),
        ),
    )
