"""Finding the exchanges in each kind of file that holds traffic."""

import base64
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import yaml

from toolkit.errors import BadInput, excerpt
from toolkit.fixtures.stored import playable
from toolkit.protocols.documents import Document, amount, child, children
from toolkit.study.item import strings_in
from toolkit.textfile import read_text
from toolkit.traffic.entries import LeftOut, LoggedExchange, new_entry, parse_json, parse_time
from toolkit.traffic.langsmith import bodies_of
from toolkit.transport.codings import decoded

Entries = Iterator[LoggedExchange | LeftOut]

_OPENING_RECORDS = 50
_RESPONSES_FIELDS = {
    *("model", "input", "instructions", "text", "tools", "tool_choice", "reasoning", "store"),
    *("temperature", "top_p", "max_output_tokens", "stream", "user", "metadata", "response"),
}
"""The fields of a call to the Responses API. A table with `model` and `input` has others too."""
_UNSUPPORTED_TRACES = {"resourceSpans": "OpenTelemetry", "traceId": "Langfuse or OpenTelemetry"}
HOW_TO_CAPTURE = (
    "Capture some with toolkit serve --record, or log each request's body as a line of JSON."
)


@dataclass
class Reader:
    """Reads files one after another, and pairs a batch's requests with its results at the end."""

    cluster_fields: Sequence[str]
    _batch_requests: list[Document] = field(default_factory=list)
    _batch_replies: dict[str, Document] = field(default_factory=dict)

    def entries(self, path: Path) -> Entries | None:
        """Return the file's exchanges, or None if it is not traffic."""
        suffix = path.suffix.lower()
        if suffix in (".yaml", ".yml"):
            return self._read_vcr(path)
        if suffix not in (".jsonl", ".ndjson", ".json", ".har", ".log", ".txt"):
            return None
        # A table may be in any encoding, so none is refused until the file proves to be traffic.
        opening = list(islice(_lines(path, errors="replace"), _OPENING_RECORDS))
        is_one_value = suffix in (".json", ".har") or "".join(opening[:1]).lstrip().startswith("[")
        document = parse_json(read_text(path)) if is_one_value else None
        if isinstance(document, dict) and "entries" in child(document, "log"):
            return map(self._read_har_entry, children(child(document, "log"), "entries"))
        if suffix == ".har":
            raise BadInput(f"{path}: this is no whole HAR file. Export it again.")
        records = document and (document if isinstance(document, list) else [document])
        first = records[:_OPENING_RECORDS] if records else map(parse_json, opening)
        objects = [record for record in first if isinstance(record, dict)]
        if objects and objects[0].get("kind") == "header" and "fingerprint" in objects[0]:
            return self._read_cassette(path)
        if any(map(_is_traffic, objects)):
            return self._read_records(records or map(parse_json, _lines(path)))
        for name, tool in _UNSUPPORTED_TRACES.items():
            if objects and name in objects[0] and objects[0].keys().isdisjoint(("text", "label")):
                raise BadInput(
                    f"{path}: traces from {tool} don't hold the calls as sent. {HOW_TO_CAPTURE}"
                )
        return None

    def batch_entries(self, path: Path) -> Entries:
        """Yield each request of a batch with its result.

        Call this after every file has been read.
        """
        if self._batch_replies and not self._batch_requests:
            raise BadInput(
                f"{path}: this is a batch's output, which has no requests. Give its input file "
                f"too, as in --from INPUT.jsonl --from {path.name}."
            )
        for record in self._batch_requests:
            reply = self._batch_replies.get(str(record["custom_id"]))
            if self._batch_replies and not reply:
                yield LeftOut.FAILED
                continue
            request = record.get("body") or record.get("params")
            entry = self._new_entry(request, reply, url=record.get("url"), context=[record])
            yield (
                entry._replace(is_batch=bool(reply)) if isinstance(entry, LoggedExchange) else entry
            )

    @property
    def _new_entry(self) -> "partial[LoggedExchange | LeftOut]":
        return partial(new_entry, cluster_fields=self.cluster_fields)

    def _read_records(self, records: Iterable[Any]) -> Entries:
        for record in records:
            if not isinstance(record, dict):
                yield LeftOut.DAMAGED
            elif "run_type" in record:
                yield self._read_langsmith_run(record)
            elif "custom_id" not in record:
                yield self._read_log_line(record)
            elif "body" in record or "params" in record:
                self._batch_requests.append(record)
            else:
                response = child(record, "response")
                reply = child(response, "body") or child(child(record, "result"), "message")
                has_failed = _has_failed(response.get("status_code"))
                self._batch_replies[str(record["custom_id"])] = {} if has_failed else reply

    def _read_log_line(self, record: Document) -> LoggedExchange | LeftOut:
        if _has_failed(record.get("status")):
            return LeftOut.FAILED
        metadata_fields = ("response", "url", "status", "started", "latency_s", "latency_ms")
        request = {name: value for name, value in record.items() if name not in metadata_fields}
        return self._new_entry(
            _wrapped_request(record) or request,
            record.get("response"),
            url=record.get("url"),
            started=record.get("started"),
            latency_s=record.get("latency_s") or (amount(record.get("latency_ms")) or 0) / 1000,
            context=[record],
        )

    def _read_langsmith_run(self, run: Document) -> LoggedExchange | LeftOut:
        if run["run_type"] != "llm":
            return LeftOut.OTHER_STEP
        if run.get("error"):
            return LeftOut.FAILED
        request, reply, is_rebuilt = bodies_of(run)
        start, end = parse_time(run.get("start_time")), parse_time(run.get("end_time"))
        entry = self._new_entry(
            request,
            reply,
            started=start,
            latency_s=start and end and (end - start).total_seconds(),
            context=[child(run, "extra")],  # The run's own session_id names its project.
        )
        return entry._replace(is_rebuilt=is_rebuilt) if isinstance(entry, LoggedExchange) else entry

    def _read_har_entry(self, entry: Document) -> LoggedExchange | LeftOut:
        request, response = child(entry, "request"), child(entry, "response")
        if _has_failed(response.get("status")):
            return LeftOut.FAILED
        content = child(response, "content")
        reply = content.get("text")
        if content.get("encoding") == "base64":
            with suppress(ValueError):
                reply = base64.b64decode(str(reply)).decode(errors="replace")
        return self._new_entry(
            child(request, "postData").get("text"),
            reply,
            url=request.get("url"),
            started=entry.get("startedDateTime"),
            latency_s=(amount(entry.get("time")) or 0) / 1000,
        )

    def _read_cassette(self, path: Path) -> Entries:
        for exchange in playable(path):
            if _has_failed(exchange.status):
                yield LeftOut.FAILED
            else:
                latency_s = None if exchange.stalled else exchange.duration_us / 1e6
                yield self._new_entry(
                    exchange.request,
                    exchange.reply,
                    url=exchange.url,
                    started=exchange.started,
                    latency_s=latency_s,
                )

    def _read_vcr(self, path: Path) -> Entries:
        try:
            cassette = yaml.load(read_text(path), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
            pairs = [(dict(x["request"]), dict(x["response"])) for x in cassette["interactions"]]
        except yaml.YAMLError as error:
            problem = excerpt(str(error), 200)
            raise BadInput(f"{path}: not valid YAML ({problem}). Mend it.") from None
        except (KeyError, TypeError, ValueError):
            fix = "Give one with interactions."
            raise BadInput(f"{path}: this is no vcrpy cassette. {fix}") from None
        for request, response in pairs:
            if _has_failed(child(response, "status").get("code", response.get("status_code"))):
                yield LeftOut.FAILED
            else:
                yield self._new_entry(
                    _vcr_body(request), _vcr_body(response), url=request.get("uri")
                )


def _lines(path: Path, errors: str = "strict") -> Iterator[str]:
    """Yield the lines that are not blank, one by one, since a log may not fit in memory."""
    try:
        if not path.is_file():  # The reader of tables says what is wrong with it.
            return
        with path.open("rb") as file:
            encoding = json.detect_encoding(file.read(4))
        with path.open(encoding=encoding, errors=errors) as lines:
            yield from (line.lstrip("\ufeff") for line in lines if line.strip())
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}. Check the path.") from None
    except ValueError:
        raise BadInput(f"{path}: this is not Unicode text. Save it as UTF-8.") from None


def _has_failed(status: object) -> bool:
    return isinstance(status, int) and not 200 <= status < 300


def _wrapped_request(record: Document) -> Document | None:
    """Return the request's body, if the record holds it in a field."""
    for name in ("request", "body", "params"):
        value = record.get(name)
        if isinstance(body := parse_json(value) if isinstance(value, str) else value, dict):
            return body
    return None


def _is_traffic(record: Document) -> bool:
    """Return whether a record is a logged call, and not a row of a labelled table."""
    if not record.keys().isdisjoint({"label", "ideal", "gold"}):
        return False
    is_result = "custom_id" in record and ("response" in record or "result" in record)
    if is_result or {"run_type", "inputs"} <= record.keys():
        return True
    fields = (_wrapped_request(record) or record).keys()
    if "questions" in fields:
        return "state" in fields or "input" in fields
    if {"model", "input"} <= fields:
        return "instructions" in fields or fields <= _RESPONSES_FIELDS
    is_gemini = any(
        "parts" in turn for turn in children(_wrapped_request(record) or record, "contents")
    )
    return is_gemini or {"model", "messages"} <= fields


def _vcr_body(message: Document) -> str:
    if "parsed_body" in message:  # Some projects store JSON as YAML.
        return json.dumps(message["parsed_body"], default=str, skipkeys=True)
    body = message.get("body", message.get("content"))
    body = body.get("string") if isinstance(body, dict) else body
    if not isinstance(body, bytes):
        return str(body or "")
    headers = {str(name).lower(): value for name, value in child(message, "headers").items()}
    coding = " ".join(strings_in(headers.get("content-encoding")))
    return (decoded(body, coding) or b"").decode(errors="replace")
