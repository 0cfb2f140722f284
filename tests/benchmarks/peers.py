"""Inspect AI and lm-eval, each in an environment of its own, on the same questions as us."""

import json
import subprocess
import venv
from typing import NamedTuple

from tests.benchmarks.measure import Usage, measure

REQUIREMENTS = {
    "inspect": ["inspect-ai==0.3.298", "openai==3.76.1"],
    "lm-eval": ["lm-eval[api]==0.4.13"],
}
CONCURRENCY = 16

INSPECT_TASK = """
import json

from inspect_ai import Task, dataset, scorer, solver, task

@task
def questions():
    rows = map(json.loads, open("../questions.jsonl"))
    samples = [
        dataset.Sample(row["text"], choices=list(row["options"].values()), target=row["label"])
        for row in rows
    ]
    return Task(samples, solver=solver.multiple_choice(), scorer=scorer.choice())
"""
LM_EVAL_TASK = {
    "task": "questions",
    "dataset_path": "json",
    "dataset_kwargs": {"data_files": {"test": "../questions.jsonl"}},
    "test_split": "test",
    "output_type": "generate_until",
    "generation_kwargs": {"until": [], "do_sample": False},
    "doc_to_text": "{{text}}{% for k, v in options.items() %}\n{{k}}. {{v}}{% endfor %}",
    "doc_to_target": "ANSWER: {{label}}",
    "metric_list": [{"metric": "exact_match", "aggregation": "mean", "higher_is_better": True}],
}


class Peer(NamedTuple):
    help: Usage
    live: Usage
    rescore: Usage
    accuracy: float


def install(name, environments):
    folder = environments / name
    if not (folder / "ready").exists():
        venv.create(folder, with_pip=True, clear=True)
        subprocess.run([folder / "bin/pip", "install", "-q", *REQUIREMENTS[name]], check=True)
        (folder / "ready").touch()
    return folder / "bin" / name


def _offline(folder):
    quiet = ("HF_HUB_OFFLINE", "HF_DATASETS_OFFLINE", "HF_HUB_DISABLE_TELEMETRY", "DO_NOT_TRACK")
    return dict.fromkeys(quiet, "1") | {"HOME": str(folder), "STANDIN_API_KEY": "unused"}


def run_inspect(program, folder, url):
    (folder / "task.py").write_text(INSPECT_TASK)
    env = _offline(folder)
    live = f"""eval task.py --model openai-api/standin/m --model-base-url {url}/v1 --display none
        --max-connections {CONCURRENCY} --log-model-api --log-dir logs"""
    recorded = measure([program, *live.split()], folder, env=env)
    [log] = (folder / "logs").glob("*.eval")
    rescore = "--scorer choice --action overwrite --display none --output-file again.eval"
    header = subprocess.check_output([program, "log", "dump", "--header-only", log], env=env)
    return Peer(
        measure([program, "--help"], folder, env=env),
        recorded,
        measure([program, "score", log, *rescore.split()], folder, env=env),
        json.loads(header)["results"]["scores"][0]["metrics"]["accuracy"]["value"],
    )


def run_lm_eval(program, folder, url):
    (folder / "task.yaml").write_text(json.dumps(LM_EVAL_TASK))
    env = _offline(folder)
    run = f"""run --model local-chat-completions --apply_chat_template --tasks task.yaml
        --model_args model=m,base_url={url}/v1/chat/completions,num_concurrent={CONCURRENCY}
        --log_samples --use_cache cache --output_path""".split()
    recorded = measure([program, *run, "live"], folder, env=env)
    [results] = (folder / "live").rglob("results*.json")
    return Peer(
        measure([program, "--help"], folder, env=env, times=3),
        recorded,
        measure([program, *run, "again"], folder, env=env),
        json.loads(results.read_text())["results"]["questions"]["exact_match,none"],
    )


RUNS = {"inspect": run_inspect, "lm-eval": run_lm_eval}
