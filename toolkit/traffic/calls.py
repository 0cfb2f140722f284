"""One captured call, read as what a candidate would need: a state and what was asked of it."""

import json
import sys
from collections.abc import Hashable
from functools import lru_cache
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from toolkit.errors import BadInput
from toolkit.protocols.documents import Document, child
from toolkit.protocols.failures import embedded_status
from toolkit.protocols.own_calls import TOOL_NAME, called_tool, prefill_of
from toolkit.protocols.services import SERVICES
from toolkit.protocols.written import NULL, fields_in_reply
from toolkit.study.item import Content, Item, Question, State, as_text
from toolkit.study.schema import Model, NamedQuestion, Scoring
from toolkit.tasks.options import shared_options
from toolkit.traffic.addresses import ApiName, api_of, baseline_at
from toolkit.traffic.conversations import (
    NotTextError,
    Turn,
    conversation_in,
    relies_on_stored_turns,
)
from toolkit.traffic.decisions import questions_in, state_in
from toolkit.traffic.entries import LeftOut, LoggedExchange
from toolkit.traffic.schemas import WHOLE_REPLY, Fields, as_label, declared_fields

MAX_LABEL_CHARS = 60
_ANY_ITEM = Item(
    task_set="", id="", state=State(""), questions=(Question(text="", options={"": None}),)
)
_AS_TEXT = Model(name="", reply="text")


class CapturedCall(NamedTuple):
    """A logged call, parsed into what was asked and what was answered."""

    entry: LoggedExchange
    api: ApiName
    baseline: Model
    turns: tuple[Turn, ...]
    """A decision API's state is one turn."""
    system: str = ""
    fields: Fields = {}
    """For chat: the labels that the request allows."""
    answers: dict[str, str] = {}
    """For chat: each value of the reply that could be a label, by its path."""
    questions: dict[str, NamedQuestion] = {}
    """For a decision API."""
    is_json: bool = False
    """Whether the state is JSON."""
    source: Hashable = None
    """The user, the conversation or the text that it came from, as far as the log shows."""

    @property
    def state(self) -> Content:
        """Return the turns as a candidate reads them."""
        if len(self.turns) > 1:
            return transcript(self.turns)
        state: Content = json.loads(self.turns[0].text) if self.is_json else self.turns[0].text
        return state


def transcript(turns: tuple[Turn, ...]) -> str:
    return "\n\n".join(f"{role}: {text}" for role, text in turns)


def read_call(entry: LoggedExchange) -> CapturedCall | LeftOut:
    """Parse a logged exchange, or return the reason to leave it out."""
    request, reply = json.loads(entry.request), json.loads(entry.reply or "{}")
    if not (api := api_of(request, reply, entry.url)):
        return LeftOut.OTHER_API
    model_id = request.get("model") or (api == "gemini-generate" and reply.get("modelVersion"))
    baseline = baseline_at(api, entry.url, str(model_id) if model_id else None)
    if reply and not _is_an_answer(reply, api):
        return LeftOut.FAILED
    call = CapturedCall(entry, api, baseline, ())
    try:
        read = (
            _read_chat(call, request, reply)
            if SERVICES[api].api.text_of
            else _read_decision(call, request)
        )
    except NotTextError:
        return LeftOut.NOT_TEXT
    except (msgspec.ValidationError, LookupError, TypeError, ValueError, BadInput):
        return LeftOut.OTHER_API
    return read if isinstance(read, LeftOut) or read.turns else LeftOut.OTHER_API


def _is_an_answer(reply: Document, api: ApiName) -> bool:
    unwrapped = child(reply, "result") or reply
    answers = SERVICES[api].api.read(unwrapped, _ANY_ITEM, _AS_TEXT, Scoring())
    return bool(answers) and not embedded_status(reply)


def _read_decision(call: CapturedCall, request: Document) -> CapturedCall:
    state, questions = state_in(request), _parse_questions(json.dumps(request["questions"]))
    turns = (Turn("user", as_text(state)),) if questions and as_text(state).strip() else ()
    return call._replace(turns=turns, questions=questions, is_json=not isinstance(state, str))


@lru_cache(maxsize=256)  # so that thousands of calls share one copy
def _parse_questions(questions_json: str) -> dict[str, NamedQuestion]:
    questions = questions_in({"questions": json.loads(questions_json)})
    return {
        name: replace(question, options=shared_options(question, [], ""))
        for name, question in questions.items()
    }


def _read_chat(call: CapturedCall, request: Document, reply: Document) -> CapturedCall | LeftOut:
    if relies_on_stored_turns(request):
        return LeftOut.HISTORY_ELSEWHERE
    system, turns = conversation_in(request)
    if not turns and system:  # Some applications put everything into the system message.
        system, turns = "", (Turn("user", system),)
    fields, answers = declared_fields(request), {}
    if reply and TOOL_NAME in fields:
        answers = {TOOL_NAME: called_tool(reply) or NULL}
    elif reply and (text_of := SERVICES[call.api].api.text_of):
        parsed = fields_in_reply(text_of(reply, _AS_TEXT), prefill_of(request), Scoring())
        answers = _label_like_values(parsed, WHOLE_REPLY)
    return call._replace(turns=turns, system=sys.intern(system), fields=fields, answers=answers)


def _label_like_values(value: object, path: str) -> dict[str, str]:
    """Return each short string, integer or null within the value, by its dotted path."""
    if isinstance(value, dict):
        paths = ((f"{path}.{name}".removeprefix("."), inner) for name, inner in value.items())
        return {
            leaf: text
            for inner_path, inner in paths
            for leaf, text in _label_like_values(inner, inner_path).items()
        }
    if not isinstance(value, str | int | None) or (value is None and path == WHOLE_REPLY):
        return {}
    label = as_label(value).strip(" \n.*\"'`")
    return {path: label} if 0 < len(label) <= MAX_LABEL_CHARS else {}
