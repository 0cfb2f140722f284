"""Joining a streamed reply into the one body that the API would have sent without a stream."""

import json
import re
from contextlib import suppress

from toolkit.protocols.documents import Document, child, children, first_child


def whole_reply(stream: str) -> Document | None:
    """Return the joined reply, or None if the text is not a stream of a known API."""
    events: list[Document] = []
    for data in re.findall(r"(?m)^data: ?(\{.*)", stream):
        with suppress(ValueError, RecursionError):
            events.append(json.loads(data))
    for join in (_join_responses, _join_anthropic, _join_gemini, _join_chat):
        if events and (reply := join(events)):
            return reply
    return None


def _concatenated(parts: list[Document], field: str) -> str:
    return "".join(text for part in parts if isinstance(text := part.get(field), str))


def _last_values(events: list[Document]) -> Document:
    return {name: value for event in events for name, value in event.items() if value is not None}


def _join_responses(events: list[Document]) -> Document:
    return child(events[-1], "response")


def _join_anthropic(events: list[Document]) -> Document | None:
    if not (message := child(events[0], "message")):
        return None
    content = []
    for start in (event for event in events if "content_block" in event):
        deltas = [
            child(event, "delta") for event in events if event.get("index") == start.get("index")
        ]
        block = dict(child(start, "content_block"))
        if block.get("type") == "text":
            block["text"] = _concatenated([block, *deltas], "text")
        with suppress(ValueError, RecursionError):
            block["input"] = json.loads(_concatenated(deltas, "partial_json"))
        content.append(block)
    endings = [event for event in events if event.get("type") == "message_delta"]
    usage = _last_values([child(part, "usage") for part in (message, *endings)])
    stop = _last_values([child(part, "delta") for part in endings])
    return message | stop | {"content": content, "usage": usage}


def _join_gemini(events: list[Document]) -> Document | None:
    if not (
        candidates := [
            first_child(event, "candidates") for event in events if "candidates" in event
        ]
    ):
        return None
    parts = [
        part for candidate in candidates for part in children(child(candidate, "content"), "parts")
    ]
    content = {"role": "model", "parts": parts}
    return _last_values(events) | {"candidates": [_last_values(candidates) | {"content": content}]}


def _join_chat(events: list[Document]) -> Document | None:
    choices = [
        choice
        for event in events
        for choice in children(event, "choices")
        if not choice.get("index")
    ]
    if not choices:
        return None
    deltas = [child(choice, "delta") for choice in choices]
    message: Document = {"role": "assistant", "content": _concatenated(deltas, "content")}
    if refusal := _concatenated(deltas, "refusal"):
        message["refusal"] = refusal
    calls = [call for delta in deltas for call in children(delta, "tool_calls")]
    if first := [child(call, "function") for call in calls if not call.get("index")]:
        function = {field: _concatenated(first, field) for field in ("name", "arguments")}
        message["tool_calls"] = [{"type": "function", "function": function}]
    finish = _last_values(choices).get("finish_reason")
    choice = {"index": 0, "finish_reason": finish, "message": message}
    return _last_values(events) | {"object": "chat.completion", "choices": [choice]}
