"""Users' words reach no tracked file and no page."""

import json
import os
import random
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import published_in, run
from tests.traffic.logs import (
    PROMPT,
    TEAMS,
    chat,
    edit,
    formatted,
    init,
    line,
    record,
    says,
    study,
    tickets,
    write_log,
)

MARKER = "zqmark"
SCHEMA = {"properties": {"team": {"enum": TEAMS}, "urgent": {"type": "boolean"}}}


def varied_traffic(seed):
    """Yield calls of one API and style, with a marker in every text that is not the prompt."""
    dice = random.Random(seed)
    api = ("chat", "anthropic", "responses", "gemini", "systemone")[seed % 5]
    style = dice.choice(["bare", "json", "tags", "schema"])
    names_users, has_history, has_profile = (dice.random() < 0.6 for _ in range(3))
    words = lambda: f"{MARKER}{dice.getrandbits(40):x}"  # noqa: E731
    # One user makes most of the calls, and all have details that recur in each of theirs.
    users = [{key: words() for key in ("id", "profile", "name", "opening")} for _ in range(6)]
    for n in range(40):
        user = users[n] if n < 6 else users[0] if dice.random() < 0.7 else dice.choice(users)
        team, text = TEAMS[n % 2], f"case {n % 36} from {user['name']} {words() * (n < 30)}"
        system = PROMPT + f"\nCustomer: {user['profile']}" * has_profile
        turns = [("user", user["opening"]), ("assistant", words())] * has_history + [("user", text)]
        messages = [{"role": role, "content": said} for role, said in turns]
        extra = {"metadata": {"note": words()}, "api_key": words()}
        extra |= {"user": user["id"]} if names_users else {}
        details = {"to": f"{user['id']}@example.org", "name": user["name"], words(): 1}
        written = {
            "bare": team,
            "tags": f"{words()} <team>{team}</team><to>{user['name']}</to>",
        }.get(style, json.dumps({"team": team, "urgent": n % 3 == 0} | details))
        written = words() if n == 20 else written
        if api == "chat":
            request = {"messages": [{"role": "system", "content": system}, *messages]}
            request, reply = (
                request | (formatted(SCHEMA) if style == "schema" else {}),
                says(written),
            )
        elif api == "anthropic":
            request = {"system": system, "messages": messages}
            reply = {"content": [{"type": "text", "text": written}], "stop_reason": "end_turn"}
        elif api == "responses":
            request, parts = {"instructions": system, "input": messages}, {"text": written}
            reply = {"output": [{"type": "message", "content": [parts | {"type": "output_text"}]}]}
        elif api == "gemini":
            contents = [{"role": role, "parts": [{"text": said}]} for role, said in turns]
            request = {"systemInstruction": {"parts": [{"text": system}]}, "contents": contents}
            reply = {"candidates": [{"content": {"parts": [{"text": written}]}}]}
        else:
            meanings = {TEAMS[0]: "Money", TEAMS[1]: f"Parcels for {user['profile']}"}
            asked = {"type": "choice", "instructions": system, "criteria": meanings}
            request = {"state": {"said": text, words(): 1}, "questions": {"team": asked}}
            reply = {"answers": {"team": {"choice": team}}}
        url = f"https://u:{words()}@example.invalid/v1/{api}?key={words()}&who={user['id']}"
        yield line({"model": "large"} | request | extra, reply | {"id": words()}, url=url)


def tracked():
    subprocess.run(["git", "init", "-q"], check=True)
    listing = subprocess.check_output(["git", "ls-files", "-oz", "--exclude-standard"], text=True)
    return {name: Path(name).read_bytes() for name in listing.split("\0") if name}


@pytest.mark.parametrize("seed", range(40))
def test_no_marker_is_in_a_tracked_file_or_the_study_file(seed):
    run("init", ".", "--from", write_log(varied_traffic(seed), "my [log].jsonl"))
    files = tracked() | {"study": Path("tasks/my-log.toml").read_bytes()}
    assert b"billing" in files["study"]
    assert MARKER in Path("tasks/my-log.jsonl").read_text()
    assert [name for name, data in files.items() if MARKER.encode() in data.lower()] == []


def test_git_tracks_nothing_that_comes_from_the_log():
    """Of a lone user's calls, nothing shows which words are the application's."""
    run("init", ".", "--from", write_log(tickets(system=f"{PROMPT}\nFor {MARKER}@example.org")))
    record(path=Path("tasks/log.toml"))
    run("label", "log", "--random", "3", "--out", "sheet.csv")
    for made in ("policy.json", "site/items.csv", ".env"):
        Path(made).write_text(MARKER)
    files = tracked()
    assert {*files} == {".gitattributes", ".gitignore", "Makefile", "mkdocs.yml", "site/index.md"}
    assert not any(MARKER.encode() in data for data in files.values())


@pytest.mark.parametrize(
    "form",
    [
        "{last}, {first}",
        "{first[0]}. {last}",
        "Dr {last}",
        "{last}_{first}",
        "{first} van {last}",
    ],
)
@pytest.mark.parametrize("with_team", [True, False])
def test_a_name_is_no_label_however_the_reply_writes_it(form, with_team):
    def exchange(n):
        first, last = [("Zoë", "Müller"), ("José", "Núñez"), ("René", "Côté")][n % 3]
        name = form.format(first=first, last=last).translate(str.maketrans("ëüéúñô", "eueuno"))
        reply = {"patient": name} | ({"team": TEAMS[n % 2]} if with_team else {})
        return line(chat(f"Visit {n} of {first} {last}" if n > 2 else "?"), says(json.dumps(reply)))

    init(map(exchange, range(18)))
    [task] = study()["tasks"]
    assert (list(task.get("options", ())), "questions" in task) == (TEAMS * with_team, False)


@pytest.mark.parametrize("seed", [0, 4])
def test_no_marker_and_no_prompt_is_on_the_site(seed, server):
    server.respond = lambda call: call.says("billing")
    run("init", ".", "--from", write_log(varied_traffic(seed)))
    words = {"system": MARKER, "prompt": MARKER + " {text}", "body": {MARKER: MARKER}}
    candidate = {"name": "c", "service": "chat", "model": "c", "url": f"{server.url}/{MARKER}"}

    def add_own_words(document):
        document["description"] = MARKER
        document["models"][1] = candidate | words | {"reply": "text"}
        document["models"].append(candidate | {"name": "d", "skip": MARKER})

    edit(add_own_words, path := Path("tasks/log.toml"))
    server.respond = lambda call: call.says('{"team": "billing", "answer": "billing"}')
    run("record", path, "--accept-errors")
    edit(lambda document: document["models"][1]["body"].update({MARKER: 2}), path)
    run("record", path, "--accept-errors")
    run("report", "--out", "pages")
    published = published_in("pages").lower()
    assert b"the setting body of the model c changed" in published
    assert (MARKER.encode() in published, PROMPT.lower().encode() in published) == (False, False)


def test_public_must_be_asked_for():
    assert "The project is private" in init(tickets())
    as_a_table = "--text", "messages.1.content", "--unlabelled"
    bodies = write_log([one["request"] for one in tickets()], "bodies.jsonl")
    assert "is private" in run("init", "r", "--from", bodies, *as_a_table).stdout
    assert "is public" in run("init", "q", "--from", "log.jsonl", "--public").stdout
    assert "private: false" in Path("q/mkdocs.yml").read_text()


def test_publishing_leaves_no_earlier_commit(monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    init(tickets())
    steps = """
        git init -q --bare remote
        cd p
        git init -q
        git config user.name test
        git config user.email test@example.invalid
        git remote add origin ../remote
        git add .
        git commit -qm public
        git push -q origin HEAD:refs/heads/gh-pages
        git fetch -q
        sed '/toolkit replay/d' Makefile | make -s -f - publish
        git -C ../remote rev-list --count gh-pages
    """
    assert subprocess.check_output(["sh", "-ec", steps], text=True).split()[-1] == "1"
