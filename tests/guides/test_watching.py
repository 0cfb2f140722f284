"""The guide's application applies a policy, and its audits show when the cheap model changes."""

import json
import random
import shutil
import subprocess
from pathlib import Path

import pytest
import tomlkit
import yaml

from tests.guides.following import blocks, follow
from tests.support import gold, run, wrong

GUIDE = "guides/engineer.md"


def test_audits_are_quiet_until_the_cheap_model_changes(lab, monkeypatch):
    unsure = 0.5

    def respond(call):
        if call.model == "llm":
            return call.answer(gold(call.number), cost=1e-3)
        errs = call.number % 5 == 1
        return call.answer(
            (wrong if errs else gold)(call.number), unsure if errs else 0.9, cost=1e-5
        )

    lab.server.respond, lab.path = respond, Path("tasks/tickets.toml")
    Path("tasks").mkdir()
    lab.write(120, [lab.model("jev"), lab.model("llm")], task={"file": "../items.csv"}).record()
    *_, write_policy, watch = blocks(GUIDE, "sh|console")
    follow(write_policy, monkeypatch)

    escalated = []
    application = {"ask_the_llm": lambda text: escalated.append(text) or gold(int(text.split()[1]))}
    exec(blocks("manual/policies.md", "python")[0] + blocks(GUIDE, "python")[0], application)
    application["policy"]["audit"]["share"] = 0.5  # So that few tickets give enough audits.
    application["random"] = random.Random(1)

    def route(numbers):
        return [application["route"](f"ticket {n} today") == gold(n) for n in numbers]

    assert (all(route(range(100))), len(escalated)) == (True, 20)
    follow(watch, monkeypatch)

    unsure = 0.95
    assert sum(route(range(100, 300))) == 160
    said = run("watch", "policy.json", *Path("audits").iterdir(), code=1).stdout
    assert said.startswith("Alarm: jev disagrees with the baseline")

    # The manual's way on from an alarm gives a policy for the model as it is now.
    [recent], study = Path("audits").iterdir(), tomlkit.parse(lab.path.read_text())
    study["tasks"][0].update(tomlkit.parse(*blocks("manual/policies.md", "toml")))
    recent.rename(Path("tasks", study["tasks"][0]["file"]))
    Path("tasks/tickets-2.toml").write_text(tomlkit.dumps(study))
    unsure = 0.6
    follow(blocks("manual/policies.md", "sh")[2], monkeypatch)
    assert json.loads(Path("policy.json").read_text())["study"] == "tickets-2"

    # The workflow's last step keeps a recording that replays from a fresh clone.
    *_, watching, keeping = yaml.safe_load(*blocks(GUIDE, "yaml"))["jobs"]["watch"]["steps"]
    assert watch.startswith(f"$ {watching['run']}\n")
    Path(".gitignore").write_text("/cassettes/\n")
    setup = "git init -q --bare origin && git init -q && git remote add origin origin"
    script = (
        f"{setup}\ngit config push.default current\n{keeping['run']}\ngit clone -q origin clone"
    )
    subprocess.run(["bash", "-ec", script], check=True, capture_output=True)
    run("replay", "clone/cassettes/tickets-policy-audits")


def test_the_weekly_workflow_passes_actionlint():
    if not shutil.which("actionlint"):
        pytest.skip("actionlint is not on the path")
    Path("watch.yml").write_text(*blocks(GUIDE, "yaml"))
    linted = subprocess.run(
        ["actionlint", "watch.yml"], capture_output=True, text=True, check=False
    )
    assert (linted.returncode, linted.stdout) == (0, "")
