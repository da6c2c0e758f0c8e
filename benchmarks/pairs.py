"""`ccf`, `cointegration` and short regressions over HTTP, against the statsmodels peer, and `ccf` against `acf`.

python -m benchmarks.pairs [--inputs 3]

A cell is the median ratio over fresh inputs, with its range. "CPU" is the server's own processor time, which a busy
machine disturbs less than the time that the client waits.
"""

import argparse
import json
import math
import statistics

from benchmarks.harness import Client, milliseconds, peer, print_row, processor_seconds, sample
from tests.servers import running


def measure(server, route, body, seconds=0.3):
    """The wait and the processor time for one request, and its reply."""
    client, path, content = Client(server.url), f"/v1/{route}", json.dumps(body).encode()
    first, status, reply = client.call(path, content)
    assert status == 200, reply[:300]
    repeats = max(int(seconds / min(first, client.call(path, content)[0])), 4)
    before = processor_seconds(server.process.pid)
    waits = [client.call(path, content)[0] for _ in range(repeats)]
    return statistics.median(waits), (processor_seconds(server.process.pid) - before) / repeats, json.loads(reply)


def pair(n):
    return {"series": sample(n).tolist(), "other": sample(n).tolist(), "lags": 20}


def walks(n, **options):
    x = sample(n).cumsum()
    return {"series": (x + sample(n)).tolist(), "regressors": {"x": x.tolist()}, **options}


def on_a_line(n):
    return {"series": sample(n).tolist(), "trend": "linear", "lags": 10}


def report(name, runs):
    """`runs` holds our measurement and the other one, for each input."""
    cells = []
    for clock in (0, 1):
        ratios = [other[clock] / ours[clock] for ours, other in runs]
        times = (milliseconds(statistics.median(run[clock] for run in side)) for side in zip(*runs, strict=True))
        cells += [*times, f"{statistics.median(ratios):.3g}x ({min(ratios):.3g} to {max(ratios):.3g})"]
    print_row(name, *cells)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--inputs", type=int, default=3)
    inputs = range(parser.parse_args().inputs)
    jobs = {
        "`ccf`, 10,000": ("ccf", lambda: pair(10_000)),
        "`ccf`, 100,000": ("ccf", lambda: pair(100_000)),
        "`cointegration`, 10,000": ("cointegration", lambda: walks(10_000)),
        "`cointegration`, 10,000, 2 lags": ("cointegration", lambda: walks(10_000, lags=2)),
        "`cointegration`, 100,000, 2 lags": ("cointegration", lambda: walks(100_000, lags=2)),
        "`regression`, 100": ("regression", lambda: on_a_line(100)),
        "`regression`, 500": ("regression", lambda: on_a_line(500)),
    }
    print_row("Job", "Lagwise", "Other", "Ratio", "Lagwise, CPU", "Other, CPU", "Ratio, CPU", header=True)
    with running() as ours, peer() as theirs:
        for name, (route, make) in jobs.items():
            bodies = (make() for _ in inputs)
            runs = [(measure(ours, route, body), measure(theirs, route, body)) for body in bodies]
            for (*_, reply), (*_, expected) in runs if route == "cointegration" else ():
                assert math.isclose(reply["engle_granger"]["statistic"], expected["check"], rel_tol=1e-6)
            report(name, runs)
        bodies = ({"series": sample(10**6).tolist(), "other": sample(10**6).tolist()} for _ in inputs)
        runs = [(measure(ours, "acf", {"series": body["series"]}), measure(ours, "ccf", body)) for body in bodies]
        report("`acf`, a million, against our own `ccf`", runs)


if __name__ == "__main__":
    main()
