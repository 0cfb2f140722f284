"""What a request to a chat API says, in the same terms for each API."""

import json
from typing import Any, NamedTuple

from toolkit.protocols.documents import Document, child, children

_ROLES = {"developer": "system", "model": "assistant"}
_MEDIA = ("image", "audio", "file", "document", "video", "inlinedata")
_REASONING_TYPES = ("thinking", "redacted_thinking", "reasoning")
_STORED_CONTEXT_FIELDS = ("previous_response_id", "conversation", "prompt", "cachedContent")


class NotTextError(ValueError):
    """A message holds something that a task file can't."""


class Turn(NamedTuple):
    role: str
    text: str


class Conversation(NamedTuple):
    system: str
    turns: tuple[Turn, ...]
    """Without the start of the reply, if the request gives one."""


def relies_on_stored_turns(request: Document) -> bool:
    return any(request.get(name) for name in _STORED_CONTEXT_FIELDS)


def conversation_in(request: Document) -> Conversation:
    """Return the system message and the turns of a request to any chat API."""
    messages = request.get("messages") or request.get("contents") or request.get("input")
    turns = list(map(_turn, messages if isinstance(messages, list) else [messages]))
    fields = ("system", "instructions", "systemInstruction", "system_instruction")
    system = [_text(request[name]) for name in fields if request.get(name)]
    while turns and turns[0].role == "system":
        system.append(turns.pop(0).text)
    if turns and turns[-1].role == "assistant":
        turns.pop()
    return Conversation("\n".join(system), tuple(turn for turn in turns if turn.text.strip()))


def _turn(message: Any) -> Turn:
    if not isinstance(message, dict):
        return Turn("user", _text(message))
    if "content" not in message and "parts" not in message and "role" not in message:
        return Turn("tool", _text(message))
    role = str(message.get("role") or "user").strip().lower()
    calls = [_text(child(call, "function")) for call in children(message, "tool_calls")]
    text = _text(message.get("content") or message.get("parts"))
    return Turn(_ROLES.get(role, role), "\n".join(filter(None, [text, *calls])))


def _text(content: Any) -> str:
    """Return the words of a part or of a list of parts. A tool's call or result is its JSON."""
    if isinstance(content, list):
        return "\n".join(filter(None, map(_text, content)))
    if not isinstance(content, dict):
        return "" if content is None else str(content)
    if content.get("type") in _REASONING_TYPES or content.get("thought"):
        return ""
    for name in ("text", "parts"):
        if name in content:
            return _text(content[name])
    if content.get("type") == "tool_result":
        return _text(content.get("content"))
    kind = str(content.get("type") or list(content)).lower().replace("_", "")
    if any(word in kind for word in _MEDIA):
        raise NotTextError
    without_ids = {name: value for name, value in content.items() if name not in ("id", "call_id")}
    return json.dumps(without_ids, ensure_ascii=False)
