"""An application's requests, from a cassette of its own, vcrpy YAML or JSON Lines of bodies."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from toolkit.errors import BadInput, excerpt
from toolkit.fixtures.stored import playable
from toolkit.protocols.documents import Document, child, parse_object
from toolkit.study.item import strings_in
from toolkit.textfile import read_text
from toolkit.transport.codings import decoded


class Captured(NamedTuple):
    body: Document | None
    url: str | None = None
    reply: str = ""


def read_traffic(path: Path) -> list[Captured] | None:
    """None if the file is no traffic. A request that was turned down is left out."""
    if path.suffix.lower() in (".yaml", ".yml"):
        return list(_from_yaml(path))
    if path.suffix.lower() not in (".jsonl", ".ndjson"):
        return None
    lines = [line for line in read_text(path).split("\n") if line.strip()]
    opening = [parse_object(line) or {} for line in lines[:20]]
    if opening and opening[0].get("kind") == "header" and "fingerprint" in opening[0]:
        return [
            Captured(parse_object(str(one.request)), one.url, one.reply)
            for one in playable(path)
            if (one.status or 0) < 300
        ]
    if any(_is_a_request(_unwrapped(record)) for record in opening):
        return [Captured(_unwrapped(parse_object(line) or {})) for line in lines]
    return None


def _unwrapped(record: Document) -> Document:
    """A file for a batch API has each request under `body`."""
    return child(record, "body") or record


def _is_a_request(body: Document) -> bool:
    decides = "questions" in body and ("state" in body or "input" in body)
    labelled = not body.keys().isdisjoint({"label", "ideal", "gold"})
    return not labelled and (decides or ("messages" in body and "model" in body))


def _from_yaml(path: Path) -> Iterator[Captured]:
    try:
        cassette = yaml.load(read_text(path), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        pairs = [(dict(one["request"]), dict(one["response"])) for one in cassette["interactions"]]
    except yaml.YAMLError as error:
        raise BadInput(f"{path}: not valid YAML ({excerpt(str(error), 200)}). Mend it.") from None
    except (KeyError, TypeError, ValueError):
        raise BadInput(f"{path}: this is no vcrpy cassette. Give one with interactions.") from None
    for request, response in pairs:
        status = child(response, "status").get("code", response.get("status_code"))
        if not (isinstance(status, int) and status >= 300):
            url = request.get("uri")
            yield Captured(parse_object(_body(request)), url and str(url), _body(response))


def _body(message: dict[str, Any]) -> str:
    if "parsed_body" in message:  # Some projects store JSON as YAML.
        return json.dumps(message["parsed_body"], default=str, skipkeys=True)
    body = message.get("body", message.get("content"))
    body = body.get("string") if isinstance(body, dict) else body
    if not isinstance(body, bytes):
        return str(body or "")
    headers = {str(name).lower(): value for name, value in child(message, "headers").items()}
    coding = " ".join(strings_in(headers.get("content-encoding")))
    return (decoded(body, coding) or b"").decode(errors="replace")
