"""The manual's study of three questions, and simulated answers to it in each API's shape."""

import json
import re
import tomllib

from tests.standin import Reply
from tests.writing import ROOT

MANUAL = [
    tomllib.loads(block)
    for block in re.findall(
        r"```toml\n(.*?)```", (ROOT / "site/manual/questions.md").read_text(), re.DOTALL
    )
]
TASK = MANUAL[0]["tasks"][0] | {"file": "items.csv"}
OPTIONS = {name: list(question["options"]) for name, question in TASK["questions"].items()}


def golds(number):
    return {
        "team": OPTIONS["team"][number % 2],
        "urgent": OPTIONS["urgent"][number // 2 % 2],
        "mood": OPTIONS["mood"][number % 3],
    }


def tickets(count):
    return [
        {"id": f"q{n}", "text": f"case {n} here", "plan": "pro"} | golds(n) for n in range(count)
    ]


def write(lab, count=12, models=None, task=None, **study):
    return lab.write(tickets(count), models, tasks=[TASK | (task or {})], **study)


def number_of(call):
    return int(re.search(rb"case (\d+)", call.raw)[1])


def answering(call, cost=None, **instead):
    """The right answers, but for those given. None is one that can't be read."""
    labels = golds(number_of(call)) | instead
    if "messages" in call.body:
        return call.says(json.dumps(_in_chat(call, labels)), cost=cost)
    shape = _listed if "input" in call.body else _by_name
    usage = {"input_tokens": 100} | ({"cost": cost} if cost else {})
    body = {"model": call.model, "answers": shape(labels), "usage": usage}
    return Reply({"result": body, "success": True} if "/ai/run/" in call.path else body)


def _vector(name, label, keys=None):
    options = OPTIONS[name]
    values = [0.8 if one == label else 0.2 / (len(options) - 1) for one in options]
    return dict(zip(keys or options, values))


def _by_name(labels):
    team, urgent, mood = labels.values()
    answers = {
        "team": {"type": "choice", "choice": team, "probabilities": _vector("team", team)},
        "urgent": {"type": "noul", "noul": _vector("urgent", urgent)["yes"]},
        "mood": {
            "type": "score",
            "score": 1.0,
            "legend": dict(zip("012", TASK["questions"]["mood"]["options"].values())),
            "probabilities": _vector("mood", mood, "012"),
        },
    }
    return {name: one | {"confidence": 0.5} for name, one in answers.items() if labels[name]}


def _listed(labels):
    def answer(name, kind, values):
        if not labels[name]:
            return {"name": name, "type": "refusal"}
        pairs = _vector(name, labels[name], values).items()
        given = {"probabilities": [{"value": value, "probability": p} for value, p in pairs]}
        return {"name": name, "type": kind, kind: values[OPTIONS[name].index(labels[name])]} | given

    return [
        answer("team", "choice", OPTIONS["team"]),
        answer("urgent", "choice", [True, False]),
        answer("mood", "score", [0, 1, 2]),
    ]


def _in_chat(call, labels):
    fields = call.body["response_format"]["json_schema"]["schema"]["properties"]
    if "answers" in fields:
        return {"answers": _by_name(labels)}
    if "enum" in fields["team"]:
        return labels
    return {
        name: {"answer": label, "probabilities": _vector(name, label)}
        for name, label in labels.items()
    }
