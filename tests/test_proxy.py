"""deploy/nginx.conf, under a real nginx."""

import http.client
import json
import shutil

import pytest

from tests.servers import free_port, nginx

pytestmark = pytest.mark.skipif(not shutil.which("nginx"), reason="nginx is not installed")


def ask(url, target, headers):
    connection = http.client.HTTPConnection(url.removeprefix("http://"))
    try:
        connection.request("POST", target, headers=headers)
        reply = connection.getresponse()
        return reply.status, reply.getheader("content-type"), json.load(reply)["code"]
    finally:
        connection.close()


def test_its_refusals_are_problems_and_its_logs_hold_no_url(server, tmp_path):
    target, log = "/v1/acf?column=private", tmp_path / "log"
    cases = [
        (target, {"content-length": 200 << 20}, 413, "limit_exceeded"),
        (target + "x" * 70_000, {}, 414, "invalid_http"),
        (target, {"x-long": "x" * 70_000}, 400, "invalid_http"),
        (target + "x" * 20_000, {}, 422, "invalid_request"),
    ]
    # One replica is down, which nginx would log with the request.
    ports = free_port(), int(server.rpartition(":")[2])
    with log.open("a") as file, nginx(tmp_path, ports, file) as front:
        for path, headers, status, code in cases:
            assert ask(front.url, path, headers) == (status, "application/problem+json", code)
    assert '"status":413' in log.read_text()
    assert "private" not in log.read_text()
