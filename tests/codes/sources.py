"""For each code of sources and metrics, a call that produces it."""

from starlette.testclient import TestClient

from service.app import create_app
from service.settings import Settings
from tests.codes import post
from tests.sources.servers import matrix, stand_in

TIMES, VALUES = range(0, 300, 60), (1, 3, 2, 5, 4)
SERIES = ({"pod": "a"}, TIMES, VALUES)


def from_source(body, status=200, query="up"):
    def call(_):
        with stand_in(lambda request: request.reply(body, status)) as source:
            app = create_app(Settings(log_level="error", sources=f"main=http://{source.address}"))
            with TestClient(app) as client:
                return client.get("/v1/transform", params={"source": "main", "query": query})

    return call


PROBLEMS = {
    "bad_range": post("acf", source="main", query="up", start="now", end="now-1h"),
    "source_failed": from_source("", 500),
    "source_timeout": from_source("", 504),
    "unknown_source": post("acf", source="main", query="up"),
}

NOTES = {
    "counter": post("transform", "requests_total\n1\n3\n7\n8\n"),
    "overlapping_windows": from_source(matrix(SERIES), query="rate(requests_total[5m])"),
    "partial_result": post("transform", matrix(SERIES, isPartial=True)),
    "prometheus_info": post("transform", matrix(SERIES, infos=["metric might not be a counter"])),
    "stale": post("transform", matrix(SERIES, ({"pod": "b"}, [600], [1])), column="a"),
}
