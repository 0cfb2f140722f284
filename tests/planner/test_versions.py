"""Versions, reuse, parts and dry runs."""

import shutil
from pathlib import Path

import filelock
import pytest

from tests.standin import error
from tests.support import cases, everything_in, right, run
from tests.writing import write_csv, write_toml
from toolkit.planner.carry import create_version
from toolkit.planner.prepare import prepare
from toolkit.planner.versions import choose_version


def versions():
    return sorted(path.name for path in Path("cassettes/s").glob("v*"))


def test_a_finished_recording_is_left_alone_whatever_the_pacing(lab):
    lab.write().record()
    before = everything_in("cassettes")
    assert (
        lab.write(record={"concurrency": 2, "timeout_s": 5, "requests_per_minute": 9}).asked_by()
        == []
    )
    assert everything_in("cassettes") == before


def test_new_asks_everything_again(lab):
    lab.write().record()
    assert len(lab.asked_by("--new")) == 4
    assert versions() == ["v1", "v2"]


@pytest.mark.parametrize("has_a_version", [False, True])
def test_new_resumes_the_version_that_it_began(lab, has_a_version):
    lab.write(8).record(*(() if has_a_version else ("--dry-run",)))
    lab.record("--new", "--limit", 3)
    assert len(lab.asked_by("--new", "--limit", 4)) == 1
    assert len(lab.write(cases(8)[1:]).asked_by("--new", "--limit", 4)) == 1
    assert len(lab.asked_by("--new")) == 3
    assert len(lab.asked_by("--new")) == 7


@pytest.mark.parametrize("trial", [("--limit", 2), ()])
@pytest.mark.parametrize("direction", [("other", "cassettes"), ("cassettes", "other")])
def test_copying_one_machines_files_over_anothers_loses_no_answer(lab, trial, direction):
    models = [lab.model("a"), lab.model("b")]
    lab.write(4, models).record(*trial)
    shutil.copytree("cassettes", "other")
    lab.write(44, models).record("--model", "a")
    lab.record("--model", "b", "--cassettes", "other")
    shutil.copytree(*direction, dirs_exist_ok=True)
    assert lab.asked_by("--cassettes", direction[1]) == []
    assert [row["n"] for row in lab.replay(f"{direction[1]}/s")["tables"]["results"]] == [44, 44]


def test_adding_a_model_asks_only_it_and_warns(lab):
    lab.write().record()
    calls = lab.write(models=[lab.model(), lab.model("late")]).asked_by()
    assert [call.model for call in calls] == ["late"] * 4
    assert [row["model"] for row in lab.table("warnings") if row["kind"] == "added-late"] == [
        "late"
    ]
    dates = [
        lab.replay(f"cassettes/s/{v}")["tables"]["spend"][0]["first_started"] for v in versions()
    ]
    assert dates[0] == dates[1]


def test_correcting_a_label_asks_nothing_and_needs_no_key(lab, monkeypatch):
    monkeypatch.setenv("MY_KEY", "secret-value")
    models = [lab.model(key_env="MY_KEY")]
    items = [{"text": row["text"], "label": row["label"]} for row in cases(4)]
    lab.write(items, models).record()
    monkeypatch.delenv("MY_KEY")
    items[0]["label"] = "D"
    assert lab.write(items[::-1], models).asked_by() == []
    assert "1 item relabelled" in lab.last.stderr
    assert lab.result()["correct"] == 3


def test_reversed_options_are_new_requests_and_going_back_is_free(lab):
    lab.write().record()
    assert len(lab.write(task={"options": list("DCBA")}).asked_by()) == 4
    assert lab.write().asked_by() == []
    assert versions() == ["v1", "v2", "v3"]


def test_an_unfinished_version_is_updated_in_place_only_if_it_loses_nothing(lab):
    lab.write(6).record("--limit", 2)
    assert len(lab.write(8, [lab.model(), lab.model("b")]).asked_by("--limit", 3)) == 4
    assert versions() == ["v1"]
    assert len(lab.write(8, [lab.model("b")]).asked_by()) == 5
    assert versions() == ["v1", "v2"]
    assert "added-late" not in lab.warnings()


def test_more_retries_go_on_from_the_stored_attempts(lab):
    lab.server.respond = lambda call: call.answer("?") if call.attempt < 3 else right(call)
    lab.write(record={"retries": 0}).record()
    assert len(lab.write(record={"retries": 5}).asked_by()) == 8
    assert [lab.result()[key] for key in ("correct", "attempts", "first_attempt_correct")] == [
        4,
        12,
        0,
    ]


def test_retry_errors_asks_only_provider_errors(lab):
    lab.server.respond = lambda call: {0: error(500), 1: call.answer("?")}.get(
        call.number, right(call)
    )
    lab.write(record={"retries": 0}).record()
    lab.server.respond = right
    assert [call.number for call in lab.asked_by("--retry-errors")] == [0]
    assert (lab.result()["correct"], lab.result()["invalid"]) == (3, 1)
    assert lab.asked_by("--retry-errors") == []
    assert versions() == ["v1", "v2"]


def test_two_machines_models_are_copied_together_and_sealed(lab):
    items = [row | {"text": row["text"] + " long" * 1000} for row in cases(3)]
    lab.write(items, [lab.model("a"), lab.model("b", "chat")])
    lab.record("--model", "a")
    lab.record("--model", "b", "--cassettes", "other", "--concurrency", 2)
    assert (lab.v1 / "manifest.json").read_bytes() == Path("other/s/v1/manifest.json").read_bytes()
    shutil.copytree("other", "cassettes", dirs_exist_ok=True)
    assert lab.asked_by() == []
    assert [row["correct"] for row in lab.table("results")] == [3, 3]
    assert len(list(lab.v1.glob("blobs/*/*"))) == 3


def test_a_dry_run_sends_and_writes_nothing(lab):
    priced = lab.model(price={"input": 1000})
    lab.write(models=[priced]).record("--limit", 1)
    lab.write(models=[priced, {"name": "jev", "service": "typesafe", "model": "jev-1.13.0"}])
    before = everything_in(".")
    assert lab.asked_by("--dry-run") == []
    assert everything_in(".") == before
    own, hosted = (line.split() for line in lab.last.stdout.splitlines()[1:3])
    assert (own[1:3], float(own[4])) == (["3", "1"], pytest.approx(0.3, rel=0.05))
    assert hosted[-2:] == ["api.typesafe.ai", "TYPESAFE_API_KEY"]
    assert "Missing from the environment and .env: TYPESAFE_API_KEY" in lab.last.stdout


def test_too_many_options_are_caught_before_any_request(lab):
    solar = lab.model(service="openrouter-decisions", model="upstage/solar-decide")
    lab.write(models=[solar], task={"options": [*"ABCD", *map(str, range(73))]})
    assert "77 options, and m takes at most 26" in lab.record("--dry-run", code=2).stderr


@pytest.mark.parametrize(
    "flags", [("--model", "x"), ("--limit", 0), ("--budget", "nan"), ("--new", "--retry-errors")]
)
def test_bad_flags_are_refused(lab, flags):
    assert lab.write().asked_by(*flags, code=2) == []


def test_show_prints_each_attempt(lab):
    lab.server.respond = lambda call: error(500, "\x1b[2J") if call.attempt == 1 else right(call)
    lab.write().record()
    shown = run("show", "cassettes/s", "q1").stdout
    assert ("< 500" in shown, "Read as 'B'" in shown, "case 1 here" in shown) == (True, True, True)
    assert "Did you mean 'q1'" in run("show", "s", "qq1", code=2).stderr


def test_renaming_a_model_or_a_task_set_asks_nothing(lab):
    lab.write(models=[lab.model("a"), lab.model("b")]).record()
    swapped = [lab.model("b", model="a"), lab.model("c", model="b")]
    assert lab.write(models=swapped, task={"name": "u"}).asked_by() == []
    changes = [line.strip() for line in lab.last.stderr.splitlines() if "changed:" in line]
    assert changes == [
        "changed: models.a: renamed to b",
        "changed: models.b: renamed to c",
        "changed: tasks.t: renamed to u",
    ]
    assert [(row["model"], row["served_model"]) for row in lab.table("served")] == [
        ("b", "a"),
        ("c", "b"),
    ]
    assert "added-late" not in lab.warnings()


def test_an_unfinished_version_is_renamed_in_place(lab):
    lab.write(6).record("--limit", 4)
    assert len(lab.write(6, [lab.model("n", model="m")], {"name": "u"}).asked_by()) == 2
    assert (versions(), lab.table("spend")[0]["exchanges"]) == (["v1"], 6)


def test_a_copy_of_a_model_never_shares_its_answers(lab):
    lab.write().record()
    assert lab.write(models=[lab.model("n", model="m")]).asked_by() == []
    assert len(lab.write(models=[lab.model(), lab.model("n", model="m")]).asked_by()) == 4
    assert [row["model"] for row in lab.table("warnings") if row["kind"] == "added-late"] == ["m"]


def test_a_price_of_nothing_is_no_change():
    write_csv("items.csv", cases(4))
    task = {"name": "t", "file": "items.csv", "question": "Which?"}
    study = write_toml(
        Path("s.toml"), {"tasks": [task], "models": [{"name": "m", "service": "local"}]}
    )
    first = choose_version(prepare(study), Path("cassettes/s"), new=False, retry_errors=False)
    Path("cassettes/s").mkdir(parents=True)
    create_version(first)
    study.write_text("seed = 2\n" + study.read_text())
    said = run("record", study, "--dry-run").stderr
    assert [line.strip() for line in said.splitlines() if "changed:" in line] == [
        "changed: seed: 1 -> 2"
    ]


def test_the_folder_of_a_deleted_version_blocks_nothing(lab):
    lab.write().record()
    Path("cassettes/s/v2").mkdir()
    Path("cassettes/s/v2/.DS_Store").write_bytes(b"\0")
    run("replay")
    run("report", "--out", "pages")
    assert lab.asked_by() == []
    assert len(lab.asked_by("--new")) == 4
    assert lab.replay()["recording"] == "cassettes/s/v3"


def test_a_superseded_partial_version_blocks_nothing(lab):
    lab.write().record("--limit", 1)
    lab.record("--new")
    assert "v1 is partial, and a later version" in run("replay").stderr
    run("replay", lab.v1, code=3)


def test_a_finished_recording_needs_no_writing(lab, monkeypatch):
    def read_only(*given, **more):
        raise PermissionError(13, "Permission denied")

    lab.write().record()
    monkeypatch.setattr(filelock, "FileLock", read_only)  # Permissions don't bind root.
    assert "Sealed" in lab.record().stdout
    assert "can't write" in lab.record("--new", code=3).stderr


@pytest.mark.parametrize("field", ["model", "effort", "url"])
def test_a_changed_setting_is_named_and_reuses_nothing(lab, field):
    model = lab.model(service="chat", effort="low")
    lab.write(models=[model]).record()
    changed = {"model": "m2", "effort": "high", "url": model["url"].replace("/v1/", "/v2/")}
    assert len(lab.write(models=[model | {field: changed[field]}]).asked_by()) == 4
    assert f"models.m.{field}" in lab.last.stderr


def test_new_ids_pay_for_nothing_twice(lab):
    lab.write(8).record()
    renumbered = [row | {"id": f"q{n}"} for n, row in enumerate([*cases(8)[1:], cases(8)[1]])]
    assert [call.number for call in lab.write(renumbered).asked_by()] == [1]
    assert lab.result()["correct"] == 8


def test_a_model_that_is_put_back_after_a_retry_is_not_asked_again(lab):
    lab.server.respond = lambda c: error(400) if (c.model, c.number) == ("m", 1) else right(c)
    lab.write(models=[lab.model(), lab.model("b")]).record()
    lab.server.respond = right
    lab.write().record("--retry-errors")
    assert lab.write(models=[lab.model(), lab.model("b")]).asked_by() == []


def test_one_reply_never_serves_both_ids_that_it_has_had(lab):
    a, b = (cases(1)[0] | {"id": name} for name in "ab")
    lab.write([a]).record()
    assert lab.write([b]).asked_by() == []
    assert len(lab.write([a, b]).asked_by()) == 1
