"""A run that was exported from LangSmith, as a request and its reply."""

import json
from typing import Any, NamedTuple

from toolkit.protocols.documents import Document, child, children

_ROLES = {"system": "system", "human": "user", "ai": "assistant", "tool": "tool"}
_REQUEST_FIELDS = (
    *("temperature", "top_p", "max_tokens", "max_completion_tokens", "stop", "seed"),
    *("response_format", "tools", "tool_choice", "reasoning_effort"),
)


class Bodies(NamedTuple):
    request: Document
    reply: Document
    is_rebuilt: bool


def bodies_of(run: Document) -> Bodies:
    """Return a run's request and reply.

    A wrapped SDK logs its own bodies. LangChain's messages are rebuilt as a chat completion.
    """
    inputs, outputs, extra = (child(run, name) for name in ("inputs", "outputs", "extra"))
    settings = child(extra, "invocation_params")
    names = (settings.get("model"), settings.get("model_name"))
    model = next(filter(None, names), child(extra, "metadata").get("ls_model_name"))
    batches = inputs.get("messages")
    if not (isinstance(batches, list) and batches and isinstance(batches[0], list)):
        arguments = {name: value for name, value in inputs.items() if value is not None}
        return Bodies({"model": model} | arguments, outputs, is_rebuilt=False)
    request = {"model": model, "messages": list(map(_message, batches[0]))}
    request |= {name: settings[name] for name in _REQUEST_FIELDS if settings.get(name) is not None}
    return Bodies(request, _reply(outputs), is_rebuilt=True)


def _fields(message: Any) -> Document:
    if not isinstance(message, dict):
        return {}
    return child(message, "kwargs") or child(message, "data") or message


def _message(message: Any) -> Document:
    """Return a LangChain message as a chat completion's message."""
    fields = _fields(message)
    path = message.get("id") if isinstance(message, dict) else None
    kind = str(path[-1] if isinstance(path, list) and path else fields.get("type")).lower()
    known = (role for start, role in _ROLES.items() if kind.startswith(start))
    built = {"role": next(known, fields.get("role")), "content": fields.get("content")}
    calls = [
        {
            "id": call.get("id"),
            "type": "function",
            "function": {"name": call.get("name"), "arguments": json.dumps(call.get("args"))},
        }
        for call in children(fields, "tool_calls")
    ]
    optional = {"tool_calls": calls, "tool_call_id": fields.get("tool_call_id")}
    return built | {name: value for name, value in optional.items() if value}


def _reply(outputs: Document) -> Document:
    """Return LangChain's outputs as a chat completion."""
    generation = outputs.get("generations")
    while isinstance(generation, list) and generation:
        generation = generation[0]
    if not isinstance(generation, dict):
        return {}
    message = _message(generation.get("message"))
    message |= {"role": "assistant", "content": generation.get("text") or message["content"]}
    finish = child(generation, "generation_info").get("finish_reason") or "stop"
    counts = child(_fields(generation.get("message")), "usage_metadata")
    details = child(counts, "input_token_details")
    usage = child(child(outputs, "llm_output"), "token_usage") or {
        "prompt_tokens": counts.get("input_tokens"),
        "completion_tokens": counts.get("output_tokens"),
        "prompt_tokens_details": {
            "cached_tokens": details.get("cache_read"),
            "cache_write_tokens": details.get("cache_creation"),
        },
    }
    return {"choices": [{"finish_reason": finish, "message": message}], "usage": usage}
