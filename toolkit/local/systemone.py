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


class _Asked(msgspec.Struct):
    type: Literal["choice", "noul", "score"]
    instructions: Content
    criteria: Options | list[Content] | None = None

    @property
    def options(self) -> Options:
        if isinstance(self.criteria, list):
            return {str(level): meaning for level, meaning in enumerate(self.criteria)}
        given = self.criteria or {}
        return {YES: given.get("true"), NO: given.get("false")} if self.type == "noul" else given


class _Request(msgspec.Struct):
    state: Content
    questions: dict[str, _Asked]


def respond(decider: Decider, method: str, path: str, body: bytes) -> Response:
    """Each question is decided on its own."""
    try:
        request = msgspec.json.decode(body, type=_Request)
    except msgspec.DecodeError as error:
        return error_response(400, f"Not a System One request: {error}")
    answers, most_tokens = {}, 0
    for name, asked in request.questions.items():
        texts = [_words(m) if m else label.replace("_", " ") for label, m in asked.options.items()]
        try:
            logits, tokens = decider.decide(
                _words(request.state), _words(asked.instructions), texts
            )
        except (OverflowError, RuntimeError) as error:  # too long, or out of memory
            return error_response(400, str(error))
        answers[name], most_tokens = _answer(asked, logits), max(most_tokens, tokens)
    usage = {"input_tokens": most_tokens, "output_tokens": 0}
    reply = {"model": decider.served_as, "answers": answers, "usage": usage}
    return Response(200, msgspec.json.encode(reply))


def _words(content: Any) -> str:
    """JSON as lines of 'key: value', which small models read better."""
    if isinstance(content, dict):
        return "\n".join(f"{key}: {_words(value)}" for key, value in content.items())
    return "\n".join(map(_words, content)) if isinstance(content, list) else str(content)


def _answer(asked: _Asked, logits: list[float]) -> Document:
    weights = [math.exp(logit - max(logits)) for logit in logits]
    vector = {k: round(w / math.fsum(weights), DECIMALS) for k, w in zip(asked.options, weights)}
    if asked.type == "noul":
        return {"type": "noul", "noul": vector[YES]}
    choice = most_probable(vector)
    mean = round(math.fsum(level * p for level, p in enumerate(vector.values())), DECIMALS)
    given: Document = {"score": mean} if asked.type == "score" else {"choice": choice}
    return {"type": asked.type, **given, "confidence": vector[choice], "probabilities": vector}
