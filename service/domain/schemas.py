"""How models and results describe themselves in JSON Schema, and so in the OpenAPI document and generated clients."""

import json
from dataclasses import is_dataclass
from functools import cache
from typing import Any

from pydantic import TypeAdapter

Schema = dict[str, Any]


@cache
def _fields_of(kind: type) -> Schema:
    fields: Schema = TypeAdapter(kind).json_schema()["properties"]
    return fields


def _inherited_description(kind: type, name: str) -> str:
    """pydantic does not carry a dataclass field's docstring down to subclasses."""
    bases = (_fields_of(base) for base in kind.__bases__ if is_dataclass(base))
    return next((fields[name]["description"] for fields in bases if name in fields), "")


def tidy_schema(schema: Schema, kind: type) -> None:
    """Give each field its description in one line, with its default in words.

    A `default` in the schema makes Swagger UI and generated Python clients send it, where it clashes with the same
    option in the body, and makes a generated TypeScript client require the field.
    """
    for name, field in schema.get("properties", {}).items():
        field.pop("title", None)
        description = " ".join((field.get("description") or _inherited_description(kind, name)).split())
        default = field.pop("default", None)
        if isinstance(default, str | int | float):
            description += f" Default: {json.dumps(default)}."
        field["description"] = description
    # A client from openapi-python-client reads each field from a variable `d`, which a field of that name overwrites.
    if "d" in schema.get("properties", {}):
        schema["properties"]["d"] = schema["properties"].pop("d")
