"""What each route tells FastAPI about itself, from which FastAPI makes the OpenAPI document."""

from functools import cache
from typing import Annotated, Any

from pydantic import Field, GetJsonSchemaHandler, GetPydanticSchema, TypeAdapter, create_model
from pydantic_core import CoreSchema, core_schema

from service.api import examples, problems
from service.api.intake.fields import choices, forms_of, schema_of
from service.api.operations import Operation
from service.api.output import replies
from service.api.output.replies import Failure
from service.api.requests import OneSeries
from service.domain.batch import Row
from service.settings import Settings

Schema = dict[str, Any]
TEXT = {"type": "string"}
BINARY = {"type": "string", "format": "binary"}
FILE = BINARY | {"description": "Delimited text, xlsx, Parquet, Arrow, JSON or a Prometheus reply; gzip is inflated."}
ROW = {"type": "object", "additionalProperties": {"type": ["string", "number", "boolean", "null"]}}
REPLY_SCHEMAS = {"rows": {"type": "array", "items": ROW}, "csv": TEXT, "svg": TEXT, "prometheus": TEXT}
REFUSALS = {
    400: "The body cannot be read.",
    401: "The key is missing or wrong.",
    408: "The body stopped arriving.",
    413: "The data is past a limit.",
    415: "The file is of a kind that is not read.",
    422: "The request is invalid, or has no answer for this data.",
    503: "`busy`: wait as long as Retry-After says. `deadline_exceeded`: ask for less.",
}
OF_SOURCES = {405: "A GET names no source.", 502: "The source failed.", 504: "The source took too long."}
BODY = (
    "A JSON object, a bare JSON array of numbers, or a table: delimited text, xlsx, Parquet, Arrow, JSON records or a "
    "Prometheus query_range reply. The kind is told from the bytes, so no Content-Type is needed."
)
SHARED = OneSeries.model_fields.keys() - {"column"}
NOT_WITH_A_SOURCE = ("time_column", "sheet", "charset", "aggregate")
ONLY_IN_THE_BODY = ("series", "time", "innovations", "future_regressors")


def _reference(kind: type) -> Schema:
    return {"$ref": f"#/components/schemas/{kind.__name__}"}


def _registering(*kinds: type) -> GetPydanticSchema:
    """Marks a type so that other models are listed with it among the document's schemas.

    FastAPI lists only what it parses or writes itself, which leaves out requests and problems.
    """

    def json_schema(own: CoreSchema, handler: GetJsonSchemaHandler) -> Schema:
        handler(core_schema.tuple_schema([_core_schema(kind) for kind in kinds]))
        return handler(own)

    return GetPydanticSchema(get_pydantic_json_schema=json_schema)


@cache
def _core_schema(kind: type) -> CoreSchema:
    return TypeAdapter(kind).core_schema


@cache
def _batch_of(result: Any) -> type:
    rows = "A row for each series. Each test has an `adjusted_p_value` (Benjamini-Hochberg) and an `adjusted_reject`."
    return create_model(
        f"Batch{result.__name__}",
        __doc__="The results of one analysis on many series.",
        results=(dict[str, result | Failure], Field(description="By name, each series' reply or problem.")),
        rows=(list[Row], Field(description=rows)),
    )


def reply_model(operation: Operation) -> Any:
    """The type of the JSON reply."""
    reply = _batch_of(operation.result) if operation.tag == "batches" else operation.result
    return Annotated[reply, _registering(operation.request, problems.Problem)]


def refusals(*statuses: int) -> dict[int | str, Schema]:
    content = {problems.MEDIA_TYPE: {"schema": _reference(problems.Problem)}}
    return {status: {"description": (REFUSALS | OF_SOURCES)[status], "content": content} for status in statuses}


def other_responses(operation: Operation) -> dict[int | str, Schema]:
    """Every reply but the JSON one."""
    content = {
        replies.MEDIA_TYPES[name].removesuffix("; charset=utf-8"): {"schema": REPLY_SCHEMAS.get(name, BINARY)}
        for name in replies.formats_of(operation.request)
        if name != "json"
    }
    statuses = REFUSALS if operation.tag == "models" else REFUSALS | OF_SOURCES
    return {200: {"content": content}, **refusals(*sorted(statuses))}


def security(settings: Settings) -> Schema:
    """Without keys, a route says that one may be sent, so that a client made from its document works anywhere."""
    return {} if settings.api_keys else {"security": [{}, {"key": []}]}


def _in_a_query(field: Schema, is_list: bool) -> Schema:
    """The one of an option's forms that a query string takes: a list that is not of values, or else text."""
    forms = {form.get("type"): form for form in choices(field)}
    order = ("array",) if is_list else ("string", "number", "integer", "boolean")
    form = next(forms[kind] for kind in order if kind in forms)
    return {key: value for key, value in form.items() if key != "description"}


def parameters_of(operation: Operation) -> list[Schema]:
    """Options as query parameters. Arrays of values and nested objects are best left to the body."""
    fields = schema_of(operation.request)["properties"]
    own_first = sorted(fields.items(), key=lambda item: item[0] in SHARED)
    return [
        {
            "name": name,
            "in": "query",
            "description": field["description"],
            "explode": False,
            "schema": _in_a_query(field, forms_of(operation.request)[name].is_list)
            | {"title": f"{name} option"},  # generators name its enum after the title
        }
        for name, field in own_first
        if name not in ONLY_IN_THE_BODY and "$ref" not in str(field)
    ]


def query_of(operation: Operation) -> Schema:
    """The parameters of a GET, which reads its series from a source."""
    parameters = [one for one in parameters_of(operation) if one["name"] not in NOT_WITH_A_SOURCE]
    needed = [one | {"required": True} for one in parameters if one["name"] in ("source", "query")]
    return {
        "description": "Reads the series from a Prometheus-compatible server that LAGWISE_SOURCES names.",
        "parameters": needed + [one for one in parameters if one["name"] not in ("source", "query")],
    }


def _numbered(bodies: dict[str, Any]) -> Schema:
    # Swagger UI keeps the chosen key when the media type changes, so each type has the same first key.
    return {f"example_{n}": {"summary": title, "value": body} for n, (title, body) in enumerate(bodies.items(), 1)}


def request_of(operation: Operation) -> Schema:
    """The query parameters, and each kind of body."""
    content: Schema = {
        "application/json": {
            "schema": _reference(operation.request),
            "examples": _numbered(examples.objects(operation)),
        }
    }
    body = {"description": "A JSON object.", "required": False, "content": content}
    if operation.tag != "models":
        content["text/csv"] = {"schema": TEXT, "examples": _numbered(examples.tables(operation))}
        content["application/octet-stream"] = {"schema": FILE}
        form = {"type": "object", "properties": {"file": FILE}, "required": ["file"]}
        content["multipart/form-data"] = {"schema": form}
        body |= {"description": BODY, "required": True}
    return {"parameters": parameters_of(operation), "requestBody": body}
