"""The labels that a chat request allows, by its schema or its tools."""

import json
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

from toolkit.protocols.documents import Document, child, children, value_at
from toolkit.protocols.own_calls import TOOL_NAME
from toolkit.protocols.written import NULL

Fields = dict[str, tuple[str, ...]]
"""The labels of each field of a reply, by its dotted path."""
WHOLE_REPLY = ""
MAX_FIELDS = 32
_MAX_DEPTH = 4

_SCHEMA_PATHS = (
    "response_format.json_schema.schema",
    "text.format.schema",
    "output_config.format.schema",
    "output_format.schema",
    "generationConfig.responseJsonSchema",
    "generationConfig.responseSchema",
)
_ARGUMENTS = ("parameters", "input_schema", "parametersJsonSchema", "parameters_json_schema")
_FORCED_TOOL_PATHS = (
    "tool_choice.function.name",
    "tool_choice.name",
    "toolConfig.functionCallingConfig.allowedFunctionNames",
)


def declared_fields(request: Document) -> Fields:
    """Return the labels that the request's schema or tools allow in each field of the reply.

    Where a request leaves a choice between tools, that choice is the decision.
    """
    tools = _tools(request)
    schemas = [value_at(request, path) for path in _SCHEMA_PATHS]
    if len(tools) > 1 and not any(schemas):
        return {TOOL_NAME: (*tools, NULL)}
    schemas += [tool.get(name) for tool in tools.values() for name in _ARGUMENTS]
    schema = next((candidate for candidate in schemas if isinstance(candidate, dict)), None)
    return _fields(json.dumps(schema)) if schema else {}


def as_label(value: object) -> str:
    if value is None:
        return NULL
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value).lower() if isinstance(value, bool) else str(value).strip()


def _tools(request: Document) -> dict[str, Document]:
    """Return the tools that the model may call, by name."""
    tools = {
        str(function["name"]): function
        for tool in children(request, "tools")
        for function in children(tool, "functionDeclarations") or [child(tool, "function") or tool]
        if "name" in function
    }
    forced = next(filter(None, (value_at(request, path) for path in _FORCED_TOOL_PATHS)), tools)
    allowed = forced if isinstance(forced, list | dict) else [forced]
    return {name: tool for name, tool in tools.items() if name in allowed}


@lru_cache(maxsize=64)
def _fields(schema: str) -> Fields:
    root = json.loads(schema)
    return dict(islice(_enums([root], root, (), frozenset({"#"})), MAX_FIELDS))


def _enums(
    schemas: list[Document], root: Document, path: tuple[str, ...], entered: frozenset[str]
) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Yield the path and the labels of each field that allows a fixed set of values.

    `schemas` all describe one field, as the branches of a union may. A definition in `entered` is
    not entered again, so a schema that holds itself counts once.
    """
    found = [pair for schema in schemas for pair in _forms(schema, root, entered)]
    forms, entered = [form for form, _ in found], entered.union(*(refs for _, refs in found))
    labels = dict.fromkeys(as_label(value) for form in forms for value in _values(form))
    if len(labels.keys() - {NULL, ""}) > 1:
        yield ".".join(path), tuple(filter(None, labels))
    elif len(path) < _MAX_DEPTH:
        branches = [child(form, "properties") for form in forms]
        for name in dict.fromkeys(name for properties in branches for name in properties):
            field_schemas = [
                child(properties, name) for properties in branches if name in properties
            ]
            yield from _enums(field_schemas, root, (*path, name), entered)


def _forms(
    schema: Document, root: Document, entered: frozenset[str]
) -> Iterator[tuple[Document, frozenset[str]]]:
    """Yield each thing that a field may be, with the definitions that lead to it."""
    if isinstance(ref := schema.get("$ref"), str):
        definitions = child(root, "$defs") or child(root, "definitions")
        if ref not in entered:
            yield from _forms(child(definitions, ref.rpartition("/")[2]), root, entered | {ref})
    elif branches := [
        branch for name in ("anyOf", "oneOf", "allOf") for branch in children(schema, name)
    ]:
        for branch in branches:
            yield from _forms(branch, root, entered)
    else:
        yield schema, entered


def _values(form: Document) -> list[object]:
    """Return the values that a schema lists, with those of a boolean and of null."""
    declared = form.get("type")
    types = [str(name).lower() for name in (declared if isinstance(declared, list) else [declared])]
    null = [None] if "null" in types or form.get("nullable") is True else []
    if isinstance(listed := form.get("enum"), list):
        return [*listed, *null]
    if "const" in form:
        return [form["const"]]
    return [True, False, *null] if "boolean" in types else [*null]
