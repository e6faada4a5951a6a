"""The OpenAPI document, made from the endpoints' own annotations."""

import inspect
import re
from collections.abc import Callable, Sequence
from typing import Any

import msgspec

from nirdp.daemon.api.endpoints import JSON, Endpoint
from nirdp.daemon.api.repeats import KEY_PATTERN
from nirdp.daemon.records import Problem
from nirdp.daemon.status import VERSION

Schema = dict[str, Any]
_FILE = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}


def document(endpoints: Sequence[Endpoint]) -> Schema:
    components: Schema = {}

    def schema(kind: object) -> Schema:
        (found,), named = msgspec.json.schema_components(
            [kind], ref_template="#/components/schemas/{name}"
        )
        components.update(named)
        return found

    paths: dict[str, Schema] = {}
    for endpoint in endpoints:
        path = re.sub(r":\w+}", "}", endpoint.path)
        paths.setdefault(path, {})[endpoint.method.lower()] = _operation(endpoint, schema)
    return {
        "openapi": "3.1.0",
        "info": {"title": "nirdp", "version": VERSION},
        "paths": paths,
        "components": {
            "schemas": components,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(endpoint: Endpoint, schema: Callable[[object], Schema]) -> Schema:
    def as_json(kind: object) -> Schema:
        return {JSON: {"schema": schema(kind)}}

    wanted = endpoint.parameters
    parameters = [
        {"name": name, "in": "path", "required": True, "schema": schema(wanted[name])}
        for name in re.findall(r"{(\w+)", endpoint.path)
    ]
    parameters += [
        {"name": each.name, "in": "query", "required": each.required, "schema": schema(each.type)}
        for each in (msgspec.structs.fields(wanted["query"]) if "query" in wanted else ())
    ]
    if endpoint.repeatable:
        key = {"type": "string", "pattern": KEY_PATTERN}
        parameters.append({"name": "Idempotency-Key", "in": "header", "schema": key})
    summary, _, description = (inspect.getdoc(endpoint.function) or "").partition("\n\n")
    content: Schema = {media: {} for media in endpoint.media} or as_json(endpoint.result)
    operation = {
        "operationId": endpoint.function.__name__,
        "summary": summary,
        "description": description,
        "parameters": parameters,
        "security": [] if endpoint.public else [{"token": []}, {}],
        "responses": {
            str(endpoint.status): {"description": "Done.", "content": content},
            "default": {"description": "Cause and remedy.", "content": as_json(Problem)},
        },
    }
    if wanted.get("body") is bytes:
        also = as_json(endpoint.json_body) if endpoint.json_body else {}
        operation["requestBody"] = {"required": True, "content": _FILE | also}
    elif "body" in wanted:
        operation["requestBody"] = {"content": as_json(wanted["body"])}
    return operation
