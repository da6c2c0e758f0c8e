"""Keys, CORS, request ids, logs, and life inside another application."""

import json

import pytest
from fastapi import FastAPI
from fastapi.middleware.gzip import GZipMiddleware
from starlette.testclient import TestClient

from service.api.analyses import ANALYSES
from service.app import create_app
from service.settings import Settings

BODY = {"series": [1.25, 7654.321, 3, 2], "column": "private name"}


@pytest.fixture
def guarded(monkeypatch):
    monkeypatch.setenv("LAGWISE_API_KEYS", "one, two")
    monkeypatch.setenv("LAGWISE_CORS_ORIGINS", "https://dashboard.example")
    return TestClient(create_app())


@pytest.mark.parametrize(
    ("header", "status"),
    [("", 401), ("Bearer ", 401), ("Bearer on", 401), ("Basic one", 401), ("Bearer one", 200), ("bearer two", 200)],
)
def test_keys(guarded, header, status):
    reply = guarded.post("/v1/acf", json=BODY, headers={"authorization": header})
    assert reply.status_code == status
    assert status == 200 or (reply.headers["www-authenticate"], reply.json()["code"]) == ("Bearer", "unauthorized")


def test_only_v1_needs_a_key_and_the_body_is_not_read_without_one(guarded):
    def unread():
        pytest.fail("the body was read")
        yield b""

    assert guarded.post("/v1/acf", content=unread()).status_code == 401
    assert [guarded.get(path).status_code for path in ("/v1/limits", "/healthz", "/readyz", "/metrics")] == [
        401,
        200,
        200,
        200,
    ]


def test_cors_is_off_unless_origins_are_set(client, guarded):
    headers = {"origin": "https://dashboard.example", "access-control-request-method": "POST"}
    assert "access-control-allow-origin" not in client.options("/v1/acf", headers=headers).headers
    assert guarded.options("/v1/acf", headers=headers).headers["access-control-allow-origin"] == headers["origin"]
    assert guarded.options("/v1/acf", headers=headers | {"origin": "https://other.example"}).status_code == 400


def test_logs_have_request_ids_and_no_user_data(capfd, monkeypatch):
    client = TestClient(create_app())
    assert client.post("/v1/acf", json=BODY, headers={"x-request-id": "abc-1"}).headers["x-request-id"] == "abc-1"
    assert (
        "private"
        not in client.post("/private?column=private", headers={"x-request-id": "private id"}).headers["x-request-id"]
    )
    monkeypatch.setattr(ANALYSES["acf"], "run", lambda _, series: {}[series.column])
    assert client.post("/v1/acf", json=BODY).json()["code"] == "internal_error"
    log = capfd.readouterr().err
    lines = [json.loads(line) for line in log.splitlines()]
    assert [(line["route"], line["status"]) for line in lines] == [("/v1/acf", 200), ("other", 404), ("/v1/acf", 500)]
    assert (lines[0]["request_id"], lines[2]["error"]) == ("abc-1", "KeyError")
    assert "private" not in log + client.get("/metrics").text
    assert "7654.321" not in log


def test_it_works_mounted_in_another_application_and_with_added_middleware():
    inner, outer = create_app(Settings(api_keys="one", log_level="error")), FastAPI()
    inner.add_middleware(GZipMiddleware, minimum_size=1)
    outer.mount("/tools/lagwise", inner)
    client = TestClient(outer, base_url="http://testserver/tools/lagwise")
    assert client.post("/v1/acf", json=BODY).status_code == 401
    reply = client.post("/v1/acf", json=BODY, headers={"authorization": "Bearer one"})
    assert (reply.json()["data"]["n"], reply.headers["content-encoding"]) == (4, "gzip")
    assert client.get("/v1/nothing").json()["code"] == "not_found"
    assert 'lagwise_requests_total{route="/v1/acf",status="401"}' in client.get("/metrics").text
    assert client.get("/openapi.json").json()["servers"] == [{"url": "/tools/lagwise"}]
    assert [client.get(page).status_code for page in ("/", "/docs", "/static/docs.js", "/healthz")] == [200] * 4
