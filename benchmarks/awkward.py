"""Small requests that are awkward in one dimension each, sent to one worker on loopback while its probe is timed.

python -m benchmarks.awkward                      every case on every route that it suits
python -m benchmarks.awkward --only sheets acf    those whose case or route has one of these words

A request fails if `/healthz` waits 250 ms, if its work goes on for a second past its deadline, if the worker's memory
grows by more than the scheduler set aside, or if it gets a 500. The exit status says whether any did.
"""

import argparse
import gzip
import io
import json
import re
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple
from urllib.parse import urlencode

import numpy as np
import polars as pl
import xlsxwriter

from benchmarks.harness import Client, megabytes, print_row, reset_peak
from service.api.analyses import ANALYSES
from service.api.operations import OPERATIONS
from service.settings import Limits
from tests.servers import running

DEADLINE, LONGEST_PROBE, LONGEST_OVERRUN = 2.0, 0.25, 1.0
SLACK_MB = 16  # what allocators and threads take for themselves
LIMITS = Limits()
RANDOM = np.random.default_rng(0)
READERS = ("transform", "batch/transform")  # a table costs the same to read on any route


class Case(NamedTuple):
    name: str
    route: str
    body: bytes
    query: dict


def walk(n):
    return RANDOM.standard_normal(n).cumsum().round(1).tolist()


def as_json(value):
    return json.dumps(value, separators=(",", ":")).encode()


def lines(*rows):
    return "\n".join(",".join(map(str, row)) for row in rows).encode()


def names(count):
    return [f"c{number}" for number in range(count)]


def workbook(sheets, rows, columns, far_cell=False):
    with xlsxwriter.Workbook(file := io.BytesIO(), {"in_memory": True}) as book:
        for _ in range(sheets):
            sheet = book.add_worksheet()
            sheet.write_row(0, 0, names(columns))
            for row in range(1, rows + 1):
                sheet.write_row(row, 0, [row] * columns)
            if far_cell:
                sheet.write(1_000_000, 16_000, 1)
    return file.getvalue()


def prometheus(series, labels, times):
    result = [
        {"metric": dict.fromkeys(names(labels), str(number)), "values": [[time, "1"] for time in times]}
        for number in range(series)
    ]
    return as_json({"status": "success", "data": {"resultType": "matrix", "result": result}})


def stored(frame, form):
    write = frame.write_parquet if form == "parquet" else frame.write_ipc
    write(file := io.BytesIO(), compression="zstd")
    return file.getvalue()


def tables():
    """Bodies, by what is awkward about them, each with its query."""
    days = [f"2024-01-{day:02}" for day in range(1, 25)]
    yield "paired dates", lines(["Date,A"] * 1300, *[["Jan 1 24,1"] * 1300] * 3), {}
    for cell in ("45", "45%", "$45", "4 MiB", "1:30", "x"):
        yield f"columns of {cell}", lines(["day", *names(400)], *([day, *[cell] * 400] for day in days)), {}
    wide = lines(names(7000), [1] * 7000, [2] * 7000)
    yield "many columns", wide, {}
    yield "unknown columns", wide, {"columns": ",".join(f"d{number}" for number in range(7000))}
    yield "one name repeated", lines(["a"] * 10_000, [1] * 10_000, [2] * 10_000), {}
    yield "long header", lines(names(2000), *[[1, 2]] * 9000), {}
    yield "one long row", lines(["a", "b"], *[[1, 2]] * 5000, [1] * 10_000), {}
    yield "many titles", lines(*[["Title"]] * 6000, ["a", "b"], [1, 2], [3, 4]), {}
    yield "long cell", lines(["a"], ["1 " * 25_000], [2]), {}
    yield "many quotes", b"a,b\n" + b'"' * 50_001, {}
    yield "dates across", lines(["name", *np.datetime64("2000-01-01") + np.arange(4000)], ["a", *[1] * 4000]), {}
    yield "many labels", lines(["day", "name", "value"], *([days[n % 2], f"s{n // 2}", n] for n in range(4000))), {}
    yield (
        "label columns",
        lines(["day", *names(500), "y"], *([day, *[k] * 500, 1] for day in days[:12] for k in "ab")),
        {},
    )
    far = [1_700_000_000, 1_700_000_001, 1_700_000_002, 1_700_000_003, 1_704_000_000]
    yield "far last time", lines(["time", *names(200)], *([time, *[1] * 200] for time in far)), {}
    yield "many keys", as_json([{name: 1} for name in names(4000)]), {}
    yield "many members", as_json({name: [1, 2] for name in names(9000)}), {}
    yield "empty arrays", b'{"series":[' + b"[]," * 80_000 + b"[]]}", {}
    yield "unknown options", as_json({"series": [1, 2], **dict.fromkeys(names(9000), 1)}), {}
    yield "long query", b"[1,2,3]", {"transform": "x," * 15_000}
    yield "sparse metrics", prometheus(500, 1, far), {}
    yield "metric labels", prometheus(20, 300, far[:3]), {}
    yield "many sheets", workbook(150, 3, 2), {"column": "c1"}
    yield "wide sheet", workbook(1, 3, 5000), {}
    yield "far cell", workbook(1, 5, 2, far_cell=True), {}
    yield "packed rows", gzip.compress(b"1\n2\n" * 2_000_000), {}
    yield "packed blanks", gzip.compress(b"a,b\n" + b"\n" * 30_000_000 + b"1,2\n"), {}
    yield "packed names", gzip.compress(b'{"series":[1],' + b'"a":1,' * 3_000_000 + b'"b":1}'), {}
    for form in ("parquet", "arrow"):
        yield f"{form} columns", stored(pl.DataFrame(np.ones((3, 1000))), form), {}
        yield f"{form} rows", stored(pl.DataFrame({"y": np.arange(4_000_000) % 2.0}), form), {}


def options_at_their_limits(route):
    """Each option of an analysis at its largest, on a series that is just long enough."""
    model = ANALYSES[route]
    for option, limit in model.LIMITED.items():
        yield option, {option: getattr(LIMITS, limit)}
    order = LIMITS.max_fit_order
    extremes = {
        "order": {"order": [order, 2, order]},
        "seasonal_order": {"order": [2, 1, 2], "seasonal_order": [2, 1, 2], "period": 24},
        "noise": {"noise": "garch"},
        "backtest": {"backtest": 1000, "horizon": 100},
        "regressors": {"series": walk(150), "regressors": {name: walk(150) for name in names(LIMITS.max_regressors)}},
        "period": {"period": [2, 7.5, 24, 168, 365.25, 1000, 2000, 4000]},
        "transform": {"transform": ["rolling_sum:500", "detrend"] * 8},
        "step": {"series": walk(50), "start": "2000-01-01", "step": "1y"},
    }
    yield from ((option, body) for option, body in extremes.items() if option in model.model_fields)
    yield "largest plot", {"format": "png", "width": 2800, "height": 2800}


def companions(route, n):
    fields = ANALYSES[route].model_fields
    found = {"other": walk(n), "regressors": {"x": walk(n)}}
    return {name: values for name, values in found.items() if name in fields and fields[name].is_required()}


def analyses(route):
    for name, options in options_at_their_limits(route):
        body = {"series": walk(11_000)} | options
        yield Case(name, route, as_json(companions(route, len(body["series"])) | body), {})
    gapped = [value if t % 2 else None for t, value in enumerate(walk(10_000))]
    yield Case("alternate gaps", route, as_json({"series": gapped, **companions(route, 10_000)}), {})
    far = {"series": walk(40), "time": [*range(39), 1_000_000], **companions(route, 40)}
    yield Case("far last time", route, as_json(far), {})
    yield Case("tiny step", route, as_json(far | {"time": list(range(40))}), {"step": 1e-5})
    many = as_json({"series": {name: walk(12) for name in names(1500)}, **companions(route, 12)})
    yield Case("many series", f"batch/{route}", many, {})
    operation = next(operation for operation in OPERATIONS if operation.path == f"/batch/{route}")
    last = operation.request.model_json_schema()["properties"]["table"]["anyOf"][0].get("enum", ["summary"])[-1]
    yield Case("many tables", f"batch/{route}", many, {"table": last, "format": "csv"})


def models():
    order, values = LIMITS.max_model_order, LIMITS.max_values
    large = {"ar": [0.5 / order] * order, "ma": [0.1] * order}
    cycles = {"cycles": [{"period": 1000, "cos": [1] * order, "sin": [1] * order}]}
    steps = {"steps": [{"t": t + 1, "size": 1} for t in range(2000)]}
    for name, model in {"order": large, "harmonics": cycles, "steps": steps, "plain": {"ar": [0.5]}}.items():
        yield Case(f"{name}, one path", "simulate", as_json({"model": model, "n": values}), {})
        yield Case(f"{name}, many paths", "simulate", as_json({"model": model, "n": 50, "paths": 6000}), {})
        yield Case(f"{name}, lags", "theory", as_json({"model": model, "lags": LIMITS.max_lags}), {})
        times = list(range(values - 2000, values))
        yield Case(f"{name}, times", "theory", as_json({"model": model, "times": times}), {})
    for form in ("csv", "rows", "parquet", "svg"):
        yield Case(f"columns as {form}", "simulate", as_json({"n": 3, "paths": LIMITS.max_columns}), {"format": form})
        yield Case(f"paths as {form}", "simulate", as_json({"n": 3, "paths": LIMITS.max_paths}), {"format": form})


def cases():
    for name, body, query in tables():
        for route in READERS:
            if ("columns" if route == "transform" else "column") not in query:
                yield Case(name, route, body, query)
    for route in ANALYSES:
        yield from analyses(route)
    yield from models()


def set_aside(client):
    """The megabytes that each lane has set aside so far."""
    totals = re.findall(rb"^lagwise_work_memory_bytes_sum\S+ (\S+)", client.call("/metrics")[2], re.MULTILINE)
    return np.array(totals, float) / 2**20


def measure(server, pool, case):
    """The reply's status and code, its time, the probe's longest wait, and the megabytes taken and set aside."""
    probe, worker = Client(server.url), server.workers[0]
    before, idle, longest = set_aside(probe), reset_peak(worker), 0.0
    reply = pool.submit(Client(server.url).call, f"/v1/{case.route}?{urlencode(case.query, safe=',')}", case.body)
    while not reply.done():
        longest = max(longest, probe.call("/healthz")[0])
        time.sleep(0.01)
    seconds, status, content = reply.result()
    code = "" if status == 200 else json.loads(content)["code"]
    return status, code, seconds, longest, megabytes(worker, "VmHWM") - idle, max(set_aside(probe) - before)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", nargs="+", default=[""], metavar="WORD")
    parser.add_argument("--all", action="store_true", help="print every request, not only those that fail")
    options = parser.parse_args()
    # Memory that one request freed would hide what the next takes, so it is given back at once.
    env = {"LAGWISE_DEADLINE_SECONDS": str(DEADLINE), "GLIBC_TUNABLES": "glibc.malloc.mmap_threshold=131072"}
    print_row("Request", "kB", "Reply", "Seconds", "Probe ms", "MB", "MB set aside", "Fails on", header=True)
    count, failed, worst = 0, 0, 0.0
    with running(env) as server, ThreadPoolExecutor(1) as pool:
        for case in cases():
            title = f"{case.route}: {case.name}"
            if not any(word in title for word in options.only):
                continue
            status, code, seconds, probe, taken, reserved = measure(server, pool, case)
            checks = {
                "probe": probe > LONGEST_PROBE,
                "deadline": seconds > DEADLINE + LONGEST_OVERRUN,
                "memory": taken > reserved + SLACK_MB,
                "status": status == 500,
            }
            faults = [name for name, has_failed in checks.items() if has_failed]
            count, failed, worst = count + 1, failed + bool(faults), max(worst, probe)
            if faults or options.all:
                figures = f"{seconds:.2f}", f"{probe * 1000:.0f}", f"{taken:.0f}", f"{reserved:.0f}"
                print_row(title, f"{len(case.body) / 1000:.0f}", f"{status} {code}", *figures, ", ".join(faults))
    print(f"\n{count} requests, {failed} failed. The probe's longest wait was {worst * 1000:.0f} ms.")
    sys.exit(failed > 0)


if __name__ == "__main__":
    main()
