"""Simulated logs of an application that routes tickets. No model wrote these replies."""

import json
import tomllib
from pathlib import Path

import tomlkit

import toolkit
from tests.support import run
from toolkit.planner.prepare import prepare

PROMPT = "Send each ticket to billing or delivery."
TEAMS = ["billing", "delivery"]
CHAT_URL = "https://api.openai.com/v1/chat/completions"
STUDY = Path("p/tasks/log.toml")


def chat(text, system=PROMPT, *earlier, **more):
    opening = [{"role": "system", "content": system}] if system else []
    messages = [*opening, *earlier, {"role": "user", "content": text}]
    return {"model": "gpt-6-luna", "messages": messages} | more


def says(content, **message):
    choice = {"finish_reason": "stop", "message": {"content": content} | message}
    return {"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 2}}


def claude_says(*blocks, **usage):
    content = [{"type": "text", "text": one} if isinstance(one, str) else one for one in blocks]
    usage = {"input_tokens": 10, "output_tokens": 2} | usage
    return {"type": "message", "content": content, "stop_reason": "end_turn", "usage": usage}


def formatted(schema):
    named = {"name": "r", "schema": schema}
    return {"response_format": {"type": "json_schema", "json_schema": named}}


def line(request, response=None, **more):
    return {"request": request, "response": response} | more


def tickets(count=6, write=says, **more):
    return [line(chat(f"case {n}", **more), write(TEAMS[n % 2])) for n in range(count)]


def write_log(records, name="log.jsonl"):
    Path(name).write_text("".join(json.dumps(record) + "\n" for record in records))
    return name


def init(records, *flags, code=0):
    return run("init", "p", "--from", write_log(records), *flags, code=code).output


def study(path=STUDY):
    return tomllib.loads(path.read_text())


def items(path=STUDY):
    prepared = prepare(path)
    assert prepared.warnings == []
    return prepared.items


def edit(change, path=STUDY):
    document = tomlkit.parse(path.read_text())
    change(document)
    path.write_text(tomlkit.dumps(document))


def record(*flags, path=STUDY, **baseline):
    """Record the baseline alone, and return its outcomes."""

    def without_candidates(document):
        del document["models"][1:]
        document["models"][0].update(baseline)
        document.pop("recommend", None)

    edit(without_candidates, path)
    run("record", path, *flags)
    return toolkit.replay(f"cassettes/{path.stem}").outcomes


def choices(path=STUDY):
    """Return the baseline's answers, in the order of the task file."""
    outcomes = record(path=path)
    return [row["choice"] for item in items(path) for row in outcomes if row["item_id"] == item.id]
