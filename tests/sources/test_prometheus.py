"""A real Prometheus as the source and as the scraper, with the job, the rules and the dashboard of deploy/."""

import json
import re
import subprocess
import time
from pathlib import Path
from string import Template
from types import SimpleNamespace

import httpx2
import numpy as np
import pytest
import yaml

from tests.servers import eventually, free_port, running
from tests.sources.servers import backfill, needs_prometheus, prometheus, stand_in

pytestmark = needs_prometheus
ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
ODD = 'a"b\\c\nd é'
# The backfilled `load` plays in real time, half an hour late, and a live gauge is added to it.
REPLAYED = "sum by (job, pod) (load offset 30m + on (pod) group_left () jump or load offset 30m)"
PARTED = np.arange(25_000)


def history(now):
    rng = np.random.default_rng(17)
    seconds, minutes = np.arange(now - 2700, now - 1200), np.arange(now - 6 * 3600, now - 599, 60)
    counted = rng.uniform(100, 200, len(minutes)).cumsum()
    spiked = rng.uniform(10, 12, len(minutes))
    spiked[100] = 40
    return {
        'load{job="shop",pod="a\\"b\\\\c\\nd é"}': (seconds, rng.uniform(10, 12, len(seconds))),
        'load{job="shop",pod="calm"}': (seconds, rng.uniform(10, 12, len(seconds))),
        'load{job="shop",pod="gone"}': (seconds[:500], rng.uniform(10, 12, 500)),
        'long{part="all"}': (now - 30_000 + PARTED, PARTED % 97),
        'long{part="end"}': (now - 30_000 + PARTED[23_000:], PARTED[23_000:] % 89),
        'latency{job="shop",instance="a:80"}': (minutes, spiked),
        'requests_total{job="shop"}': (minutes, np.append(counted[:200], counted[200:] - counted[199])),
    }


def configuration(folder, lagwise, exporter):
    """The shipped job and rules, with our query and much shorter times."""
    settings = yaml.safe_load((DEPLOY / "prometheus/prometheus.yml").read_text())
    (job,) = settings["scrape_configs"]
    job["scrape_interval"] = "1s"
    job["params"] |= {"range": ["10m"], "step": ["1s"]}
    job["static_configs"][0]["targets"] = [lagwise]
    job["static_configs"][0]["labels"]["__param_query"] = REPLAYED
    settings["scrape_configs"].append({"job_name": "jump", "static_configs": [{"targets": [exporter]}]})
    settings["global"] = {"scrape_interval": "250ms", "evaluation_interval": "250ms"}
    (folder / "rules.yml").write_text(re.sub(r"for: \w+", "for: 1s", (DEPLOY / "prometheus/rules.yml").read_text()))
    return yaml.safe_dump(settings)


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    folder, now, port, own_port = tmp_path_factory.mktemp("prometheus"), int(time.time()), free_port(), free_port()
    series = history(now)
    backfill(folder, series)
    with (
        stand_in(lambda request: request.reply("", content_type="text/plain")) as exporter,
        prometheus(folder, port, configuration(folder, f"127.0.0.1:{own_port}", exporter.address)) as source,
        running({"LAGWISE_SOURCES": f"prometheus={source.url}"}, port=own_port) as lagwise,
        httpx2.Client(base_url=f"{lagwise.url}/v1", params={"source": "prometheus"}, timeout=60) as client,
    ):
        yield SimpleNamespace(get=client.get, source=source, lagwise=lagwise, exporter=exporter, series=series, now=now)


def test_a_get_equals_posting_what_prometheus_says(stack):
    asked = {"query": "latency", "start": stack.now - 20_000, "end": stack.now - 1000, "step": "1m"}
    upload = httpx2.get(f"{stack.source.url}/api/v1/query_range", params=asked).content
    for route in ("ljung-box", "batch/events"):
        assert (
            stack.get(route, params=asked).json()
            == httpx2.post(f"{stack.lagwise.url}/v1/{route}", content=upload).json()
        )
    picture = stack.get("events", params=asked, headers={"accept": "image/avif,image/png,*/*;q=0.8"})
    assert picture.content.startswith(b"\x89PNG")


def test_a_long_range_is_fetched_in_parts(stack):
    asked = {"query": "long", "start": stack.now - 30_000, "end": stack.now - 5001, "step": 1}
    assert "11,000" in httpx2.get(f"{stack.source.url}/api/v1/query_range", params=asked).text
    results = stack.get("batch/transform", params=asked).json()["results"]
    assert results.keys() == {'long{part="all"}', 'long{part="end"}'}
    for name, result in results.items():
        assert (result["series"], result["data"]["step"]) == (stack.series[name][1].tolist(), "PT1S")


def test_the_end_of_a_query_is_that_of_the_whole_range(stack):
    asked = {"query": 'long{part="all"} @ end()', "start": stack.now - 30_000, "end": stack.now - 5001, "step": 1}
    assert set(stack.get("transform", params=asked).json()["series"]) == {PARTED[-1] % 97}


def test_what_prometheus_refuses_is_passed_on(stack):
    reply = stack.get("acf", params={"query": "rate(latency"})
    assert (reply.status_code, "unclosed left parenthesis" in reply.json()["detail"]) == (422, True)
    assert stack.get("acf", params={"query": "no_such_metric"}).json()["code"] == "no_values"


def test_a_counter_and_its_rate(stack):
    def ask(query, **options):
        reply = stack.get("ljung-box", params={"query": query, "start": "now-5h", "end": "now-15m"} | options).json()
        return [note["code"] for note in reply["notes"] if note["code"] in ("counter", "overlapping_windows")], reply

    assert ask("requests_total")[0] == ask("sum(requests_total)", end="now-4h")[0] == ["counter"]
    notes, reply = ask("requests_total", transform="rate")
    assert (notes, reply["p_value"] > 0.001) == ([], True)
    notes, reply = ask("rate(requests_total[10m])")
    assert (notes, reply["p_value"] < 1e-20) == (["overlapping_windows"], True)


def infinity_queries(node):
    if isinstance(node, dict) and "url_options" in node:
        yield node
    elif isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from infinity_queries(child)


def test_each_query_of_the_dashboard_has_the_columns_that_it_selects(stack):
    """Grafana is not run: this fills in the variables and sends the parameters, as Infinity does."""
    variables = {"source": "prometheus", "query": "latency", "step": "1m"}
    variables |= {"__from": 1000 * (stack.now - 86_400) + 254, "__to": 1000 * (stack.now - 600) + 254}
    kinds = {"string": str, "timestamp": str, "number": int | float}
    queries = list(infinity_queries(json.loads((DEPLOY / "grafana/dashboard.json").read_text())))
    assert len(queries) == 6
    for query in queries:
        sent = {one["key"]: Template(one["value"]).substitute(variables) for one in query["url_options"]["params"]}
        row = httpx2.get(stack.lagwise.url + query["url"], params=sent).json()[0]
        variables.setdefault("series", row.get("name"))
        for column in query["columns"]:
            assert isinstance(row[column["selector"]], kinds[column["type"]] | None), column


def test_an_alert_fires_on_a_jump_and_not_before(stack):
    def ask(query):
        return httpx2.get(f"{stack.source.url}/api/v1/query", params={"query": query}).json()["data"]["result"]

    def ever(alert):
        return [one["metric"] for one in ask(f'max_over_time(ALERTS{{alertname="{alert}",alertstate="firing"}}[1h])')]

    eventually(lambda: ask("count_over_time(lagwise_anomalous[1h]) >= 4") and ever("LagwiseStale"))
    assert ask("max_over_time(lagwise_anomalous[1h]) > 0") == ever("LagwiseAnomalous") == []
    assert [labels["pod"] for labels in ever("LagwiseStale")] == ["gone"]

    jump = f"jump{{pod={json.dumps(ODD, ensure_ascii=False)}}} 10\n"
    stack.exporter.respond = lambda request: request.reply(jump, content_type="text/plain")
    (labels,) = eventually(lambda: ever("LagwiseAnomalous"), seconds=30)
    assert (labels["pod"], labels["job"], labels["check"]) == (ODD, "shop", "requests")


def test_promtool_passes_the_files_as_they_are_shipped():
    checked = subprocess.run(["promtool", "check", "config", DEPLOY / "prometheus/prometheus.yml"], capture_output=True)
    assert (checked.returncode, b"4 rules found" in checked.stdout) == (0, True)
