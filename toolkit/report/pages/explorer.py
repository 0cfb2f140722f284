"""The item explorer: a small index, and a file for each item that loads when it is opened.

The data are scripts, not JSON, so that a site opened from disk can load them too.
"""

from collections.abc import Callable, Iterator
from functools import partial

import msgspec

from toolkit.cassette.folder import runs_of
from toolkit.errors import excerpt
from toolkit.replay.outcome import Outcome
from toolkit.report.page import Page
from toolkit.report.view import View
from toolkit.scores.grid import Answers, Row
from toolkit.scores.scopes import pools
from toolkit.stats.calibration import CONFIDENT
from toolkit.study.item import Item, Key

PREVIEW_CHARS = 80

_CODES = {"invalid": "i", "refused": "f", "truncated": "t", "too_long": "l", "provider_error": "p"}


def write(page: Page, view: View) -> None:
    if view.private:
        page.text("The author has left item texts and raw replies out of this site.", "tk-note")
    page.html('<div id="tk-explorer"><noscript>The explorer needs JavaScript.</noscript></div>')
    page.script("explorer.js")
    page.files["items/index.js"] = _script("index", _index(view))
    for row, detail in enumerate(_details(view)):
        page.files[f"items/{row}.js"] = _script(str(row), detail)


def _script(name: str, data: object) -> bytes:
    return b'toolkitLoaded("%s",%s)\n' % (name.encode(), msgspec.json.encode(data))


def _index(view: View) -> Row:
    grid = view.replayed.grid
    previews: dict[tuple[str, str], str] = {}
    for item in grid.items:  # The shortest padding comes first, and shows the task best.
        previews.setdefault((item.task_set, item.id), "" if view.private else _preview(item))
    return {
        "leftOut": view.study.scoring.provider_errors == "left-out",
        "levels": [[name, list(levels)] for name, levels in grid.levels.items()],
        "pools": list(pools(grid).items()),
        "items": [
            [i.task_set, i.id, i.padding, _shown(view, i, i.label), previews[i.task_set, i.id]]
            for i in grid.items
        ],
        "runs": [
            {"model": answers.model, "run": answers.run.number}
            | {
                "choices": [_shown(view, *pair) for pair in zip(grid.items, answers.choices)],
                "codes": "".join(_codes(answers)),
                "confidence": answers.confidence.round(4).tolist(),
            }
            for answers in grid.runs
        ],
    }


def _shown(view: View, item: Item, label: str | None) -> str | None:
    return view.cover.label(item.task_set, item.id, label)


def _preview(item: Item) -> str:
    return excerpt(item.question if "\n" in item.text and item.tokens else item.text, PREVIEW_CHARS)


def _codes(answers: Answers) -> Iterator[str]:
    """A letter an item: r right, w wrong, capitals when confident, or the kind of failure."""
    confident = (answers.confidence >= CONFIDENT).tolist()
    for status, right, sure in zip(answers.status.tolist(), answers.correct.tolist(), confident):
        letter = ("r" if right else "w") if status == "valid" else _CODES.get(status, "-")
        yield letter.upper() if sure else letter


def _details(view: View) -> list[Row]:
    grid = view.replayed.grid
    details: dict[Key, Row] = {}
    for item in grid.items:
        shown = {"text": item.text, "question": item.question, "extra": list(item.extra.items())}
        options = [
            (_shown(view, item, label), None if view.private else meaning)
            for label, meaning in item.options.items()
        ]
        details[item.key] = {
            "options": options,
            "tokens": item.tokens,
            "answers": [],
            "attempts": [],
        }
        details[item.key] |= {} if view.private else shown
    for answers in grid.runs:
        for key, outcome in sorted(answers.run.outcomes.items()):
            names = {"model": answers.model, "run": answers.run.number, "rotation": key.rotation}
            shown_as = partial(view.cover.label, key.task_set, key.item)
            details[key._replace(rotation=0)]["answers"].append(names | _answer(outcome, shown_as))
    if not (view.private or grid.imported):
        _add_attempts(view, details)
    return list(details.values())


def _answer(outcome: Outcome, shown_as: Callable[[str | None], str | None]) -> Row:
    return {
        "status": outcome.status,
        "choice": shown_as(outcome.choice),
        "probabilities": [
            (shown_as(label), p) for label, p in (outcome.probabilities or {}).items()
        ],
        "cost": outcome.cost_usd,
        "latency": outcome.latency_s,
    }


def _add_attempts(view: View, details: dict[Key, Row]) -> None:
    """A request is stored as the pieces around the item's text, which the page puts back."""
    folder = view.replayed.folder
    for model, run in runs_of(view.study):
        cassette = folder.cassette(model, run)
        for exchange in cassette.exchanges:
            if detail := details.get(exchange.key._replace(rotation=0)):
                around = folder.blobs.join(exchange.request).split(
                    msgspec.json.encode(detail["text"])[1:-1]
                )
                pieces = [piece.decode() for piece in around]
                requests = detail.setdefault("requests", [])
                if pieces not in requests:
                    requests.append(pieces)
                detail["attempts"].append(
                    {"model": model.name, "run": run, "rotation": exchange.rotation}
                    | {"attempt": exchange.attempt, "started": exchange.started}
                    | {"status": exchange.error or exchange.status, "reply": exchange.reply}
                    | {
                        "request": requests.index(pieces),
                        "voided": cassette.voided.get(exchange.number),
                    }
                )
