"""The log of one Inspect task, in JSON or as a .eval file."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct

from toolkit.errors import BadInput, excerpt, listed
from toolkit.interchange.harnesses.records import LocatedValue, typed
from toolkit.interchange.harnesses.sample import (
    Harness,
    LoggedItem,
    failure_after,
    letter,
    not_a_choice_error,
)
from toolkit.interchange.options import Warn
from toolkit.protocols.documents import Document, amount, child, text_in_parts

INSPECT = Harness("Inspect", leaves_out_errors=True)
_MARKS = {"C": True, "I": False, "N": False, 1: True, 0: False}


class _Eval(Struct):
    task: str
    model: str


class _Scorer(Struct):
    name: str
    metrics: Document = {}


class _Results(Struct):
    scores: list[_Scorer] = []
    headline: Document | None = None


class _Header(Struct):
    eval: _Eval
    status: str = "started"
    results: _Results | None = None


class _Message(Struct):
    content: Any = ""
    source: str | None = None


class _Completion(Struct):
    message: _Message
    stop_reason: str | None = None
    logprobs: Document | None = None


class _Usage(Struct):
    input_tokens: int = 0
    input_tokens_cache_read: int | None = None
    input_tokens_cache_write: int | None = None
    total_cost: float | None = None

    @property
    def all_input_tokens(self) -> int:
        cached = (self.input_tokens_cache_read or 0) + (self.input_tokens_cache_write or 0)
        return self.input_tokens + cached


class _Output(Struct):
    choices: list[_Completion] = []
    usage: _Usage | None = None
    time: float | None = None


class _Score(Struct):
    value: Any
    answer: str | None = None
    explanation: str | None = None


class _Logged(Struct):
    id: str | int
    epoch: Annotated[int, Meta(ge=1)]
    input: str | list[_Message]
    target: str | list[str]
    choices: list[str] | None = None
    messages: list[_Message] = []
    output: _Output | None = None
    scores: dict[str, _Score] | None = None
    error: Any = None
    attachments: dict[str, str] = {}


def is_log(value: Document) -> bool:
    return {"task", "model"} <= child(value, "eval").keys()


def read_log(
    path: Path, header: object, records: Iterable[LocatedValue], warn: Warn
) -> list[LoggedItem]:
    log = typed(header, _Header, path)
    if log.status != "success":
        raise BadInput(
            f"{path}: the log's status is {excerpt(log.status)!r}, so it is unfinished. Finish it "
            "with `inspect eval-retry`."
        )
    scorer = _scorer(log.results or _Results(), path, warn)
    samples = [
        _sample(typed(record, _Logged, f"{path}, {location}"), log.eval, scorer.name, path)
        for location, record in records
    ]
    if not samples:
        raise BadInput(f"{path}: the log has no samples. Run it without --no-log-samples.")
    stated, marked = amount(child(scorer.metrics, "accuracy").get("value")), _accuracy(samples)
    if stated is not None and marked is not None and abs(stated - marked) > 1e-6:
        warn(
            f"{path}: Inspect reports an accuracy of {stated:.1%}, but the marks of its samples "
            f"give {marked:.1%}. The marks are imported, with each epoch as a run."
        )
    return samples


def _scorer(results: _Results, path: Path, warn: Warn) -> _Scorer:
    """Return the scorer that Inspect shows first, and warn of any others."""
    if not results.scores:
        raise BadInput(f"{path}: the log has no scores. Add them with `inspect score`.")
    headline = (results.headline or {}).get("score")
    scorer = next((other for other in results.scores if other.name == headline), results.scores[0])
    if others := sorted(
        {excerpt(other.name) for other in results.scores if other.name != scorer.name}
    ):
        warn(f"{path}: the scorer {excerpt(scorer.name)} is used, and not {listed(others)}.")
    return scorer


def _accuracy(samples: list[LoggedItem]) -> float | None:
    """Return Inspect's default accuracy: the mean over items of each one's mean over epochs."""
    marks: dict[str, list[bool]] = {}
    for sample in (sample for sample in samples if sample.failure != "provider_error"):
        marks.setdefault(sample.item_id, []).append(sample.right)
    means = [sum(epochs) / len(epochs) for epochs in marks.values()]
    return math.fsum(means) / len(means) if means else None


def _sample(logged: _Logged, spec: _Eval, scorer: str, path: Path) -> LoggedItem:
    location = f"sample {excerpt(str(logged.id))}"
    where, text = f"{path}, {location}", _input(logged)
    options, gold = _options_and_gold(logged, where)
    sample = LoggedItem(
        harness=INSPECT,
        file=str(path),
        location=location,
        model=spec.model,
        run=logged.epoch,
        task_set=spec.task.rpartition("/")[2],
        item_id=str(logged.id),
        text=text,
        identity=text,
        options=options,
        gold=gold,
        reply="",
        right=False,
        searched=scorer in ("includes", "match"),
        failure="provider_error",
    )
    if score := (logged.scores or {}).get(scorer):
        _add_reply(sample, score, logged)
    elif not logged.error:
        raise not_a_choice_error(where, f"it has no mark of its own from {excerpt(scorer)}")
    return sample


def _input(logged: _Logged) -> str:
    prompt = logged.input
    texts = (
        [prompt]
        if isinstance(prompt, str)
        else [text_in_parts(message.content) for message in prompt]
    )
    return "\n\n".join(logged.attachments.get(t.removeprefix("attachment://"), t) for t in texts)


def _options_and_gold(logged: _Logged, where: str) -> tuple[dict[str, str], str]:
    targets = [logged.target] if isinstance(logged.target, str) else logged.target
    if len(targets) != 1 or not (target := targets[0].strip()):
        raise not_a_choice_error(
            where, "it has several targets" if targets[1:] else "it has no target"
        )
    lettered = {letter(index): text for index, text in enumerate(logged.choices or ())}
    if not lettered:
        return {}, target
    if target.upper() in lettered:
        return lettered, target.upper()
    if target in lettered.values():
        return {text: text for text in lettered.values()}, target
    raise not_a_choice_error(where, f"its target {excerpt(target)!r} is not one of its choices")


def _add_reply(sample: LoggedItem, score: _Score, logged: _Logged) -> None:
    if isinstance(score.value, dict | list) or score.value not in _MARKS:
        raise not_a_choice_error(
            sample.where, f"its mark is {excerpt(str(score.value))}, and not right or wrong"
        )
    output = logged.output or _Output()
    reply = output.choices[0] if output.choices else _Completion(_Message())
    sample.right = _MARKS[score.value]
    sample.reply = score.answer or text_in_parts(reply.message.content)
    if sample.options and score.answer == "":  # Inspect found no letter in the reply.
        sample.reply = ""
    sample.failure = failure_after(reply.stop_reason)
    # After a shuffle in the solver, the tokens' letters are not those of the log's choices.
    if not (score.explanation or "").startswith("Choices were shuffled"):
        sample.logprobs = reply.logprobs
    # The output is the last call's, which is not the whole cost of a conversation.
    if sum(message.source == "generate" for message in logged.messages) <= 1:
        sample.latency_s = amount(output.time)
        if output.usage:
            sample.cost_usd = amount(output.usage.total_cost)
            sample.input_tokens = output.usage.all_input_tokens or None
