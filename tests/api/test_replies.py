"""Output formats and batches."""

import csv
import io
from urllib.parse import parse_qs

import numpy as np
import polars as pl
import pytest

from service.advice import Advice
from service.api import examples
from service.api.analyses import ANALYSES
from service.api.operations import OPERATIONS
from service.api.output.wording import advised
from service.domain import results
from service.render.table import table_of, to_csv, to_parquet
from tests.series import ar, e

SERIES = {"a": ar(0.5, e(80, 1)).tolist(), "b": [*e(40, 2).tolist(), None, *e(39, 3).tolist()]}


def table(reply):
    assert reply.headers["content-type"] == "text/csv; charset=utf-8"
    return list(csv.DictReader(io.StringIO(reply.text)))


def assert_rows_and_csv_agree(client, path, body):
    rows = client.post(path, params={"format": "rows"}, json=body).json()
    cells = table(client.post(path, json=body, headers={"accept": "text/csv"}))
    for row, line in zip(rows, cells, strict=True):
        assert list(row) == list(line)
        for name, value in row.items():
            assert not isinstance(value, list | dict)
            if isinstance(value, float):
                assert float(line[name]) == value
            elif value is None:
                assert line[name] == ""
    return rows


def example(path):
    operation = next(operation for operation in OPERATIONS if operation.path == path)
    body = next(iter(examples.objects(operation).values()))
    own, summary = list(results.tables_of(operation.result)), [] if operation.tag == "models" else ["summary"]
    return body, list(dict.fromkeys(summary + own if operation.tag == "batches" else own + summary))


@pytest.mark.parametrize("path", [operation.path for operation in OPERATIONS if operation.tag != "batches"])
def test_every_table_is_flat_and_the_same_in_every_format(client, path):
    body, names = example(path)
    for name in names:
        asked = body | {"table": name}
        rows = assert_rows_and_csv_agree(client, f"/v1{path}", asked)
        for form, read in (("parquet", pl.read_parquet), ("arrow", pl.read_ipc)):
            frame = read(client.post(f"/v1{path}?format={form}", json=asked).content)
            assert frame.to_dicts() == rows, (name, form)
            assert frame.columns, name
    first = client.post(f"/v1{path}?format=rows", json=body).json()
    assert first == client.post(f"/v1{path}?format=rows&table={names[0]}", json=body).json()
    assert client.post(f"/v1{path}", json=body).json().get("rows", first) == first


@pytest.mark.parametrize("route", ANALYSES)
def test_a_picture_by_accept_is_the_one_by_format(client, route):
    body, _ = example(f"/{route}")
    by_accept = client.post(f"/v1/{route}", json=body, headers={"accept": "image/png"})
    assert by_accept.content.startswith(b"\x89PNG")
    assert by_accept.content == client.post(f"/v1/{route}?format=png", json=body).content


@pytest.mark.parametrize("route", ANALYSES)
def test_a_batch_equals_the_single_calls(client, route):
    body, names = example(f"/batch/{route}")
    series = {"a": SERIES["a"][:60], "b": SERIES["b"][:60]}
    singles = {name: body | {"series": values, "column": name} for name, values in series.items()}
    body = body | {"series": series | {"empty": [None] * 60, "text": [1, "x"]}}
    found = client.post(f"/v1/batch/{route}", json=body).json()["results"]
    for name, single in singles.items():
        assert found[name] == client.post(f"/v1/{route}", json=single).json()
    assert [found[name]["problem"]["code"] for name in ("empty", "text")] == ["no_values", "invalid_request"]
    rows = assert_rows_and_csv_agree(client, f"/v1/batch/{route}", body)
    assert [row["name"] for row in rows] in (["a", "b", "empty", "text"], ["b", "a", "empty", "text"])
    for table_name in names[1:]:
        rows = assert_rows_and_csv_agree(client, f"/v1/batch/{route}", body | {"table": table_name})
        assert [(row["series"], row["problem"]) for row in rows[-2:]] == [
            ("empty", "no_values"),
            ("text", "invalid_request"),
        ]
        alone = client.post(f"/v1/{route}?format=rows&table={table_name}", json=singles["b"]).json()
        own = [row for row in rows if row["series"] == "b"]
        assert all(one.items() <= row.items() for one, row in zip(alone, own, strict=True))


@results.result
class Find:
    place: int
    size: results.MaybeFloat
    kind: str | None


@results.result
class Nothing:
    @results.table("finds")
    def finds(self) -> tuple[Find, ...]:
        return ()


def test_an_empty_table_keeps_its_columns():
    empty = table_of(Nothing(), None)
    assert to_csv(empty) == b"place,size,kind\n"
    assert pl.read_parquet(to_parquet(empty)).dtypes == [pl.Int64, pl.Float64, pl.String]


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
    stored = pl.read_parquet(client.post("/v1/transform?format=parquet", json=body).content)["time"]
    assert stored.dtype != pl.String
    assert [str(one).replace(" ", "T").replace("+00:00", "Z") for one in stored] == list(map(str, time))


@pytest.mark.parametrize(("n", "paths"), [(25, 1), (25, 3), (3, 10), (2, 2)])
def test_json_written_in_parts_is_the_same(client, monkeypatch, n, paths):
    calls = [
        ("/v1/simulate", {"n": n, "paths": paths, "seed": 1, "include_innovations": True}),
        ("/v1/theory", {"times": list(range(1, n + 1))}),
    ]
    whole = [client.post(path, json=body).content for path, body in calls]
    monkeypatch.setattr("service.render.json.LONGEST_AT_ONCE", 10)
    assert [client.post(path, json=body).content for path, body in calls] == whole


def test_a_forecast_by_years_writes_each_gauge_once(client):
    values = np.random.default_rng(0).normal(100, 5, 30).tolist()
    reply = client.post("/v1/forecast?format=prometheus", json={"series": values, "time": list(range(1994, 2024))})
    samples = [line.rpartition(" ")[0] for line in reply.text.splitlines() if not line.startswith("#")]
    assert "lagwise_horizon" in samples
    assert len(set(samples)) == len(samples)


def test_advice_can_be_pasted_into_a_query_string():
    advice = Advice("Name it", {"time_column": "R&D time #", "transform": ("diff:12", "log"), "threshold": 1e20})
    query = advised("", advice).removeprefix(" Name it with ").removesuffix(".")
    assert parse_qs(query) == {"time_column": ["R&D time #"], "transform": ["diff:12,log"], "threshold": ["1e+20"]}
