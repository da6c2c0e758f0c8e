"""The installed command, as real processes."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

from service.api.runtime.cpus import usable_cpus
from service.api.runtime.server import HEALTH_CHECK_SECONDS
from tests.servers import LAGWISE, eventually, free_port, running, started

linux = pytest.mark.skipif(sys.platform != "linux", reason="finds the workers through /proc")


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"cpu.max": "150000 100000"}, 2),
        ({"cpu.max": "max 100000"}, 8),
        ({"cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"}, 1),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 8),
    ],
)
def test_workers_follow_the_cpu_quota(tmp_path, monkeypatch, files, expected):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text + "\n")
    assert usable_cpus(tmp_path) == expected


LONG_WORK = json.dumps({"model": {"ar": [0.001] * 400}, "n": 1000, "paths": 3000, "format": "rows"})


def is_working(url):
    return 'lagwise_work_running{lane="long"} 1.0' in httpx2.get(f"{url}/metrics").text


def test_a_probe_is_answered_during_long_work(server):
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(httpx2.post, f"{server}/v1/simulate", content=LONG_WORK, timeout=60)
        eventually(lambda: is_working(server))
        assert (httpx2.get(f"{server}/healthz").status_code, slow.done()) == (200, False)
        assert slow.result().status_code == 200


def refuses(address):
    with socket.socket() as probe:
        return probe.connect_ex(address) != 0


@linux
def test_a_killed_worker_is_replaced_and_sigterm_drains():
    with running() as server:
        worker = server.workers[0]
        with socket.create_connection(("127.0.0.1", httpx2.URL(server.url).port)) as unanswered:
            head = f"POST /v1/simulate HTTP/1.1\r\nHost: x\r\nContent-Length: {len(LONG_WORK)}\r\n\r\n"
            unanswered.sendall((head + LONG_WORK).encode())
            eventually(lambda: is_working(server.url))
            os.kill(worker, signal.SIGSTOP)
        time.sleep(1)  # the supervisor is now waiting for an answer
        os.kill(worker, signal.SIGKILL)
        eventually(lambda: not os.path.exists(f"/proc/{worker}"), HEALTH_CHECK_SECONDS / 2)
        # No worker is listening yet, but the port is still held.
        second = subprocess.run(
            [LAGWISE, "serve", "--port", server.url.rpartition(":")[2]], capture_output=True, timeout=60
        )
        assert (second.returncode, b"cannot listen" in second.stderr) == (1, True)
        eventually(lambda: httpx2.get(f"{server.url}/readyz", timeout=60).is_success)
        assert not is_working(server.url)
        address = ("127.0.0.1", httpx2.URL(server.url).port)
        with socket.create_connection(address) as connection:
            connection.sendall(b"POST /v1/acf HTTP/1.1\r\nHost: x\r\nExpect: 100-continue\r\nContent-Length: 9\r\n\r\n")
            assert b"100 Continue" in connection.recv(100)
            server.process.terminate()
            eventually(lambda: refuses(address))
            connection.sendall(b"[1,3,2,5]")
            assert connection.recv(100).startswith(b"HTTP/1.1 200")
        assert server.process.wait(30) == 0


@linux
@pytest.mark.skipif(not shutil.which("prometheus"), reason="Prometheus is not installed")
def test_prometheus_counts_the_requests_of_every_worker(tmp_path):
    log = tmp_path / "log"
    with log.open("w") as file, running(workers=2, log=file) as server:
        eventually(lambda: log.read_text().count("Application startup complete") == 2)
        # Each connection goes to either worker, so both all but surely answer some.
        with httpx2.Client(headers={"connection": "close"}) as client:
            assert all(client.post(f"{server.url}/v1/theory").is_success for _ in range(40))
        job = {"job_name": "lagwise", "scrape_interval": "200ms", "static_configs": [{"targets": [server.url[7:]]}]}
        (tmp_path / "config.yml").write_text(json.dumps({"scrape_configs": [job]}))
        address = f"127.0.0.1:{free_port()}"
        flags = f"--config.file={tmp_path}/config.yml", f"--storage.tsdb.path={tmp_path}/data"
        with started(
            ["prometheus", *flags, f"--web.listen-address={address}"], f"http://{address}", "/-/ready"
        ) as store:
            query = {"query": 'lagwise_requests_total{route="/v1/theory",status="200"}'}
            found = eventually(lambda: httpx2.get(f"{store.url}/api/v1/query", params=query).json()["data"]["result"])
            assert [one["value"][1] for one in found] == ["40"]
            # The reply to a range query is itself an input.
            now = found[0]["value"][0]
            span = {"query": "time()", "start": int(now) - 99, "end": int(now), "step": 1}
            matrix = httpx2.get(f"{store.url}/api/v1/query_range", params=span).content
        data = httpx2.post(f"{server.url}/v1/acf", content=matrix).json()["data"]
        assert (data["n"], data["step"]) == (100, "PT1S")


@pytest.mark.parametrize(
    ("target", "headers", "answer"),
    [
        ("/v1/transform?column=Température", "", '"column":"Température"'),
        ("/v1/transform", "Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AA\r\n", "[1.0,2.0]"),
        ("/v1/transform?column=" + "x" * 70_000, "", '"code":"invalid_http"'),
    ],
    ids=["unescaped accents", "an offer of HTTP/2", "a URL too long"],
)
def test_requests_as_real_clients_send_them(server, target, headers, answer):
    request = f"POST {target} HTTP/1.1\r\nHost: x\r\n{headers}Connection: close\r\nContent-Length: 5\r\n\r\n[1,2]"
    with socket.create_connection(("127.0.0.1", httpx2.URL(server).port)) as connection:
        connection.sendall(request.encode())
        assert answer in connection.makefile(encoding="utf-8").read()


def test_a_head_that_starts_behind_a_refused_body_is_not_too_long(server):
    refused = b"POST /v1/nothing HTTP/1.1\r\nHost: x\r\nContent-Length: 100000\r\n\r\n"
    with socket.create_connection(("127.0.0.1", httpx2.URL(server).port)) as connection:
        connection.sendall(refused)
        assert connection.recv(12) == b"HTTP/1.1 404"
        connection.sendall(bytes(100_000) + b"GET /healthz HTTP/1.1\r\n")
        assert httpx2.get(f"{server}/healthz").is_success  # by now the server has read that much
        connection.sendall(b"Host: x\r\nConnection: close\r\n\r\n")
        assert b"HTTP/1.1 200" in connection.makefile("rb").read()


def test_a_worker_that_cannot_start_fails_the_command(tmp_path):
    (tmp_path / "fastapi.py").write_text("raise ImportError('a broken installation')")
    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}
    done = subprocess.run([LAGWISE, "serve", "--port", "0", "--workers", "1"], env=env, capture_output=True, timeout=60)
    assert (done.returncode, b"a broken installation" in done.stderr) == (3, True)


@pytest.mark.parametrize(("route", "megabytes", "status"), [("acf", 129, 413), ("nothing", 20, 404)])
def test_a_client_that_sends_before_it_reads_gets_an_early_refusal(server, route, megabytes, status):
    with pytest.raises(urllib.error.HTTPError) as refusal:
        urllib.request.urlopen(f"{server}/v1/{route}", bytes(megabytes << 20))
    with refusal.value as reply:
        assert json.load(reply)["status"] == status
