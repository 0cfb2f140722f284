"""Writes `simulated/` by running each harness against the stand-in. No model gave any reply.

    python -m tests.interchange.make_simulated inspect|lm-eval|promptfoo PROGRAM

PROGRAM is that harness's own command, at the version in `simulated/README.md`.
"""

import json
import math
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.standin import Reply, StandIn, error
from toolkit.interchange.harnesses.archive import zip_module

OUT = Path(__file__).parent / "simulated"
TEAMS = ["billing", "technical", "sales"]
TICKETS = {
    "I was charged twice in May.": "billing",
    "The app closes when I log in.": "technical",
    "Do you have a plan for schools?": "sales",
    "My invoice has the wrong address.": "billing",
    "Exports have been empty since Monday.": "technical",
    "Can we get a quote for 40 seats?": "sales",
}
ROWS = [
    {"text": text, "team": team, "index": TEAMS.index(team), "summary": f"It says: {text}"}
    for text, team in TICKETS.items()
]
# What each simulated model says of each ticket. None is a failed call.
SAYS = {
    "simulated-a": ["billing", "technical", "sales", "sales", "technical", "I can't tell"],
    "simulated-b": ["Billing.", "billing", "sales", "billing", None, "It is sales"],
}
QUIET = [
    *("HF_HUB_OFFLINE", "HF_DATASETS_OFFLINE", "HF_HUB_DISABLE_TELEMETRY", "DO_NOT_TRACK"),
    *(f"PROMPTFOO_DISABLE_{name}" for name in ("TELEMETRY", "UPDATE", "SHARING")),
]

INSPECT_TASKS = """
import json

from inspect_ai import Task, dataset, model, scorer, solver, task

ROWS = [json.loads(line) for line in open("tickets.jsonl")]
TEAMS = ["billing", "technical", "sales"]
PRICE = model.ModelCost(input=2, output=10, input_cache_write=0, input_cache_read=0)
for name in "ab":
    model.set_model_info(f"openai-api/standin/simulated-{name}", model.ModelInfo(cost=PRICE))

@task
def lettered():
    samples = [dataset.Sample(r["text"], TEAMS, "ABC"[r["index"]]) for r in ROWS]
    config = model.GenerateConfig(logprobs=True, top_logprobs=3)
    return Task(samples, solver=solver.multiple_choice(), scorer=scorer.choice(), config=config)

@task
def worded():
    samples = [dataset.Sample(r["text"], target=r["team"]) for r in ROWS]
    return Task(samples, scorer=scorer.match(), epochs=2)

@task
def summaries():
    samples = [dataset.Sample(r["text"], target=r["summary"]) for r in ROWS[:3]]
    return Task(samples, scorer=scorer.includes())
"""
LM_EVAL_TASKS = {
    "ranked": {
        "output_type": "multiple_choice",
        "doc_to_choice": TEAMS,
        "doc_to_target": "index",
        "metric_list": [{"metric": "acc"}, {"metric": "acc_norm"}],
    },
    "worded": {
        "output_type": "generate_until",
        "doc_to_target": "team",
        "metric_list": [{"metric": "exact_match"}],
        "filter_list": [
            {"name": "whole", "filter": [{"function": "take_first"}]},
            {
                "name": "last-word",
                "filter": [
                    {"function": "regex", "regex_pattern": r"(\w+)\W*$"},
                    {"function": "lowercase"},
                    {"function": "take_first"},
                ],
            },
        ],
    },
    "normed": {
        "output_type": "multiple_choice",
        "doc_to_choice": TEAMS,
        "doc_to_target": "team",
        "metric_list": [{"metric": "acc_norm"}],
    },
    "openings": {
        "output_type": "multiple_choice",
        "doc_to_text": "{{index % 2}}",
        "doc_to_choice": "{{['Even: ' ~ text, 'Odd: ' ~ text]}}",
        "doc_to_target": "team",
        "metric_list": [{"metric": "acc"}],
    },
    "perplexity": {
        "output_type": "loglikelihood",
        "doc_to_target": "summary",
        "metric_list": [{"metric": "perplexity"}, {"metric": "acc"}],
    },
}


def said(model, prompt):
    [at] = [at for at, text in enumerate(TICKETS) if text in prompt]
    return SAYS[model][at]


def respond(call):
    if not call.path.startswith("/"):  # It is asked as a proxy.
        return error(403)
    if call.path.endswith("/tokenizer_info"):
        return Reply({"eos_token": "\n"})
    if call.path.endswith("/tokenize"):
        return Reply({"tokens": list(call.body["prompt"].encode())})
    if call.path.endswith("/detokenize"):
        return Reply({"prompt": bytes(call.body["tokens"]).decode()})
    return chat(call) if "messages" in call.body else completion(call)


def chat(call):
    if (words := said(call.model, call.text)) is None:
        return error(400, "A simulated failure.")
    tokens = [(words, {words: 0.8})]
    if "ANSWER" in call.text and words in TEAMS:
        letter = "ABC"[TEAMS.index(words)]
        sure = round(0.5 + 0.4 * call.luck(), 2)
        top = {f" {one}": sure if one == letter else (1 - sure) / 2 for one in "ABC"}
        words = f"ANSWER: {letter}"
        tokens = [("ANSWER", {"ANSWER": 1}), (":", {":": 1}), (f" {letter}", top)]
    reply = call.says(words, cost=0.0002)
    if call.body.get("logprobs"):
        content = [
            logprob(token, ps[token]) | {"top_logprobs": [logprob(*one) for one in ps.items()]}
            for token, ps in tokens
        ]
        reply.body["choices"][0]["logprobs"] = {"content": content}
    return reply


def logprob(token, probability):
    return {"token": token, "logprob": math.log(probability), "bytes": None}


def completion(call):
    """A token is a byte. The team that the model would say has the likeliest bytes."""
    prompt = call.body["prompt"]
    prompt = prompt[0] if isinstance(prompt[0], list) else prompt
    prompt = prompt if isinstance(prompt, str) else bytes(prompt).decode()
    words = said(call.model, prompt) or ""
    each = -0.15 - 0.1 * call.luck() if prompt.endswith(f" {words}") else -0.3
    length = len(prompt) + 1
    logprobs = {"token_logprobs": [each] * length, "top_logprobs": [{"x": each}] * length}
    return Reply({"choices": [{"index": 0, "text": words, "logprobs": logprobs}]})


def inspect(run, url):
    Path("tasks.py").write_text(INSPECT_TASKS)
    for task, model, form in (
        ("lettered", "a", "json"),
        ("lettered", "b", "eval"),
        ("worded", "b", "json"),
        ("summaries", "a", "json"),
    ):
        run(f"""eval tasks.py@{task} --model openai-api/standin/simulated-{model} --display none
            --model-base-url {url}/v1 --log-dir {task}-{model} --log-format {form}
            --no-fail-on-error --no-log-model-api""")
        [log] = Path(f"{task}-{model}").glob(f"*.{form}")
        keep(log, f"inspect/{task}-{model}.{form}")


def lm_eval(run, url):
    shutil.rmtree(OUT / "lm-eval", ignore_errors=True)
    Path("tasks").mkdir()
    data = {"dataset_path": "json", "dataset_kwargs": {"data_files": {"test": "tickets.jsonl"}}}
    for name, keys in LM_EVAL_TASKS.items():
        task = {"task": name, "test_split": "test", "doc_to_text": "{{text}}\nTeam:"} | data | keys
        Path(f"tasks/{name}.yaml").write_text(json.dumps(task))
    for model, tasks in (("a", "ranked,normed,openings,perplexity"), ("b", "ranked,worded")):
        run(f"""run --model local-completions --include_path tasks --tasks {tasks} --log_samples
            --output_path out --model_args
            model=simulated-{model},base_url={url}/v1/completions,tokenizer_backend=remote""")
    for path in Path("out").glob("*/*"):
        if path.name.startswith("results"):  # It describes the machine.
            path.write_text(json.dumps(json.loads(path.read_text()) | {"pretty_env_info": ""}))
        keep(path, f"lm-eval/{path.parent.name}/{path.name}")


def promptfoo(run, url):
    body = {"model": "simulated-a", "messages": [{"role": "user", "content": "{{prompt}}"}]}
    priced = "({output: json.choices[0].message.content, cost: json.usage.cost})"
    plain = {"url": f"{url}/v1/chat", "method": "POST", "body": body, "transformResponse": priced}
    chat = {"apiBaseUrl": f"{url}/v1", "apiKey": "unused", "passthrough": {"logprobs": True}}
    providers = [
        {"id": "http", "label": "simulated-a", "config": plain},
        {"id": "openai:chat:simulated-b", "config": chat},
    ]
    tests = [{"vars": {"text": text, "team": team}} for text, team in TICKETS.items()]
    timely = {"type": "latency", "threshold": 60_000}
    for name, asked, prompts, checks, flags in (
        ("equals", providers, ["{{text}}"], [{"type": "equals", "value": "{{team}}"}], ""),
        (
            "contains",
            providers[1:],
            [{"raw": f"{words} {{{{text}}}}", "label": words} for words in ("Route:", "Sort:")],
            [{"type": "icontains", "value": "{{team}}"}, timely],
            "--repeat 2 --filter-first-n 4",
        ),
        ("timely", providers[:1], ["{{text}}"], [timely], "--filter-first-n 1"),
    ):
        keys = {"description": "tickets", "providers": asked, "prompts": prompts, "tests": tests}
        Path("config.json").write_text(json.dumps(keys | {"defaultTest": {"assert": checks}}))
        outputs = [f"{name}.json", *([f"{name}.jsonl"] if name == "equals" else [])]
        run(f"eval -c config.json --no-cache --no-table {flags} -o {' '.join(outputs)}", (0, 100))
        for output in outputs:
            keep(Path(output), f"promptfoo/{output}")


def keep(path, name):
    """Without local paths, tracebacks or indentation."""
    (target := OUT / name).parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".eval":
        target.write_bytes(without_paths_in_archive(path))
    else:
        text = path.read_text()
        target.write_text(trimmed(text) if path.suffix == ".json" else without_paths(text))


def trimmed(text):
    def without_tracebacks(fields):
        return fields | {key: "" for key in fields if key.startswith("traceback")}

    return without_paths(json.dumps(json.loads(text, object_hook=without_tracebacks))) + "\n"


def without_paths(text):
    return re.sub(r"(?<![\w:/.])/(?:tmp|home|usr|opt|var|Users)/[\w./-]*/", "", text)


def without_paths_in_archive(path):
    zipfile, copy = zip_module(), path.with_suffix(".copy")
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(copy, "w") as new:
        for member in old.infolist():
            new.writestr(member, trimmed(old.read(member).decode()))
    return copy.read_bytes()


def main(harness, program):
    server = StandIn(respond)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        Path("tickets.jsonl").write_text("".join(json.dumps(row) + "\n" for row in ROWS))
        env = {"HOME": folder, "PATH": os.environ["PATH"], "STANDIN_API_KEY": "unused"}
        # promptfoo reports even that its telemetry is off. With this proxy, nothing gets out.
        env |= {"HTTPS_PROXY": server.url, "HTTP_PROXY": server.url, "NO_PROXY": "127.0.0.1"}

        def run(words, codes=(0,)):
            done = subprocess.run([program, *words.split()], env=env | dict.fromkeys(QUIET, "1"))
            assert done.returncode in codes

        {"inspect": inspect, "lm-eval": lm_eval, "promptfoo": promptfoo}[harness](run, server.url)
    server.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
