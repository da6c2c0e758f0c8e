"""A scrape of batch/events over a fleet, from a real Prometheus with backfilled data, on one worker.

python -m benchmarks.scrape --series 1000 --points 1440
"""

import argparse
import statistics
import tempfile
import time

import httpx2
import numpy as np
from scipy.signal import lfilter

from benchmarks.harness import processor_seconds
from tests.servers import free_port, running
from tests.sources.servers import backfill, prometheus


def fleet(count, times):
    """Daily cycles under autoregressive noise. Every tenth series has a spike, and every fiftieth ends in a jump."""
    rng = np.random.default_rng(1)
    for number in range(count):
        noise = lfilter([1], [1, -rng.uniform(0, 0.9)], rng.normal(size=len(times)))
        values = 100 + rng.uniform(0, 20) * np.sin(2 * np.pi * times / 86_400 + rng.uniform(0, 6)) + noise
        if number % 10 == 0:
            values[rng.integers(len(times))] += 30
        if number % 50 == 0:
            values[-3:] += 30
        yield f'load{{job="shop",instance="host-{number}:9100"}}', (times.tolist(), values.tolist())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--series", type=int, default=1000)
    parser.add_argument("--points", type=int, default=1440)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    times = int(time.time()) - 60 * np.arange(options.points)[::-1]
    asked = {"source": "main", "query": "load", "start": times[0], "end": times[-1], "step": 60, "format": "prometheus"}
    with tempfile.TemporaryDirectory() as folder:
        backfill(folder, dict(fleet(options.series, times)))
        with prometheus(folder, free_port()) as source, running({"LAGWISE_SOURCES": f"main={source.url}"}) as server:

            def clocks():
                return np.array([time.monotonic(), *map(processor_seconds, (*server.workers, source.process.pid))])

            taken = []
            for _ in range(options.repeats):
                before = clocks()
                reply = httpx2.get(f"{server.url}/v1/batch/events", params=asked, timeout=120).raise_for_status()
                taken.append(clocks() - before)
    verdicts = [line for line in reply.text.splitlines() if line.startswith("lagwise_anomalous")]
    print(f"{len(verdicts):,} series judged, {sum(line.endswith(' 1') for line in verdicts)} anomalous")
    print(f"{len(reply.content):,} bytes of gauges, {reply.num_bytes_downloaded:,} compressed")
    for name, seconds in zip(("Wall time", "Lagwise's CPU", "Prometheus' CPU"), np.transpose(taken), strict=True):
        print(f"{name}: median {statistics.median(seconds):.2f} s, longest {max(seconds):.2f} s")


if __name__ == "__main__":
    main()
