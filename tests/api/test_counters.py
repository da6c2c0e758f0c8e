"""`transform=rate` on counters whose true rate is known by construction."""

import numpy as np
import pytest

START = 1_700_000_400  # on a ten-minute mark


def counter(rates, resets=()):
    """Minute by minute, starting again from zero at each reset."""
    values = np.cumsum(np.asarray(rates) * 60.0)
    for at in resets:
        values[at:] -= values[at - 1]
    return {"series": values.tolist(), "time": (START + 60 * np.arange(len(values))).tolist(), "transform": ["rate"]}


def answer(client, route, body):
    reply = client.post(f"/v1/{route}", json=body)
    assert reply.status_code == 200, reply.text
    return reply.json()


@pytest.mark.parametrize("aggregate", ["mean", "max", "min"])
def test_a_resampled_counter_gives_the_aggregate_of_its_rates(client, aggregate):
    rates = np.random.default_rng(0).uniform(5, 15, 200)
    found = answer(client, "transform", counter(rates, (57, 123)) | {"step": "10m", "aggregate": aggregate})
    assert found["series"] == pytest.approx(getattr(np, aggregate)(rates.reshape(-1, 10), axis=1)[1:])
    assert found["data"]["transform"] == ["rate"]


def test_a_resampled_rate_can_be_transformed_further_and_backtested(client):
    rates = np.random.default_rng(1).uniform(9, 11, 1000)
    body = counter(rates, (457,)) | {"step": "10m", "transform": ["rate", "log"], "horizon": 3, "backtest": 2}
    found = answer(client, "forecast", body)
    assert [row["mean"] for row in found["rows"]] == pytest.approx([10] * 3, rel=0.03)
    assert found["backtest"]["rmse"] < 0.5


def test_a_fit_is_drawn_when_its_first_rates_are_gaps(client):
    body = counter(np.random.default_rng(3).uniform(9, 11, 60)) | {"order": [1, 0, 0], "horizon": 3, "format": "svg"}
    body["series"][1] = None
    assert "one-step fit" not in client.post("/v1/fit", json=body).raise_for_status().text


@pytest.mark.parametrize("step", [{}, {"step": "10m"}])
def test_regressors_become_rates_too_in_the_past_and_the_future(client, step):
    rng = np.random.default_rng(2)
    load = rng.uniform(5, 15, 620)
    body = counter(2 * load + rng.normal(0, 0.01, 620), (105,)) | step
    body["series"][600:] = [None] * 20
    body |= {"regressors": {"load": counter(load, (333,))["series"]}, "transform_regressors": True, "horizon": 2}
    expected = 2 * load[600:].reshape(-1, 10 if step else 1).mean(axis=1)[:2]
    rows = answer(client, "fit", body | {"order": [0, 0, 0]})["forecast"]
    assert [row["mean"] for row in rows] == pytest.approx(expected, abs=0.05)


def test_a_time_that_repeats_has_no_rate(client):
    body = counter([10] * 30)
    rows = list(zip(body["time"], body["series"], strict=True))
    rows.insert(12, (rows[11][0], rows[11][1] + 6))
    table = "time,requests_total\n" + "".join(f"{time},{value}\n" for time, value in rows)
    reply = client.post("/v1/transform?transform=rate", content=table)
    assert reply.json()["series"] == pytest.approx([10] * 11 + [None, 9.9] + [10] * 17)
