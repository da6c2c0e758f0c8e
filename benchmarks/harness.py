"""What the benchmarks share: servers, inputs, a lean client, and the workers' memory."""

import http.client
import io
import json
import re
import statistics
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl
from scipy.signal import lfilter

from tests.servers import free_port, started


def peer():
    """The peer service, on one worker, with uvloop, httptools and no access log."""
    port = free_port()
    command = [sys.executable, "-m", "uvicorn", "benchmarks.peer:app", "--port", str(port), "--no-access-log"]
    return started(command, f"http://127.0.0.1:{port}", "/readyz", {"OPENBLAS_NUM_THREADS": "1"})


def sample(n, ar=(0.6,), ma=(0.3,)):
    """A fresh ARMA series."""
    return lfilter([1, *ma], [1, *(-a for a in ar)], np.random.default_rng().standard_normal(n + 200))[200:]


def encode(form, y, beside=None, **options):
    """A series as a request body, with the columns `beside` it in a table. Options other than a table's go inside."""
    times = np.datetime64("2020-01-01", "ms") + np.arange(len(y)) * 60_000
    table = pl.DataFrame({"time": times, "value": y, **(beside or {})})
    writers = {"xlsx": table.write_excel, "parquet": table.write_parquet, "arrow": table.write_ipc}
    if form in writers:
        writers[form](buffer := io.BytesIO())
        return buffer.getvalue()
    spelled = table.with_columns(pl.col("time").dt.to_string("%Y-%m-%d %H:%M:%S")) if form != "json" else table
    if form == "csv":
        return spelled.write_csv().encode()
    if form == "records":
        return spelled.write_json().encode()
    if form == "prometheus":
        result = [
            {"metric": {"__name__": name}, "values": [[1_600_000_000 + 60 * t, repr(v)] for t, v in enumerate(column)]}
            for name, column in table.drop("time").to_dict().items()
        ]
        matrix = {"resultType": "matrix", "result": result}
        return json.dumps({"status": "success", "data": matrix}, separators=(",", ":")).encode()
    series = y.tolist()
    if form == "gaps":
        series[3:-1:10] = [None] * len(series[3:-1:10])
    elif form == "times":
        options["time"] = spelled["time"].to_list()
    elif form == "batch":
        series = {f"s{i}": part.tolist() for i, part in enumerate(np.array_split(y, max(len(y) // 500, 1)))}
    return json.dumps({"series": series, **options}).encode()


class Client:
    """One kept-alive connection."""

    def __init__(self, url):
        self.connection = http.client.HTTPConnection(url.removeprefix("http://"), timeout=300)

    def call(self, path, body=None):
        """Seconds from the first byte sent to the last received, the status, and the reply."""
        started_at = time.perf_counter()
        self.connection.request("GET" if body is None else "POST", path, body, {"content-type": "application/json"})
        reply = self.connection.getresponse()
        content = reply.read()
        return time.perf_counter() - started_at, reply.status, content


def timed(server, path, body, seconds=1.0, most=200):
    """The median time of a request, repeated for about `seconds` after a first that is not counted, and its reply."""
    client = Client(server.url)
    first, status, content = client.call(path, body)
    assert status == 200, (path, status, content[:300])
    repeats = 0 if first > 3 * seconds else min(max(int(seconds / first), 2), most)
    return statistics.median([client.call(path, body)[0] for _ in range(repeats)] or [first]), content


def megabytes(pid, field="VmRSS"):
    return int(re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def processor_seconds(pid):
    """Of a process and its descendants, over all their threads."""
    total = 0.0
    for thread in Path(f"/proc/{pid}/task").iterdir():
        total += int((thread / "schedstat").read_text().split()[0]) / 1e9
        total += sum(map(processor_seconds, (thread / "children").read_text().split()))
    return total


def reset_peak(pid):
    """Start `VmHWM` again from the memory now in use, and give that."""
    Path(f"/proc/{pid}/clear_refs").write_text("5")
    return megabytes(pid)


def print_row(*cells, header=False):
    print("| " + " | ".join(cells) + " |", flush=True)
    if header:
        print("|---|" + "--:|" * (len(cells) - 1))


def milliseconds(seconds):
    return f"{seconds * 1e3:.3g} ms" if seconds < 0.9995 else f"{seconds * 1e3:,.0f} ms"
