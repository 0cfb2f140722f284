"""Inspect, lm-eval and promptfoo, on files that they wrote. Every reply in them is simulated."""

import json
import math
import shutil
import zipfile
from pathlib import Path

import pytest

from tests.imports import outcome, pick
from tests.support import published_in, run, shared
from tests.writing import write_csv, write_toml
from toolkit import replay
from toolkit.interchange.harnesses import archive

SIMULATED = Path(__file__).parent / "simulated"
LETTERED, WORDED = SIMULATED / "inspect/lettered-a.json", SIMULATED / "inspect/worded-b.json"
EQUALS = SIMULATED / "promptfoo/equals.json"


def lm_eval(task, model="a"):
    return next(SIMULATED.glob(f"lm-eval/simulated-{model}/samples_{task}_*"))


def imported(*files, **study):
    """Import the files, and return the table of results and the warnings."""
    flags = ["--study", write_toml(Path("study.toml"), study)] if study else []
    warnings = run("import", *files, "--name", "i", *flags).stderr.partition("Next: ")[0]
    recording = replay("i")
    assert recording.reproduced
    return [row for row in recording.tables["results"] if row["task_set"] != "all"], warnings


def refusal(*files):
    message = run("import", *files, "--name", "i", code=2).stderr
    assert not Path("cassettes").exists()
    return message


def exported(kind="outcomes"):
    run("export", "i", "--format", "outcomes", "--out", "out.jsonl")
    file = Path("out.jsonl" if kind == "outcomes" else "cassettes/i/v1/items.jsonl")
    return [json.loads(line) for line in file.read_text().splitlines()]


def edited(path, change, name=None):
    """Write a copy, with `change` applied to the document or to each line."""
    values = [json.loads(line) for line in path.read_text().splitlines()]
    for value in values:
        change(value)
    (copy := Path(name or path.name)).write_text("".join(json.dumps(v) + "\n" for v in values))
    return copy


def inspects_accuracy(log):
    return log["results"]["scores"][0]["metrics"]["accuracy"]["value"]


@pytest.mark.parametrize(("path", "runs"), [(LETTERED, 1), (WORDED, 2)])
def test_accuracy_is_inspects_own(path, runs):
    results, _ = imported(path)
    theirs = inspects_accuracy(json.loads(path.read_text()))
    assert [row["accuracy"] for row in results] == [pytest.approx(theirs)] * runs


def test_an_eval_file_beside_a_json_log():
    path = SIMULATED / "inspect/lettered-b.eval"
    header = json.loads(archive.zipfile.ZipFile(path).read("header.json"))
    row = pick(imported(LETTERED, path)[0], model=header["eval"]["model"])
    assert (row["accuracy"], row["provider_error"]) == (inspects_accuracy(header), 1)
    assert replay("i").tables["comparisons"][0]["n"] == 5


def as_archive(log):
    """Pack the log as Inspect did before it used Zstandard."""
    with zipfile.ZipFile("log.eval", "w", zipfile.ZIP_DEFLATED) as packed:
        for sample in log.pop("samples"):
            packed.writestr(f"samples/{sample['id']}_epoch_1.json", json.dumps(sample))
        packed.writestr("header.json", json.dumps(log))
    return "log.eval"


def test_both_forms_of_a_log_give_the_same():
    assert imported(as_archive(json.loads(LETTERED.read_text()))) == imported(LETTERED)


def test_a_log_whose_samples_are_folders():
    log = json.loads(LETTERED.read_text())
    imported(LETTERED)
    expected = exported(), exported("items")
    shutil.rmtree("cassettes")
    with zipfile.ZipFile("log.eval", "w") as packed:
        for sample in log.pop("samples"):
            messages, text = sample.pop("messages"), sample["input"]
            sample |= {"input": "attachment://10", "message_refs": [[2, 2 + len(messages)]]}
            members = {
                "sample": sample,
                "attachments/10": [text],
                "attachments/2": ["other"] * 8,
                "attachments/0": ["other"] * 2,
                "messages/0": [{"source": "generate"}] * 2 + messages,
                "events/stats": {},
            }
            for name, value in members.items():
                packed.writestr(f"samples/{sample['id']}_epoch_1/{name}.json", json.dumps(value))
        packed.writestr("header.json", json.dumps(log))
    imported("log.eval")
    assert (exported(), exported("items")) == expected


def test_an_archive_past_the_limit_is_not_unpacked(monkeypatch):
    monkeypatch.setattr(archive, "MAX_UNPACKED_MB", 0.01)
    assert "over the limit" in refusal(as_archive(json.loads(LETTERED.read_text())))


def test_inspects_texts_probabilities_cost_and_latency():
    imported(LETTERED)
    output = json.loads(LETTERED.read_text())["samples"][0]["output"]
    top = output["choices"][0]["logprobs"]["content"][-1]["top_logprobs"]
    first, *_, last = exported()
    assert exported("items")[0]["text"] == "I was charged twice in May."
    assert first["probabilities"] == pytest.approx(
        {team: math.exp(t["logprob"]) for team, t in zip(["billing", "technical", "sales"], top)}
    )
    assert first["cost_usd"] == output["usage"]["total_cost"] > 0
    assert (first["latency_s"], first["input_tokens"]) == (output["time"], 100)
    assert (last["status"], last["choice"]) == ("invalid", None)


def test_options_shuffled_anew_are_paired_by_their_text():
    def own_options(log):
        for sample in log["samples"]:
            sample["choices"] = [f"{text} {sample['id']}" for text in sample["choices"]]

    def reversed_options(log):
        own_options(log)
        log["eval"]["model"] = "reversed"
        for sample in log["samples"]:
            score, swap = sample["scores"]["choice"], str.maketrans("AC", "CA")
            sample["choices"].reverse()
            sample["target"] = sample["target"].translate(swap)
            score["answer"] = score["answer"].translate(swap)

    imported(edited(LETTERED, own_options), edited(LETTERED, reversed_options, "reversed.json"))
    assert [row["choice"] for row in exported()] == [*"ABCCB", None] * 2
    assert exported("items")[0]["options"]["C"] == "sales 1"


def test_a_study_that_counts_failed_calls_otherwise_is_told_so():
    results, warnings = imported(WORDED, title="Default scoring")
    assert results[0]["accuracy"] == 4 / 6
    assert 'provider_errors = "left-out"' in warnings


def test_a_stated_accuracy_that_the_marks_do_not_give_is_named():
    _, warnings = imported(edited(LETTERED, lambda log: log["samples"].pop()))
    assert "reports an accuracy of 66.7%, but the marks of its samples give 80.0%" in warnings


@pytest.mark.parametrize(
    ("task", "model", "suffix", "metric"),
    [
        ("ranked", "a", "", "acc,none"),
        ("ranked", "b", "", "acc,none"),
        ("normed", "a", "", "acc_norm,none"),
        ("openings", "a", "", "acc,none"),
        ("worded", "b", " (whole)", "exact_match,whole"),
        ("worded", "b", " (last-word)", "exact_match,last-word"),
    ],
)
def test_accuracy_is_lm_evals_own(task, model, suffix, metric):
    path = lm_eval(task, model)
    [summary] = path.parent.glob("results*")
    row = pick(imported(path, summary)[0], model=f"simulated-{model}{suffix}", task_set=task)
    assert row["accuracy"] == json.loads(summary.read_text())["results"][task][metric]


def test_likelihoods_become_probabilities():
    imported(lm_eval("ranked"), lm_eval("ranked", "b"))
    logged = json.loads(lm_eval("ranked").read_text().splitlines()[0])
    weights = [math.exp(float(likelihood)) for likelihood, _ in logged["filtered_resps"]]
    first = exported()[0]
    assert first["probabilities"]["billing"] == pytest.approx(weights[0] / sum(weights), 1e-5)
    assert (first["cost_usd"], first["latency_s"]) == (None, None)
    assert replay("i").tables["comparisons"][0]["n"] == 6


@pytest.mark.parametrize("offset", [0, 1])
def test_the_marks_tell_an_index_from_an_options_text(offset):
    def numbered(sample):
        for index, request in enumerate(sample["arguments"].values()):
            request["arg_1"] = f" {index + 1}"
        sample["target"] = str(int(sample["target"]) + offset)

    imported(edited(lm_eval("ranked"), numbered))
    assert [row["gold"] for row in exported()] == list("123123")


@pytest.mark.parametrize("name", ["equals.json", "equals.jsonl", "contains.json"])
def test_accuracy_is_promptfoos_own(name):
    results, _ = imported(SIMULATED / "promptfoo" / name)
    output = json.loads((SIMULATED / "promptfoo" / name).with_suffix(".json").read_text())
    models = dict.fromkeys(row["model"] for row in results)
    for model, column in zip(models, output["results"]["prompts"], strict=True):
        passed, *others = (column["metrics"][f"test{x}Count"] for x in ("Pass", "Fail", "Error"))
        own = [row for row in results if row["model"] == model]
        assert sum(row["correct"] for row in own) == passed
        assert sum(row["n"] for row in own) == passed + sum(others)


def test_prompts_are_models_and_repeats_are_runs():
    results, _ = imported(SIMULATED / "promptfoo/contains.json")
    assert [(row["model"], row["run"], row["n"]) for row in results] == [
        (f"openai:chat:simulated-b ({prompt}:)", number, 4)
        for prompt in ("Route", "Sort")
        for number in (1, 2)
    ]


def test_promptfoos_texts_cost_and_confidence():
    (priced, unpriced), warnings = imported(EQUALS)
    assert exported("items")[0]["text"] == "I was charged twice in May."
    assert (priced["cost_per_1k_usd"], unpriced["cost_per_1k_usd"]) == (pytest.approx(0.2), None)
    assert (priced["mean_confidence"], unpriced["mean_confidence"]) == (None, pytest.approx(0.8))
    assert 0 < priced["latency_median_s"] < 10
    assert (unpriced["invalid"], unpriced["provider_error"]) == (2, 1)
    assert "marked 'Billing.' wrong, though it names the gold" in warnings


def test_a_cached_reply_has_no_cost_or_latency():
    def cached(output):
        for result in output["results"]["results"]:
            result["response"] |= {"cached": True, "cost": 0}

    row = imported(edited(EQUALS, cached))[0][0]
    assert (row["cost_per_1k_usd"], row["latency_median_s"]) == (None, None)


def test_another_assertion_does_not_make_a_label_wrong():
    path = SIMULATED / "promptfoo/contains.json"
    results, warnings = imported(
        edited(path, lambda o: o["results"]["results"][0].update(success=False))
    )
    assert {row["accuracy"] for row in results} == {0.75}
    assert "other assertions decided 1 result" in warnings


def test_a_wrong_label_within_a_reply_is_read_as_the_harness_would():
    def wordy(log):
        log["samples"][1]["scores"]["match"]["answer"] = "It is billing"

    imported(edited(WORDED, wordy))
    assert pick(exported(), run=1, item_id="2")["choice"] == "billing"


def test_listed_options_make_a_choice_of_few_items():
    path = edited(WORDED, lambda log: log.update(samples=log["samples"][:3]))
    assert "3 items have 3 different right answers" in refusal(path)
    tasks = [{"name": "worded", "options": ["billing", "technical", "sales", "legal"]}]
    assert imported(path, tasks=tasks)[0][0]["correct"] == 2
    assert len(exported("items")[0]["options"]) == 4


def first_sample(**changes):
    return lambda log: log["samples"][0].update(changes)


@pytest.mark.parametrize(
    ("path", "change", "words"),
    [
        (SIMULATED / "inspect/summaries-a.json", dict, "seems to be no choice"),
        (lm_eval("perplexity"), dict, "line 1: it scores the likelihood of a single text"),
        (SIMULATED / "promptfoo/timely.json", dict, "result 1: exactly one assertion"),
        (next(SIMULATED.glob("lm-eval/*/results*")), dict, "--log_samples"),
        (LETTERED, first_sample(target=["A", "B"]), "sample 1: it has several targets"),
        (LETTERED, first_sample(target="AB"), "not one of its choices"),
        (LETTERED, first_sample(scores={"choice": {"value": "P"}}), "its mark is P"),
        (LETTERED, first_sample(epoch="first"), "record 1: Expected `int`"),
        (LETTERED, lambda log: log.update(status="cancelled"), "inspect eval-retry"),
        (LETTERED, lambda log: log.pop("samples"), "no samples"),
        (lm_eval("ranked"), lambda s: s.update(acc=1 - s["acc"]), "its mark does not follow"),
        (lm_eval("ranked"), lambda s: s.update(target="[0, 1]"), "several targets"),
        (lm_eval("worded", "b"), lambda s: s.pop("exact_match"), "no exact_match"),
        (
            lm_eval("worded", "b"),
            lambda s: s.update(target=str(10 ** (s["doc_id"] % 3))),
            "numbers from 1 to 100",
        ),
    ],
)
def test_what_can_not_be_read_is_refused_with_the_reason(path, change, words):
    message = refusal(edited(path, change))
    assert path.name in message
    assert words in message


def test_files_that_clash_are_refused():
    assert "answers this item in" in refusal(LETTERED, shutil.copy(LETTERED, "copy.json"))

    def other_items(log):
        log["eval"]["model"] = "other"
        log["samples"][0]["input"] = "Something else."

    assert "has another text" in refusal(LETTERED, edited(LETTERED, other_items))
    table = write_csv("o.csv", [outcome("m", 1, True, task_set="lettered")])
    assert "has the task set 'lettered' too" in refusal(LETTERED, table)


@pytest.mark.parametrize("path", [LETTERED, EQUALS, SIMULATED / "inspect/lettered-b.eval"])
def test_a_file_that_was_cut_short_is_refused(path):
    Path(path.name).write_bytes(path.read_bytes()[:-200])
    assert path.name in refusal(path.name)


def test_all_kinds_at_once_make_a_site():
    table = write_csv("o.csv", [outcome("simulated-a", n, True) for n in range(4)])
    results, _ = imported(LETTERED, lm_eval("ranked"), EQUALS, table)
    own = {row["task_set"]: row["n"] for row in results if row["model"] == "simulated-a"}
    assert own == {"t": 4, "ranked": 6, "tickets": 6}
    run("report", "--out", "pages")
    assert b"charged twice" in published_in("pages")


def test_samples_that_name_no_model():
    [row], warnings = imported(shared("cases/16-other-harness-results/samples.jsonl"))
    assert (row["n"], row["correct"]) == (3, 2)
    assert "after its folder" in warnings
    assert exported("items")[0]["text"] == "My card was charged twice this month"
