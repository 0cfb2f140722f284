"""A user's script for release 0.1, with every flag and public name. It must never be edited.

It prints what it saw. first_release.json holds what it printed under that release.
"""

import csv
import json
import subprocess
import sys
import threading
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import vcr

import toolkit

seen, asked = {}, []
TOOLKIT, HERE = [sys.executable, "-m", "toolkit"], ["--cassettes", "kept"]
# Times and the digest differ from run to run. Thresholds and cascades now have better methods.
UNSTABLE = ("latency", "started", "digest", "recording", "thresholds", "cascades", "old", "text")


class SimulatedModels(BaseHTTPRequestHandler):
    def do_POST(self):
        asked.append(raw := self.rfile.read(int(self.headers["Content-Length"])))
        body = json.loads(raw)
        number = int(body["state"].split()[1])
        errs = number % (4 if body["model"] == "small" else 10) == 0
        choice, other = ("BA", "AB")[(number + errs) % 2 == 0]
        vector = {choice: 0.95 - number / 100, other: 0.05 + number / 100}
        answer = {"type": "choice", "choice": choice, "probabilities": vector}
        usage = {"input_tokens": 9, "output_tokens": 1, "cost": len(body["model"]) / 1e4}
        reply = json.dumps({"model": body["model"], "answers": {"answer": answer}, "usage": usage})
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", len(reply))
        self.end_headers()
        self.wfile.write(reply.encode())

    def log_message(self, *_):
        pass


def stable(value):
    if isinstance(value, dict):
        return {k: stable(v) for k, v in value.items() if not any(word in k for word in UNSTABLE)}
    return list(map(stable, value)) if isinstance(value, list) else value


def run(line, *more):
    before = len(asked)
    done = subprocess.run([*TOOLKIT, *line.split(), *more], capture_output=True, text=True)
    seen[line] = {"exit": done.returncode, "asked": len(asked) - before}
    if "--json" in line:
        tables = json.loads(done.stdout)["tables"]
        some = ("results", "comparisons", "drift", "flips")
        seen[line]["tables"] = stable({name: tables[name] for name in some if name in tables})
    return done.stdout


def choice_of(url, body):
    reply = httpx.post(url, content=body, headers={"Content-Type": "application/json"})
    return reply.json()["answers"]["answer"]["choice"]


server = ThreadingHTTPServer(("127.0.0.1", 0), SimulatedModels)
threading.Thread(target=server.serve_forever, daemon=True).start()
URL = f"http://127.0.0.1:{server.server_port}/v1/systemone"
rows = [f"q{n},case {n} here,{'AB'[n % 2]}" for n in range(20)]
Path("items.csv").write_text("\n".join(["id,Message,Team", *rows]))
Path("rules.toml").write_text('[scoring]\nprovider_errors = "left-out"\n')
task = 'name = "t"\nfile = "items.csv"\nquestion = "Which?"\n'
task += 'columns = { text = "Message", label = "Team" }'
models = [
    f'[[models]]\nname = "{name}"\nservice = "systemone"\nmodel = "{name}"\nurl = "{URL}"\nruns = 2'
    for name in ("small", "larger")
]
Path("s.toml").write_text("\n".join(["[[tasks]]", task, *models]))

for line in ("--version", "-h", "init a --study example", "init b --study medqa --private"):
    run(line)
run("init c --from items.csv --text Message --label Team --question Which?")
seen["started"] = [Path(name).exists() for name in ("a/tasks/example.toml", "c/tasks/items.toml")]
for flags in ("--dry-run", "--model small --limit 5 --budget 1", "--concurrency 2", "--new"):
    run(f"record s.toml {flags}", *HERE)
run("record s.toml --retry-errors --accept-errors", *HERE)
run("replay s/v1 --json", *HERE)
run("replay kept/s --expect 00")
seen["shown"] = "case 3 here" in run("show s t/q3 --model small", *HERE)
run("recommend s --max-error 0.2 --baseline larger --margin 0.1 --json", *HERE)
run("diff s/v1 s/v2 --json", *HERE)
for limit in (0.7, 0.8):
    run(
        f"check s --require accuracy>={limit} --model small --task-set t --padding 0 --run 2", *HERE
    )
for kind, out in (("outcomes", "o.csv"), ("tables", "tables"), ("vcr", "s.yaml")):
    run(f"export s --format {kind} --out {out}", *HERE)
seen["exported"] = stable(
    list(csv.DictReader(Path("o.csv").read_text("utf-8-sig").splitlines()))[:3]
)
run("import o.csv --name i --study rules.toml --cassettes imported")
run("replay i --json --cassettes imported")
run("report --out pages --private --cassettes imported")
seen["reported"] = Path("pages/studies/i/v1/index.md").exists()

request = next(raw for raw in asked if b'"small"' in raw and b"case 4 " in raw)
command = [*TOOLKIT, "serve", "s", "--port", "0", "--model", "small", "--run", "2", *HERE]
with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as serving:
    address = serving.stdout.readline().decode().strip()
    with urllib.request.urlopen(f"{address}/v1/systemone", request) as reply:
        seen["served"] = json.load(reply)["answers"]
    serving.terminate()

flags = {"models": ["small", "larger"], "limit": 20, "budget_usd": 1, "concurrency": 2, "new": True}
live = toolkit.record("s.toml", cassettes="api", retry_errors=False, accept_errors=True, **flags)
again = toolkit.replay(live.path, expect=live.digest)
seen["api"] = [isinstance(again, toolkit.Recording), again.complete, again.reproduced]
seen["api tables"] = stable({"results": again.tables["results"], "outcomes": again.outcomes[:3]})

before = len(asked)
with toolkit.use_cassette("kept/s", model="small", run=1, repeat=True, ignore_hosts=["db.invalid"]):
    seen["played"] = [choice_of(URL, request) for _ in range(3)]
for record in (True, False):
    with toolkit.use_cassette("own.jsonl", record=record):
        seen[f"own, record={record}"] = choice_of(URL, request)
toolkit.register_vcr(recorder := vcr.VCR(record_mode="none"))
with recorder.use_cassette("kept/s/v1"):
    seen["through vcr"] = choice_of(URL, request)
Path("test_it.py").write_text(
    "import httpx, pytest\n@pytest.mark.cassette(model=None, run=None, repeat=True)\n"
    f"def test_it():\n    httpx.post({URL!r}, json={json.loads(request)!r}).raise_for_status()\n"
)
for flag in ("--toolkit-record", "-q"):
    done = subprocess.run([sys.executable, "-m", "pytest", flag], capture_output=True)
    seen[f"pytest {flag}"] = done.returncode
seen["fixtures asked"] = len(asked) - before


def miss():
    with toolkit.use_cassette("own.jsonl"):
        choice_of(URL, b"{}")


def unfinished():
    Path("keyless.toml").write_text(Path("s.toml").read_text() + '\nkey_env = "NOT_SET_AT_ALL"')
    toolkit.record("keyless.toml", models=["larger"])


for error, attempt in (
    (toolkit.BadInput, lambda: toolkit.replay("absent")),
    (toolkit.CheckFailed, lambda: toolkit.replay(live.path, expect="00")),
    (toolkit.CassetteMiss, miss),
    (toolkit.Unfinished, unfinished),
):
    try:
        attempt()
    except toolkit.ToolkitError as raised:
        seen[error.__name__] = isinstance(raised, error)
seen["version"] = isinstance(toolkit.__version__, str)
print(json.dumps(seen))
