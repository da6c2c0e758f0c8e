import json
import re
from pathlib import Path

import jsonschema_rs
import pytest
from openapi_spec_validator import validate

from service import codes
from service.api.operations import OPERATIONS

COMMITTED = Path(__file__).parents[2] / "openapi/openapi.json"


@pytest.fixture(scope="module")
def document(client):
    return client.get("/openapi.json").json()


def test_the_committed_document_is_current(document):
    assert document == json.loads(COMMITTED.read_text()), "run: make openapi"


def test_it_is_valid(document):
    assert validate(document) is None


def test_no_two_schemas_have_one_name(document):
    """pydantic would tell them apart by their modules' paths, which would then name the classes of clients."""
    assert [name for name in document["components"]["schemas"] if "__" in name] == []


def test_every_field_has_a_description(document):
    schemas = document["components"]["schemas"]
    fields = {(name, key): field for name in schemas for key, field in schemas[name].get("properties", {}).items()}
    assert len(fields) > 300
    assert [place for place, field in fields.items() if not field.get("description")] == []


def test_codes_and_tables_are_enums(document):
    schemas = document["components"]["schemas"]
    assert set(schemas["ProblemCode"]["enum"]) == set(codes.PROBLEMS)
    assert set(schemas["NoteCode"]["enum"]) == set(codes.NOTES)
    parameters = {one["name"]: one["schema"] for one in document["paths"]["/v1/theory"]["post"]["parameters"]}
    assert "spectrum" in parameters["table"]["enum"]


@pytest.mark.parametrize("path", [f"/v1{operation.path}" for operation in OPERATIONS])
def test_every_example_runs_and_its_reply_fits_the_schema(client, document, path):
    def check(instance, content):
        jsonschema_rs.Draft202012Validator(content["schema"] | {"components": document["components"]}).validate(
            instance
        )

    operation = document["paths"][path]["post"]
    # Swagger UI sends a parameter's default or example, which clashes with the body's value.
    assert [one["name"] for one in operation["parameters"] if {"default", "example"} & {*one, *one["schema"]}] == []
    requests, replies = operation["requestBody"]["content"], operation["responses"]["200"]["content"]
    for example in requests["application/json"]["examples"].values():
        answer = client.post(path, json=example["value"])
        assert answer.status_code == 200, answer.text
        check(example["value"], requests["application/json"])
        check(answer.json(), replies["application/json"])
    for example in requests.get("text/csv", {}).get("examples", {}).values():
        settings = dict(re.findall(r"(\w+) to (\w+)", example["summary"]))
        answer = client.post(path, params=settings, content=example["value"])
        assert answer.status_code == 200, answer.text
