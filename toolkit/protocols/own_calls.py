"""Reading the reply to a request that a user's application wrote."""

from toolkit.protocols.documents import Document, child, children, first_child, text_in_parts

TOOL_NAME = "@tool"
"""The `answer_field` that stands for the name of the tool that was called."""


def prefill_of(request: Document) -> str:
    """Return the prefill: the start of the reply, given as the request's last message."""
    last = [*children(request, "messages"), *children(request, "contents")][-1:]
    if not (last and last[0].get("role") in ("assistant", "model")):
        return ""
    parts = [part | {"type": "text"} for part in children(last[0], "parts")]
    return text_in_parts(parts or last[0].get("content"))


def called_tool(reply: Document) -> str | None:
    """Return the name of the first tool that a reply calls, in any chat API."""
    message = child(first_child(reply, "choices"), "message")
    parts = children(child(first_child(reply, "candidates"), "content"), "parts")
    calls = [
        *(child(call, "function") for call in children(message, "tool_calls")),
        *(block for block in children(reply, "content") if block.get("type") == "tool_use"),
        *(block for block in children(reply, "output") if block.get("type") == "function_call"),
        *(child(part, "functionCall") for part in parts),
    ]
    return next((str(call["name"]) for call in calls if "name" in call), None)
