"""An embedded model behind the System One API."""

import math
from typing import Literal

import msgspec

from toolkit.local.decider import Decider
from toolkit.protocols.answers import most_probable
from toolkit.study.item import SOLE_QUESTION, YES, YES_NO, Options
from toolkit.transport.loopback import Response, error_response

DECIMALS = 6


class _Asked(msgspec.Struct):
    type: Literal["choice", "noul"]
    instructions: str
    criteria: Options | None = None


class _Request(msgspec.Struct):
    state: str
    questions: dict[str, _Asked]


def respond(decider: Decider, method: str, path: str, body: bytes) -> Response:
    try:
        request = msgspec.json.decode(body, type=_Request)
        question = request.questions[SOLE_QUESTION]
    except (msgspec.DecodeError, KeyError) as error:
        return error_response(400, f"Not a System One request: {error}")
    options = question.criteria or YES_NO
    texts = [meaning or label.replace("_", " ") for label, meaning in options.items()]
    try:
        logits, input_tokens = decider.decide(request.state, question.instructions, texts)
    except (OverflowError, RuntimeError) as error:  # too long, or out of memory
        return error_response(400, str(error))

    weights = [math.exp(logit - max(logits)) for logit in logits]
    vector = {label: round(w / math.fsum(weights), DECIMALS) for label, w in zip(options, weights)}
    answer: dict[str, object] = {"type": question.type}
    if question.type == "noul":
        answer["noul"] = vector[YES]
    else:
        choice = most_probable(vector)
        answer |= {"choice": choice, "confidence": vector[choice], "probabilities": vector}
    reply = {
        "model": decider.served_as,
        "answers": {SOLE_QUESTION: answer},
        "usage": {"input_tokens": input_tokens, "output_tokens": 0},
    }
    return Response(200, msgspec.json.encode(reply))
