"""For each code of a request, its options and the service's state, a call that produces it."""

import asyncio
import socket
import threading
from unittest import mock

import httpx2
import uvicorn

from service.api.analyses import ANALYSES
from service.api.runtime.lanes import Lane
from service.api.runtime.uvicorn_internals import Protocol
from service.app import create_app
from service.settings import Limits, Settings
from tests.codes import post

VALUES = [1, 3, 2, 5, 4]
TABLE = b"y\n1\n3\n2\n5\n4\n"


def over_asgi(*messages, settings=None, limits=None):
    """Call an application of its own, whose client sends these messages and then nothing."""

    async def exchange():
        received, sent = asyncio.Queue(), []
        for message in messages:
            received.put_nowait(message)

        async def send(message):
            sent.append(message)

        scope = {"type": "http", "http_version": "1.1", "method": "POST", "path": "/v1/acf", "query_string": b""}
        app = create_app(Settings(log_level="error", **settings or {}), Limits(**limits or {}))
        await app(scope | {"headers": []}, received.get, send)
        return httpx2.Response(sent[0]["status"], content=sent[1]["body"])

    return lambda _: asyncio.run(exchange())


def not_in_http(client):
    server = uvicorn.Server(uvicorn.Config(client.app, http=Protocol, log_config=None, ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            with socket.create_connection(listener.getsockname()) as connection:
                connection.sendall(b"GET / NOT-HTTP\r\n\r\n")
                with connection.makefile("rb") as reply:
                    return httpx2.Response(400, content=reply.read().partition(b"\r\n\r\n")[2])
        finally:
            server.should_exit = True
            thread.join()


def patched(target, name, replacement, call):
    def run(client):
        with mock.patch.object(target, name, replacement):
            return call(client)

    return run


def sending(**request):
    return lambda client: client.post("/v1/acf", **request)


WHOLE_TABLE = {"type": "http.request", "body": TABLE}
PART = {"type": "http.request", "body": b"[1,", "more_body": True}

PROBLEMS = {
    "busy": patched(Lane, "is_full", True, post("acf", TABLE)),
    "conflicting_option": post("acf", {"series": VALUES, "lags": 1}, lags=2),
    "deadline_exceeded": over_asgi(WHOLE_TABLE, limits={"deadline_seconds": 1e-9}),
    "incomplete_body": over_asgi(PART, {"type": "http.disconnect"}),
    "internal_error": patched(ANALYSES["acf"], "run", None, post("acf", VALUES)),
    "invalid_gzip": post("acf", b"\x1f\x8b\x08"),
    "invalid_http": not_in_http,
    "invalid_json": post("acf", '{"series": [1,'),
    "invalid_multipart": sending(content=TABLE, headers={"content-type": "multipart/form-data; boundary=x"}),
    "invalid_request": post("acf", VALUES, lags=0),
    "length_mismatch": post("acf", {"series": VALUES, "time": [1]}),
    "limit_exceeded": post("acf", VALUES, lags=10**6),
    "method_not_allowed": lambda client: client.delete("/v1/acf"),
    "no_series": post("acf", {}),
    "not_a_table": post("acf", VALUES, time_column="date"),
    "not_found": post("nothing"),
    "reversed_pairs": post("acf", {"series": [[value, time] for time, value in enumerate(VALUES)]}),
    "several_files": sending(files={"a": TABLE, "b": TABLE}),
    "too_many_parts": sending(files={"file": TABLE}, data=dict.fromkeys(map(str, range(70)), "")),
    "two_sources": post("acf", TABLE, series="1,2,3"),
    "unauthorized": over_asgi(settings={"api_keys": "key"}),
    "unknown_option": post("acf", VALUES, lag=1),
    "unsupported_encoding": sending(content=TABLE, headers={"content-encoding": "br"}),
    "upload_stalled": over_asgi(PART, limits={"upload_stall_seconds": 0.01}),
}

NOTES = {}
