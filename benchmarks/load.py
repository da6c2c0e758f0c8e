"""One worker under pressure, on loopback, for a bounded time.

python -m benchmarks.load overload   24 clients send long `diagnose` requests while two others time small ones
python -m benchmarks.load soak       a mix of good and bad requests, with the memory sampled
python -m benchmarks.load scaling    time and peak memory of every route at 100,000 and a million points
python -m benchmarks.load batch      how many cores a large batch of fits keeps busy, and what that gains
python -m benchmarks.load refusals   time and memory of refusals past the limits
"""

import argparse
import gzip
import json
import os
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from benchmarks.harness import (
    Client,
    encode,
    megabytes,
    milliseconds,
    print_row,
    processor_seconds,
    reset_peak,
    sample,
    timed,
)
from benchmarks.routes import FORMS, ROUTES, applies, requests_for
from tests.servers import running


def hammer(server, requests, seconds, pause=0.0):
    """Send random ones of `requests` on one connection. Gives each one's time and status."""
    client, last_moment, seen = Client(server.url), time.monotonic() + seconds, []
    while time.monotonic() < last_moment:
        seen.append(client.call(*random.choice(requests))[:2])
        time.sleep(pause)
    return seen


def overload(server, seconds):
    long = [("/v1/diagnose", encode("json", sample(300_000)))]
    small = {"/healthz": None, "/v1/acf": encode("json", sample(500))}
    idle = reset_peak(server.workers[0])
    with ThreadPoolExecutor(26) as pool:  # the heavy clients ignore Retry-After
        heavy = [pool.submit(hammer, server, long, seconds or 30) for _ in range(24)]
        light = {path: pool.submit(hammer, server, [(path, body)], seconds or 30, 0.02) for path, body in small.items()}
    print("diagnose:", dict(Counter(status for client in heavy for _, status in client.result())))
    for path, client in light.items():
        times, statuses = zip(*client.result(), strict=True)
        median, high = map(milliseconds, np.percentile(times, [50, 99]))
        print(f"{path}: {dict(Counter(statuses))}, median {median}, 99th percentile {high}")
    print(f"memory: {idle:.0f} MB idle, {megabytes(server.workers[0], 'VmHWM'):.0f} MB at the peak")


def soak(server, seconds):
    seconds = seconds or 600
    mix = [
        requests_for(route, form, sample(n))[0]
        for route in ROUTES
        for form in FORMS
        for n in (200, 20_000)
        if applies(route, form, n)
    ]
    mix += [(path, body[: len(body) // 2]) for path, body in mix[::7]]
    with ThreadPoolExecutor() as pool:
        clients, samples = [pool.submit(hammer, server, mix, seconds) for _ in range(4)], []
        for _ in range(10):
            time.sleep(seconds / 10)
            samples.append(f"{megabytes(server.workers[0]):.0f}")
    print("statuses:", dict(Counter(status for client in clients for _, status in client.result())))
    print("MB at each tenth of the run:", ", ".join(samples))


def scaling(server, _):
    print_row("Route", "100,000", "A million", "Growth", "Peak MB, 100,000", "Peak MB, a million", header=True)
    for route in (*(route for route in ROUTES if route != "theory"), "fit, automatic"):
        times, peaks = [], []
        for n in (10**5, 10**6):
            y = sample(n)
            request = requests_for(route, "json", y)[0] if route in ROUTES else ("/v1/fit", encode("json", y))
            with running() as fresh:  # memory that an earlier request left would hide this one's
                idle = reset_peak(fresh.workers[0])
                times.append(timed(fresh, *request)[0])
                peaks.append(f"{megabytes(fresh.workers[0], 'VmHWM') - idle:.0f}")
        print_row(f"`{route}`", *map(milliseconds, times), f"{times[1] / times[0]:.1f}x", *peaks)


def batch(server, _):
    print_row("Batch of fits", "One core", "All cores", "Gain", "Cores busy", header=True)
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})  # which the server inherits
    with running() as confined:
        os.sched_setaffinity(0, cores)
        for count, n, order in ((1000, 500, [2, 0, 2]), (100, 16_000, [2, 0, 2]), (300, 500, None)):
            body = json.dumps({"series": {name: sample(n).tolist() for name in range(count)}, "order": order}).encode()
            before = processor_seconds(server.workers[0])
            alone, spread = (Client(one.url).call("/v1/batch/fit?format=rows", body)[0] for one in (confined, server))
            busy = (processor_seconds(server.workers[0]) - before) / spread
            title = f"{count:,} of {n:,} points, {'ARMA(2,2)' if order else 'automatic'}"
            print_row(title, milliseconds(alone), milliseconds(spread), f"{alone / spread:.2f}x", f"{busy:.2f}")


def refusals(server, _):
    cases = {
        "129 MiB": ("acf", b"1\n" * (129 << 19)),
        "gzip of 1 GiB": ("acf", gzip.compress(b"1\n" * 2**29, 1)),
        "gzip that hides its size": ("acf", gzip.compress(b"1\n" * 2**27, 1) + gzip.compress(b"1")),
        "60 million values in JSON": ("acf", b"[" + b"1," * (6 * 10**7) + b"1]"),
        "6 million values in JSON": ("acf", b"[" + b"1.5," * (6 * 10**6) + b"1]"),
        "60 million rows of CSV": ("acf", b"1\n" * (6 * 10**7)),
        "JSON a million deep": ("acf", b'{"series":' + b"[" * 10**6),
        "A billion simulated values": ("simulate?n=1000000&paths=1000", b""),
        "20,000 series": ("batch/acf", json.dumps({"series": dict.fromkeys(range(20_000), (1, 2, 4))}).encode()),
    }
    print_row("Request", "Status", "Time", "Peak MB", "Body MB", header=True)
    for name, (path, body) in cases.items():
        idle = reset_peak(server.workers[0])
        seconds, status, reply = Client(server.url).call(f"/v1/{path}", body)
        assert json.loads(reply)["code"] == "limit_exceeded", reply
        peak = megabytes(server.workers[0], "VmHWM") - idle
        print_row(name, str(status), milliseconds(seconds), f"{peak:.0f}", f"{len(body) / 2**20:.0f}")


def main():
    studies = {study.__name__: study for study in (overload, soak, scaling, batch, refusals)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("study", choices=studies)
    parser.add_argument("--seconds", type=float)
    options = parser.parse_args()
    with running() as server:
        studies[options.study](server, options.seconds)


if __name__ == "__main__":
    main()
