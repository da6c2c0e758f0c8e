"""Sources on loopback: the real Prometheus with backfilled data, and a stand-in for what it cannot be made to do."""

import contextlib
import json
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest

from tests.servers import started

needs_prometheus = pytest.mark.skipif(
    not (shutil.which("prometheus") and shutil.which("promtool")), reason="needs prometheus and promtool"
)


def backfill(folder, series):
    """`series` maps each selector, as OpenMetrics writes it, to its times in epoch seconds and its values."""
    with Path(folder, "samples.txt").open("w") as file:
        for name, (times, values) in series.items():
            file.writelines(f"{name} {value} {time}\n" for time, value in zip(times, values, strict=True))
        file.write("# EOF\n")
    command = ["promtool", "tsdb", "create-blocks-from", "openmetrics", "--max-block-duration=2000h", "--quiet"]
    subprocess.run([*command, file.name, f"{folder}/data"], check=True)


def prometheus(folder, port, configuration="{}"):
    Path(folder, "prometheus.yml").write_text(configuration)
    command = ["prometheus", f"--config.file={folder}/prometheus.yml", f"--storage.tsdb.path={folder}/data"]
    return started([*command, f"--web.listen-address=127.0.0.1:{port}"], f"http://127.0.0.1:{port}", "/-/ready")


def matrix(*results, **envelope):
    """A query_range reply. Each result is its labels, its times and its values."""
    series = [
        {"metric": labels, "values": [[time, str(value)] for time, value in zip(times, values, strict=True)]}
        for labels, times, values in results
    ]
    return json.dumps({"status": "success", "data": {"resultType": "matrix", "result": series}, **envelope})


class _Handler(BaseHTTPRequestHandler):
    def answer(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0))).decode()
        self.form = dict(parse_qsl(urlsplit(self.path).query) + parse_qsl(body))
        self.server.asked.append(self)
        with contextlib.suppress(OSError):  # the service may have stopped listening
            self.server.respond(self)

    do_GET = do_POST = answer

    def reply(self, body, status=200, **headers):
        body = body.encode() if isinstance(body, str) else body
        self.send_response(status)
        for name, value in ({"content_length": len(body)} | headers).items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def stand_in(respond=None, tls=None):
    """A server that calls its `respond` with each request, and keeps them in `asked`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.respond, server.asked = respond, []
        server.address = f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
