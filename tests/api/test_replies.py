"""Output formats and batches."""

import csv
import io

import numpy as np
import pytest

from service.api.analyses import ANALYSES
from tests.series import ar, e

SERIES = {"a": ar(0.5, e(80, 1)).tolist(), "b": [*e(40, 2).tolist(), None, *e(39, 3).tolist()]}


def table(reply):
    assert reply.headers["content-type"] == "text/csv; charset=utf-8"
    return list(csv.DictReader(io.StringIO(reply.text)))


def assert_rows_and_csv_agree(client, path, body):
    rows = client.post(f"{path}?format=rows", json=body).json()
    cells = table(client.post(path, json=body, headers={"accept": "text/csv"}))
    assert rows
    for row, line in zip(rows, cells, strict=True):
        assert list(row) == list(line)
        for name, value in row.items():
            assert not isinstance(value, list | dict)
            if isinstance(value, float):
                assert float(line[name]) == value
            elif value is None:
                assert line[name] == ""
    return rows


@pytest.mark.parametrize("route", ANALYSES)
def test_every_route_has_a_flat_table(client, route):
    body = {"series": SERIES["b"]}
    rows = assert_rows_and_csv_agree(client, f"/v1/{route}", body)
    assert client.post(f"/v1/{route}", json=body).json().get("rows", rows) == rows


@pytest.mark.parametrize("route", ANALYSES)
def test_a_batch_equals_the_single_calls(client, route):
    body = {"series": SERIES | {"empty": [None], "text": [1, "x"]}}
    results = client.post(f"/v1/batch/{route}", json=body).json()["results"]
    for name, values in SERIES.items():
        assert results[name] == client.post(f"/v1/{route}", json={"series": values, "column": name}).json()
    assert [results[name]["problem"]["code"] for name in ("empty", "text")] == ["no_values", "invalid_request"]
    rows = assert_rows_and_csv_agree(client, f"/v1/batch/{route}", body)
    assert [row["name"] for row in rows] == list(body["series"])


def test_a_batch_from_a_table_equals_the_single_calls(client):
    file = "day,a,b\n" + "".join(
        f"2024-03-{day:02},{a},{b}\n" for day, a, b in zip(range(1, 31), e(30, 1), e(30, 2), strict=True)
    )
    results = client.post("/v1/batch/acf", content=file).json()["results"]
    assert results == {name: client.post(f"/v1/acf?column={name}", content=file).json() for name in "ab"}


def test_clean_metrics_raise_no_alarms_once_adjusted(client):
    series = dict(enumerate(np.random.default_rng(0).standard_normal((1000, 100)).tolist()))
    rows = client.post(
        "/v1/batch/ljung-box?format=rows", json={"series": series | {"real": ar(0.9, e(100, 1)).tolist()}}
    ).json()
    p = np.array([row["p_value"] for row in rows])
    expected = [min(1, (p * len(p) / (p[:, None] >= p).sum(axis=1))[p >= own].min()) for own in p[::100]]
    assert [row["adjusted_p_value"] for row in rows[::100]] == pytest.approx(expected)
    assert sum(row["reject"] for row in rows) > 30
    assert rows[-1]["adjusted_reject"]
    assert sum(row["adjusted_reject"] for row in rows) <= 3


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " =1", "\r=1", "x;=1"])
def test_a_name_never_becomes_a_formula(client, name):
    batch = client.post("/v1/batch/acf?format=csv", json={"series": {name: SERIES["a"]}})
    single = client.post("/v1/regression?format=csv", json={"series": SERIES["a"], "regressors": {name: SERIES["b"]}})
    for cell in (table(batch)[0]["name"], table(single)[1]["name"]):
        assert "'" in cell
        assert not any(piece.lstrip().startswith(tuple("=+-@")) for piece in cell.split(";"))


def test_a_simulation_pipes_into_an_analysis(client):
    body = {"model": {"ar": [0.6]}, "n": 50, "seed": 1}
    assert_rows_and_csv_agree(client, "/v1/theory", {"model": body["model"]})
    assert_rows_and_csv_agree(client, "/v1/simulate", body | {"paths": 2, "include_innovations": True})
    for form in ("csv", "rows"):
        piped = client.post("/v1/transform", content=client.post(f"/v1/simulate?format={form}", json=body).content)
        assert piped.json()["series"] == client.post("/v1/simulate", json=body).json()["paths"][0]


@pytest.mark.parametrize(
    "time",
    [
        ["2024-01-31", "2024-02-29", "2024-03-31"],
        ["2024-01-01T23:59:30", "2024-01-02T00:00:00", "2024-01-02T00:00:30"],
        ["1969-12-31T23:59:59.750000Z", "1970-01-01T00:00:00Z", "1970-01-01T00:00:00.250000Z"],
        ["9999-12-31T21:00:00", "9999-12-31T22:00:00", "9999-12-31T23:00:00"],
        [0.5, 1.0, 1.5],
    ],
)
def test_times_come_back_as_they_were_sent(client, time):
    body = {"series": [1, None, 3], "time": time}
    reply = client.post("/v1/transform", json=body).json()
    assert (reply["series"], reply["time"], reply["data"]["end"]) == (body["series"], time, time[-1])
    assert [row["time"] for row in assert_rows_and_csv_agree(client, "/v1/transform", body)] == time
