"""Prometheus replies."""

import json

import numpy as np
import pytest

from service.errors import Refusal
from tests.tables.samples import GAP, codes, read, read_all


def reply(*results):
    return json.dumps({"status": "success", "data": {"resultType": "matrix", "result": results}})


def result(values=("1", "2", "3"), **metric):
    return {"metric": metric, "values": [[60 * at, value] for at, value in enumerate(values)]}


def test_a_name_does_not_depend_on_the_other_series():
    first, second = (result(__name__="up", job="api", pod=pod) for pod in ('a"1', "b"))
    name = 'up{job="api",pod="a\\"1"}'
    assert list(read_all(reply(first))) == list(read_all(reply(first, second)))[:1] == [name]
    assert read(reply(first, second), name).data.labels == {"__name__": "up", "job": "api", "pod": 'a"1'}


@pytest.mark.parametrize("name", ["b", "pod=b", 'up{pod="b"}'])
def test_shorter_names(name):
    body = reply(*(result(__name__="up", job="api", pod=pod) for pod in "ab"))
    assert read(body, name).column == 'up{job="api",pod="b"}'


@pytest.mark.parametrize("copies", [1, 5000])
def test_an_infinite_sample_is_a_gap(copies):
    series = read(reply(result(["1", "+Inf", "-Inf", "NaN"] + ["2"] * copies)))
    np.testing.assert_array_equal(series.values, [1, GAP, GAP, GAP] + [2] * copies)
    assert "infinite_samples" in codes(series)


@pytest.mark.parametrize("beside", [{}, result()])
def test_native_histograms_are_named(beside):
    with pytest.raises(Refusal, match="native histograms"):
        read(reply(beside | {"metric": {}, "histograms": [[0, {"count": "1", "buckets": [[0, "0", "1", "1"]]}]]}))


def test_a_sample_of_nines_is_a_reading_and_no_code(client):
    samples = [[1_700_000_000 + 60 * t, "9999" if t == 10 else str(20 + t % 3)] for t in range(20)]
    reply = {"status": "success", "data": {"resultType": "matrix", "result": [{"metric": {}, "values": samples}]}}
    assert client.post("/v1/transform", json=reply).json()["series"][10] == 9999
