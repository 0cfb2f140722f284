"""The request that an application sends to the cheap model, with a placeholder for the state."""

import json
from collections.abc import Sequence
from typing import Any

from msgspec import Struct, structs

from toolkit.protocols.services import SERVICES
from toolkit.protocols.wire import build_request
from toolkit.study.item import Content, Item, State
from toolkit.study.schema import Model

_PLACEHOLDER = "<<state>>"


class ApiKey(Struct):
    """Where an application finds its key, and how it sends it."""

    env: str
    """The environment variable that holds the key."""
    header: str
    prefix: str


class Request(Struct):
    """An HTTP request whose body has a placeholder where the state goes."""

    url: str | None
    """None for a model that runs inside toolkit."""
    headers: dict[str, str]
    key: ApiKey | None
    state: Content
    """How the task set makes a state of its columns."""
    placeholder: str
    json: bool
    """Whether a placeholder that stands alone takes a JSON state as it is, and not as text."""
    body: dict[str, Any]

    def filled(self, state: State) -> Any:
        """Return the body for this state, as the manual's snippets build it."""

        def fill(value: Any) -> Any:
            if isinstance(value, dict):
                return {key: fill(inner) for key, inner in value.items()}
            if isinstance(value, list):
                return list(map(fill, value))
            if value == self.placeholder and self.json:
                return state.content
            return value.replace(self.placeholder, state.text) if isinstance(value, str) else value

        return fill(self.body)


def shared_request(items: Sequence[Item], model: Model, state: Content | None) -> Request | None:
    """Return one request template that fits every item, or None if there is none.

    It is built around a dummy state, so it holds no item's text.
    """
    if model.service not in SERVICES or not model.url:
        return None
    bodies = [json.loads(build_request(item, model)) for item in items]
    placeholder, is_json = _PLACEHOLDER, items[0].state.is_json
    while placeholder in json.dumps(bodies[0]):
        placeholder = f"<{placeholder}>"
    dummy_state = State.of({placeholder: 0} if is_json else placeholder)
    body = build_request(structs.replace(items[0], state=dummy_state), model).decode()
    as_value, as_text = f'{{"{placeholder}":0}}', json.dumps(dummy_state.text)[1:-1]
    prefix = "Bearer " if model.key_header.lower() == "authorization" else ""
    request = Request(
        url=None if SERVICES[model.service].embedded else model.url,
        headers={"Content-Type": "application/json", **model.headers},
        key=ApiKey(model.key_env, model.key_header, prefix) if model.key_env else None,
        state=state or "{text}",
        placeholder=placeholder,
        json=as_value in body,
        body=json.loads(body.replace(as_value, f'"{placeholder}"').replace(as_text, placeholder)),
    )
    fits = all(request.filled(item.state) == item_body for item, item_body in zip(items, bodies))
    return request if fits and placeholder in body else None
