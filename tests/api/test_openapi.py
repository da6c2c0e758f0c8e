import json
from pathlib import Path

import jsonschema
import pytest
from openapi_spec_validator import validate

from service.api.routes import OPERATIONS

DOCUMENT = json.loads((Path(__file__).parents[2] / "openapi/openapi.json").read_text())


def test_the_committed_document_is_current(client):
    assert client.get("/openapi.json").json() == DOCUMENT, "run: make openapi"


def test_it_is_valid():
    assert validate(DOCUMENT) is None


def test_every_field_has_a_description():
    schemas = DOCUMENT["components"]["schemas"]
    fields = {(name, key): field for name in schemas for key, field in schemas[name].get("properties", {}).items()}
    assert len(fields) > 300
    assert [place for place, field in fields.items() if not field.get("description")] == []


@pytest.mark.parametrize("path", [operation.path for operation in OPERATIONS])
def test_every_example_runs_and_its_reply_fits_the_schema(client, path):
    operation = DOCUMENT["paths"][path]["post"]
    request, reply = (
        part["content"]["application/json"] for part in (operation["requestBody"], operation["responses"]["200"])
    )
    for example in request["examples"].values():
        answer = client.post(path, json=example["value"])
        assert answer.status_code == 200, answer.text
        for instance, content in ((example["value"], request), (answer.json(), reply)):
            jsonschema.Draft202012Validator(content["schema"] | {"components": DOCUMENT["components"]}).validate(
                instance
            )
