"""The item explorer: an index, the texts to search, and bundles of items that load when opened.

The data are scripts, not JSON, so that a site opened from disk can load them too.
"""

import zlib
from base64 import b64encode
from collections.abc import Collection, Iterator
from itertools import product

import msgspec

from toolkit.errors import excerpt
from toolkit.masking.masks import MASK
from toolkit.report.pages.item_details import item_details
from toolkit.report.view import View
from toolkit.scores.grid import Grid, RunAnswers
from toolkit.scores.measures.slices import slices_of
from toolkit.scores.scopes import pools, shortest_scopes
from toolkit.stats.calibration import CONFIDENT
from toolkit.stats.summaries import Flags
from toolkit.study.item import Item, as_text, strings_in
from toolkit.study.tags import bare_state

PREVIEW_CHARS = 140
BUNDLE_BYTES = 600_000
_CODES = {"invalid": "i", "refused": "f", "truncated": "t", "too_long": "l", "provider_error": "p"}


def data_files(view: View, keys: Collection[str]) -> dict[str, bytes]:
    """Return the Items page's files. `keys` are masked here, before the data are compressed."""
    encode, details = msgspec.json.encode, item_details(view)
    bundles: dict[int, list[bytes]] = {}
    size = BUNDLE_BYTES
    for row, entry in enumerate(view.replayed.grid.entries):
        if entry.name is None:
            if size >= BUNDLE_BYTES:
                bundle, size = bundles.setdefault(row, []), 0
            bundle.append(b'"%d":%s' % (row, encode(details.pop(entry.key))))
            size += len(bundle[-1])
    data = {"index": encode(_index(view) | {"bundles": list(bundles)})}
    data["texts"] = encode({} if view.private else _texts(view.replayed.grid))
    data |= {str(row): b"{%s}" % b",".join(parts) for row, parts in bundles.items()}
    for name, key in product(data, keys):
        data[name] = data[name].replace(key.encode(), MASK.encode())
    return {
        f"items/{name}.js": b'toolkitLoaded("%s","%s")\n'
        % (name.encode(), b64encode(zlib.compress(text, 2)))
        for name, text in data.items()
    }


def _texts(grid: Grid) -> dict[str, dict[str, str]]:
    """Return the text to search, by task set and id: its state, own wording and columns."""
    texts: dict[str, dict[str, str]] = {}
    for task_set, levels in grid.levels.items():
        items = [entry.item for entry in grid.at(levels[min(levels)])]
        asked = [i.question_strings for i in items]
        common = _common(asked)
        texts[task_set] = {
            item.id: "\n".join(
                [
                    *strings_in(bare_state(item).content),
                    *(words for words in parts if words not in common),
                    *item.extra.values(),
                ]
            )
            for item, parts in zip(items, asked)
        }
    return texts


def _index(view: View) -> dict[str, object]:
    """Return what the list needs: every item, and each run's answers to them."""
    grid = view.replayed.grid
    held_out = set() if view.private else grid.held_out
    previews = {} if view.private else _previews(grid)
    golds = _shown(view, [entry.question.gold for entry in grid.entries])
    return {
        "private": view.private,
        "scoredFailures": "".join(
            code for status, code in _CODES.items() if status not in view.study.scoring.left_out
        ),
        "levels": [[name, list(levels)] for name, levels in grid.levels.items()],
        "pools": list(pools(grid).items()),
        "heldOut": [row for row, entry in enumerate(grid.entries) if entry.key[:2] in held_out],
        "slices": [] if view.private else list(_slices(grid)),
        "items": [
            (*e.key[:3], gold, previews.get(e.key[:2], ""), e.name, e.key.position, e.item.count)
            for e, gold in zip(grid.entries, golds)
        ],
        "runs": [
            {
                "model": answers.model,
                "run": answers.run.number,
                "choices": _shown(view, answers.choices),
                "codes": "".join(_codes(answers, grid.labelled)),
                "confidence": answers.confidence.round(4).tolist(),
            }
            for answers in grid.run_answers
        ],
    }


def _shown(view: View, labels: list[str | None]) -> list[str | None]:
    """Return a label for each row of the grid, as the site may show it."""
    if not view.privacy.per_item_option_sets:
        return labels
    return [
        view.privacy.label((entry.key.task_set, entry.name, entry.key.item), label)
        for entry, label in zip(view.replayed.grid.entries, labels)
    ]


def _slices(grid: Grid) -> Iterator[tuple[str, str, list[int]]]:
    """Yield a column, a value and its rows, grouped as in the table `slices`."""
    for scope in shortest_scopes(grid):
        if scope.question is None:
            for column, value, rows in slices_of(grid, scope):
                yield column, value, sorted(set(rows.tolist()))


def _previews(grid: Grid) -> dict[tuple[str, str], str]:
    """Return each item's opening, past the lines that every item of its task set has."""
    previews = {}
    for task_set, levels in grid.levels.items():
        items = [entry.item for entry in grid.at(levels[min(levels)])]
        lines = list(map(_lines, items))
        common = _common(lines)
        for item, parts in zip(items, lines):
            opening = " ".join(line for line in parts if line not in common) or " ".join(parts)
            previews[task_set, item.id] = excerpt(opening, PREVIEW_CHARS)
    return previews


def _lines(item: Item) -> list[str]:
    """Return the lines of its longest field. A generated task's question tells more, so leads."""
    state, question = bare_state(item), item.questions[0].text
    lines = max(state.strings, key=len, default=state.text).split("\n")
    return [as_text(question), *lines] if state.tokens and lines[1:] else lines


def _common(groups: list[list[str]]) -> set[str]:
    """Return the strings that are in every one of several groups."""
    return set(groups[0]).intersection(*groups) if groups[1:] else set()


def _codes(answers: RunAnswers, labelled: Flags) -> Iterator[str]:
    """Yield a letter for each item: r right, w wrong, capitals if confident, or its failure's.

    With no label for accuracy, an answer is u, and a failure is in capitals.
    """
    confident = (answers.confidence >= CONFIDENT).tolist()
    for status, right, is_confident, is_labelled in zip(
        answers.status.tolist(), answers.correct.tolist(), confident, labelled.tolist()
    ):
        if status != "valid":
            yield _CODES.get(status, "-") if is_labelled else _CODES.get(status, "-").upper()
        else:
            yield ("rR" if right else "wW")[is_confident] if is_labelled else "u"
