"""The item explorer: an index, the texts to search, and bundles of items that load when opened.

The data are scripts, not JSON, so that a site opened from disk can load them too.
"""

import zlib
from base64 import b64encode
from collections.abc import Collection, Iterator
from itertools import product

import msgspec

from toolkit.cassette.exchange import Exchange
from toolkit.errors import excerpt
from toolkit.masking.masks import MASK
from toolkit.report.view import View
from toolkit.scores.grid import WHOLE, Entry, Sheet
from toolkit.scores.scopes import pools
from toolkit.stats.calibration import CONFIDENT
from toolkit.stats.summaries import Flags
from toolkit.study.item import Content, Item, Key, as_text, strings_in
from toolkit.study.tuning import held_out_items

PREVIEW_CHARS = 80
BUNDLE_BYTES = 600_000
_CODES = {"invalid": "i", "refused": "f", "truncated": "t", "too_long": "l", "provider_error": "p"}


class _ShownAnswer(msgspec.Struct, gc=False):
    model: str
    run: int
    rotation: int
    status: str
    choice: str | None
    probabilities: list[tuple[str | None, float]]
    cost: float | None
    latency: float | None


class _ShownAttempt(msgspec.Struct, gc=False):
    model: str
    run: int
    rotation: int
    attempt: int
    started: str
    status: str | int | None
    reply: str
    request: int
    voided: str | None


class _ShownQuestion(msgspec.Struct):
    name: str | None
    text: str
    options: list[tuple[str | None, str | None]]
    gold: str | None
    answers: list[_ShownAnswer] = []


class _Detail(msgspec.Struct):
    questions: list[_ShownQuestion]
    tokens: int | None
    text: str = ""
    extra: list[tuple[str, str]] = []
    attempts: list[_ShownAttempt] = []
    requests: list[list[str]] = []
    """Each as the pieces around the item's text, which the page puts back."""


def data_files(view: View, keys: Collection[str]) -> dict[str, bytes]:
    """`keys` are to be masked, which can't be done once the data are compressed."""
    encode, details = msgspec.json.encode, _details(view)
    bundles: dict[int, list[bytes]] = {}
    size = BUNDLE_BYTES
    for row, entry in enumerate(view.replayed.grid.entries):
        if entry.name is None:
            if size >= BUNDLE_BYTES:
                bundle, size = bundles.setdefault(row, []), 0
            bundle.append(b'"%d":%s' % (row, encode(details.pop(entry.key))))
            size += len(bundle[-1])
    data = {"index": encode(_index(view) | {"bundles": list(bundles)})}
    data["texts"] = encode({} if view.private else _texts(view))
    data |= {str(row): b"{%s}" % b",".join(own) for row, own in bundles.items()}
    for name, key in product(data, keys):
        data[name] = data[name].replace(key.encode(), MASK.encode())
    return {
        f"items/{name}.js": b'toolkitLoaded("%s","%s")\n'
        % (name.encode(), b64encode(zlib.compress(text, 4)))
        for name, text in data.items()
    }


def _texts(view: View) -> dict[str, dict[str, str]]:
    """By task set and id: each item at its shortest, with whatever else is its own."""
    texts: dict[str, dict[str, str]] = {}
    grid = view.replayed.grid
    for task_set, levels in grid.levels.items():
        items = [entry.item for entry in grid.at(levels[min(levels)])]
        asked = [
            [*strings_in([[q.text, list(q.options), q.options] for q in i.questions])]
            for i in items
        ]
        common = set(asked[0]).intersection(*asked) if len(items) > 1 else set()
        texts[task_set] = {
            item.id: " ".join(
                [*strings_in(item.state.content), *(w for w in own if w not in common)]
            )
            for item, own in zip(items, asked)
        }
    return texts


def _index(view: View) -> dict[str, object]:
    grid = view.replayed.grid
    held_out = set() if view.private else held_out_items(grid.items, grid.study)
    previews: dict[tuple[str, str], str] = {}
    for entry in grid.entries:  # The shortest padding comes first, and shows the task best.
        previews.setdefault(entry.key[:2], "" if view.private else _preview(entry))
    return {
        "scoredFailures": "".join(
            code for status, code in _CODES.items() if status not in view.study.scoring.left_out
        ),
        "levels": [[name, list(levels)] for name, levels in grid.levels.items()],
        "pools": list(pools(grid).items()),
        "heldOut": [row for row, entry in enumerate(grid.entries) if entry.key[:2] in held_out],
        "items": [
            [*e.key[:3], _shown(view, e, e.question.gold), previews[e.key[:2]], e.name]
            + ([e.key.position] if e.key.position else [])
            for e in grid.entries
        ],
        "runs": [
            {
                "model": sheet.model,
                "run": sheet.run.number,
                "choices": [_shown(view, *pair) for pair in zip(grid.entries, sheet.choices)],
                "codes": "".join(_codes(sheet, grid.labelled)),
                "confidence": sheet.confidence.round(4).tolist(),
            }
            for sheet in grid.sheets
        ],
    }


def _shown(view: View, entry: Entry, label: str | None) -> str | None:
    return view.cover.label((entry.key.task_set, entry.name, entry.key.item), label)


def _preview(entry: Entry) -> str:
    state = entry.item.state
    buried = "\n" in state.text and state.tokens
    opening = max(strings_in(state.content), key=len, default=state.text)
    return excerpt((buried and as_text(entry.question.text)) or opening, PREVIEW_CHARS)


def _codes(sheet: Sheet, labelled: Flags) -> Iterator[str]:
    """A letter an item: r right, w wrong, capitals when confident, or the kind of failure.

    With no label for accuracy, an answer is u, and a failure is in capitals.
    """
    confident = (sheet.confidence >= CONFIDENT).tolist()
    for status, right, sure, known in zip(
        sheet.status.tolist(), sheet.correct.tolist(), confident, labelled.tolist()
    ):
        if status != "valid":
            yield _CODES.get(status, "-") if known else _CODES.get(status, "-").upper()
        else:
            yield ("rR" if right else "wW")[sure] if known else "u"


def _details(view: View) -> dict[Key, _Detail]:
    grid, folder = view.replayed.grid, view.replayed.folder
    entries: dict[Key, list[Entry]] = {}
    for entry in (entry for entry in grid.entries if entry.place != WHOLE):
        entries.setdefault(entry.key, []).append(entry)
    details = {key: _detail(view, asked) for key, asked in entries.items()}
    for run in grid.runs:
        for key, outcome in sorted(run.outcomes.items()):
            item = key._replace(rotation=0)
            for entry, shown, answer in zip(
                entries[item], details[item].questions, outcome.answers
            ):
                vector = answer.probabilities or {}
                given = _ShownAnswer(
                    run.model,
                    run.number,
                    key.rotation,
                    answer.status,
                    _shown(view, entry, answer.choice),
                    [(_shown(view, entry, label), p) for label, p in vector.items()],
                    outcome.cost_usd,
                    outcome.latency_s,
                )
                shown.answers.append(given)
    for model, number, cassette in () if view.private else folder.cassettes():
        for exchange in cassette.exchanges:
            if detail := details.get(exchange.key._replace(rotation=0)):
                request = _request_number(detail, folder.blobs.join(exchange.request))
                voided = cassette.voided.get(exchange.number)
                detail.attempts.append(_attempt(model.name, number, exchange, request, voided))
    return details


def _detail(view: View, entries: list[Entry]) -> _Detail:
    item, questions = entries[0].item, [_question(view, entry) for entry in entries]
    if view.private:
        return _Detail(questions, item.state.tokens)
    return _Detail(questions, item.state.tokens, item.state.text, _facts(item))


def _facts(item: Item) -> list[tuple[str, str]]:
    """Return the item's other columns, and its ratings without the raters' names."""
    facts = list(item.extra.items())
    for question in (question for question in item.questions if question.ratings):
        name = f"ratings of {question.name}" if item.has_named_questions else "ratings"
        facts.append((name, ", ".join(question.ratings.values())))
    if item.swapped:
        facts.append(("rotation 1", "the pair swapped, with its answer relabelled to this order"))
    return facts


def _question(view: View, entry: Entry) -> _ShownQuestion:
    def words(content: Content | None) -> str:
        return "" if view.private or content is None else as_text(content)

    question = entry.question
    options = [(_shown(view, entry, o), words(m) or None) for o, m in question.options.items()]
    gold = _shown(view, entry, question.any_gold)
    return _ShownQuestion(entry.name, words(question.text), options, gold)


def _request_number(detail: _Detail, request: bytes) -> int:
    pieces = [piece.decode() for piece in request.split(msgspec.json.encode(detail.text)[1:-1])]
    if pieces not in detail.requests:
        detail.requests.append(pieces)
    return detail.requests.index(pieces)


def _attempt(
    model: str, run: int, sent: Exchange, request: int, voided: str | None
) -> _ShownAttempt:
    status = sent.error or sent.status
    return _ShownAttempt(
        model, run, sent.rotation, sent.attempt, sent.started, status, sent.reply, request, voided
    )
