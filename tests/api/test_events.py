"""The events route, as a dashboard or an alert would call it."""

import csv
import io

import numpy as np
import pytest


def noise(n, seed=0):
    return 50 + np.random.default_rng(seed).normal(size=n)


def with_burst():
    values = noise(200)
    values[120:123] += (20, 30, 25)
    return values.tolist()


def test_without_times_a_place_is_a_position_from_one(client):
    reply = client.post("/v1/events", json=with_burst()).json()
    (row,) = reply["rows"]
    assert [row[name] for name in ("kind", "direction", "start", "peak", "end")] == ["burst", "up", 121, 122, 123]
    assert (row["value"], row["expected"], row["size"]) == pytest.approx((80, 50, 25), abs=2)
    assert (reply["reject"], reply["ongoing"], reply["latest"]["anomalous"]) == (True, False, False)
    assert reply["summary"].startswith("There is one event: a burst up from position 121.")


def test_the_band_has_a_row_for_each_time_and_ends_with_latest(client):
    options = {"start": "2026-01-01T00:00:00Z", "step": "1h"}
    reply = client.post("/v1/events", params=options, json=with_burst()).json()
    band = client.post("/v1/events", params=options | {"table": "band", "format": "rows"}, json=with_burst()).json()
    outside = [row["time"] for row in band if row["value"] > row["upper"] + 5]
    assert outside == [reply["rows"][0][place] for place in ("start", "peak", "end")]
    assert outside[0] == "2026-01-06T00:00:00Z"
    assert band[-1] == {name: reply["latest"][name] for name in ("time", "value", "expected", "lower", "upper")}


def test_a_table_without_events_keeps_its_header(client):
    assert client.post("/v1/events?format=csv", json=[3.0] * 40).text.startswith("kind,direction,start,peak,end,")


def test_the_plot_names_the_event(client):
    assert "burst" in client.post("/v1/events?format=svg", json=with_burst()).text


def test_a_fleet_is_ranked_and_only_its_true_events_are_discoveries(client):
    fleet = {f"calm{seed}": 50 + np.random.default_rng(seed).standard_t(6, 600) for seed in range(60)}
    for name, size in (("bad", 40), ("worst", 90), ("worse", 60)):
        fleet[name] = noise(600, size) + size * (np.arange(600) == 400)
    body = {"series": {"empty": [None], **{name: values.tolist() for name, values in fleet.items()}}}
    rows = list(csv.DictReader(io.StringIO(client.post("/v1/batch/events?format=csv", json=body).text)))
    assert [(row["name"], row["kind"], row["peak"]) for row in rows[:3]] == [
        (name, "spike", "401") for name in ("worst", "worse", "bad")
    ]
    assert [row["name"] for row in rows if row["adjusted_reject"] == "true"] == ["worst", "worse", "bad"]
    assert (rows[-1]["name"], rows[-1]["problem"]) == ("empty", "no_values")
