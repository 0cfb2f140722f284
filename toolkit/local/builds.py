"""Whether an embedded model would still give the answers that a recording holds."""

import ast
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from toolkit.cassette.folder import Folder
from toolkit.earlier_rules import MINILM_TRUNCATED_INPUT
from toolkit.local.catalogue import MINILM, MINILM_WINDOW
from toolkit.local.sources import build_name, file_hash, find_source, is_project_file
from toolkit.protocols.documents import Document, child, parse_object
from toolkit.protocols.wire import read_reply
from toolkit.study.schema import Model


def has_outdated_answers(recording: Folder, model: Model, study_folder: Path) -> bool:
    """Return whether the code behind any of this model's answers has changed since."""
    if model.function:
        return _sources_changed(recording, model, study_folder.resolve())
    is_minilm = (model.service, model.model) == ("local", MINILM)
    if is_minilm and MINILM_TRUNCATED_INPUT.applies_to(recording.manifest.rules):
        counts = (child(r, "usage").get("input_tokens") for r in _replies(recording, model))
        return any(isinstance(tokens, int) and tokens >= MINILM_WINDOW for tokens in counts)
    return False


def builds_of(recording: Folder, model: Model) -> set[str]:
    """Return what the model's replies call it. A function's name holds a hash of its code."""
    return {str(reply.get("model")) for reply in _replies(recording, model)}


def answers_differ(recording: Folder, model: Model, earlier: Folder, old: Model) -> bool:
    """Return whether any identical request got different answers in the two recordings."""
    current, before = _choices(recording, model), _choices(earlier, old)
    return any(
        current[request].isdisjoint(before[request]) for request in current.keys() & before.keys()
    )


def _choices(recording: Folder, model: Model) -> dict[bytes, set[tuple[str | None, ...]]]:
    """Return, by request, the labels that each of its replies chose."""
    found: dict[bytes, set[tuple[str | None, ...]]] = {}
    for _, _, cassette in recording.cassettes(model):
        for key, (*_, last) in cassette.attempts().items():
            if last.status == 200:
                item = recording.asked[key]
                reading = read_reply(last, item, model, recording.study.scoring)
                choices = tuple(answer.choice for answer in reading.answers(len(item.questions)))
                found.setdefault(recording.blobs.join(last.request), set()).add(choices)
    return found


def _replies(recording: Folder, model: Model) -> Iterator[Document]:
    """Yield the model's last reply to each request, where that succeeded."""
    for _, _, cassette in recording.cassettes(model):
        for *_, last in cassette.attempts().values():
            if last.status == 200 and (reply := parse_object(last.reply)):
                yield reply


def _sources_changed(recording: Folder, model: Model, folder: Path) -> bool:
    """Return whether a file that the model's function loaded has changed since any reply."""
    function = model.function or ""

    @cache
    def hash_now(name: str) -> str | None:
        return file_hash(source) if (source := find_source(name, folder)) else None

    @cache
    def build_if_one_file() -> str | None:
        module = function.partition(":")[0]
        if not (source := find_source(module, folder)) or _imports_project_code(source, folder):
            return None
        return build_name(function, {module: file_hash(source)})

    for reply in _replies(recording, model):
        # Replies in format 2 have only a hash of the function's own module, in the model's name.
        if "sources" not in reply:
            if reply.get("model") != build_if_one_file():
                return True
        elif any(
            hash_now(name) != stored_hash for name, stored_hash in child(reply, "sources").items()
        ):
            return True
    return False


def _imports_project_code(source: Path, folder: Path) -> bool:
    try:
        nodes = list(ast.walk(ast.parse(source.read_bytes())))
    except (SyntaxError, ValueError):
        return True
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    for node in (node for node in nodes if isinstance(node, ast.ImportFrom)):
        if node.level:
            return True
        names += [node.module or "", *(f"{node.module}.{alias.name}" for alias in node.names)]
    return any((path := find_source(name, folder)) and is_project_file(path) for name in names)
