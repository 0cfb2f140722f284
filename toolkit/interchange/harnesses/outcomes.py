"""Samples as outcomes. An answer is right exactly where its harness marked it so."""

import re
from collections import Counter
from collections.abc import Collection

from msgspec.structs import replace

from toolkit.errors import BadInput, counted, excerpt
from toolkit.interchange.harnesses.items import MatchedSample, asked_in
from toolkit.interchange.harnesses.records import storable
from toolkit.interchange.harnesses.sample import LoggedItem
from toolkit.interchange.options import Warn, declared_in, unknown_answers_warning
from toolkit.protocols.answers import labelled_answer, match_label
from toolkit.protocols.logprobs import with_probabilities
from toolkit.protocols.reading import Answer
from toolkit.scores.outcome import Outcome, Run
from toolkit.study.item import SOLE_QUESTION, Item, Key, Options, Question
from toolkit.study.schema import Scoring, Study

_AS_MARKED = Scoring()


def outcomes_of(
    samples: list[LoggedItem], study: Study, warn: Warn
) -> tuple[list[Item], list[Run]]:
    by_task_set: dict[str, list[LoggedItem]] = {}
    seen: dict[tuple[str, int, str, str], LoggedItem] = {}
    for sample in samples:
        by_task_set.setdefault(sample.task_set, []).append(sample)
        first = seen.setdefault((sample.model, sample.run, sample.task_set, sample.item_id), sample)
        if first is not sample:
            raise BadInput(
                f"{sample.where}: {excerpt(sample.model)} answers this item in {first.where} too. "
                "Leave one out, or import each under its own --name and use `toolkit diff`."
            )
    items: dict[Key, Item] = {}
    runs = {(model, run): Run(storable(model), run) for model, run, _, _ in seen}
    for task_set, task_samples in by_task_set.items():
        asked = asked_in(task_samples, declared_in(study, task_set, SOLE_QUESTION))
        answers = [_answer(asking, study.scoring) for asking in asked]
        _warn_of_invalid(asked, answers, warn)
        for (sample, item, _), answer in zip(asked, answers):
            items[item.key] = item
            runs[sample.model, sample.run].outcomes[item.key] = Outcome(
                answers=(answer,),
                first_right=(None,),
                cost_usd=sample.cost_usd,
                latency_s=sample.latency_s,
                input_tokens=sample.input_tokens,
            )
    return list(items.values()), sorted(runs.values(), key=lambda run: run.number)


def scoring_for(samples: list[LoggedItem], declared: Scoring | None, warn: Warn) -> Scoring:
    """Return the study's scoring, or else one that counts failed calls as their harness does."""
    failed = Counter(sample.harness for sample in samples if sample.failure == "provider_error")
    left_out = bool(failed) and all(harness.leaves_out_errors for harness in failed)
    scoring = declared or Scoring(provider_errors="left-out" if left_out else "wrong")
    for harness, count in failed.items():
        setting = "left-out" if harness.leaves_out_errors else "wrong"
        if setting != scoring.provider_errors:
            warn(
                f"{harness.name} has {counted(count, 'failed call')}, which count differently "
                f'here. For its own accuracy, give --study provider_errors = "{setting}" under '
                "[scoring]."
            )
    return scoring


def _answer(asked: MatchedSample, scoring: Scoring) -> Answer:
    sample, item, labels = asked
    [question] = item.questions
    chosen = _chosen_label(asked)
    if chosen is None or (labels[chosen] == question.gold) != sample.right:
        return Answer(sample.failure)
    vector = sample.probabilities or _probabilities_from_tokens(asked, chosen)
    vector = vector and {labels[label]: p for label, p in vector.items()}
    if question.traits.has_levels:  # Its most probable level would replace the one that was marked.
        question = replace(question, type="choice")
    answer = labelled_answer(labels[chosen], vector, question, scoring)
    if sample.reply_probability is not None and _exact_label(sample.reply, labels) == chosen:
        return replace(answer, lone_confidence=sample.reply_probability)
    return answer


def _chosen_label(asked: MatchedSample) -> str | None:
    """Return the label that the reply chose, as the sample spells it, or None if it chose none."""
    sample, item, labels = asked
    if sample.right:
        return next(
            spelling for spelling, label in labels.items() if label == item.questions[0].gold
        )
    exact = _exact_label(sample.reply, labels)
    return _sole_mention(sample.reply, labels) if exact is None and sample.searched else exact


def _exact_label(reply: str, labels: Collection[str]) -> str | None:
    options: Options = dict.fromkeys(labels)
    return match_label(reply, options, _AS_MARKED)


def _sole_mention(reply: str, labels: Collection[str]) -> str | None:
    """Return the one label that the reply mentions, or None if it has none or several.

    A single letter must match in case, since 'a' is a word too.
    """
    folded = reply.casefold()
    found = [
        label
        for label in labels
        for word, text in [(label, reply) if len(label) == 1 else (label.casefold(), folded)]
        if word in text and re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text)
    ]
    return found[0] if len(found) == 1 else None


def _probabilities_from_tokens(asked: MatchedSample, chosen: str) -> dict[str, float] | None:
    sample, item, labels = asked
    if not sample.logprobs:
        return None
    as_asked = replace(item, questions=(Question(text="", options=dict.fromkeys(labels)),))
    tokens = sample.logprobs.get("content")
    [answer] = with_probabilities((Answer("valid", chosen),), tokens, as_asked, _AS_MARKED)
    return answer.probabilities


def _warn_of_invalid(asked: list[MatchedSample], answers: list[Answer], warn: Warn) -> None:
    unknown: Counter[str] = Counter()
    marked_wrong: list[LoggedItem] = []
    for asking, answer in zip(asked, answers):
        if answer.status == "invalid" and _chosen_label(asking) is not None:
            marked_wrong.append(asking.sample)
        elif answer.status == "invalid" and not asking.sample.options:
            unknown[asking.sample.reply] += 1
    if unknown:
        warn(
            unknown_answers_warning(asked[0].sample.harness.name, asked[0].sample.task_set, unknown)
        )
    if marked_wrong:
        first, total = marked_wrong[0], len(marked_wrong)
        warn(
            f"{first.where}: {first.harness.name} marked {excerpt(first.reply, 40)!r} wrong, "
            f"though it names the gold. Such answers are invalid here: {total:,} in all."
        )
