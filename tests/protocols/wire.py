"""Building one request, or reading one reply, with no server."""

import json
from types import SimpleNamespace

from toolkit.protocols.resolve import resolve_model
from toolkit.protocols.wire import build_request, read_reply
from toolkit.study.item import YES_NO, Item, Question, State
from toolkit.study.schema import Model, Scoring


def item_of(options, text="", question=""):
    kind = "yes-no" if options == YES_NO else "choice"
    asked = Question(type=kind, text=question, options=options)
    return Item(task_set="t", id="1", state=State(text), questions=(asked,))


OPTIONS = {"B": "bee", "A": None}
CHOICE = item_of(OPTIONS, 'case 1 "é" {text}', "Which?")
YES_OR_NO = item_of(YES_NO, "case 2", "So?")


def answer(reading):
    return reading.answers(1)[0]


def model(service, **keys):
    keys = {"model": "m", "url": "http://127.0.0.1/"} | keys
    return resolve_model(Model(name="m", service=service, **keys), "")


def body(service, item=CHOICE, **keys):
    return json.loads(build_request(item, model(service, **keys)))


def read(sent, service, item=CHOICE, status=200, **keys):
    text = sent if isinstance(sent, str) else json.dumps(sent)
    received = SimpleNamespace(status=status, headers={}, reply=text, error=None)
    return read_reply(received, item, model(service, **keys), Scoring())


def completion(content, **usage):
    choice = {"finish_reason": "stop", "message": {"content": content}}
    return {"choices": [choice], "usage": usage}
