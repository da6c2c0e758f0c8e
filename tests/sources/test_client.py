"""What the service sends to a source, and what it makes of a source that misbehaves."""

import asyncio
import base64
import gzip
import json
import logging
import shutil
import ssl
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from pydantic import ValidationError
from starlette.testclient import TestClient

from service.api.runtime.transfer import Transit
from service.api.sourcing import Sources
from service.api.work import Wanted
from service.app import create_app
from service.errors import Busy, SourceFailed
from service.settings import Limits, Settings
from service.sources.client import Client
from service.sources.window import Window
from tests.servers import eventually, free_port
from tests.sources.servers import matrix, stand_in

GOOD = matrix(({"pod": "a"}, range(0, 300, 60), (1, 3, 2, 5, 4)))
KEY = {"authorization": "Bearer key"}
BASIC = base64.b64encode(b"reader:s3cr,t").decode()


@pytest.fixture(scope="module")
def pair():
    with stand_in() as source:
        sources = f"main=http://reader:s3cr%2Ct@{source.address}/prom/?extra=hush,down=http://127.0.0.1:{free_port()}"
        settings = Settings(log_level="info", api_keys="key", work_slots=1, sources=sources)
        with TestClient(
            create_app(settings, Limits(source_seconds=1.5, max_body_bytes=100_000)), headers=KEY
        ) as client:
            yield client, source


@pytest.fixture
def source(pair):
    pair[1].asked.clear()
    pair[1].respond = lambda request: request.reply(GOOD)
    return pair[1]


@pytest.fixture
def get(pair, source, capfd, caplog):
    """A GET, after which neither the reply nor a log may hold anything private."""
    caplog.set_level(logging.INFO)

    def call(**options):
        defaults = {"source": "main", "query": "up", "start": 0, "end": 240, "step": 60}
        reply = pair[0].get("/v1/transform", params=defaults | options)
        logged = [record.getMessage() for record in caplog.records if "testserver" not in record.getMessage()]
        seen = reply.text + capfd.readouterr().err + "".join(logged)
        assert [secret for secret in ("127.0.0.1", "s3cr", "reader", BASIC, "hush") if secret in seen] == []
        return reply

    return call


def test_only_query_range_is_asked_and_the_query_stays_text(get, source):
    query = 'up{a="&step=1#/../admin"} + 1'
    reply = get(query=query)
    assert (reply.json()["series"], reply.headers["cache-control"]) == ([1, 3, 2, 5, 4], "no-store")
    (request,) = source.asked
    assert request.path.partition("?")[0] == "/prom/api/v1/query_range"
    assert request.form == {
        "extra": "hush",
        "query": query,
        "start": "0",
        "end": "240",
        "step": "60",
        "timeout": "1.500",
    }
    assert request.headers["authorization"] == f"Basic {BASIC}"  # and not the caller's key


def test_a_long_query_goes_in_a_form(get, source):
    query = "up or " * 2000 + "up"
    assert get(query=query).status_code == 200
    assert (source.asked[0].command, source.asked[0].form["query"]) == ("POST", query)


def test_options_may_be_posted_but_not_beside_values(pair, source):
    options = {"source": "main", "query": "up", "start": 0, "end": 240}
    assert pair[0].post("/v1/transform", json=options).json()["data"]["stale"] is False
    assert pair[0].post("/v1/transform", json=options | {"series": [1]}).json()["code"] == "two_sources"
    assert pair[0].post("/v1/transform", params=options, content="1\n2\n").json()["code"] == "two_sources"


def test_nothing_is_asked_for_a_request_that_is_refused(pair, get, source):
    assert pair[0].get("/v1/acf?source=main&query=up", headers={"authorization": ""}).status_code == 401
    assert pair[0].get("/v1/acf?series=1,2,3").status_code == 405
    assert get(source=f"http://{source.address}").json()["code"] == "unknown_source"
    assert get(query="").json()["code"] == get(source="").json()["code"] == "invalid_request"
    assert "max_over_time" in get(aggregate="max").json()["detail"]
    assert get(end="now", step="1s").json()["code"] == "limit_exceeded"
    assert source.asked == []


def error(kind, text):
    return json.dumps({"status": "error", "errorType": kind, "error": text})


@pytest.mark.parametrize(
    ("sent", "body", "status", "said"),
    [
        (400, error("bad_data", "1:3: parse error"), 422, "1:3: parse error"),
        (422, error("execution", 'duplicate series {instance="10.0.0.7:9100"}'), 422, "10.0.0.7:9100"),
        (503, error("timeout", "query timed out"), 504, "query timed out"),
        (500, error("internal", "dial tcp 10.0.0.7:10901 as reader, s3cr,t"), 502, "dial tcp [hidden] as [hidden], [h"),
        (503, error("unavailable", "Post https://store.internal/read: no"), 502, "Post [hidden] no"),
        (401, error("auth", f"bad header {BASIC}"), 502, "credentials"),
        (400, f"<html>Authorization: Basic {BASIC}</html>", 502, "status 400"),
        (404, "404 page not found", 502, "/api/v1"),
        (429, "[]", 502, "status 429"),
        (200, "<html>Sign in</html>", 502, "other than a query_range reply"),
        (200, "", 502, "other than a query_range reply"),
        (200, "[1, 2, 3]", 502, "other than a query_range reply"),
        (200, GOOD[:-20], 502, "other than a query_range reply"),
        (200, error("bad_data", "not for reader"), 422, "not for [hidden]"),
        (200, matrix(warnings=["a store is down"]), 422, "a store is down"),
        (200, " " * 200_000, 413, "max_body_bytes"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_failures_are_passed_on(get, source, sent, body, status, said):
    source.respond = lambda request: request.reply(body, sent)
    reply = get()
    assert (reply.status_code, said in reply.json()["detail"]) == (status, True), reply.text


def test_warnings_are_passed_on(get, source):
    body = json.loads(GOOD) | {"warnings": [f"no answer from {source.address}", "second"], "isPartial": True}
    source.respond = lambda request: request.reply(json.dumps(body))
    notes = {note["code"]: note["message"] for note in get().json()["notes"]}
    assert "'no answer from [hidden]'; 'second'" in notes["prometheus_warning"]
    assert 'lagwise_note{pod="a",note="partial_result"} 1' in get(format="prometheus").text


def test_a_redirect_is_not_followed(get, source):
    source.respond = lambda request: request.reply("", 307, location=f"http://{source.address}/elsewhere")
    reply = get()
    assert (reply.status_code, "redirect" in reply.text, len(source.asked)) == (502, True, 1)


def test_a_source_that_is_down_or_breaks_off(get, source):
    assert "cannot be reached" in get(source="down").json()["detail"]
    source.respond = lambda request: request.reply(GOOD, content_length=9999)
    assert "broke off" in get().json()["detail"]


def test_a_reply_is_measured_after_inflating(get, source):
    source.respond = lambda request: request.reply(gzip.compress(b" " * 5_000_000), content_encoding="gzip")
    assert get().status_code == 413


def test_waiting_holds_no_slot_and_ends_in_time(pair, source):
    over = threading.Event()

    def drip(request):
        request.reply("", content_length=10_000)
        while not over.wait(0.05):
            request.wfile.write(b" ")

    source.respond = drip
    with ThreadPoolExecutor(4) as pool:
        waiting = [pool.submit(pair[0].get, "/v1/acf?source=main&query=up") for _ in range(4)]
        eventually(lambda: len(source.asked) == 4)
        assert pair[0].post("/v1/acf", content="y\n1\n3\n2\n5\n").status_code == 200
        assert not any(one.done() for one in waiting)
        assert {(one.result().status_code, one.result().json()["code"]) for one in waiting} == {(504, "source_timeout")}
    over.set()


def test_the_wait_ends_when_the_client_leaves(source):
    transit, hung_up = Transit(0, Limits()), threading.Event()

    def stall(request):
        request.reply("begun", content_length=99)
        request.rfile.read(1)
        hung_up.set()

    async def leave():
        while not transit.held:
            await asyncio.sleep(0.01)

    async def ask():
        sources = Sources(Settings(sources=f"main=http://{source.address}"), Limits(), transit)
        with pytest.raises(Busy):
            async with sources.fetched(Wanted("main", "up", Window(0, 1000, 5), None), leave):
                pass
        return await asyncio.to_thread(hung_up.wait, 10)

    source.respond = stall
    assert (asyncio.run(ask()), transit.held) == (True, 0)


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_a_token_a_tenant_and_a_ca_file(tmp_path, monkeypatch):
    certificate, key = tmp_path / "ca.pem", tmp_path / "key.pem"
    command = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*command.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)

    def ask():
        client = Client("eu-1", Settings().sources["eu-1"], 10)
        return asyncio.run(client.query_range("up", Window(0, 1000, 5), lambda _: None))

    with stand_in(lambda request: request.reply(GOOD), tls) as source:
        monkeypatch.setenv("LAGWISE_SOURCES", f"eu-1=https://{source.address}")
        monkeypatch.setenv("LAGWISE_SOURCE_EU_1_TOKEN", "t0ken\n")
        monkeypatch.setenv("LAGWISE_SOURCE_EU_1_TENANT", "shop")
        with pytest.raises(SourceFailed, match="certificate"):
            ask()
        monkeypatch.setenv("LAGWISE_SOURCE_EU_1_CA_FILE", str(certificate))
        assert ask() == [GOOD.encode()]
    (request,) = source.asked
    assert (request.headers["authorization"], request.headers["x-scope-orgid"]) == ("Bearer t0ken", "shop")


@pytest.mark.parametrize(
    "text",
    [
        "http://u:s3cret@host",
        "a=ftp://u:s3cret@host",
        "a=http://u:s3cret/x@host",
        "a=http://u:s3cret,x@host",
        "a=http://s3cret,a=http://s3cret",
    ],
)
def test_a_wrong_setting_is_refused_without_being_quoted(text):
    with pytest.raises(ValidationError) as caught:
        Settings(sources=text)
    assert "s3cret" not in str(caught.value)


def test_settings_do_not_show_a_source():
    assert Settings().sources == {}
    assert "s3cret" not in repr(Settings(sources="a=http://u:s3cret@s3cret"))
