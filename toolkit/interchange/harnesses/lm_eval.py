"""The samples of one lm-eval task, which `--log_samples` writes."""

import json
import math
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from msgspec import Meta, Struct

from toolkit.errors import BadInput, excerpt
from toolkit.interchange.harnesses.records import WRITE_AGAIN, LocatedValue, json_values, typed
from toolkit.interchange.harnesses.sample import Harness, LoggedItem, letter, not_a_choice_error
from toolkit.interchange.options import Warn
from toolkit.protocols.documents import Document, child
from toolkit.textfile import read_text, readable

LM_EVAL = Harness("lm-eval", leaves_out_errors=False)
_FILE_NAME = re.compile(r"samples_(?P<task>.+)_(?P<time>\d{4}-\d\d-\d\dT[\d.-]+)")


class _Logged(Struct):
    doc_id: int
    doc: Document
    target: Any
    filtered_resps: Annotated[list[Any], Meta(min_length=1)]
    arguments: dict[str, Document] | list[list[Any]] = {}
    filter: str = "none"
    acc: Any = None
    acc_norm: Any = None
    exact_match: Any = None

    @property
    def requests(self) -> list[list[Any]]:
        """The requests, each a prompt and then a continuation or the settings to generate one."""
        arguments = self.arguments
        return (
            [list(request.values()) for request in arguments.values()]
            if isinstance(arguments, dict)
            else arguments
        )


class _Origin(NamedTuple):
    model: str
    task: str
    config: Document


def is_sample(value: Document) -> bool:
    return {"doc_id", "filtered_resps"} <= value.keys()


def is_summary(value: Document) -> bool:
    return {"results", "configs"} <= value.keys()


def read_samples(path: Path, records: Iterable[LocatedValue], warn: Warn) -> list[LoggedItem]:
    rows = [
        (location, typed(record, _Logged, f"{path}, {location}")) for location, record in records
    ]
    origin = _origin(path, warn)
    several_filters = len({logged.filter for _, logged in rows}) > 1
    samples, ranked = [], []
    for location, logged in rows:
        sample = LoggedItem(
            harness=LM_EVAL,
            file=str(path),
            location=location,
            model=f"{origin.model} ({logged.filter})" if several_filters else origin.model,
            task_set=origin.task,
            item_id=str(logged.doc_id),
            text=_prompt(logged),
            identity=json.dumps(logged.doc, sort_keys=True),
            gold=str(logged.target),
            reply="",
            right=False,
        )
        if _is_likelihood(logged.filtered_resps[0]):
            _add_ranking(sample, logged, origin.config)
            ranked.append((sample, logged))
        else:
            _add_generation(sample, logged, origin.config)
        if (
            re.fullmatch(r"(?s)\[.*,.*\]", sample.gold)
            and sample.gold not in sample.options.values()
        ):
            raise not_a_choice_error(sample.where, "it has several targets")
        samples.append(sample)
    if ranked:
        _settle_golds(ranked)
    if any(
        logged.acc != logged.acc_norm and None not in (logged.acc, logged.acc_norm)
        for _, logged in rows
    ):
        warn(f"{path}: accuracy here is lm-eval's acc, and not its acc_norm.")
    return samples


def _origin(path: Path, warn: Warn) -> _Origin:
    """Return the model and the task, which the samples themselves do not name.

    The task is in the file's name. The model is in the results file, or else in the folder's name.
    """
    named = _FILE_NAME.fullmatch(path.stem)
    task = readable(named["task"] if named else path.stem)
    if named and (beside := path.with_name(f"results_{named['time']}.json")).is_file():
        _, summary = next(json_values(read_text(beside), beside), ("", {}))
        summary = typed(summary, Document, beside)
        if model := summary.get("model_name"):
            config = child(child(summary, "configs"), task)
            return _Origin(str(model).strip("./\\") or str(model), task, config)
    model = readable(path.absolute().parent.name) or "model"
    warn(
        f"{path}: no results file beside it names the model, so it is called {model!r}, after its "
        "folder."
    )
    return _Origin(model, task, {})


def _prompt(logged: _Logged) -> str:
    if (prompt := next(iter(next(iter(logged.requests), ())), None)) is not None:
        # For a chat API, it is a list that holds the messages as JSON.
        return "\n".join(map(str, prompt)) if isinstance(prompt, list) else str(prompt)
    fields = (value for value in logged.doc.values() if value != logged.target)
    return "\n\n".join(value for value in fields if isinstance(value, str))


def _is_likelihood(response: object) -> bool:
    """Return whether the response is a log-likelihood paired with its greedy-decoding flag."""
    return (
        isinstance(response, list) and len(response) == 2 and str(response[1]) in ("True", "False")
    )


def _mark(value: object, sample: LoggedItem) -> bool:
    if value not in (0, 1):
        raise not_a_choice_error(sample.where, "no exact_match or acc marks it right or wrong")
    return bool(value)


def _add_generation(sample: LoggedItem, logged: _Logged, config: Document) -> None:
    sample.right = _mark(logged.acc if logged.exact_match is None else logged.exact_match, sample)
    reply = logged.filtered_resps[0]
    sample.reply = str(reply[0] if isinstance(reply, list) and len(reply) == 1 else reply)
    if isinstance(choices := config.get("doc_to_choice"), list):  # Then the target is an index.
        by_index = {str(index): str(choice) for index, choice in enumerate(choices)}
        sample.options = {choice: choice for choice in by_index.values()}
        sample.gold = by_index.get(sample.gold, sample.gold)


def _add_ranking(sample: LoggedItem, logged: _Logged, config: Document) -> None:
    try:
        pairs = zip(logged.requests, logged.filtered_resps, strict=True)
        asked = [
            (str(prompt), str(end), float(likelihood))
            for (prompt, end, *_), (likelihood, _) in pairs
        ]
    except (TypeError, ValueError):
        raise BadInput(
            f"{sample.where}: its arguments don't match its responses. {WRITE_AGAIN}"
        ) from None
    # For mutual information, each option is scored once more with no prompt.
    prompts, ends, likelihoods = zip(*([request for request in asked if request[0]] or asked))
    if len(ends) < 2:
        raise not_a_choice_error(sample.where, "it scores the likelihood of a single text")
    texts = [end.removeprefix(str(config.get("target_delimiter", " "))) for end in ends]
    scores = list(likelihoods)
    if logged.acc is None and logged.acc_norm is not None:
        scores = [likelihood / max(len(text), 1) for likelihood, text in zip(likelihoods, texts)]
    if len(set(prompts)) > 1:  # As in WinoGrande: one ending, and a choice of what comes before.
        sample.text, texts = texts[0], list(prompts)
    sample.options = {letter(index): text for index, text in enumerate(texts)}
    sample.reply = letter(scores.index(max(scores)))
    if math.isfinite(best := max(likelihoods)):
        weights = [math.exp(likelihood - best) for likelihood in likelihoods]
        shares = (float(f"{weight / math.fsum(weights):.6g}") for weight in weights)
        sample.probabilities = dict(zip(sample.options, shares))


def _settle_golds(ranked: list[tuple[LoggedItem, _Logged]]) -> None:
    """Set each sample's gold, reading all targets as indexes or all as texts.

    A target of 2 could be either, so the reading that fits lm-eval's own marks is taken.
    """
    readings = [[_gold(*pair, index_first=first) for pair in ranked] for first in (True, False)]
    misfits = [
        [sample for (sample, logged), gold in zip(ranked, golds) if not _fits(sample, logged, gold)]
        for golds in readings
    ]
    fitting = [golds for golds, wrong in zip(readings, misfits) if not wrong]
    if not fitting:
        first = min(misfits, key=len)[0]
        raise not_a_choice_error(
            first.where,
            f"its mark does not follow from its likeliest option and {excerpt(first.gold)!r}",
        )
    for (sample, _), gold, other in zip(ranked, fitting[0], fitting[-1]):
        if gold != other:
            raise BadInput(
                f"{sample.where}: the target {excerpt(sample.gold)} may be an index or an option's "
                "text, and the marks fit both. Run more samples."
            )
        sample.gold, sample.right = gold or "", gold == sample.reply


def _gold(sample: LoggedItem, logged: _Logged, *, index_first: bool) -> str | None:
    if sample.text.strip() == sample.gold.strip() and len(sample.options) == 2:
        # The target is the shared ending, so only the mark shows which opening is right.
        fitting = [label for label in sample.options if _fits(sample, logged, label)]
        return fitting[0] if len(fitting) == 1 else None
    by_index = {str(index): label for index, label in enumerate(sample.options)}
    by_text = {text.strip(): label for label, text in reversed(sample.options.items())}
    return (by_text | by_index if index_first else by_text).get(sample.gold.strip())


def _fits(sample: LoggedItem, logged: _Logged, gold: str | None) -> bool:
    """Return whether lm-eval's mark is what this gold would give."""
    mark = logged.acc_norm if logged.acc is None else logged.acc
    return gold is not None and (mark is None or _mark(mark, sample) == (gold == sample.reply))
