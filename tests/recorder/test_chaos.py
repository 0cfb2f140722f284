"""Whatever befalls a recording, a model that is always right is sealed at 100% or not at all."""

import os
import random
import signal
import time

import pytest

from tests.standin import Reply, error
from tests.support import right, run, spawn, wait_for

ITEMS, COST_USD = 60, 0.01
SEEDS = int(os.environ.get("TOOLKIT_CHAOS_SEEDS", "16"))
WORDS = ("the", "marmot", "declines", "gateway", "teapot", "later", "ledger", "upstream", "is")


class Storm:
    """Outages of random length and position, and some items that always fail."""

    def __init__(self, lab, dice):
        self.bad = set(dice.sample(range(ITEMS), dice.choice([0, 0, 1, 4])))
        self.billed = 0
        self._calls, self._outages = lab.server.calls, {}
        for _ in range(dice.randint(1, 5)):
            start, length = dice.randint(1, 2 * ITEMS), int(150 ** dice.random())
            failure = error(dice.randint(400, 599), " ".join(dice.sample(WORDS, 4)))
            failure = dice.choice([failure, failure, Reply(failure.body), Reply(drop=True)])
            self._outages |= dict.fromkeys(range(start, start + length), failure)
        lab.server.respond = self
        record = {"retries": dice.choice([0, 2, 10]), "concurrency": dice.choice([1, 4, 8])}
        record |= {"retry_on": dice.choice(["transient", "any-error"]), "backoff_s": 0}
        lab.write(ITEMS, [lab.model(service="openrouter-chat")], record=record | {"timeout_s": 1.5})

    def __call__(self, call):
        if failure := self._outages.get(len(self._calls)):
            return failure
        if call.number in self.bad:
            return error(500 if call.number % 2 else 400)
        self.billed += 1
        return right(call, cost=COST_USD).after(call.luck() / 200)

    def finish(self, lab):
        for _ in range(200):
            if not run("record", lab.path, code=(0, 3)).exit_code:
                break
            rows = lab.table("results", code=3)
            assert all(row["n"] - row["correct"] <= len(self.bad) for row in rows)
        row = lab.result()
        assert (row["correct"], row["provider_error"]) == (ITEMS - len(self.bad), len(self.bad))
        assert lab.table("spend")[0]["exchanges"] >= len(lab.server.calls)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_outages_and_resumes(lab, seed):
    Storm(lab, random.Random(seed)).finish(lab)


@pytest.mark.parametrize("seed", range(SEEDS // 4))
def test_outages_stalls_and_kills_under_a_budget(lab, seed):
    dice = random.Random(f"kills {seed}")
    storm, affordable = Storm(lab, dice), dice.randint(20, ITEMS)
    for mishap in dice.choices(["kill", "kill", "stall"], k=4):
        goal = len(lab.server.calls) + dice.randint(1, 30)
        process = spawn("record", lab.path, "--budget", (affordable + 0.5) * COST_USD)
        wait_for(lambda goal=goal: len(lab.server.calls) >= goal, process)
        if mishap == "stall":
            process.send_signal(signal.SIGSTOP)
            time.sleep(1.6)
            process.send_signal(signal.SIGCONT)
        else:
            process.kill()
        said = process.communicate()[1]
        assert process.returncode in (0, 3, -signal.SIGKILL), said
        assert storm.billed <= affordable
    storm.finish(lab)
