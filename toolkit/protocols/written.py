"""The answers in what an LLM wrote, whichever API carried it."""

import re

from toolkit.protocols.answers import labelled_answer, normalised_label
from toolkit.protocols.documents import AMBIGUOUS, Document, parse_object, value_at
from toolkit.protocols.own_calls import prefill_of
from toolkit.protocols.reading import Answer, Answers
from toolkit.protocols.systemone import read_answers
from toolkit.study.item import SOLE_QUESTION, Item, Question
from toolkit.study.schema import Model, Scoring

NULL = "null"
"""The label, if a question has it, of an optional field that was left empty."""

TRUNCATED = Answer("truncated", cause="the output cap was reached")
_NO_OBJECT = Answer("invalid", cause="the content is not a JSON object")
_NO_FIELD = Answer("invalid", cause="the content lacks the answer's field")
_UNEXPECTED_FIELDS = Answer("invalid", cause="the content has fields that were not asked for")
_THINK_END = re.compile(r"</think(?:ing)?>", re.IGNORECASE)
_THINK_START = re.compile(r"<think(?:ing)?>", re.IGNORECASE)
_MARKUP = re.compile(r"`+ ?json\w*|`{3,}\w*|<\|\w+\|>|</?(s|json|answer)>", re.IGNORECASE)
"""A code fence, an end-of-text token, or a tag that only frames the answer."""
_TAG = re.compile(r"<([A-Za-z_][\w-]*)>([^<>]+)(?:</\1>|\Z)")
"""Matches a tag and its text. The last may be unclosed, since its end is often a stop sequence."""


def fields_in_reply(content: str, prefill: str, scoring: Scoring) -> Document | str | None:
    """Read the reply to a user's own request as a JSON object, as tags, or else as words."""
    for text in (prefill + content, content) if prefill else (content,):
        if isinstance(parsed := _object_or_words(text, scoring), dict):
            return parsed
        after_thinking = _THINK_END.split(text)[-1]
        tags: Document = {}
        if not _THINK_START.search(after_thinking):
            for name, inner in _TAG.findall(after_thinking):
                value = inner.strip()
                tags[name] = value if tags.get(name, value) == value else AMBIGUOUS
        if tags:
            return tags
    return parsed


def written_answers(content: str, item: Item, model: Model, scoring: Scoring) -> Answers:
    """Return the answers in the text of a reply that the model finished."""
    question_count, is_users_request = len(item.questions), model.reply == "text"
    if is_users_request:
        prefill = prefill_of(parse_object(_users_request(item, model)) or {})
        parsed = fields_in_reply(content, prefill, scoring)
    else:
        parsed = _object_or_words(content, scoring)
    if isinstance(parsed, str):
        if (
            question_count > 1
            or not parsed.strip()
            or (scoring.parse == "strict" and not is_users_request)
        ):
            return (_NO_OBJECT,) * question_count
        if is_users_request:
            return (_answer_from_value(parsed.strip(), item.questions[0], scoring),)
        parsed = {item.questions[0].name: parsed}
    if parsed is None:
        return (_NO_OBJECT,) * question_count
    if is_users_request:
        return tuple(
            [
                _answer_in_field(parsed, question, item, model, scoring)
                for question in item.questions
            ]
        )
    if model.reply == "systemone":
        return read_answers(parsed, item, scoring, stated=True)
    with_vectors = model.reply == "probabilities"
    if with_vectors and not item.has_named_questions:
        parsed = {SOLE_QUESTION: parsed}
    if scoring.parse == "strict" and not parsed.keys() <= {
        question.name for question in item.questions
    }:
        return (_UNEXPECTED_FIELDS,) * question_count
    return tuple([_answer(parsed.get(q.name), q, scoring, with_vectors) for q in item.questions])


def capped_answers(content: str, item: Item, model: Model, scoring: Scoring) -> Answers:
    """Return the answers in a reply that reached its cap on output.

    They are truncated, unless the request is the user's and the label is complete. An application
    often allows just enough tokens for one.
    """
    if model.reply != "text" or ("{" in content and not content.rstrip("` \n").endswith("}")):
        return (TRUNCATED,) * len(item.questions)
    answers = zip(written_answers(content, item, model, scoring), item.questions)
    return tuple(
        [answer if _cannot_be_cut_short(answer.choice, q) else TRUNCATED for answer, q in answers]
    )


def _cannot_be_cut_short(choice: str | None, question: Question) -> bool:
    """Return whether there is a choice, and no other option begins with it."""
    others = (option.casefold() for option in question.options if option != choice)
    return choice is not None and not any(other.startswith(choice.casefold()) for other in others)


def _answer(value: object, question: Question, scoring: Scoring, with_vector: bool) -> Answer:
    if not (with_vector and isinstance(value, dict)):
        label = None if with_vector and scoring.parse == "strict" else value
        return labelled_answer(label, None, question, scoring)
    if scoring.parse == "strict" and not value.keys() <= {SOLE_QUESTION, "probabilities"}:
        return _UNEXPECTED_FIELDS
    label, vector = value.get(SOLE_QUESTION), value.get("probabilities")
    return labelled_answer(label, vector, question, scoring, stated=True)


def _users_request(item: Item, model: Model) -> str:
    return item.call_columns.get(model.request or "", "{}")


def _answer_in_field(
    fields: Document, question: Question, item: Item, model: Model, scoring: Scoring
) -> Answer:
    """Return the answer in the reply's field for this question, which `answer_field` may name."""
    paths = model.answer_field
    if model.request and not paths and len(fields) == len(item.questions) == 1:
        [paths] = fields
    path = (paths.get(question.name) if isinstance(paths, dict) else paths) or question.name
    if (value := value_at(fields, path)) is not None:
        return _answer_from_value(value, question, scoring)
    # An absent field counts as null only if the request or the reply mentions its name. Otherwise
    # the path is probably mistyped.
    reply_and_request = str([fields, model.body, model.system, model.prompt]) + _users_request(
        item, model
    )
    is_named = re.search(rf"""["']{re.escape(path.rpartition(".")[2])}["']""", reply_and_request)
    return Answer("valid", NULL) if NULL in question.options and is_named else _NO_FIELD


def _answer_from_value(value: object, question: Question, scoring: Scoring) -> Answer:
    return labelled_answer(normalised_label(value, question, scoring), None, question, scoring)


def _object_or_words(content: str, scoring: Scoring) -> Document | str | None:
    """Return the content's one JSON object, or its plain text, or None if it is ambiguous."""
    # The whole text goes first: valid JSON may hold backticks or think tags in a string.
    if (whole := parse_object(content)) is not None:
        return whole
    if scoring.parse == "strict":
        return content
    after_thinking = _THINK_END.split(content)[-1]
    if _THINK_START.search(after_thinking):
        return None  # The reasoning never ended, so anything in it is a draft.
    if "{" not in after_thinking:
        return after_thinking
    start, end = after_thinking.find("{"), after_thinking.rfind("}") + 1
    if re.search(r"[^\W_]", _MARKUP.sub("", f"{after_thinking[:start]}\n{after_thinking[end:]}")):
        # Words around an object may show that it is no answer, as "I cannot tell. For example:"
        # does.
        return None
    # Two objects don't parse as one, so no choice is made between them.
    return parse_object(after_thinking[start:end])
