"""`toolkit watch`, on simulated models whose every answer is known."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import toolkit
from tests import tickets
from tests.standin import error
from tests.support import gold, published_in, run, wrong
from tests.writing import ROOT, write_csv
from toolkit.stats.monitor import monitor

AUDITS = Path("cassettes/s-p-audits")


def reliable(call, **more):
    """The cheap model is unsure of one request in four, and wrong there."""
    unsure = call.model == "m" and call.number % 4 == 1
    label, cost = (wrong if unsure else gold)(call.number), 1e-5 if call.model == "m" else 1e-3
    return call.answer(label, 0.5 if unsure else 0.9, cost=cost, **more)


def overconfident(call):
    if call.model == "m" and call.number % 4 == 1:
        return call.answer(wrong(call.number), 0.95, cost=1e-5, model="m-2")
    return reliable(call)


def deploy(lab, items=100, **study):
    """Record a study of the two models, and write its policy to p.json."""
    lab.server.respond = reliable
    lab.write(items, [lab.model(), lab.model("llm")], record={"retries": 0}, **study).record()
    run("recommend", "s", "--margin", 0.05, "--out", "p.json")
    lab.server.calls.clear()


def log(name, numbers, **more):
    """Write a file of audits. Each keyword adds a column, as a function of the case's number."""
    rows = ({"text": f"case {n} live"} | {k: v(n) for k, v in more.items()} for n in numbers)
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return name


def watch(*args, code=0):
    return json.loads(run("watch", "p.json", *args, "--json", code=code).stdout)["tables"]


def test_quiet_and_then_an_alarm(lab):
    deploy(lab, task={"options": None})
    shutil.rmtree("cassettes")  # A weekly job may have only the policy and the study file.
    Path("items.csv").unlink()
    first = log("secret-1.jsonl", range(40))
    said = run("watch", "p.json", first).stdout
    assert said.startswith("Quiet: after 40 audits")
    assert "now keeps 75.0% of requests, against 75.0%" in said
    assert "USD 0.740 per 1,000, against 0.740" in said
    assert "a loss of up to 7.2 points" in said  # 1 - 0.05 ** (1 / 40)
    assert (run("watch", "p.json", first).stdout, len(lab.server.calls)) == (said, 80)

    # The same requests again: a stored answer would hide the change.
    lab.server.respond = overconfident
    second = log("secret-2.jsonl", [4, *range(1, 40), *range(39), 7, 7])
    said = run("watch", "p.json", first, second, code=1).stdout
    assert said.startswith("Alarm: m disagrees with the baseline")
    assert "began at about audit 42, in secret-2.jsonl" in said
    assert "A new build has answered for m: m-2." in said
    assert "Send every request to the baseline" in said
    assert len(lab.server.calls) == 2 * 121

    assert [path.name for path in AUDITS.glob("v*")] == ["v2"]
    replayed = toolkit.replay(AUDITS)
    assert replayed.reproduced
    numbers = [*range(40), 4, *range(1, 40), *range(39), 7, 7]
    all_hits = np.array([index >= 40 and n % 4 == 1 for index, n in enumerate(numbers)])
    evidence, index, _ = monitor(all_hits, replayed.tables["watch"][0]["limit"])
    alarm, hits = index + 1, all_hits[: index + 1].sum()
    shown = [row["evidence"] for row in replayed.tables["audits"]]
    assert shown == pytest.approx(evidence[[39, index, index]])
    rows = [(row["last"], row["hit_rate"]) for row in replayed.tables["audits"]]
    assert rows == [(40, 0), (alarm, hits / (alarm - 40)), (121, (20 - hits) / (121 - alarm))]

    assert (AUDITS / ".gitignore").read_text() == "*\n"
    run("report", "--out", "private")
    [page] = Path("private").glob("studies/s-p-audits/v2/index.md")
    for words in ("began at about audit 42, in file 2", "evidence raised the alarm"):
        assert words in page.read_text()
    assert not any(word in published_in("private") for word in (b"secret-", b"case 7 live"))

    # No other choice of files clears the alarm.
    for files, lost in (([first], "41, from secret-2"), ([second, first], "1, from secret-1")):
        assert f"its audit {lost}" in run("watch", "p.json", *files, code=2).stderr
    assert watch(first, second, code=1)["verdicts"] == []
    assert len(lab.server.calls) == 2 * 121

    run("replay", AUDITS)
    for command, *flags in (
        ["recommend"],
        ["check", "--policy", "p.json"],
        ["label", "--pick", 5, "--out", "labels.csv"],
    ):
        assert "it holds audits" in run(command, AUDITS, *flags, code=2).stderr


def test_a_new_policy_is_not_judged_on_the_old_ones_audits(lab):
    deploy(lab)
    watch(log("a.jsonl", range(5)))
    run("recommend", "s", "--margin", 0.08, "--out", "p.json")
    assert "it is not the policy that" in run("watch", "p.json", "a.jsonl", code=2).stderr
    AUDITS.rename("cassettes/old-audits")
    assert watch(log("b.jsonl", range(3)))["watch"][0]["n"] == 3
    assert toolkit.replay("old-audits").reproduced


@pytest.mark.parametrize("unusable", [False, True])
def test_a_policy_that_saves_nothing_raises_the_alarm(lab, unusable):
    deploy(lab)
    if unusable:
        lab.server.respond = lambda call: (
            call.answer("A", vector=[0.9] * 4, cost=1e-5) if call.model == "m" else reliable(call)
        )
    numbers = range(1, 400, 4)
    assert watch(log("a.jsonl", numbers[:99]), "--accept-errors")["watch"][0]["kept"] == 0
    said = run("watch", "p.json", log("a.jsonl", numbers), "--accept-errors", code=1).stdout
    assert said.startswith("Alarm: on the last 100 audits, the policy saved nothing")


def test_audits_need_not_know_the_task_files_columns(lab):
    items = [{"Message": f"case {n}", "team": gold(n), "chat": n} for n in range(100)]
    deploy(lab, items, task={"columns": {"text": "Message", "label": "team", "cluster": "chat"}})
    result = run("watch", "p.json", log("a.jsonl", range(4)))
    assert "no column 'chat', so every audit counts" in result.stderr
    named = write_csv("b.csv", [row | {"text": "not the request"} for row in items[:2]])
    assert watch("a.jsonl", named, log("c.jsonl", range(3), cluster=bool))["watch"][0]["n"] == 8
    assert not any("not the request" in call.text for call in lab.server.calls)


def test_a_fall_in_the_share_kept_and_the_labels_behind_it(lab):
    deploy(lab)
    file = log("a.jsonl", [4 * n + n % 2 for n in range(100)])
    said = run("watch", "p.json", file).stdout
    assert "Beware: m now keeps 50.0% of requests, against 75.0%" in said
    assert "For llm, the labels whose share moved most are A from 25.0% to 50.0%" in said
    shifts = {(row["model"], row["label"]): row["change"] for row in watch(file)["label_shifts"]}
    assert (shifts["llm", "B"], shifts["llm", "D"], shifts["m", "B"]) == (0.25, -0.25, 0)


def test_one_audit_of_a_conversation_counts_and_a_count_is_repeats(lab):
    items = [{"text": f"case {n}", "label": gold(n), "chat": n, "n": 1} for n in range(100)]
    deploy(lab, items, task={"columns": {"cluster": "chat", "count": "n"}})
    first = log("a.jsonl", range(20), chat=lambda n: n // 5)
    second = write_csv("b.csv", [{"text": "case 1", "chat": c, "n": 3} for c in (0, 9, "")])
    Path("empty.jsonl").touch()
    rows = watch(first, "empty.jsonl", second)["audits"]
    assert [(row["file_number"], row["n"]) for row in rows] == [(1, 4), (3, 1 + 3)]


def test_a_row_with_no_text_is_named_and_a_blank_line_is_not(lab):
    deploy(lab)
    Path("a.jsonl").write_text('{"text": "case 0"}\n\n{"text": " "}\n{"text": null}\n')
    Path("b.csv").write_text('text\ncase 2\n\n""\n')
    result = run("watch", "p.json", "a.jsonl", "b.csv")
    assert "after 2 audits" in result.stdout
    assert "a.jsonl: left out 2 rows with no text, the first on line 3" in result.stderr
    assert "b.csv: left out 1 row with no text, the first on line 4" in result.stderr


def test_a_row_with_no_text_is_left_out_whatever_else_it_holds(lab):
    deploy(lab)
    Path("a.jsonl").write_text('{"text": "", "day": "Monday"}\n{"text": "case 0", "day": "Friday"}')
    result = run("watch", "p.json", "a.jsonl")
    assert "after 1 audit" in result.stdout
    assert "left out 1 row with no text, the first on line 1" in result.stderr


def test_one_column_of_audits_may_end_in_a_separator(lab):
    deploy(lab)
    Path("a.csv").write_text('text,\n"case 0 , quoted",\ncase 1,\n')
    assert "after 2 audits" in run("watch", "p.json", "a.csv").stdout


def test_a_failed_call_to_the_baseline_is_no_audit(lab):
    deploy(lab)
    lab.server.respond = lambda call: (
        error(400) if (call.model, call.number) == ("llm", 4) else reliable(call)
    )
    [row] = watch(log("a.jsonl", range(30)))["watch"]
    assert (row["n"], row["unanswered"], row["hit_rate"]) == (29, 1, 0)


def test_a_budget_stops_it_and_the_same_command_resumes(lab):
    deploy(lab)
    file = log("a.jsonl", range(30))
    stopped = run("watch", "p.json", file, "--budget", 0.01, code=3)
    assert stopped.stdout == ""
    assert "repeat this command" in stopped.stderr
    paid = len(lab.server.calls)
    run("watch", "p.json", file, "--budget", 0.01, code=3)
    assert len(lab.server.calls) > paid  # The budget is for one run.
    watch(file, log("b.jsonl", range(1, 6)))
    watch(file, "b.jsonl", log("c.jsonl", range(9, 12)), "--budget", 0.01)
    assert len(lab.server.calls) == 2 * 38


def test_what_would_mislead_is_refused_before_anything_is_paid(lab):
    deploy(lab)
    file = log("a.jsonl", range(5))

    def refusal(*args):
        return run("watch", *args, code=2).stderr

    assert "it repeats all of a.jsonl" in refusal("p.json", log("all.jsonl", range(9)), file)
    assert "it repeats all of a.jsonl" in refusal("p.json", file, file)
    assert "no audit yet" in refusal("p.json", log("empty.jsonl", []))
    assert "absent.jsonl: there is no such file" in refusal("p.json", "absent.jsonl")
    run("recommend", "s", "--positive", "A", "--min-recall", 0.8, "--out", "guard.json")
    assert "toolkit check --policy" in refusal("guard.json", file)
    models = [lab.model(prompt="Read {text}"), lab.model("llm", model="other")]
    lab.write(models=models, task={"question": "Which one?"})
    assert "prompt of m, the model of llm, the question 'answer'" in refusal("p.json", file)
    lab.path.unlink()
    assert "--study" in refusal("p.json", file)
    assert (lab.server.calls, AUDITS.exists()) == ([], False)


def test_a_policy_from_the_last_release_is_watched_on_captured_calls(server):
    shutil.copytree(ROOT / "tests/recordings/format-2/traffic-project", ".", dirs_exist_ok=True)
    study = Path("tasks/traffic.toml")
    study.write_text(study.read_text().replace("http://simulated.invalid", server.url))
    system = json.loads(Path("policy.json").read_text())["baseline"]["request"]["system"]

    def call(number):
        messages = [
            {"role": "system", "content": system},
            {"role": "user", "content": f"T {number}"},
        ]
        choice = {"message": {"content": "billing"}, "finish_reason": "stop"}
        reply = {"model": "large", "choices": [choice], "usage": {"prompt_tokens": 100}}
        entry = {"request": {"model": "large", "messages": messages}}
        return json.dumps(entry | ({"response": reply} if number else {})) + "\n"

    Path("calls.jsonl").write_text("".join(map(call, [0, *range(1, 10), 5, 5])))
    server.respond = lambda call: (
        call.says("billing") if call.model == "large" else call.answer("billing", 0.95)
    )
    said = run("watch", "policy.json", "calls.jsonl").stdout
    assert said.startswith("Quiet: after 12 audits")
    assert [call.text for call in server.calls if call.model == "large"] == ["T 0"]
    shutil.rmtree("cassettes/traffic")
    assert "recommend --out" in run("watch", "policy.json", "calls.jsonl", code=2).stderr


def test_a_baseline_whose_requests_are_in_the_file(lab):
    def request(number):
        question = {"type": "choice", "instructions": "Which?", "criteria": dict.fromkeys("ABCD")}
        return {"model": "llm", "state": f"case {number} own", "questions": {"answer": question}}

    lab.server.respond = reliable
    items = [
        {"text": f"case {n}", "label": gold(n), "body": json.dumps(request(n))} for n in range(100)
    ]
    lab.write(items, [lab.model(), lab.model("llm", request="body")]).record()
    run("recommend", "s", "--margin", 0.05, "--out", "p.json")
    lab.server.calls.clear()
    assert "holds no request" in run("watch", "p.json", log("a.jsonl", [4]), code=2).stderr
    watch(write_csv("b.csv", items[:3]))
    assert request(2) in [call.body for call in lab.server.calls]


@pytest.mark.parametrize("question", [None, "team"])
def test_several_questions(lab, question):
    lab.server.respond = lambda call: tickets.answering(call, 1e-5 if call.model == "m" else 0.01)
    tickets.write(lab, 80, [lab.model(), lab.model("llm")]).record()
    Path("p.json").write_text(
        json.dumps(toolkit.recommend("s", margin=0.05, question=question).policy)
    )
    lab.server.respond = lambda call: tickets.answering(
        call, 1e-5, **{"urgent": "no"} if call.model == "m" else {}
    )
    tables = watch("items.csv", code=int(question is None))
    assert (tables["watch"][0]["hit_rate"] > 0) == (question is None)
    assert ("urgent" in {row["question"] for row in tables["label_shifts"]}) == (question is None)
