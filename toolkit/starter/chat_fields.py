"""What a chat call decides, guessed from its schema or else from its replies."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from toolkit.protocols.documents import Document, child, first_child, parse_object
from toolkit.protocols.written import NULL
from toolkit.study.schema import Model
from toolkit.tasks.labels import distinct_labels

MOST_LABELS = 100
LONGEST_LABEL_CHARS = 60
BARE = ""
"""The path of a label that is the whole reply."""


def decided_fields(model: Model, replies: Sequence[str]) -> dict[str, list[str]]:
    """Each field that holds a label, by its dotted path, with the labels."""
    tool = first_child(model.body, "tools")
    schema = (
        child(child(child(model.body, "response_format"), "json_schema"), "schema")
        or child(child(child(model.body, "output_config"), "format"), "schema")
        or child(child(tool, "function"), "parameters")
        or child(tool, "input_schema")
    )
    if declared := dict(_enums([schema], schema, BARE)):
        return declared
    seen: dict[str, Counter[str]] = {}
    for reply in filter(None, replies):
        whole = parse_object(reply[reply.find("{") : reply.rfind("}") + 1])
        for path, value in _leaves(whole or reply.strip(" \n.*\"'`"), BARE):
            seen.setdefault(path, Counter())[value] += 1
    optional = {path for path, values in seen.items() if values.pop(NULL, 0)}
    answered = sum(map(bool, replies))
    found = {path: distinct_labels(values.elements()) for path, values in seen.items()}
    return {
        path: labels + [NULL] * (path in optional)
        for path, labels in found.items()
        if 2 <= len(labels) <= min(MOST_LABELS, seen[path].total() - 1)
        and 2 * seen[path].total() > answered
    }


def _enums(schemas: list[Document], root: Document, path: str) -> Iterator[tuple[str, list[str]]]:
    """`schemas` are all that describe one field, as the branches of a union may each do."""
    forms = [form for schema in schemas for form in _forms(schema, root)]
    labels = list(dict.fromkeys(_label(value) for form in forms for value in _values(form)))
    if len(set(labels) - {NULL}) > 1:
        yield path, labels
    elif path.count(".") < 4:  # A schema may refer to itself.
        branches = [child(form, "properties") for form in forms]
        for name in dict.fromkeys(name for properties in branches for name in properties):
            own = [child(properties, name) for properties in branches if name in properties]
            yield from _enums(own, root, f"{path}.{name}".removeprefix("."))


def _forms(schema: Document, root: Document) -> list[Document]:
    """What a field may be. An optional one is a choice between its type and null."""

    def resolved(form: Document) -> Document:
        definitions = child(root, "$defs") or child(root, "definitions")
        return child(definitions, str(form.get("$ref")).rpartition("/")[2]) or form

    schema = resolved(schema)
    forms = schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf")
    if not isinstance(forms, list):
        return [schema]
    return [resolved(form) for form in forms if isinstance(form, dict)]


def _values(form: Document) -> list[object]:
    if isinstance(listed := form.get("enum"), list):
        return listed
    if "const" in form:
        return [form["const"]]
    types = kind if isinstance(kind := form.get("type"), list) else [kind]
    return [*[True, False] * ("boolean" in types), *[None] * ("null" in types)]


def _leaves(value: Any, path: str) -> Iterator[tuple[str, str]]:
    """A fraction or a long text is no label."""
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _leaves(inner, f"{path}.{name}".removeprefix("."))
    elif isinstance(value, str | int | None) and 0 < len(_label(value)) <= LONGEST_LABEL_CHARS:
        yield path, _label(value)


def _label(value: object) -> str:
    if value is None:
        return NULL
    return str(value).lower() if isinstance(value, bool) else str(value).strip()
