"""Odd input gets a message or a result, and never a traceback."""

import os
import shutil
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from tests.support import cases, run
from tests.writing import write_csv

LATIN_1 = os.fsdecode(b"caf\xe9")


def outcomes(count, **cells):
    row = {"model": "m", "task_set": "t", "gold": "A", "choice": "B"}
    return [row | {"item_id": n} | cells for n in range(count)]


@pytest.mark.parametrize(
    ("task", "model", "words"),
    [
        ({"file": "~$items.xlsx"}, {}, "Use items.xlsx"),
        ({"file": "~nobody-at-all/items.csv"}, {}, "No such file"),
        ({"file": "a\0b.csv"}, {}, "no file can have this name"),
        ({}, {"url": "http://127.0.0.1/\x01"}, "stray character"),
        ({}, {"headers": {"Content-Length": "5"}}, "Remove that header"),
        ({}, {"headers": {"X-Title": "trailing "}}, "stray character"),
    ],
)
def test_an_odd_value_in_a_study_is_refused(lab, task, model, words):
    assert words in lab.write(task=task, models=[lab.model(**model)]).record(code=2).stderr


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ([outcomes(1, run=n + 1)[0] for n in range(1001)], "1,001 runs"),
        (outcomes(1, padding=10**9), "line 2: padding is over"),
    ],
)
def test_an_odd_value_in_an_import_is_refused(rows, words):
    assert words in run("import", write_csv("o.csv", rows), "--name", "o", code=2).stderr


def test_a_file_name_that_is_not_utf_8(lab):
    shutil.move(lab.write().path, f"{LATIN_1}.toml")
    shutil.copy("items.csv", f"{LATIN_1}.csv")
    write_csv(f"{LATIN_1}-outcomes.csv", outcomes(2))
    for command in (
        ["record", f"{LATIN_1}.toml"],
        ["replay", "--json"],
        ["init", "project", "--from", f"{LATIN_1}.csv"],
        ["record", "project/tasks/caf.toml", "--dry-run"],
        ["import", f"{LATIN_1}-outcomes.csv", "--name", "o"],
        ["export", LATIN_1, "--format", "vcr", "--out", f"{LATIN_1}.yaml"],
        ["report", "--out", "pages"],
    ):
        done = subprocess.run(["toolkit", *command], capture_output=True)
        assert done.returncode == 0, done.stderr.decode()


@pytest.mark.parametrize(
    ("scheme", "words"), [("socks5", "can't reach"), ("socks4", "can't use the proxy")]
)
def test_a_socks_proxy(lab, monkeypatch, scheme, words):
    lab.server.stop()
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("all_proxy", f"{scheme}://me:canary@127.0.0.1:{lab.server.port}")
    said = lab.write(models=[lab.model(url="https://stand-in.invalid/v1")]).record(code=3).stderr
    assert words in said
    assert "proxy" in said
    assert "canary" not in said


@pytest.mark.skipif(not shutil.which("openssl"), reason="it needs openssl to make a certificate")
def test_a_certificate_fault_says_so(lab):
    making = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=x -keyout k.pem -out c.pem"
    subprocess.run(making.split(), check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("c.pem", "k.pem")
    with HTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        lab.write(models=[lab.model(url=f"https://127.0.0.1:{server.server_port}/v1")])
        said = lab.record(code=3).stderr
        server.shutdown()
    assert "is not trusted" in said
    assert "Start the server" not in said


def test_control_characters_stay_out_of_latex():
    run("import", write_csv("o.csv", outcomes(2, gold="a\x07\x1b\x7f\x85b")), "--name", "o")
    run("export", "o", "--format", "tables", "--out", "tables")
    assert all(
        line.isprintable()
        for path in Path("tables").glob("*.tex")
        for line in path.read_text().split("\n")
    )
    assert "a??? b" in Path("tables/labels.tex").read_text()


def test_a_huge_label_does_not_flood_the_terminal(lab):
    huge = "x" * 100_000
    said = [run("import", write_csv("o.csv", outcomes(12, choice=huge)), "--name", "o")]
    said.append(run("import", write_csv("o.csv", outcomes(12, choice="A")), "--name", "o"))
    said.append(run("diff", "cassettes/o/v1", "cassettes/o/v2"))
    said.append(
        run("init", "p", "--from", write_csv("own.csv", [*cases(4), {"text": "t", "label": huge}]))
    )
    said.append(lab.write(task={"options": ["A", huge]}).record(code=2))
    said.append(lab.write(models=[lab.model(huge)]).record(code=2))
    assert max(len(result.output) for result in said) < 4000
