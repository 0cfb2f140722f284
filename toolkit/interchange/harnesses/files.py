"""Recognising which harness wrote a file, from its contents."""

from itertools import chain
from pathlib import Path

from toolkit.errors import BadInput
from toolkit.interchange.columns import REQUIRED
from toolkit.interchange.harnesses import inspect_log, lm_eval, promptfoo
from toolkit.interchange.harnesses.archive import header_then_samples
from toolkit.interchange.harnesses.records import json_values, typed
from toolkit.interchange.harnesses.sample import LoggedItem
from toolkit.interchange.options import Warn
from toolkit.textfile import decode, encoding_notice


def read_harness_file(path: Path, warn: Warn) -> list[LoggedItem] | None:
    """Return a harness's samples, or None if the file is not a harness's.

    The list is empty if the file only sums up samples that are kept elsewhere.
    """
    if path.suffix.lower() == ".eval":
        members = header_then_samples(path)
        return inspect_log.read_log(path, next(members)[1], members, warn)
    if path.suffix.lower() not in (".json", ".jsonl", ".ndjson"):
        return None
    text, encoding = decode(path)
    samples = _from_json(text, path, warn)
    if encoding and samples is not None:
        warn(encoding_notice(path, encoding))
    return samples


def _from_json(text: str, path: Path, warn: Warn) -> list[LoggedItem] | None:
    values = json_values(text, path)
    try:
        location, first = next(values)
    except (BadInput, StopIteration):
        return None  # The reader of tables says what is wrong with it.
    if not isinstance(first, dict) or first.keys() >= {*REQUIRED}:
        return None
    records = chain([(location, first)], values)
    if lm_eval.is_sample(first):
        return lm_eval.read_samples(path, records, warn)
    if promptfoo.is_result(first):
        return promptfoo.read_results(path, records, warn)
    if not (inspect_log.is_log(first) or promptfoo.is_output(first)):
        return [] if lm_eval.is_summary(first) else None
    if more := next(values, None):
        raise BadInput(f"{path}, {more[0]}: a second log begins. Keep each in a file of its own.")
    if promptfoo.is_output(first):
        return promptfoo.read_output(path, first, warn)
    logged = typed(first.get("samples") or [], list[object], path)
    numbered = ((f"record {number}", record) for number, record in enumerate(logged, 1))
    return inspect_log.read_log(path, first, numbered, warn)
