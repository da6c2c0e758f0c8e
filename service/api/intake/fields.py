"""What a request's model says of each of its fields."""

from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple, get_args

from service.api.requests import Lifted, Request

Schema = dict[str, Any]


class Form(NamedTuple):
    """How an option is written in a query string."""

    is_list: bool
    is_text: bool  # of a list, whether its items are


def choices(schema: Schema) -> Iterator[Schema]:
    """The alternatives of a JSON schema, which may be just itself."""
    alternatives = schema.get("anyOf") or schema.get("oneOf")
    if alternatives is None:
        yield schema
    for alternative in alternatives or ():
        yield from choices(alternative)


def _takes_text(schema: Schema) -> bool:
    return any(choice.get("type") == "string" for choice in choices(schema))


def _form(schema: Schema) -> Form:
    items = next((choice.get("items", {}) for choice in choices(schema) if choice.get("type") == "array"), None)
    # What takes a name or an array of numbers has the name in a query string.
    if items is None or (_takes_text(schema) and not _takes_text(items)):
        return Form(is_list=False, is_text=_takes_text(schema))
    return Form(is_list=True, is_text=_takes_text(items))


@cache
def schema_of(model: type[Request]) -> Schema:
    return model.model_json_schema()


@cache
def forms_of(model: type[Request]) -> dict[str, Form]:
    return {name: _form(schema) for name, schema in schema_of(model)["properties"].items()}


def parts_of(hint: Any) -> Iterator[Any]:
    """A type, and everything inside it."""
    yield hint
    for inner in get_args(hint):
        yield from parts_of(inner)


@cache
def lifted_fields(model: type[Request]) -> frozenset[str]:
    """The fields whose arrays of numbers go straight into NumPy."""
    return frozenset(
        name
        for name, field in model.model_fields.items()
        if any(isinstance(part, Lifted) for part in parts_of(field.rebuild_annotation()))
    )
