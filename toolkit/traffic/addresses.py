"""Which service a captured call went to."""

import re
from functools import lru_cache
from typing import Literal
from urllib.parse import urlsplit

from toolkit.masking.studies import Redactor
from toolkit.protocols.documents import Document, children
from toolkit.protocols.services import SERVICES
from toolkit.study.schema import Model

BASELINE, REQUEST, CAPTURED = "today", "request", "captured"
"""The names of the model, and of its two columns."""

ApiName = Literal[
    "chat",
    "anthropic",
    "openai-responses",
    "gemini-generate",
    "systemone",
    "openai-decisions",
    "gemini-decisions",
]
"""Each is a service that can speak the API to any address."""

_CHAT_SERVICES = {
    r".*/": "openrouter-chat",
    r"(ft:)?(gpt|chatgpt|o\d)": "openai-chat",
    r"gemini": "gemini",
}
"""By the start of a model's id."""
_CLAUDE_CHAT_URL = "https://api.anthropic.com/v1/chat/completions"
_NOT_GENERATING = re.compile(r"embed|moderation|tts|count_?tokens|input_tokens", re.IGNORECASE)


def api_of(request: Document, reply: Document, url: str | None) -> ApiName | None:
    """Return the API that a call used, or None if it is neither chat nor a decision API."""
    path = (url or "").partition("?")[0]
    if _NOT_GENERATING.search(f"{path.rpartition('/')[2]} {request.get('model')}"):
        return None
    if isinstance(request.get("questions"), list):
        return "openai-decisions"
    if isinstance(request.get("questions"), dict):
        return "systemone" if "state" in request else "gemini-decisions"
    if "contents" in request:
        return "gemini-generate"
    if "messages" not in request:
        return "openai-responses" if {"model", "input"} <= request.keys() else None
    if reply:
        is_anthropic = "stop_reason" in reply
    elif path:
        is_anthropic = path.endswith("/messages")
    else:
        has_system_turn = any(
            message.get("role") == "system" for message in children(request, "messages")
        )
        is_anthropic = str(request.get("model")).startswith("claude") and not has_system_turn
    return "anthropic" if is_anthropic else "chat"


@lru_cache(maxsize=256)
def baseline_at(api: ApiName, url: str | None, model_id: str | None) -> Model:
    """Return the model that was asked. Without a whole URL, its service is a guess from its id."""
    service, url = str(api), _endpoint(url)
    if not url:
        service, url = _guess_service(api, model_id or "")
    elif in_path := re.search(r"/models/([^/:]+):|/@cf/cloudflare/([^/]+)$", url):
        model_id = in_path[1] or model_id or in_path[2]
    for name, known in SERVICES.items():
        pattern = re.sub(r"\\{\w+\\}", "[^/]+", re.escape(known.url or ""))
        if url and not known.embedded and re.fullmatch(pattern, url):
            service, url = str(name), None
    return Model(
        name=BASELINE,
        service=service,
        model=model_id or "unnamed",
        url=url and Redactor([]).url(url),
        request=REQUEST,
    )


def _endpoint(url: str | None) -> str | None:
    """Return the URL without its user part and query, which may hold keys.

    Azure's api-version is kept, since a call needs it.
    """
    try:
        parts = urlsplit(url or "")
    except ValueError:
        return None
    if parts.scheme not in ("http", "https"):
        return None
    path = parts.path.replace(":streamGenerateContent", ":generateContent")
    query = "".join(
        f"?{version}" for version in re.findall(r"\bapi-version=[\w.-]+", parts.query)[:1]
    )
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{path}{query}"


def _guess_service(api: ApiName, model_id: str) -> tuple[str, str | None]:
    """Return the likeliest service for a model's id, and its URL if the service has none."""
    if api == "systemone":
        return "openrouter-decisions" if "/" in model_id else "typesafe", None
    if api != "chat":
        return api, None
    services = (service for start, service in _CHAT_SERVICES.items() if re.match(start, model_id))
    return next(services, api), _CLAUDE_CHAT_URL if model_id.startswith("claude") else None
