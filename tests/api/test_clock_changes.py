"""An office's load, whose hours are known by construction, across Berlin's changes of the clocks."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest

SPRING, AUTUMN = datetime(2024, 3, 1, tzinfo=UTC), datetime(2024, 9, 27, tzinfo=UTC)  # the change is 30 days later


def office(first, hours, zone="Europe/Berlin"):
    """The times in Berlin, and a load of 40 from 8:00 to 16:59 in `zone`, and 10 otherwise."""
    times = [first + timedelta(hours=hour) for hour in range(hours)]
    load = [40.0 if 8 <= time.astimezone(ZoneInfo(zone)).hour <= 16 else 10.0 for time in times]
    return [time.astimezone(ZoneInfo("Europe/Berlin")) for time in times], np.array(load)


def answer(client, route, times, load, offsets=True, **options):
    spelled = [(time if offsets else time.replace(tzinfo=None)).isoformat() for time in times]
    series = (load + np.random.default_rng(0).normal(0, 0.5, len(load))).tolist()
    reply = client.post(f"/v1/{route}", json={"series": series, "time": spelled, **options})
    assert reply.status_code == 200, reply.text
    return reply.json()


def means(reply):
    return [row["mean"] for row in reply["rows"]]


@pytest.mark.parametrize("offsets", [True, False])
@pytest.mark.parametrize("first", [SPRING, AUTUMN])
@pytest.mark.parametrize("transform", [[], ["log", "diff"]])
def test_a_forecast_keeps_to_the_wall_clock(client, first, offsets, transform):
    times, load = office(first, 24 * 34)
    found = answer(client, "forecast", times[:-24], load[:-24], offsets, transform=transform)
    assert means(found) == pytest.approx(load[-24:], rel=0.2)


def test_a_forecast_crosses_the_next_change(client):
    times, load = office(SPRING, 24 * 242)
    found = answer(client, "forecast", times[:-96], load[:-96], horizon=96)
    assert times[-96].utcoffset() != times[-1].utcoffset()
    assert means(found) == pytest.approx(load[-96:], abs=2)


def test_a_forecast_with_a_regressor_and_a_backtest(client):
    times, load = office(AUTUMN, 24 * 35)
    heat = np.random.default_rng(1).uniform(0, 5, len(load))
    options = {"regressors": {"heat": heat[:-24].tolist()}, "future_regressors": {"heat": heat[-24:].tolist()}}
    found = answer(client, "forecast", times[:-24], (load + 2 * heat)[:-24], backtest=2, **options)
    assert means(found) == pytest.approx((load + 2 * heat)[-24:], abs=2)
    assert found["backtest"]["rmse"] < 1


def test_a_machine_keeps_to_elapsed_time(client):
    times, load = office(SPRING, 24 * 34, "UTC")
    assert means(answer(client, "forecast", times[:-24], load[:-24])) == pytest.approx(load[-24:], abs=2)
    assert answer(client, "events", times, load)["rows"] == []


@pytest.mark.parametrize("offsets", [True, False])
@pytest.mark.parametrize("first", [SPRING, AUTUMN])
def test_a_change_of_the_clocks_is_no_event(client, first, offsets):
    times, load = office(first, 24 * 37)
    load[[100, 800]] += 15
    rows = answer(client, "events", times, load, offsets)["rows"]
    spelled = [f"{time.astimezone(UTC):%FT%TZ}" if offsets else f"{time:%FT%T}" for time in (times[100], times[800])]
    assert sorted((row["kind"], row["start"]) for row in rows) == [("spike", time) for time in spelled]


@pytest.mark.parametrize("first", [SPRING, AUTUMN])
def test_every_hour_around_a_change_is_normal(client, first):
    times, load = office(first, 24 * 31)
    assert {answer(client, "events", times[:end], load[:end])["verdict"] for end in range(720, 740)} == {"normal"}
