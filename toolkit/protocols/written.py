"""The answers in what an LLM wrote, whichever API carried it."""

import re

from toolkit.protocols.answers import labelled_answer, own_label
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
_UNASKED = Answer("invalid", cause="the content has fields that were not asked for")
_THINK_END = re.compile(r"</think(?:ing)?>", re.IGNORECASE)
_THINK_START = re.compile(r"<think(?:ing)?>", re.IGNORECASE)
_MARKUP = re.compile(r"`+ ?json\w*|`{3,}\w*|<\|\w+\|>|</?(s|json|answer)>", re.IGNORECASE)
"""A code fence, an end-of-text token, or a tag that only frames the answer."""
_TAG = re.compile(r"<([A-Za-z_][\w-]*)>([^<>]+)(?:</\1>|\Z)")
"""The last one may be open, since its end is often the request's stop sequence."""


def own_fields(content: str, prefill: str, scoring: Scoring) -> Document | str | None:
    """Read the reply to a user's own request as a JSON object, as tags, or else as words."""
    for text in (prefill + content, content) if prefill else (content,):
        if isinstance(given := _object_or_words(text, scoring), dict):
            return given
        final = _THINK_END.split(text)[-1]
        tags: Document = {}
        for name, inner in () if _THINK_START.search(final) else _TAG.findall(final):
            tags[name] = value if tags.get(name, value := inner.strip()) == value else AMBIGUOUS
        if tags:
            return tags
    return given


def written_answers(content: str, item: Item, model: Model, scoring: Scoring) -> Answers:
    each, own = len(item.questions), model.reply == "text"
    if own:
        prefill = prefill_of(parse_object(_own_request(item, model)) or {})
        given = own_fields(content, prefill, scoring)
    else:
        given = _object_or_words(content, scoring)
    if isinstance(given, str):
        if each > 1 or not given.strip() or (scoring.parse == "strict" and not own):
            return (_NO_OBJECT,) * each
        if own:
            return (_own_answer(given.strip(), item.questions[0], scoring),)
        given = {item.questions[0].name: given}
    if given is None:
        return (_NO_OBJECT,) * each
    if own:
        return tuple([_in_its_field(given, one, item, model, scoring) for one in item.questions])
    if model.reply == "systemone":
        return read_answers(given, item, scoring, stated=True)
    with_vectors = model.reply == "probabilities"
    if with_vectors and not item.has_named_questions:
        given = {SOLE_QUESTION: given}
    if scoring.parse == "strict" and not given.keys() <= {one.name for one in item.questions}:
        return (_UNASKED,) * each
    return tuple([_answer(given.get(q.name), q, scoring, with_vectors) for q in item.questions])


def capped_answers(content: str, item: Item, model: Model, scoring: Scoring) -> Answers:
    """Of a reply that reached its cap. A call of the user's own often leaves just enough room."""
    if model.reply != "text" or ("{" in content and not content.rstrip("` \n").endswith("}")):
        return (TRUNCATED,) * len(item.questions)
    answers = zip(written_answers(content, item, model, scoring), item.questions)
    return tuple([one if _is_whole(one.choice, q) else TRUNCATED for one, q in answers])


def _is_whole(choice: str | None, question: Question) -> bool:
    longer = (option.casefold() for option in question.options if option != choice)
    return choice is not None and not any(one.startswith(choice.casefold()) for one in longer)


def _answer(given: object, question: Question, scoring: Scoring, with_vector: bool) -> Answer:
    if not (with_vector and isinstance(given, dict)):
        label = None if with_vector and scoring.parse == "strict" else given
        return labelled_answer(label, None, question, scoring)
    if scoring.parse == "strict" and not given.keys() <= {SOLE_QUESTION, "probabilities"}:
        return _UNASKED
    label, vector = given.get(SOLE_QUESTION), given.get("probabilities")
    return labelled_answer(label, vector, question, scoring, stated=True)


def _own_request(item: Item, model: Model) -> str:
    return item.call_columns.get(model.request or "", "{}")


def _in_its_field(
    given: Document, question: Question, item: Item, model: Model, scoring: Scoring
) -> Answer:
    paths = model.answer_field
    if model.request and not paths and len(given) == len(item.questions) == 1:
        [paths] = given
    path = (paths.get(question.name) if isinstance(paths, dict) else paths) or question.name
    if (value := value_at(given, path)) is not None:
        return _own_answer(value, question, scoring)
    # An optional field may be left out, but a mistyped one is named nowhere.
    known = str([given, model.body, model.system, model.prompt]) + _own_request(item, model)
    is_named = re.search(rf"""["']{re.escape(path.rpartition(".")[2])}["']""", known)
    return Answer("valid", NULL) if NULL in question.options and is_named else _NO_FIELD


def _own_answer(value: object, question: Question, scoring: Scoring) -> Answer:
    return labelled_answer(own_label(value, question, scoring), None, question, scoring)


def _object_or_words(content: str, scoring: Scoring) -> Document | str | None:
    # The whole text goes first: valid JSON may hold backticks or think tags in a string.
    if (whole := parse_object(content)) is not None:
        return whole
    if scoring.parse == "strict":
        return content
    final = _THINK_END.split(content)[-1]
    if _THINK_START.search(final):
        return None  # The reasoning never ended, so anything in it is a draft.
    if "{" not in final:
        return final
    start, end = final.find("{"), final.rfind("}") + 1
    if re.search(r"[^\W_]", _MARKUP.sub("", f"{final[:start]}\n{final[end:]}")):
        return None  # Words around an object may disown it, as "I cannot tell. For example:" does.
    # Two objects don't parse as one, so no choice is made between them.
    return parse_object(final[start:end])
