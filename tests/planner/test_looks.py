"""Which look a version is, and which items its advice may rest on."""

import json
import shutil
from pathlib import Path

import pytest

import toolkit
from tests.support import LABELS, cases, gold, right, run, wrong
from tests.writing import ROOT, write_csv
from toolkit.planner.prepare import prepare
from toolkit.planner.versions import choose_version

ITEMS = 24
DESCRIBED = {"options": dict.fromkeys(LABELS, "Words")}
TUNED = {"tuning": 0.5}


@pytest.fixture
def study(lab):
    """Writes and records a study of a cheap model and a dear one, and returns its verdicts."""
    lab.server.respond = lambda call: right(call, cost=1e-3 if call.model == "llm" else 1e-5)

    def record(*flags, items=ITEMS, task=None, cheap=None, llm=None, more=(), **keys):
        models = [lab.model("m") | (cheap or {}), lab.model("llm") | (llm or {}), *more]
        lab.write(items, models, task, recommend={"baseline": "llm"} | keys)
        lab.last = lab.record(*flags)
        verdicts = toolkit.replay("cassettes/s").tables["verdicts"]
        return {row["model"]: row for row in verdicts}

    return record


def tuning_ids():
    return {item["item_id"] for item in toolkit.replay("cassettes/s").items if item["tuning"]}


def counts(row):
    return row["look"], row["n"], row["n_seen"]


@pytest.mark.parametrize(
    "change",
    [
        {"task": DESCRIBED},
        {"task": {"question": "Which one?"}},
        {"task": {"state": "{text} please"}},
        {"cheap": {"prompt": "{text} please"}},
        {"cheap": {"instructions": "Think. {question}"}},
        {"cheap": {"wording": {"answer": {"options": {"A": "First"}}}}},
        {"cheap": {"body": {"examples": ["Here is one."]}}},
        {"cheap": {"name": "renamed", "prompt": "{text} please"}},
        {"llm": {"prompt": "{text} please"}},
    ],
    ids=str,
)
def test_after_a_new_wording_advice_rests_on_the_held_out_items(study, change):
    assert counts(study(task=TUNED)["m"]) == (1, ITEMS, 0)
    [row] = study(**change | {"task": TUNED | change.get("task", {})}).values()
    assert counts(row) == (2, ITEMS - len(tuning_ids()), len(tuning_ids()))
    assert not row["all_seen"]


def test_with_nothing_held_out_only_new_items_earn_a_promise(study):
    study()
    row = study(task=DESCRIBED, positive="A")["m"]
    assert (row["verdict"], row["reason"], row["accuracy"]) == ("undecided", "seen", 1)
    said = run("recommend", "cassettes/s", "--margin", 0.5, "--max-error", 0.5).stdout
    assert said.count("may have been fitted to every item") == 4  # A guard, and two thresholds.
    assert "add items with new ids" in said
    run("recommend", "cassettes/s", "--margin", 0.5, "--max-error", 0.5, "--out", "p.json", code=1)
    assert counts(study(items=ITEMS + 10, task=DESCRIBED)["m"]) == (3, 10, ITEMS)
    assert toolkit.recommend("cassettes/s", margin=0.5).verdict.startswith("Replace")


def test_a_pool_is_promised_nothing_if_one_of_its_task_sets_was_all_seen(study, lab):
    def record(question):
        own = {"file": "items.csv", "question": question, "options": list(LABELS)}
        tasks = [own | {"name": "t"} | TUNED, own | {"name": "u", "file": "more.csv"}]
        lab.write(ITEMS, [lab.model("m"), lab.model("llm")], tasks=tasks).record()

    write_csv("more.csv", cases(2 * ITEMS)[ITEMS:])
    record("Which?")
    record("Which one?")
    seen = {row["task_set"] for row in lab.table("verdicts") if row["reason"] == "seen"}
    assert seen == {row["task_set"] for row in lab.table("looks") if row["accuracy"] is None}
    assert seen == {"all", "u"}


def test_items_that_were_open_are_not_held_out_by_asking_later(study):
    for flags in [(), ("--model", "m")]:
        shutil.rmtree("cassettes", ignore_errors=True)
        study(*flags)
        study(*flags, task=TUNED)
        assert study(task=TUNED | DESCRIBED)["m"]["reason"] == "seen"


def test_what_is_no_look_and_sees_nothing(study, lab):
    rows = cases(ITEMS)
    study(items=[*rows[:9], *(row | {"label": ""} for row in rows[9:])], task={"unlabelled": True})
    assert counts(study()["m"]) == (1, ITEMS, 0)
    relabelled = [rows[0] | {"label": wrong(0)}, *rows[1:]]
    assert counts(study(items=relabelled[::-1], margin=0.1)["m"]) == (1, ITEMS, 0)
    assert counts(study("--new")["m"]) == (1, ITEMS, 0)
    renamed = {"task": {"name": "u"}, "cheap": {"name": "n"}}
    added = study(**renamed, more=[lab.model("other")])
    assert [counts(row) for row in added.values()] == [(1, ITEMS, 0)] * 2


def test_other_items_or_settings_are_a_look_that_sees_nothing(study):
    study()
    assert counts(study(items=30)["m"]) == (2, 30, 0)
    assert counts(study(items=30, cheap={"body": {"tier": "low"}})["m"]) == (3, 30, 0)
    assert counts(study(items=29, cheap={"body": {"tier": "low"}})["m"]) == (4, 29, 0)


def test_a_baseline_may_join_with_its_own_prompt(study, lab):
    lab.write(ITEMS).record()
    lab.write(30).record()
    assert counts(study(items=30, llm={"prompt": "{text} please"})["m"]) == (1, 30, 0)
    assert {row["model"]: row["look"] for row in lab.table("thresholds")} == {"m": 2, "llm": 1}


def test_a_wording_that_joins_is_expected_to_do_as_on_the_held_out_items(study, lab):
    def respond(call):
        is_mended = b"Mended" in call.raw and f"q{call.number}" in tuning
        label = gold if call.model == "llm" or call.number % 3 or is_mended else wrong
        return call.answer(label(call.number), cost=1e-3 if call.model == "llm" else 1e-5)

    lab.server.respond = respond
    study(task=TUNED)
    tuning = tuning_ids()
    fitted = lab.model("m") | {"name": "fitted", "wording": {"answer": {"question": "Mended"}}}
    verdicts = study(task=TUNED, more=[fitted])
    held_out = [n for n in range(ITEMS) if f"q{n}" not in tuning]
    truth = sum(n % 3 > 0 for n in held_out) / len(held_out)
    assert counts(verdicts["m"]) == (1, ITEMS, 0)
    assert counts(verdicts["fitted"]) == (2, len(held_out), len(tuning))
    assert verdicts["fitted"]["accuracy"] == truth
    assert {(row["n"], row["observed"]) for row in lab.table("wordings")} == {
        (len(held_out), truth)
    }
    [row] = (row for row in lab.table("looks") if row["model"] == "fitted")
    assert (row["versions"], row["seen_accuracy"], row["accuracy"]) == ("v1, v2", 1, truth)


def test_an_edited_function_is_a_new_wording(lab):
    def record(comment):
        Path("own.py").write_text(f"def pick(state, question):\n    return 'A'  # {comment}\n")
        function = {"name": "f", "service": "python", "function": "own:pick"}
        lab.write(ITEMS, [function], TUNED).record()
        return [(row["look"], row["n_seen"]) for row in lab.table("thresholds")]

    assert record("first") == [(1, 0)]
    quoted = next(n for n in range(ITEMS) if f"q{n}" not in tuning_ids())
    assert record(f"case {quoted} here") == [(2, len(tuning_ids()) + 1)]


def test_a_function_that_answers_otherwise_when_asked_again_has_changed(lab):
    def record(*flags, **keys):
        function = {"name": "f", "service": "python", "function": "own:pick"}
        lab.last = lab.write(8, [function], TUNED, **keys).record(*flags)
        return [(row["look"], row["n_seen"]) for row in toolkit.replay("s").tables["thresholds"]]

    Path("own.py").write_text("def pick(state, question):\n    return open('data').read()\n")
    Path("data").write_text("A")
    assert record() == record("--new") == [(1, 0)]
    Path("data").write_text("B")
    record()
    assert "set a new revision" in lab.last.stderr
    record("--new", "--tuning")
    assert "Against v2" in lab.last.stdout
    assert record() == record(recommend={"margin": 0.1}) == [(2, len(tuning_ids()))]


def test_a_prompt_that_is_edited_inside_a_column_of_requests_is_a_new_wording(lab):
    def record(system):
        lab.server.respond = lambda call: call.says(gold(call.number))
        rows = cases(ITEMS)
        for row in rows:
            said = {"system": system, "user": row["text"]}
            messages = [{"role": role, "content": text} for role, text in said.items()]
            row["sent"] = json.dumps({"model": "m", "messages": messages})
        lab.write(rows, [lab.model("m", "chat", reply="text", request="sent")], TUNED).record()
        return [(row["look"], row["n_seen"]) for row in lab.table("thresholds")]

    assert record("Choose.") == [(1, 0)]
    assert record("Choose well.") == [(2, len(tuning_ids()))]


def test_new_answers_in_a_column_are_a_look(lab):
    for answer, look in ((gold, 1), (gold, 1), (wrong, 2)):
        rows = [row | {"said": answer(n)} for n, row in enumerate(cases(ITEMS))]
        lab.write(rows, [{"name": "c", "service": "column", "answers": "said"}]).record()
        assert lab.table("thresholds")[0]["look"] == look


def test_a_quoted_item_is_no_longer_held_out(study, lab):
    greeting = "Good morning to you and to all of your team"
    rows = [
        row | {"text": f"{row['text']}. {greeting}. It is order {n}."}
        for n, row in enumerate(cases(ITEMS))
    ]
    study(items=rows, task=TUNED)
    whole, part, *_ = (row for row in rows if row["id"] not in tuning_ids())
    options = {"A": f'Such as "{whole["text"].upper()}"', "B": part["text"][:-25], "C": greeting}
    study(items=rows, task=TUNED | {"options": options | {"D": "Other"}})
    row = study(items=rows, task=TUNED | DESCRIBED)["m"]
    assert row["n_seen"] == len(tuning_ids()) + 2
    seen = json.loads(Path("cassettes/s/v3/manifest.json").read_text())["seen"]
    assert {*seen[1]["ids"]} == {whole["id"], part["id"]}
    assert "quotes 2 items" in lab.last.stdout


def test_a_seen_item_stays_seen_under_another_id_text_or_task_set(study):
    rows = cases(ITEMS)
    study()
    moved = [row | {"id": f"x{n}"} for n, row in enumerate(rows[:12])]
    edited = [row | {"text": f"{row['text']}!"} for row in rows[12:]]
    assert study(items=moved + edited, task=DESCRIBED | {"name": "u"})["m"]["reason"] == "seen"


def test_items_that_come_back_and_a_seen_cluster_s_new_items_are_seen(study):
    rows = [row | {"chat": min(n, 23) if n < 26 else n} for n, row in enumerate(cases(30))]
    task = {"columns": {"cluster": "chat"}}
    study(items=rows[:ITEMS], task=task)
    study(items=rows[:8], task=task | DESCRIBED)
    assert counts(study(items=rows, task=task | DESCRIBED)["m"]) == (3, 4, 26)


def test_rewording_only_the_mistakes_own_questions_counts_for_all(study):
    rows = [row | {"question": f"Which is {n}?"} for n, row in enumerate(cases(30))]
    task = {"question": None}
    study(items=rows[:ITEMS], task=task)
    assert counts(study(items=rows, task=task)["m"]) == (2, 30, 0)
    assert study(items=[rows[0] | {"question": "A?"}, *rows[1:]], task=task)["m"]["all_seen"]


def test_going_back_to_a_judged_wording_brings_back_its_items(study):
    study()
    study(task=DESCRIBED)
    assert counts(study()["m"]) == (3, ITEMS, 0)


def test_a_wording_that_was_picked_among_trials_has_seen_their_items(study):
    study("--tuning", task=TUNED)
    study("--tuning", task=TUNED | DESCRIBED)
    assert counts(study(task=TUNED)["m"]) == (1, ITEMS - len(tuning_ids()), len(tuning_ids()))


def test_mending_a_model_that_never_ran_costs_no_item(study):
    study("--model", "llm", cheap={"prompt": "{text} plaese"})
    assert counts(study(cheap={"prompt": "{text} please"})["m"]) == (1, ITEMS, 0)


def test_a_recording_needs_no_other_version(study, lab):
    study(task=TUNED)
    before = study(task=TUNED | DESCRIBED)["m"]
    shutil.rmtree(lab.v1)
    assert lab.replay()["reproduced"]
    assert counts(study(items=30, task=TUNED | DESCRIBED)["m"]) == (
        3,
        before["n"] + 6,
        before["n_seen"],
    )


def test_a_released_recording_is_an_earlier_look():
    shutil.copytree(ROOT / "tests/recordings/format-2/traffic-project", ".", dirs_exist_ok=True)
    path = Path("tasks/traffic.toml")
    path.write_text(path.read_text().replace('billing = ""', 'billing = "Money"'))
    version = choose_version(
        prepare(path), Path("cassettes/traffic"), new=False, retry_errors=False
    )
    assert version.manifest.looks == {"today": [2, 3], "small": [2, 3]}
    [seen] = version.manifest.seen
    assert set(seen.ids) == {item.id for item in version.prepared.items}


def test_an_import_with_more_items_is_a_look(study):
    for items in (ITEMS, ITEMS, 30):
        study(items=items)
        run("export", "cassettes/s", "--format", "outcomes", "--out", "all.csv")
        run("import", "all.csv", "--name", "imported")
    assert counts(toolkit.replay("cassettes/imported/v3").tables["verdicts"][0]) == (2, 30, 0)
