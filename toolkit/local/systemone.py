"""An embedded model behind the System One API."""

import math
from typing import Any, Literal

import msgspec

from toolkit.local.decider import Decider
from toolkit.protocols.answers import most_probable
from toolkit.protocols.documents import Document
from toolkit.study.item import NO, YES, Content, Options
from toolkit.transport.loopback import Response, error_response

DECIMALS = 6


class _Question(msgspec.Struct):
    type: Literal["choice", "noul", "score"]
    instructions: Content
    criteria: Options | list[Content] | None = None

    @property
    def options(self) -> Options:
        if isinstance(self.criteria, list):
            return {str(level): meaning for level, meaning in enumerate(self.criteria)}
        criteria = self.criteria or {}
        return (
            {YES: criteria.get("true"), NO: criteria.get("false")}
            if self.type == "noul"
            else criteria
        )


class _Request(msgspec.Struct):
    state: Content
    questions: dict[str, _Question]


def respond(decider: Decider, method: str, path: str, body: bytes) -> Response:
    """Answer a System One request. Each question is decided on its own."""
    try:
        request = msgspec.json.decode(body, type=_Request)
    except msgspec.DecodeError as error:
        return error_response(400, f"Not a System One request: {error}")
    answers, max_input_tokens = {}, 0
    for name, question in request.questions.items():
        texts = [
            _as_lines(m) if m else label.replace("_", " ") for label, m in question.options.items()
        ]
        try:
            logits, tokens = decider.decide(
                _as_lines(request.state), _as_lines(question.instructions), texts
            )
        except (OverflowError, RuntimeError) as error:  # The input is too long, or memory ran out.
            return error_response(400, str(error))
        answers[name], max_input_tokens = _answer(question, logits), max(max_input_tokens, tokens)
    usage = {"input_tokens": max_input_tokens, "output_tokens": 0}
    reply = {"model": decider.served_as, "answers": answers, "usage": usage}
    return Response(200, msgspec.json.encode(reply))


def _as_lines(content: Any) -> str:
    """Return JSON as lines of 'key: value', which small models read better."""
    if isinstance(content, dict):
        return "\n".join(f"{key}: {_as_lines(value)}" for key, value in content.items())
    return "\n".join(map(_as_lines, content)) if isinstance(content, list) else str(content)


def _answer(question: _Question, logits: list[float]) -> Document:
    """Return a question's answer in System One's form, from the softmax of the logits."""
    weights = [math.exp(logit - max(logits)) for logit in logits]
    vector = {k: round(w / math.fsum(weights), DECIMALS) for k, w in zip(question.options, weights)}
    if question.type == "noul":
        return {"type": "noul", "noul": vector[YES]}
    choice = most_probable(vector)
    mean = round(math.fsum(level * p for level, p in enumerate(vector.values())), DECIMALS)
    outcome: Document = {"score": mean} if question.type == "score" else {"choice": choice}
    return {"type": question.type, **outcome, "confidence": vector[choice], "probabilities": vector}
