"""The archive: what it holds, and reading it in place."""

import json
import os
import shutil
import tracemalloc
import zipfile
from pathlib import Path

import pytest
import yaml

from tests.support import cases, everything_in, published_in, run
from tests.writing import ROOT
from toolkit import replay, use_cassette
from toolkit.cassette import archive
from toolkit.cassette.manifest import new_manifest, read_manifest, write_seal
from toolkit.cassette.versions import all_recordings
from toolkit.errors import CheckFailed
from toolkit.interchange.study_file import study_file
from toolkit.planner.prepare import prepare

KEY = "k9Xq2LmV7bTzR4wPn8YcH3dF"


def exported(recording="s", out="s.zip", *flags, code=0):
    return run("export", recording, "--format", "archive", "--out", out, *flags, code=code)


def members(path="s.zip"):
    with zipfile.ZipFile(path) as opened:
        return {name: opened.read(name) for name in opened.namelist()}


def rezipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile("changed.zip", "w", method) as out:
        for name, data in files:
            out.writestr(name, data)
    return "changed.zip"


@pytest.fixture
def study(lab):
    rows = cases(4)
    rows[0]["text"] += " long" * 1000
    models = [lab.model("m"), lab.model("n", prompt="{text} Which is it?")]
    lab.write(rows, models, task={"credit": "Made for this test, CC0."}).record()
    return lab


def test_every_reading_command_takes_it_in_an_empty_folder(study, monkeypatch):
    expected = study.replay()
    exported(out="empty/s.zip")
    monkeypatch.chdir("empty")
    before = everything_in(".")
    found = json.loads(run("replay", "s.zip", "--json", "--expect", expected["digest"]).stdout)
    assert found == expected | {"recording": str(Path("s.zip/v1"))}
    assert "long long" in run("show", "s.zip", "q0").stdout
    run("recommend", "s.zip")
    run("diff", "s.zip", "../cassettes/s")
    run("check", "s.zip", "--require", "accuracy >= 0.9")
    assert replay("s.zip").reproduced
    with use_cassette("s.zip") as misses:
        assert not misses
    assert everything_in(".") == before
    run("export", "s.zip", "--format", "vcr", "--out", "s.yaml")


def test_the_site_reads_it_among_the_cassettes(study):
    exported(out="review/cassettes/s.zip")
    run("report", "--cassettes", "review/cassettes", "--out", "pages")
    assert Path("pages/studies/s.zip/v1/methods.md").exists()
    assert b"case 3 here" in published_in("pages")


def test_it_holds_what_a_reviewer_needs_and_nothing_else(study):
    for stray in (".env", "notes.txt", f"blobs/00/{'0' * 64}.json"):
        (study.v1 / stray).parent.mkdir(exist_ok=True)
        (study.v1 / stray).write_text("not for publishing")
    assert "names no authors" in exported().stderr
    files, digest = members(), study.replay()["digest"]
    pages = {name for name in files if "/" not in name}
    assert pages == {"README.md", "CITATION.cff", "CREDITS.md", "study.toml"}
    assert not any(b"not for publishing" in data for data in files.values())
    assert f"--expect {digest}".encode() in files["README.md"]
    assert b"pip install 'decision-replay @ git+" in files["README.md"]
    assert b"Made for this test, CC0." in files["CREDITS.md"]
    citation = yaml.safe_load(files["CITATION.cff"])
    assert {"cff-version", "message", "title", "authors"} <= citation.keys()
    assert citation["identifiers"][0]["value"] == digest

    shutil.unpack_archive("s.zip", "unzipped")
    run("replay", "unzipped", "--expect", digest)
    shutil.copy("items.csv", "unzipped")
    said = run("record", "unzipped/study.toml", "--dry-run").stdout
    assert f"Design: {read_manifest(study.v1).design.sha256}" in said


@pytest.mark.parametrize("name", ["demo", "example", "medqa", "showcase-padding"])
def test_the_study_file_of_a_shipped_study_gives_the_same_design(name, datasets):
    shutil.copytree(ROOT / "tasks", "tasks")
    path = Path("tasks", f"{name}.toml")
    path.write_text(path.read_text().replace("size = 200", "size = 4"))
    first = prepare(path)
    path.write_text(study_file(first.frozen))
    again = prepare(path)
    assert (again.items, again.warnings) == (first.items, first.warnings)
    assert len({new_manifest(p.frozen, "", "first", []).design.sha256 for p in (first, again)}) == 1


def test_the_projects_own_citation_names_the_authors(study):
    Path("CITATION.cff").write_text("title: Other\nlicense: MIT\nauthors:\n  - name: A lab\n")
    assert "names no authors" not in exported().stderr
    citation = yaml.safe_load(members()["CITATION.cff"])
    assert (citation["authors"], citation["title"]) == ([{"name": "A lab"}], "s")
    Path("CITATION.cff").write_text("authors: [")
    assert "CITATION.cff: this is no YAML table" in exported(code=2).output


def test_it_has_the_same_bytes_every_time(study):
    exported()
    first = Path("s.zip").read_bytes()
    shutil.copytree("cassettes", "elsewhere")
    for path in Path("elsewhere").rglob("*.jsonl"):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
        os.utime(path, (10**9, 10**9))
    exported("elsewhere/s")
    exported("s.zip", "again.zip")
    assert Path("s.zip").read_bytes() == Path("again.zip").read_bytes() == first


def test_a_private_project_needs_public(study):
    Path("mkdocs.yml").write_text("site_name: x\nplugins:\n  - toolkit:\n      private: true\n")
    assert "add --public" in exported(code=2).output
    assert not Path("s.zip").exists()
    exported("s", "s.zip", "--public")
    assert Path("s.zip").exists()


def test_it_never_holds_a_key(lab, monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    lab.write(models=[lab.model(key_env="MY_KEY")]).record()
    exported()
    assert not any(KEY.encode() in data for data in members().values())

    other = KEY[::-1]
    lab.write([*cases(3), {"id": "x", "text": f"case 3 has {other}", "label": "D"}]).record()
    Path(".env").write_text(f"OPENAI_API_KEY={other}\n")
    said = exported(out="other.zip", code=2).output
    assert "would publish a key" in said
    assert other not in said
    assert not Path("other.zip").exists()


def test_keys_in_a_url_a_header_or_a_reply_are_masked_in_it(lab, monkeypatch):
    keys = [KEY, KEY[::-1], KEY.swapcase()]
    monkeypatch.setenv("MY_KEY", KEY)
    model = lab.model(key_env="MY_KEY", headers={"X-Api-Key": keys[1]})
    model["url"] += f"?token={keys[2]}"
    lab.server.respond = lambda call: call.answer(" ".join(keys))
    lab.write(models=[model]).record("--accept-errors")
    monkeypatch.delenv("MY_KEY")
    exported()
    held = b"".join(members().values()).decode()
    assert "REDACTED REDACTED REDACTED" in held
    assert not any(key in held for key in keys)


@pytest.mark.parametrize("env_file", [".env", "tasks/.env"])
def test_a_key_is_found_from_any_folder_and_in_a_url(lab, monkeypatch, tmp_path_factory, env_file):
    lab.write([*cases(3), {"id": "x", "text": f"case 3 ?k={KEY}%2Fa%3D", "label": "D"}]).record()
    Path("tasks").mkdir(exist_ok=True)
    Path(env_file).write_text(f"OPENAI_API_KEY={KEY}/a=\n")
    recording = lab.v1.resolve()
    monkeypatch.chdir(tmp_path_factory.mktemp("elsewhere"))
    assert "would publish a key" in exported(recording, code=2).output


def test_an_item_with_what_looks_like_anothers_key_is_named(lab):
    lab.write([*cases(3), {"id": "x", "text": f"case 3 sk-proj-{KEY * 2}", "label": "D"}]).record()
    said = exported().stderr
    assert "item 'x' of t" in said
    assert KEY not in said


def test_it_replaces_only_an_archive_and_needs_a_finished_recording(lab):
    lab.write().record("--limit", 2)
    exported(code=3)
    assert not Path("s.zip").exists()
    lab.record()
    assert "ends in .zip" in exported(out="s.tar", code=2).output
    assert "did not write it" in exported(out=rezipped([("a", "b")]), code=2).output


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_a_changed_archive_gets_one_clear_message(study):
    exported()
    files, name = members(), "v1/m.run1.jsonl"
    edited = files | {name: files[name].replace(b'"attempt":1', b'"attempt":2', 1)}
    for changed, code, message in [
        (edited.items(), 1, "was edited"),
        ([pair for pair in files.items() if "blobs" not in pair[0]], 1, "missing"),
        ([*files.items(), ("v1/more.jsonl", b"{}")], 1, "no part of this recording"),
        ([*edited.items(), (name, files[name])], 1, "twice"),
        ([(f"wrapped/{name}", data) for name, data in files.items()], 2, "Unzip it"),
    ]:
        assert message in run("replay", rezipped(changed), code=code).output
    assert "Deflate" in run("replay", rezipped(files.items(), zipfile.ZIP_BZIP2), code=2).output

    whole = Path("s.zip").read_bytes()
    Path("cut.zip").write_bytes(whole[: len(whole) // 2])
    assert "only part of one" in run("replay", "cut.zip", code=2).output
    at = whole.index(name.encode()) + 100
    Path("flipped.zip").write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
    assert "the archive is damaged here" in run("replay", "flipped.zip", code=1).output


@pytest.mark.parametrize("limit", ["MAX_FILE_MB", "MAX_UNPACKED_MB"])
def test_it_is_read_only_within_the_limits(study, monkeypatch, limit):
    exported()
    monkeypatch.setattr(archive, limit, 0.001)
    assert "unpacks to over the limit" in run("replay", "s.zip", code=2).output


def test_a_file_that_understates_its_size_is_not_unpacked():
    with zipfile.ZipFile("changed.zip", "w", zipfile.ZIP_DEFLATED) as out:
        out.writestr("v1/manifest.json", bytes(20_000_000))
        out.getinfo("v1/manifest.json").file_size = 100
    tracemalloc.start()
    try:
        with pytest.raises(CheckFailed, match="damaged here"):
            archive.member_at(Path("changed.zip/v1/manifest.json")).read()
        assert tracemalloc.get_traced_memory()[1] < 2_000_000
    finally:
        tracemalloc.stop()


def test_paths_that_would_unzip_elsewhere_are_refused(study):
    exported()
    files, link = members(), zipfile.ZipInfo("v1/link")
    link.external_attr = 0o120777 << 16
    odd = ["../x", "/x", "C:x", "v1/../x", "v1/./scores.json", "v1//scores.json", "..\\x", link]
    for name in odd:
        changed = rezipped([*files.items(), (name, b"x")], zipfile.ZIP_BZIP2)
        assert "Don't unzip it" in run("replay", changed, code=1).output
    harmless = [("v1/", b""), ("..notes", b"x"), (f"v{'9' * 5000}/a.json", b"{}")]
    run("replay", rezipped([*files.items(), *harmless]))


def test_a_seal_cannot_bring_another_file_into_it(study):
    Path("other.txt").write_text("not for publishing")
    files = read_manifest(study.v1).seal.files | {"../../../other.txt": "0" * 64}
    write_seal(study.v1, files)
    exported(code=1)
    assert not Path("s.zip").exists()


def test_recordings_of_released_formats_can_be_archived():
    old = [p for n in (1, 2) for p in all_recordings(ROOT / f"tests/recordings/format-{n}")]
    chosen = [path for path in old if path.parent.name.startswith(("simulated", "questions"))]
    assert len(chosen) >= 4
    for path in chosen:
        exported(path)
        assert replay("s.zip").digest == read_manifest(path).seal.digest
