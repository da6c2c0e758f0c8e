"""The OpenAPI document. The routes read their own bodies, so their requests and replies are described here."""

import re
from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic import TypeAdapter

from service.api import problems
from service.api.examples import examples
from service.api.json_body import ARRAYS
from service.api.routes import OPERATIONS, Operation
from service.api.work import Batch, Failure
from service.domain.analyses.significance import ChiSquaredTest, HypothesisTest
from service.domain.results import Analysis

Schema = dict[str, Any]
BINARY = {"type": "string", "format": "binary"}
FILE = BINARY | {"description": "Delimited text, xlsx, JSON records or a Prometheus reply; gzip is inflated."}
ROW = {"type": "object", "additionalProperties": {"type": ["string", "number", "boolean", "null"]}}
REFUSALS = {
    400: "The body cannot be read.",
    401: "The key is missing or wrong.",
    408: "The body stopped arriving.",
    413: "The data is past a limit.",
    415: "The file is of a kind that is not read.",
    422: "The request is invalid, or has no answer for this data.",
    503: "The service is busy; wait as long as Retry-After says.",
}
BODY = (
    "A JSON object, a bare JSON array of numbers, or a table: delimited text, xlsx, JSON records or a Prometheus "
    "query_range reply. The kind is told from the bytes, so no Content-Type is needed."
)


def _reference(name: str) -> Schema:
    return {"$ref": f"#/components/schemas/{name}"}


def _schemas() -> dict[str, Schema]:
    bases = [Analysis, HypothesisTest, ChiSquaredTest]
    results = list(dict.fromkeys(operation.result for operation in OPERATIONS))
    kinds = [*(operation.request for operation in OPERATIONS), *results, *bases, Failure, Batch]
    _, found = TypeAdapter.json_schemas(
        [(kind, "validation", TypeAdapter(kind)) for kind in kinds], ref_template="#/components/schemas/{model}"
    )
    schemas: dict[str, Schema] = found["$defs"]
    # pydantic does not carry a dataclass field's docstring down to subclasses.
    inherited = {
        name: field
        for base in bases
        for name, field in schemas[base.__name__]["properties"].items()
        if "description" in field
    }
    for schema in schemas.values():
        for name, field in schema.get("properties", {}).items():
            field.pop("title", None)
            field["description"] = " ".join(
                (field if "description" in field else inherited[name])["description"].split()
            )
    batch = schemas.pop("Batch")
    del schemas["Analysis"]
    for operation in OPERATIONS:
        if "/batch/" in operation.path:
            one = {"oneOf": [_reference(operation.result.__name__), _reference("Failure")]}
            fields = {"results": one, "rows": ROW}
            properties = {
                name: batch["properties"][name] | {"items" if name == "rows" else "additionalProperties": inner}
                for name, inner in fields.items()
            }
            title = f"Batch{operation.result.__name__}"
            schemas[title] = batch | {"title": title, "properties": properties}
    return schemas


def _without_null(schema: Schema) -> Schema:
    choices = [one for one in schema.get("anyOf") or schema.get("oneOf") or [schema] if one.get("type") != "null"]
    default = {"default": schema["default"]} if schema.get("default") not in (None, []) else {}
    return {key: value for key, value in choices[-1].items() if key not in ("description", "default")} | default


def _parameters(request: Schema) -> list[Schema]:
    """Options as query parameters. Arrays of values and nested objects are best left to the body."""
    return [
        {
            "name": name,
            "in": "query",
            "description": field["description"],
            "explode": False,
            "schema": _without_null(field) | {"title": f"{name} option"},
        }
        for name, field in request["properties"].items()
        if name not in ARRAYS - {"regressors"} and "$ref" not in str(field)
    ]


def _describe(operation: Operation, schemas: dict[str, Schema]) -> Schema:
    request, batched = schemas[operation.request.__name__], "/batch/" in operation.path
    shown = {
        re.sub(r"\W+", "_", title.lower()).strip("_"): {"summary": title, "value": body}
        for title, body in examples(operation.path).items()
    }
    content: Schema = {"application/json": {"schema": _reference(operation.request.__name__), "examples": shown}}
    if tabular := "series" in request["properties"]:
        content["text/csv"] = {"schema": {"type": "string"}}
        content["application/octet-stream"] = {"schema": FILE}
        content["multipart/form-data"] = {
            "schema": {"type": "object", "properties": {"file": FILE}, "required": ["file"]}
        }
    reply = {"oneOf": [_reference("Batch" * batched + operation.result.__name__), {"type": "array", "items": ROW}]}
    replies = {"application/json": {"schema": reply}, "text/csv": {"schema": {"type": "string"}}}
    if not batched:
        replies |= {"image/svg+xml": {"schema": {"type": "string"}}, "image/png": {"schema": BINARY}}
    refusal = {problems.MEDIA_TYPE: {"schema": _reference("Problem")}}
    return {
        "tags": ["batches" if batched else "series" if tabular else "models"],
        "security": [{}, {"key": []}],
        "parameters": _parameters(request),
        "requestBody": {"description": BODY if tabular else "A JSON object.", "required": tabular, "content": content},
        "responses": {"200": {"description": "The result, in the format asked for.", "content": replies}}
        | {str(status): {"description": text, "content": refusal} for status, text in REFUSALS.items()},
    }


def build(app: FastAPI) -> Schema:
    document = get_openapi(title=app.title, version=app.version, description=app.description, routes=app.routes)
    schemas = _schemas()
    for operation in OPERATIONS:
        document["paths"][operation.path]["post"] |= _describe(operation, schemas)
    limits = document["paths"]["/v1/limits"]["get"]
    simulate = document["paths"]["/v1/simulate"]["post"]
    limits["security"], limits["responses"]["401"] = simulate["security"], simulate["responses"]["401"]
    key = {"type": "http", "scheme": "bearer", "description": "Needed only where LAGWISE_API_KEYS is set."}
    document["components"] = {
        "schemas": dict(sorted((document["components"]["schemas"] | schemas).items())),
        "securitySchemes": {"key": key},
    }
    return document
