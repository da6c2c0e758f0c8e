"""Two replicas behind nginx with deploy/nginx.conf, one restarted under load. No request may fail.

python -m benchmarks.replicas
"""

import json
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx2

from benchmarks.harness import Client, encode, sample
from tests.servers import eventually, free_port, nginx, running

SEEDED = json.dumps({"model": {"ar": [0.7], "ma": [0.4]}, "n": 1000, "seed": 42}).encode()


def load(url, path, body, stop):
    client, seen, last_moment = Client(url), Counter(), time.monotonic() + 120
    while not stop.wait(0.005) and time.monotonic() < last_moment:
        seen[client.call(path, body)[1:]] += 1
    return seen


def main():
    ports, stop = (free_port(), free_port()), threading.Event()
    jobs = [("/v1/simulate", SEEDED)] * 3 + [("/v1/stationarity", encode("json", sample(50_000)))]
    with (
        tempfile.TemporaryDirectory() as folder,
        running(port=ports[0]) as first,
        running(port=ports[1]) as second,
        nginx(folder, ports) as front,
        ThreadPoolExecutor() as pool,
    ):
        direct = {Client(replica.url).call("/v1/simulate", SEEDED)[2] for replica in (first, second)}
        clients = [pool.submit(load, front.url, path, body, stop) for path, body in jobs]
        try:
            time.sleep(2)
            second.process.terminate()
            second.process.wait()
            with running(port=ports[1]) as again:
                eventually(lambda: "/v1/stationarity" in httpx2.get(f"{again.url}/metrics").text)
                time.sleep(2)
                stop.set()
                replies = sum((client.result() for client in clients), Counter())
        finally:
            stop.set()
    failed = sum(count for (status, _), count in replies.items() if status != 200)
    print(f"{replies.total():,} requests through a restart, {failed} failed; {len(replies)} distinct replies")
    assert (failed, len(replies), len(direct)) == (0, 2, 1)


if __name__ == "__main__":
    main()
