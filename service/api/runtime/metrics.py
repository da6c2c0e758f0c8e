"""Prometheus metrics. Under `lagwise serve` the workers share them through files in a scratch folder."""

import os

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Summary, generate_latest, multiprocess

REGISTRY = CollectorRegistry()
BUCKETS = (0.001, 0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 60)

REQUESTS = Counter("lagwise_requests", "Requests answered.", ("route", "status"), registry=REGISTRY)
DURATION = Histogram(
    "lagwise_request_duration_seconds", "Time to answer.", ("route",), buckets=BUCKETS, registry=REGISTRY
)
RUNNING = Gauge(
    "lagwise_work_running", "Requests on a thread.", ("lane",), multiprocess_mode="livesum", registry=REGISTRY
)
QUEUED = Gauge(
    "lagwise_work_queued", "Requests waiting for a thread.", ("lane",), multiprocess_mode="livesum", registry=REGISTRY
)
MEMORY = Summary("lagwise_work_memory_bytes", "Memory set aside for each turn.", ("lane",), registry=REGISTRY)


def exposition() -> bytes:
    folder = os.environ.get("PROMETHEUS_MULTIPROC_DIR")
    if not folder:
        return generate_latest(REGISTRY)
    return generate_latest(multiprocess.MultiProcessCollector(None, folder))  # type: ignore[no-untyped-call]
