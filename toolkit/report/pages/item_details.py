"""What the Items page shows of one item: its text, its questions, each answer and each exchange."""

import msgspec

from toolkit.cassette.blobs import Pieces
from toolkit.cassette.exchange import Exchange
from toolkit.cassette.folder import Folder
from toolkit.protocols.reading import Answer
from toolkit.protocols.wire import read_reply
from toolkit.report.view import View
from toolkit.study.item import Content, Item, Key, Question, as_text
from toolkit.study.schema import Model
from toolkit.study.tags import as_record, bare_state, tag_of


class _Outcome(msgspec.Struct, gc=False, array_like=True):
    model: str
    run: int
    rotation: int
    answers: tuple[Answer, ...]
    cost_usd: float | None
    latency_s: float | None


class _Attempt(msgspec.Struct, gc=False, array_like=True):
    model: str
    run: int
    rotation: int
    attempt: int
    started: str
    status: str | int | None
    request: int
    """Its index in `requests`."""
    reply: str
    voided: str | None
    flaw: tuple[str, str] | None
    """The status and cause of an attempt that was not final. A final one's are in its outcome."""


class _Question(msgspec.Struct, gc=False):
    name: str | None
    text: str
    options: list[tuple[str | None, str | None]]
    gold: str | None


class Detail(msgspec.Struct, gc=False):
    questions: list[_Question]
    text: str = ""
    is_json: bool = False
    task: list[str] = []
    """The pieces of a padded text that are no padding, in order. Empty if they are unknown."""
    extra: list[tuple[str, str]] = []
    outcomes: list[_Outcome] = []
    attempts: list[_Attempt] = []
    requests: list[tuple[str, ...]] = []
    """Each as the pieces around the item's text, which the page puts back."""


def item_details(view: View) -> dict[Key, Detail]:
    """Return what the page shows of each item, with every run's outcomes and attempts."""
    grid = view.replayed.grid
    items = {item.key: item for item in grid.items}
    details = {key: _detail(view, item, items.get(Key(*key[:2]))) for key, item in items.items()}
    for run in grid.runs:
        for key, outcome in run.outcomes.items():
            unrotated = key.unrotated
            answers = outcome.answers
            if key.task_set in view.privacy.per_item_option_sets:
                answers = _with_labels_filtered(view, items[unrotated], answers)
            details[unrotated].outcomes.append(
                _Outcome(
                    run.model,
                    run.number,
                    key.rotation,
                    answers,
                    outcome.cost_usd,
                    outcome.latency_s,
                )
            )
    if not view.private:
        _add_attempts(view.replayed.folder, details)
    return details


def _name(item: Item, question: Question) -> str | None:
    return question.name if len(item.questions) > 1 else None


def _label(view: View, item: Item, question: Question, label: str | None) -> str | None:
    return view.privacy.label((item.task_set, _name(item, question), item.id), label)


def _with_labels_filtered(
    view: View, item: Item, answers: tuple[Answer, ...]
) -> tuple[Answer, ...]:
    """Replace the labels that are an item's own, which a private site may not show."""
    return tuple(
        Answer(
            answer.status,
            _label(view, item, question, answer.choice),
            {
                _label(view, item, question, label) or "": probability
                for label, probability in (answer.probabilities or {}).items()
            },
            answer.cause,
            answer.lone_confidence,
        )
        for question, answer in zip(item.questions, answers)
    )


def _detail(view: View, item: Item, unpadded: Item | None) -> Detail:
    questions = [_question(view, item, question) for question in item.questions]
    if view.private:
        return Detail(questions)
    task = _task_pieces(item, unpadded) if item.padding else []
    return Detail(questions, item.state.text, item.state.is_json, task, _facts(item))


def _task_pieces(item: Item, unpadded: Item | None) -> list[str]:
    """Return a file's tagged row, or the lines that a generated item has without padding."""
    if tag := tag_of(item.questions[0].text):
        fields = zip(item.state.strings, bare_state(item).strings)
        return [as_record(tag, bare) for padded, bare in fields if padded != bare]
    return [line for line in unpadded.state.text.split("\n") if line] if unpadded else []


def _facts(item: Item) -> list[tuple[str, str]]:
    """Return the item's other columns, and its ratings without the raters' names."""
    facts = list(item.extra.items())
    for question in (question for question in item.questions if question.ratings):
        name = f"ratings of {question.name}" if item.has_named_questions else "ratings"
        facts.append((name, ", ".join(question.ratings.values())))
    if item.swapped:
        facts.append(("rotation 1", "the pair swapped, with its answer relabelled to this order"))
    return facts


def _question(view: View, item: Item, question: Question) -> _Question:
    def words(content: Content | None) -> str:
        return "" if view.private or content is None else as_text(content)

    options = [
        (_label(view, item, question, label), words(meaning) or None)
        for label, meaning in question.options.items()
    ]
    gold = _label(view, item, question, question.any_gold)
    return _Question(_name(item, question), words(question.text), options, gold)


def _add_attempts(folder: Folder, details: dict[Key, Detail]) -> None:
    escaped = {
        key: msgspec.json.encode(detail.text)[1:-1].decode() for key, detail in details.items()
    }
    requests: dict[Key, dict[tuple[str, ...], int]] = {key: {} for key in details}
    for model, run, cassette in folder.cassettes():
        for sent in cassette.exchanges:
            key = sent.key.unrotated
            if detail := details.get(key):
                request, numbers = _around(escaped[key], sent.request, folder), requests[key]
                attempt = _Attempt(
                    model.name,
                    run,
                    sent.rotation,
                    sent.attempt,
                    sent.started,
                    sent.error or sent.status,
                    numbers.setdefault(request, len(numbers)),
                    sent.reply,
                    cassette.voided.get(sent.number),
                    None if sent.final else _flaw(folder, model, sent),
                )
                detail.attempts.append(attempt)
    for key, detail in details.items():
        detail.requests = list(requests[key])


def _around(text: str, request: Pieces, folder: Folder) -> tuple[str, ...]:
    """Return the pieces of a request that stand around an item's text."""
    whole = request if isinstance(request, str) else folder.blobs.join(request).decode()
    return tuple(whole.split(text))


def _flaw(folder: Folder, model: Model, sent: Exchange) -> tuple[str, str] | None:
    item = folder.asked.get(sent.key)
    flaw = item and read_reply(sent, item, model, folder.study.scoring).flaw
    return (flaw.status, flaw.cause) if flaw else None
