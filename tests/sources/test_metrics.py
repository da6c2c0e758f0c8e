"""Counters, windows, staleness, and labels as columns and on gauges."""

import json
import subprocess

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from prometheus_client.parser import text_string_to_metric_families

from service.api.analyses import ANALYSES
from service.render.prometheus import to_gauges
from service.sources.promql import names_a_counter, overlap_notes
from tests.sources.servers import matrix, needs_prometheus

TIMES = range(1_700_000_000, 1_700_018_000, 60)
NOISE = np.random.default_rng(1).uniform(10, 20, len(TIMES))
TOTAL = NOISE.cumsum()
RESTARTED = np.append(TOTAL[:200], TOTAL[:100])


def notes(client, body, route="transform", **options):
    reply = client.post(f"/v1/{route}", content=body, params=options)
    return {note["code"]: note for note in reply.json()["notes"]}


def samples(text):
    """By the reference parser: each gauge's labels and values."""
    return {
        family.name: [(one.labels, one.value) for one in family.samples]
        for family in text_string_to_metric_families(text)
    }


@pytest.mark.parametrize(
    ("name", "values", "is_counter"),
    [
        ("requests_total", TOTAL, True),
        ("requests_total", RESTARTED, True),
        ("requests_total", RESTARTED + TOTAL, True),  # a sum, of which one part restarts
        ("latency_bucket", np.floor(RESTARTED / 300), True),
        ("bytes_sent", RESTARTED, True),
        ("disk_used_bytes", TOTAL, False),
        ("heap_bytes", RESTARTED + 5000, False),
        ("thread_count", NOISE, False),
        ("memory_total", np.full(len(TIMES), 8.0), False),
        ("sales_total", TOTAL + 1.5 * NOISE[::-1] * (np.arange(len(TIMES)) % 30 == 0), False),
    ],
)
def test_a_counter_is_known_by_its_name_and_shape(client, name, values, is_counter):
    assert ("counter" in notes(client, matrix(({"__name__": name}, TIMES, values)))) == is_counter


def test_a_yearly_total_is_no_counter(client):
    table = "year,population_total\n" + "".join(f"{1990 + year},{total}\n" for year, total in enumerate(TOTAL[:30]))
    assert "counter" not in notes(client, table)


@pytest.mark.parametrize(
    "body", [matrix(({}, TIMES, RESTARTED)), json.dumps(RESTARTED.tolist())], ids=["timed", "bare"]
)
def test_the_advice_on_a_counter_gives_back_what_was_counted(client, body):
    options = notes(client, body, "ljung-box", transform="diff")["counter"]["advice"]["options"]
    reply = client.post("/v1/transform", content=body, params=options).json()
    seconds = 1 if "step" in options else 60
    np.testing.assert_allclose(reply["series"], np.append(NOISE[1:200], NOISE[:100]) / seconds)
    assert "counter" not in [note["code"] for note in reply["notes"]]


@pytest.mark.parametrize(
    ("query", "window"),
    [
        ("sum by (job) (rate(x_total[5m]))", "5m"),
        ('increase(x{path=~"/a[9m]"}[ 2m ]) / avg_over_time(y[1h30m:10s])', "1h30m"),
        ("job:requests:rate5m", "5m"),
        ("max_over_time(irate(x[1h])[3m:])", "3m"),
        ("rate(x[1m]) # not [5m]", None),
        ("irate(x[5m])", None),
        ("job:requests:irate5m", None),
        ("rate(x[soon]))))", None),
    ],
)
def test_a_window_longer_than_the_step(query, window):
    assert [note.advice.options["step"] for note in overlap_notes(query, 60)] == ([window] if window else [])


def test_a_query_may_name_the_counter():
    queries = ("sum(requests_total)", "rate(requests_total[1m])", 'up{job="a_total"}', "histogram_count(x)")
    assert [names_a_counter(query) for query in queries] == [True, False, False, False]


FLEET = matrix(
    ({"__name__": "load", "pod": "fine", "name": "n"}, TIMES, NOISE),
    ({"__name__": "load", "pod": "late"}, TIMES[:-1], NOISE[:-1]),
    ({"__name__": "load", "pod": "gone"}, TIMES[:-2], NOISE[:-2]),
    ({"__name__": "load", "pod": "high"}, TIMES, [*NOISE[:-1], 90]),
    ({"__name__": "load", "pod": "idle"}, TIMES, [*NOISE[:-9], *["NaN"] * 9]),
)


def test_rows_have_verdicts_and_labels(client):
    rows = {row["pod"]: row for row in client.post("/v1/batch/events?format=rows", content=FLEET).json()}
    verdicts = {"fine": "normal", "late": "normal", "gone": "stale", "high": "anomalous", "idle": "stale"}
    assert {pod: row["verdict"] for pod, row in rows.items()} == verdicts
    fine = rows["fine"]
    assert (fine["name"], fine["metric"], fine["label_name"]) == ('load{name="n",pod="fine"}', "load", "n")
    assert (rows["gone"]["label_name"], rows["gone"]["notes"]) == (None, "stale")


def test_stacked_tables_have_labels(client):
    rows = client.post("/v1/batch/acf?format=rows&table=lags&lags=1&columns=fine,high", content=FLEET).json()
    assert {(row["pod"], row["metric"]) for row in rows} == {("fine", "load"), ("high", "load")}


def test_gauges_are_the_numbers_of_the_reply_and_a_stale_series_has_none(client):
    gauges = samples(client.post("/v1/batch/events?format=prometheus", content=FLEET).text)
    by_pod = {name: {labels["pod"]: value for labels, value in each} for name, each in gauges.items()}
    assert by_pod["lagwise_anomalous"] == {"fine": 0, "late": 0, "high": 1}
    assert by_pod["lagwise_stale"] == {"fine": 0, "late": 0, "high": 0, "gone": 1, "idle": 1}
    assert by_pod["lagwise_last_timestamp_seconds"]["idle"] == TIMES[-10]
    reply = client.post("/v1/events?column=high", content=FLEET).json()
    for name in ("value", "expected", "lower", "upper", "score"):
        assert by_pod[f"lagwise_{name}"]["high"] == reply["latest"][name]
    assert by_pod["lagwise_p_value"]["high"] == reply["p_value"]
    alone = samples(client.post("/v1/events?column=high&format=prometheus", content=FLEET).text)
    assert alone["lagwise_anomalous"] == [({"metric": "load", "pod": "high"}, 1)]


def test_a_forecast_says_when_a_threshold_is_reached(client):
    options = {"format": "prometheus", "threshold": TOTAL[-1] + 100 * 15}  # it rises by 15 a minute
    gauges = samples(client.post("/v1/forecast", params=options, content=matrix(({}, TIMES, TOTAL))).text)
    ((_, crossing),) = gauges["lagwise_crossing_mean_timestamp_seconds"]
    assert crossing == pytest.approx(TIMES[-1] + 100 * 60, abs=15 * 60)


def test_a_series_that_is_too_new_to_judge_is_not_called_normal(client):
    gauges = samples(client.post("/v1/events?format=prometheus", content=matrix(({}, TIMES[:2], [1, 9]))).text)
    assert (gauges["lagwise_verdict"], gauges.get("lagwise_anomalous")) == ([({"verdict": "unknown"}, 1)], None)


def test_a_series_without_an_answer_keeps_its_labels(client):
    body = matrix(({"pod": "a"}, TIMES, NOISE), ({"pod": "b", "problem": "own"}, TIMES[:9], [1] * 9))
    gauges = samples(client.post("/v1/batch/ljung-box?format=prometheus", content=body).text)
    assert gauges["lagwise_problem"] == [({"pod": "b", "problem": "own", "label_problem": "constant_series"}, 1)]
    assert [value for _, value in gauges["lagwise_stale"]] == [0, 1]


@needs_prometheus
@pytest.mark.parametrize("route", ANALYSES)
def test_promtool_passes_the_gauges_of_every_route(client, route):
    odd = {"__name__": "a:b", "metric": "own", "http.route": 'a"\\\n} 1', "http_route": "é", "9": "x", "__tenant": "t"}
    body = matrix((odd, TIMES[:90], TOTAL[:90] % 70), ({"pod": "x y"}, TIMES[:90], NOISE[:90]))
    beside = {"ccf": {"other": "x y"}, "cointegration": {"regressors": "x y"}, "regression": {"regressors": "x y"}}
    reply = client.post(f"/v1/batch/{route}", params={"format": "prometheus"} | beside.get(route, {}), content=body)
    checked = subprocess.run(["promtool", "check", "metrics"], input=reply.content, capture_output=True)
    assert (reply.status_code, checked.stderr) == (200, b"")
    assert "lagwise_problem" not in reply.text
    series = [line.rpartition(" ")[0] for line in reply.text.split("\n") if line.startswith("lagwise")]
    assert len(set(series)) == len(series)


def test_long_labels_are_not_repeated_without_limit(client):
    body = matrix(({"text": "x" * 600_000}, TIMES, NOISE))
    assert client.post("/v1/batch/acf?lags=250&format=prometheus", content=body).json()["code"] == "limit_exceeded"


TEXT = st.text('a_.9é"\\n\n,{}= #', min_size=1, max_size=5)


@given(st.lists(st.dictionaries(TEXT | st.just("__name__"), TEXT, max_size=4), min_size=1, max_size=4))
def test_any_labels_stay_text_and_keep_series_apart(each):
    rows = [{"name": f"s{place}", "p_value": place} for place in range(len(each))]
    gauges = samples(to_gauges(rows, {f"s{place}": labels for place, labels in enumerate(each)}).decode())
    assert list(gauges) == ["lagwise_p_value"]
    assert len({frozenset(labels.items()) for labels, _ in gauges["lagwise_p_value"]}) == len(each)
    for sent, (labels, _) in zip(each, gauges["lagwise_p_value"], strict=True):
        assert sorted(value for key, value in labels.items() if key != "series") == sorted(sent.values())
