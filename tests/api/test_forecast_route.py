"""The forecast route's forms. Exact lines are used where the right answer must be known."""

import csv
import io

import numpy as np
import pytest

DISK = "day,used\n" + "".join(f"2024-03-{day:02},{50 + 2 * day}\n" for day in range(1, 11))


def test_the_csv_is_the_dated_forecast(client):
    reply = client.post("/v1/forecast?horizon=2&format=csv", content=DISK)
    header, *rows = csv.reader(io.StringIO(reply.text))
    assert header == ["step", "time", "mean", "lower", "upper"]
    assert [(row[1], float(row[2])) for row in rows] == [("2024-03-11", 72), ("2024-03-12", 74)]


def test_a_threshold_is_dated(client):
    reply = client.post("/v1/forecast?threshold=85", content=DISK).json()
    assert reply["crossing"]["mean"] == {"step": 8, "time": "2024-03-18"}
    assert "2024-03-18" in reply["summary"]


def test_a_threshold_that_is_already_passed_is_said_to_be(client):
    reply = client.post("/v1/forecast?threshold=65", content=DISK).json()
    assert (reply["crossing"]["above"], reply["crossing"]["mean"]) == (True, None)
    assert reply["summary"].startswith("The last value is above 65, and")
    gauges = client.post("/v1/forecast?threshold=65&format=prometheus", content=DISK).text
    assert [line[-1] for line in gauges.splitlines() if line.startswith("lagwise_crossing_above")] == ["1"]


def test_a_few_small_whole_numbers_in_line_are_no_formula(client):
    [row] = client.post("/v1/forecast?horizon=1", json=[3, 4, 5, 6]).json()["rows"]
    assert row["lower"] < row["mean"] == pytest.approx(7)


def test_a_batch_says_when_each_series_is_full(client):
    body = {"series": {"fast": list(range(0, 50, 5)), "idle": [7] * 10}, "threshold": 60}
    rows = client.post("/v1/batch/forecast?format=rows", json=body).json()
    assert [(row["name"], row["crossing_mean_step"]) for row in rows] == [("fast", 3), ("idle", None)]


def test_future_regressors_are_a_tables_last_rows(client):
    prices = [3, 1, 4, 1, 5, 9, 2, 6, 5, 3]
    table = "sales,price\n" + "".join(f"{100 - 2 * price},{price}\n" for price in prices) + ",7\n,8\n"
    reply = client.post("/v1/forecast?column=sales&regressors=price", content=table).json()
    assert [row["mean"] for row in reply["rows"]] == pytest.approx([86, 84])


def test_asking_for_the_backtest_table_computes_it(client):
    values = (20 + np.random.default_rng(0).normal(size=40)).tolist()
    rows = client.post("/v1/forecast?horizon=2&table=backtest&format=rows", json=values).json()
    assert [row["actual"] for row in rows] == values[-10:]


def test_the_backtest_table_and_the_plot(client):
    values = (20 + np.random.default_rng(0).normal(size=40)).tolist()
    rows = client.post("/v1/forecast?horizon=2&backtest=3&table=backtest&format=rows", json=values).json()
    assert [row["actual"] for row in rows] == values[-6:]
    picture = client.post("/v1/forecast?threshold=21&format=svg", json=values).text
    assert all(words in picture for words in ("95% interval", "threshold"))
