"""Clusters, counts, the mix, failures and retries, from the study file to the advice."""

import json
import re
from pathlib import Path

import pytest
from pytest import approx
from statsmodels.stats.proportion import proportion_confint

import toolkit
from tests.advice.test_recommend import cheap, guard, llm, model, said
from tests.imports import imported, outcome, published
from tests.report.test_sentences import pages
from tests.standin import error
from tests.support import cases, gold, right, run, wrong
from tests.writing import write_csv, write_toml


def two_models(lab, items, **task):
    models = [
        lab.model("m", price={"input": 0.1}),
        lab.model("llm", price={"input": 10}),
    ]
    lab.write(items, models, task, record={"concurrency": 16}).record()
    return lab.replay()["tables"]


def test_copies_are_one_cluster_whatever_their_ids(lab):
    copies = [one | {"id": f"{one['id']}-{n}"} for one in cases(12) for n in range(20)]
    tables = two_models(lab, copies)
    result, [verdict] = tables["results"][0], tables["verdicts"]
    assert (result["n"], result["n_effective"], verdict["n_effective"]) == (240, 12, 12)
    assert result["accuracy_low"] == approx(proportion_confint(12, 12, method="wilson")[0])
    assert (verdict["verdict"], tables["thresholds"][0]["threshold"]) == ("undecided", None)
    assert tables["calibration"][0]["n"] == 12
    assert "worth about 12 independent ones, since copies" in run("recommend", "s").stdout

    run("export", "s", "--format", "outcomes", "--out", "o.csv")
    run("import", "o.csv", "--name", "again")
    assert toolkit.replay("again").tables["results"][0]["n_effective"] == 12


def test_a_common_text_does_not_join_its_conversations_into_one(lab):
    items = [one | {"chat": f"c{n // 2}"} for n, one in enumerate(cases(40))]
    items += [cases(1)[0] | {"id": f"thanks{n}", "chat": f"c{n}"} for n in range(1, 6)]
    lab.write(items, task={"columns": {"cluster": "chat"}}).record()
    assert lab.result()["n_effective"] == round(45 / ((7 * 7 + 19 * 4) / 45))
    assert lab.table("slices") == []


def test_naming_clusters_later_asks_nothing(lab):
    items = [one | {"chat": f"c{n // 5}" if n < 30 else "NA"} for n, one in enumerate(cases(40))]
    lab.write(items).record()
    assert lab.write(items, task={"columns": {"cluster": "chat"}}).asked_by() == []
    assert lab.result()["n_effective"] == 10


def test_every_test_and_interval_allows_for_clusters():
    def rows(copies):
        return [
            outcome(name, n, n % every > 0, 0.5 + n / 99)
            | {"item_id": f"{n:02}-{copy}", "cluster": n}
            for name, every in (("a", 8), ("b", 3))
            for n in range(40)
            for copy in range(copies)
        ]

    alone, copied = imported(rows(1), "alone"), imported(rows(10), "copied")
    for table, column in [
        ("results", "accuracy_low"),
        ("results", "auroc_newcombe_low"),
        ("comparisons", "newcombe_low"),
        ("comparisons", "bootstrap_low"),
        ("comparisons", "p"),
        ("sensitivity_comparisons", "p"),
        ("agreement", "low"),
        ("reliability", "accuracy_low"),
        ("labels", "recall_low"),
        ("frontiers", "picked_low"),
        ("calibration", "p"),
    ]:
        assert copied[table][0][column] == approx(alone[table][0][column], abs=1e-5), column
    assert copied["standings"][1]["gap_low"] == approx(alone["standings"][1]["gap_low"], abs=1e-5)


def test_a_cluster_is_the_same_as_a_float_and_import_asks_for_one():
    rows = [row | {"cluster": f"{n // 4}{'.0' * (n % 2)}"} for n, row in enumerate(llm(40))]
    assert imported(rows)["results"][0]["n_effective"] == 10
    write_csv("chats.csv", [row | {"chat": 1} for row in llm(4)])
    assert "call it cluster" in run("import", "chats.csv", "--name", "chats").stderr


def test_one_reply_that_varies_is_one_change_whatever_its_count():
    def counted(rows, **more):
        return [row | {"count": 1 if n else 500} | more for n, row in enumerate(rows)]

    before, after = model("m", lambda _: True, n=40), model("m", bool, n=40)
    [runs] = imported(counted(before, run=1) + counted(after, run=2))["repeatability"]
    assert (runs["n"], runs["agreement"]) == (40, 39 / 40)
    imported(counted(before), "old")
    imported(counted(after), "new")
    [drift] = json.loads(run("diff", "old", "new", "--json").stdout)["tables"]["drift"]
    assert (drift["broken"], drift["p"]) == (1, 1)


def test_a_counted_item_is_asked_once_and_counts_as_so_many_draws(lab, server):
    server.respond = lambda call: call.answer(wrong(0)) if call.number == 0 else right(call)
    items = [
        one | {"seen": "1,000" if n == 1 else "" if n else "60.0"} for n, one in enumerate(cases(6))
    ]
    lab.write(items, task={"columns": {"count": "seen"}}).record()
    result = lab.result()
    assert (len(server.calls), result["attempts"]) == (6, 6)
    assert (result["n"], result["n_effective"], result["correct"]) == (1064, 1064, 1004)
    assert result["accuracy_low"] == approx(proportion_confint(1004, 1064, method="wilson")[0])
    assert "the 6 that were asked stand for 1,064" in run("recommend", "s").stdout


def test_a_size_samples_occurrences_and_not_rows(lab):
    items = [one | {"seen": 1 if n else 3000} for n, one in enumerate(cases(1001))]
    lab.write(items, task={"columns": {"count": "seen"}, "size": 51}).record()
    counts = [
        json.loads(line).get("count", 1)
        for line in (lab.v1 / "items.jsonl").read_text().splitlines()
    ]
    assert (len(counts), counts[0] / sum(counts)) == (51, approx(0.75, abs=0.1))


def test_a_labelled_part_of_counted_items_is_worth_less_than_its_counts():
    rows = [row | {"count": 500 if n in (0, 99) else 1} for n, row in enumerate(llm(100))]
    rows[50:] = [row | {"gold": ""} for row in rows[50:]]
    [result] = imported(rows, tasks=[{"name": "t", "unlabelled": True}])["results"]
    assert result["n"] == 549
    assert result["n_effective"] < 5


@pytest.mark.parametrize(
    ("cell", "message"),
    [("0", "line 2: the count is '0'"), ("1.000", "a whole number"), ("2000000", "the limit is")],
)
def test_a_bad_count_is_refused(lab, cell, message):
    items = [one | {"seen": cell} for one in cases(4)]
    assert message in lab.write(items, task={"columns": {"count": "seen"}}).record(code=2).stderr


@pytest.mark.parametrize(
    ("mix", "message"),
    [
        ({"a": 0.5}, "unknown label 'a'"),
        ({"D": 0.5}, "no item has the label 'D'"),
        ({"A": 0.6, "B": 0.4}, "leave nothing for C"),
        ({"A": 0.6, "B": 0.4, "C": 0.2}, "add up to 1.2"),
    ],
)
def test_a_mix_that_cannot_be_met_is_refused(lab, mix, message):
    assert message in lab.write(3, task={"mix": mix}).record(code=2).stderr


def test_a_balanced_sample_is_advised_on_at_its_files_mix(lab, server):
    def behaviour(call):
        errs = call.body["model"] == "m" and call.number % 16 == 0
        return call.answer(wrong(call.number)) if errs else right(call)

    server.respond = behaviour
    items = [one for n, one in enumerate(cases(2800)) if gold(n) == "A" or n < 400]
    tables = two_models(lab, items, size=200, balanced=True)
    [task] = json.loads((lab.v1 / "manifest.json").read_text())["study"]["tasks"]
    assert task["mix"] == approx({"A": 0.7, "B": 0.1, "C": 0.1, "D": 0.1})
    result, [verdict] = tables["results"][0], tables["verdicts"]
    assert result["n_effective"] == 200
    assert result["accuracy"] < 0.97
    assert 1 - verdict["accuracy"] == approx((1 - result["accuracy"]) * 4 * 0.7)
    assert verdict["n_effective"] < 100
    said = " ".join(run("recommend", "s").stdout.split())
    assert "mix of labels (A 70.0%, " in said
    assert f"weighted to production's mix, m scored {verdict['accuracy']:.1%} against" in said

    message = run("export", "s", "--format", "outcomes", "--out", "o.csv").stderr
    Path("mix.toml").write_text(message[message.index("[[tasks]]") : message.index("Next")])
    run("import", "o.csv", "--name", "again", "--study", "mix.toml")
    assert toolkit.replay("again").tables["verdicts"][0]["n_effective"] == verdict["n_effective"]


def test_a_balanced_task_set_may_give_the_mix_of_its_one_named_question(lab):
    asked = {"answer": {"question": "Which?", "options": list("ABCD"), "label": "label"}}
    task = {"question": None, "options": None, "questions": asked, "mix": {"A": 0.4}}
    lab.write(40, task=task | {"size": 8, "balanced": True}).record()
    [task] = json.loads((lab.v1 / "manifest.json").read_text())["study"]["tasks"]
    assert task["mix"] == approx({"A": 0.4, "B": 0.2, "C": 0.2, "D": 0.2})


def test_one_questions_mix_weights_whole_items_in_its_own_task_set_alone():
    def rows(name, errs):
        return [
            outcome(name, n, not (errs and question == "b" and n % 4 == 0), cost_usd=1 - errs / 2)
            | {"task_set": task_set, "question": question}
            for task_set in ("t", "u")
            for n in range(40)
            for question in "ab"
        ]

    tasks = [{"name": "t", "questions": {"a": {"question": "?", "mix": {"A": 0.1}}}}]
    verdicts = imported(rows("m", True) + rows("llm", False), tasks=tasks)["verdicts"]
    found = {(row["task_set"], row["question"]): row["accuracy"] for row in verdicts}
    for question in (None, "b"):
        assert [found[name, question] for name in ("t", "u", "all")] == approx([0.9, 0.75, 0.825])

    message = run("export", "i", "--format", "outcomes", "--out", "o.csv").stderr
    Path("mix.toml").write_text(message[message.index("[[tasks]]") : message.index("Next")])
    run("import", "o.csv", "--name", "again", "--study", "mix.toml")
    assert toolkit.replay("again").tables["verdicts"] == verdicts


def test_the_default_baseline_is_judged_at_the_mix():
    rows = model("tiny", lambda i: i % 3, cost=0.0001)
    rows += model("good-at-a", lambda i: i % 8 != 1, cost=0.1)
    rows += model("bad-at-a", lambda i: i % 16, cost=0.1)
    mixed = imported(rows, tasks=[{"name": "t", "mix": {"A": 0.9}}])
    assert mixed["verdicts"][0]["baseline"] == "good-at-a"
    assert imported(rows, "plain")["verdicts"][0]["baseline"] == "bad-at-a"


def screening():
    """30% are positives. The model says yes to all of them, and to 1 in 14 of the others."""
    return guard("g", lambda i: 0.9 if i < 270 or i >= 950 else 0.6 if i < 300 else 0.1, 1000, 300)


def test_precision_is_gated_at_the_prevalence_of_production():
    imported(screening())
    gate = "check", "i", "--label", "yes", "--require", "precision >= 0.8"
    assert "the sample's own share of 0.3" in run(*gate).stdout
    found = run(*gate, "--prevalence", 0.01, code=1).stdout
    assert float(found.split("(")[1].split(";")[0]) == approx(0.01 / (0.01 + 0.99 / 14))
    assert "weighted to a share of 0.01" in found
    imported(screening(), "mixed", tasks=[{"name": "t", "mix": {"yes": 0.01}}])
    assert run("check", "mixed", *gate[2:], code=1).stdout == found


def test_a_guard_is_costed_at_the_prevalence_of_production():
    imported(screening())
    own, rare = (
        toolkit.recommend("i", positive="yes", miss_cost=5, prevalence=share).tables["guards"][0]
        for share in (None, 0.01)
    )
    assert (own["cheapest_cut"], rare["cheapest_cut"]) == (0.6, None)
    assert (own["prevalence"], rare["prevalence"]) == (0.3, approx(0.01))
    assert (rare["allow_below"], rare["block_above"]) == (own["allow_below"], own["block_above"])
    assert (own["reviewed"], rare["reviewed"]) == (0.35, approx(0.01 + 0.99 / 14))
    assert "the sample's own mix" not in " ".join(said("--positive", "yes", "--prevalence", 0.01))
    assert "--positive" in run("recommend", "i", "--prevalence", 0.01, code=2).stderr
    assert "0.01 for 1%" in run("recommend", "i", "--prevalence", "1%", code=2).stderr


def test_retries_count_in_a_saving():
    rows = model("cheap", lambda _: True, cost=0.03, attempts=4, cost_all_usd=0.12)
    [verdict] = imported(rows + llm(), recommend={"baseline": "llm"})["verdicts"]
    assert (verdict["reason"], verdict["cost_per_1k_usd"]) == ("no-saving", approx(120))
    assert "the cost with retries" in said()[1]


@pytest.mark.parametrize("status", ["invalid", "provider_error"])
def test_an_unlabelled_item_that_the_baseline_did_not_answer_is_a_loss(status):
    theirs = [row | {"status": status, "choice": ""} for row in llm()[:150]] + llm()[150:]
    rows = [row | {"gold": ""} for row in model("cheap", lambda _: True) + theirs]
    [verdict] = imported(rows, tasks=[{"name": "t", "unlabelled": True}])["verdicts"]
    assert (verdict["reason"], verdict["unanswered"], verdict["agreement"]) == (
        "unanswered",
        150,
        0.75,
    )
    assert "ask those items again and import" in " ".join(said())
    assert "100.0% of the 450 items, out of 600" in pages("i")["index"]


def test_the_advice_says_how_to_get_a_baselines_missing_answers(lab, server):
    def behaviour(call):
        if call.body["model"] == "m" or call.number > 1:
            return right(call)
        return call.answer("Z") if call.number else error(500)

    server.respond = behaviour
    two_models(lab, 40)
    message = run("recommend", "s").stdout
    assert all(fix in message for fix in ("--retry-errors", "toolkit show"))


def test_a_baseline_that_failed_is_the_reason_if_its_answers_could_settle_the_verdict():
    theirs = [row | {"status": "invalid", "choice": ""} for row in llm()[:150]] + llm()[150:]
    [verdict] = imported(model("cheap", lambda i: i < 560) + theirs)["verdicts"]
    assert verdict["reason"] == "unanswered"


def test_a_flag_may_give_a_model_the_role_that_the_study_gives_another():
    rows = cheap() + llm() + model("large", lambda _: True, cost=1)
    imported(rows, recommend={"baseline": "llm", "model": "cheap"})
    found = run("recommend", "i", "--model", "llm")
    assert found.stdout.startswith("Replace large with llm.")
    assert said("--baseline", "cheap")[0].startswith("Keep cheap")


def test_a_harm_calls_only_labelled_items_wrong():
    rows = model("cheap", lambda i: i not in (0, 4, 8, 12, 16), n=1000) + llm(1000)
    for row in rows:
        n = int(row["item_id"].lstrip("q"))
        if n % 4 == 0 and n > 92:
            row |= {"gold": "B", "choice": "B"}
        if n > 16 or n % 4:
            row["gold"] = ""
    imported(rows, tasks=[{"name": "t", "unlabelled": True}])
    assert "the label A (5 of 5 with a label wrong, against 0 for the baseline)" in said()[1]


@pytest.mark.parametrize(("clusters", "is_named"), [(8, True), (1, False)])
def test_a_harm_needs_mistakes_in_several_clusters(clusters, is_named):
    rows = model("cheap", lambda i: i >= 8, lambda _: 0.9, n=1000) + llm(1000)
    for row in rows:
        n = int(row["item_id"].lstrip("q"))
        row |= {"task_set": "small" if n < 40 else "t", "cluster": n % clusters if n < 8 else n}
    harms = imported(rows)["harms"]
    found = {
        harm["advice"] for harm in harms if (harm["kind"], harm["name"]) == ("task set", "small")
    }
    assert found == ({"verdict", "threshold"} if is_named else set())


def test_a_cheap_model_that_is_barely_ahead_does_not_become_the_baseline():
    rows = model("tiny", lambda i: i % 2, cost=0.0001) + model("cheap", lambda _: True)
    imported(rows + model("llm", bool, cost=0.1))
    assert said()[0].startswith("Replace llm with cheap.")


def test_losing_to_the_luckiest_of_many_baselines_is_not_losing():
    rows = model("cheap", lambda i: i > 18)
    for n in range(10):
        rows += model(f"llm{n}", lambda i, n=n: i < 600 - n * 13, cost=0.1)
    imported(rows)
    chosen, named = (
        toolkit.recommend("i", model="cheap", baseline=name).tables["verdicts"][0]
        for name in (None, "llm0")
    )
    assert (chosen["baseline"], chosen["reason"], named["reason"]) == ("llm0", "too-few", "worse")


def test_a_threshold_allows_for_the_other_models():
    rows = [row for name in "abc" for row in model(name, lambda _: True, lambda _: 0.9, 70)]
    assert [row["threshold"] for row in imported(rows)["thresholds"]] == [None] * 3
    assert (
        toolkit.recommend("i", model="a", baseline="b").tables["thresholds"][0]["threshold"] == 0.9
    )


def test_each_question_has_its_own_claim_about_calibration():
    tables = imported(published("ticket-calibration"))
    assert "all" not in {row["task_set"] for row in tables["calibration"]}
    page = pages("i")["calibration"]
    assert re.search("overconfident on [^;]*priority", page)
    assert "underconfident on angry" in page


def test_init_proposes_a_cluster_and_says_so():
    write_csv("chats.csv", [one | {"Conversation ID": n // 4} for n, one in enumerate(cases(40))])
    assert "which makes 10 clusters" in run("init", "p", "--from", "chats.csv").stdout
    assert 'cluster = "conversation_id"' in Path("p/tasks/chats.toml").read_text()
    write_csv(
        "own.csv", [one | {"shop": "ab"[n % 2], "user": n} for n, one in enumerate(cases(40))]
    )
    assert "cluster" not in run("init", "q", "--from", "own.csv").stdout
    assert "makes 2 clusters" in run("init", "r", "--from", "own.csv", "--cluster", "shop").stdout


def test_out_replaces_only_what_the_same_command_wrote():
    imported(cheap() + llm())
    write_toml(Path("study.toml"), {"title": "Mine"})
    Path("tables").mkdir()
    write_csv("tables/labels.csv", cases(2))
    Path("calls.jsonl").write_text('{"model": "m", "messages": []}\n')
    before = {
        path: path.read_bytes()
        for path in map(Path, ("study.toml", "calls.jsonl", "tables/labels.csv"))
    }
    outcomes = "export", "i", "--format", "outcomes"
    tables = "export", "i", "--format", "tables"
    for command, out in [
        (("recommend", "i"), "study.toml"),
        (outcomes, "calls.jsonl"),
        (tables, "tables"),
    ]:
        assert "this command did not write it" in run(*command, "--out", out, code=2).stderr
    assert {path: path.read_bytes() for path in before} == before
    assert [path.name for path in Path("tables").iterdir()] == ["labels.csv"]
    for command, out in [
        (("recommend", "i"), "p.json"),
        (outcomes, "o.jsonl"),
        (outcomes, "o.csv"),
        (tables, "t"),
    ]:
        assert "Replaced" not in run(*command, "--out", out).stderr
        assert f"Replaced the earlier {out}" in run(*command, "--out", out).stderr
