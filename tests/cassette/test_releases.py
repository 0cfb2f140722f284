"""Recordings of earlier releases open whole, and those of later ones ask for an upgrade."""

import json
import re
import shutil
from collections import Counter
from functools import reduce
from operator import getitem
from pathlib import Path

import httpx
import pytest

import toolkit
from tests.standin import Reply
from tests.support import everything_in, run
from tests.writing import ROOT
from toolkit.cassette import manifest
from toolkit.cassette.lines import encode_line
from toolkit.local.sources import file_hash
from toolkit.replayer.replayed import replay_recording
from toolkit.version import FORMAT

KEPT = ROOT / "tests/recordings"
SEALED = [
    path
    for path in sorted(KEPT.glob("*/*/v1"))
    if path.parent.name not in ("misread", "unfinished", "stated")
]

CORRECTED_FIGURES = {
    # These left retries out of a cascade's cost and time.
    "format-1/simulated": {"cascades.cost_per_1k_usd", "cascades.latency_mean_s"},
    "format-1/simulated-import": {"cascades.cost_per_1k_usd"},
    # This left out an item on which the baseline's call failed.
    "format-2/simulated": {"verdicts.n", "verdicts.n_labelled"},
}


def rewrite_manifest(folder, change):
    """Change a manifest and mend every hash, as if another release had written it."""
    raw = json.loads((folder / "manifest.json").read_text())
    seal, old = raw.pop("seal"), raw["fingerprint"]
    change(raw)
    try:
        raw["fingerprint"] = manifest._fingerprint(raw["study"], raw["items_sha256"])
    except (KeyError, TypeError, AttributeError):
        raw["fingerprint"] = old
    for path in folder.glob("*.run*.jsonl"):
        header, *rest = path.read_bytes().splitlines(True)
        header = {k: v for k, v in json.loads(header).items() if k != "check"}
        path.write_bytes(
            b"".join([encode_line(header | {"fingerprint": raw["fingerprint"]}), *rest])
        )
    if seal:
        files = {name: manifest.sha256((folder / name).read_bytes()) for name in seal["files"]}
        files["manifest.json"] = manifest._hash_without_seal(raw)
        seal = {"files": files, "digest": manifest._digest(files)}
    (folder / "manifest.json").write_text(json.dumps(raw | {"seal": seal}))


@pytest.fixture
def old_project(server, monkeypatch):
    """Copy a kept format 1 project. Its host does not exist, so the stand-in is its proxy."""
    monkeypatch.setenv("http_proxy", server.url)
    monkeypatch.setenv("no_proxy", "")

    def copy(name):
        shutil.copytree(KEPT / "format-1" / name, f"cassettes/{name}")
        for path in (KEPT / "format-1").glob(f"{name}.*"):
            shutil.copy(path, ".")

    return copy


def test_each_format_has_a_kept_recording():
    assert {path.parts[-3] for path in SEALED} >= {f"format-{n}" for n in range(1, FORMAT + 1)}


def test_the_kept_policy_with_a_request_still_holds():
    folder = KEPT / "format-3/simulated"
    assert run("check", folder, "--policy", folder / "policy.json").stdout.startswith("Holds")


@pytest.mark.parametrize("folder", SEALED, ids=lambda path: "/".join(path.parts[-3:-1]))
def test_a_sealed_recording_is_reproduced_but_for_unsound_advice(folder):
    corrections = replay_recording(folder).corrections
    corrected = {re.sub(r" \(.*\), (\w+): stored .*", r".\1", line) for line in corrections}
    assert corrected == CORRECTED_FIGURES.get("/".join(folder.parts[-3:-1]), set())


def test_the_first_thresholds_and_cascades_are_reproduced():
    tables = toolkit.replay(KEPT / "format-1/advice").tables
    assert (tables["thresholds"][0]["threshold"], tables["cascades"][0]["threshold"]) == (
        0.51,
        0.66,
    )


def test_figures_that_were_wrong_are_corrected_without_asking(server, old_project):
    old_project("misread")
    before = everything_in("cassettes")
    said = run("record", "misread.toml").stderr
    assert "cost_per_1k_usd: stored 0.15, replay gives 20.15" in said
    assert "accuracy: stored 0.0, replay gives 1.0" in said
    assert (server.calls, everything_in("cassettes")) == ([], before)
    assert not toolkit.replay("misread").reproduced


def test_an_unfinished_recording_resumes_and_pays_for_no_answer_again(server, old_project):
    old_project("unfinished")
    assert [row["correct"] for row in toolkit.replay("unfinished").tables["results"]] == [7, 8]
    run("record", "unfinished.toml")
    asked = sorted((call.model, call.number) for call in server.calls)
    assert asked == [("a", 1), *((model, n) for model in "ab" for n in range(8, 12))]
    recording = toolkit.replay("unfinished")
    assert (recording.path.name, recording.reproduced) == ("v1", True)
    assert [row["correct"] for row in recording.tables["results"]] == [12, 12]


def test_an_upgrade_stops_before_it_pays_again_and_names_the_keys(server, old_project):
    old_project("stated")
    server.respond = lambda call: call.answer("A")
    before = everything_in("cassettes")
    said = run("record", "stated.toml", code=2).stderr
    assert "models.a.schema_bounds: true -> false" in said
    assert ("models.b.prompt" in said, "--model a --model b." in said) == (True, True)
    assert (server.calls, everything_in("cassettes")) == ([], before)

    study = Path("stated.toml")
    study.write_text(study.read_text().replace('name = "a"', 'name = "a"\nschema_bounds = true'))
    run("record", study, "--model", "b")
    run("record", study)
    asked = Counter((call.model, b"minimum" in call.raw) for call in server.calls)
    assert asked == {("a", True): 10, ("b", False): 12, ("rejects-bounds", False): 12}


@pytest.fixture
def unfinished_by_0_2(old_project):
    shutil.copytree(KEPT / "format-2/unfinished-project", ".", dirs_exist_ok=True)


@pytest.mark.usefixtures("unfinished_by_0_2")
def test_an_unfinished_recording_of_format_2_resumes_in_place(server):
    before = toolkit.replay("s").outcomes
    run("record", "s.toml")
    after = toolkit.replay("s")
    assert (after.path.name, after.reproduced) == ("v1", True)
    assert [row for row in after.outcomes if row in before] == before
    assert len(server.calls) == 4
    m, rule = after.tables["results"]
    assert (m["correct"], m["invalid"], m["provider_error"], rule["n"]) == (10, 1, 1, 12)


@pytest.mark.usefixtures("unfinished_by_0_2")
def test_a_function_whose_other_files_were_never_hashed_is_asked_again(server):
    reply = Path("cassettes/s/v1/rule.run1.jsonl")
    was = file_hash(Path("rule.py"))
    Path("helper.py").touch()
    Path("rule.py").write_text("import helper\n" + Path("rule.py").read_text())
    lines = reply.read_text().replace(was, file_hash(Path("rule.py"))).splitlines()
    records = ({k: v for k, v in json.loads(line).items() if k != "check"} for line in lines)
    reply.write_bytes(b"".join(map(encode_line, records)))
    assert "models.rule: its code changed" in run("record", "s.toml").stderr


@pytest.mark.usefixtures("unfinished_by_0_2")
def test_an_edit_after_an_upgrade_is_no_reason_to_stop(server):
    study = Path("s.toml")
    study.write_text(study.read_text().replace("Which?", "Which one?"))
    assert "To ask: 24." in run("record", study).stderr


def test_a_tests_own_cassette_plays_and_grows(server):
    def ask(number):
        question = {"type": "choice", "criteria": dict.fromkeys("ABCD")}
        body = {"model": "m", "state": f"case {number} here", "questions": {"answer": question}}
        return httpx.post(f"{server.url}/v1/systemone", json=body).json()["answers"]["answer"][
            "choice"
        ]

    shutil.copy(KEPT / "format-1/own.jsonl", ".")
    for record in (True, False):
        with toolkit.use_cassette("own.jsonl", record=record):
            assert [ask(1), ask(2), ask(3)] == ["B", "C", "D"]
    assert [call.number for call in server.calls] == [3]


def test_a_recording_from_before_a_key_was_added_is_sealed_as_it_was_written(lab):
    lab.write().record("--limit", 2)
    rewrite_manifest(lab.v1, lambda raw: raw["study"]["models"][0].pop("served_as"))
    assert len(lab.asked_by()) == 2
    assert lab.replay(lab.v1)["reproduced"]


@pytest.mark.parametrize(
    "change",
    [
        lambda raw: raw.update(format=99),
        lambda raw: raw.update(rules=99),
        lambda raw: raw["study"]["models"][0].update(service="telepathy"),
        lambda raw: raw["study"]["models"][0].update(whispers=True),
        lambda raw: raw["study"]["scoring"].update(parse="generous"),
    ],
)
def test_a_recording_that_needs_a_later_release_says_so(lab, change):
    lab.write().record()
    rewrite_manifest(lab.v1, change)
    for command in (["replay"], ["record", lab.path], ["show", "s", "q1"]):
        said = run(*command, code=2).stderr
        assert ("needs a later release" in said, "damaged" in said) == (True, False)


def test_a_later_key_that_is_not_set_needs_no_upgrade(lab):
    lab.write().record()
    rewrite_manifest(lab.v1, lambda raw: raw["study"]["models"][0].update(whispers=None))
    assert lab.replay()["reproduced"]


def json_paths(value, path=()):
    if not isinstance(value, dict | list):
        return
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        yield (*path, key)
        yield from json_paths(inner, (*path, key))


@pytest.mark.parametrize("name", ["simulated", "simulated-import"])
@pytest.mark.parametrize("nonsense", [None, [], "x", 7], ids=repr)
def test_a_forged_manifest_gives_no_traceback(name, nonsense):
    source = KEPT / "format-1" / name / "v1"
    written = json.loads((source / "manifest.json").read_text())
    del written["seal"], written["fingerprint"]
    shutil.copytree(source, "forged")
    for *parents, last in (path for path in json_paths(written) if not {1, 2, 3, 4} & {*path}):
        if reduce(getitem, (*parents, last), written) == nonsense:
            continue  # The manifest would be unchanged.

        def forge(raw, parents=parents, last=last):
            reduce(getitem, parents, raw)[last] = nonsense

        shutil.copy(source / "manifest.json", "forged")
        rewrite_manifest(Path("forged"), forge)
        run("replay", "forged", code=(0, 1, 2))


def test_descriptions_of_yes_and_no_that_were_never_sent_are_not_paid_for_unasked(
    server, old_project
):
    old_project("described")
    assert "2 items reworded" in run("record", "described.toml", code=2).stderr
    assert server.calls == []
    server.respond = lambda call: Reply({"answers": {"answer": {"type": "noul", "noul": 0.9}}})
    run("record", "described.toml", "--model", "m")
    assert server.calls[0].body["questions"]["answer"]["criteria"] == {"true": "So", "false": "Not"}


def test_a_project_made_from_traffic_keeps_its_answers_labels_and_policy(server, old_project):
    shutil.copytree(KEPT / "format-2/traffic-project", ".", dirs_exist_ok=True)
    before = everything_in("cassettes")
    run("record", "tasks/traffic.toml")
    assert server.calls == []
    assert before.items() <= everything_in("cassettes").items()
    [verdict] = toolkit.replay("traffic").tables["verdicts"]
    assert (verdict["verdict"], verdict["threshold"], verdict["n_labelled"]) == ("cascade", 0.9, 30)
    checked = run("check", "traffic", "--policy", "policy.json")
    assert (checked.stdout[:5], checked.stderr) == ("Holds", "")
