"""Durations, periods, times for a bare array, and resampling, which is compared with pandas'."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from service.domain.series.resampling import resample
from service.domain.series.series import Series
from service.domain.series.step import Step, parse_duration
from service.domain.series.timing import with_periods, with_times
from service.errors import Unanswerable
from tests.times.files import codes, instants, on
from tests.times.test_schedules import SCHEDULES, around


def bare(count, start="2024-01-01", step="1h"):
    return with_times(Series(np.random.default_rng(count).normal(size=count)), start, step)


@pytest.mark.parametrize(
    ("spellings", "step"),
    [
        (["5m", "5min", "PT5M", "300", 300, "300s", "5 minutes"], Step(300, "second")),
        (["1h30m", "1.5h", "PT1H30M", "pt90m", "1h 30m"], Step(5400, "second")),
        (["1w", "7d", "P1W", "P7D", "P0Y0M6DT24H"], Step(604_800, "second")),
        (["500ms", 0.5, "PT0.5S"], Step(0.5, "second")),
        (["1mo", "1M", "P1M"], Step(1, "month")),
        (["1y6mo", "1.5y", "P1Y6M", "6q"], Step(18, "month")),
    ],
)
def test_durations(spellings, step):
    assert {parse_duration(spelling) for spelling in [*spellings, step.label]} == {step}


@pytest.mark.parametrize(
    "text", ["", "0", "0s", "-5m", "m", "5x", "P", "1h30", "1mo1d", "0.5mo", "nan", "1e999", "1e-9"]
)
def test_what_is_no_duration(text):
    with pytest.raises(Unanswerable) as caught:
        parse_duration(text)
    assert caught.value.code == "bad_duration"


@pytest.mark.parametrize(
    ("name", "periods", "steps"),
    [
        ("five minutes", ["1w", "1h", "1d"], (12, 288, 2016)),
        ("office hours", ["1d", "1w", "3h"], (3, 9, 45)),
        ("Monday to Saturday", ["1w", "2w"], (6, 12)),
        ("Sunday to Thursday", ["1w", 21, "21"], (5, 21)),
        ("the 1st and 15th", ["1mo", "1y"], (2, 24)),
        ("weekly", ["1y"], (365.25 / 7,)),
        ("business quarter ends", ["1y"], (4,)),
        ("daily", ["none"], ()),
    ],
)
def test_periods_convert_through_the_schedule(name, periods, steps):
    assert with_periods(on(SCHEDULES[name][0]), periods).periods == pytest.approx(steps)


@pytest.mark.parametrize(("name", "period"), [("daily", "1d"), ("daily", 1), ("short Saturdays", "1d"), (None, "1w")])
def test_periods_that_are_no_season(name, period):
    with pytest.raises(Unanswerable) as caught:
        with_periods(on(SCHEDULES[name][0]) if name else Series(np.zeros(9)), [period])
    assert caught.value.code == "bad_period"


def test_how_long_a_period_lasts_in_opening_hours():
    time = on(SCHEDULES["office hours"][0]).time
    assert [time.seconds_in(steps) / 3600 for steps in (3, 9, 45, -9, -45)] == [3, 24, 168, -24, -168]


@pytest.mark.parametrize(
    ("start", "step", "times"),
    [
        ("2024-01-31", "1mo", ["2024-01-31", "2024-02-29", "2024-03-31"]),
        ("2024-01-30", "1mo", ["2024-01-30", "2024-02-29", "2024-03-30"]),
        ("1949-01", "1q", ["1949-01-01", "1949-04-01", "1949-07-01"]),
        (1990, "1y", ["1990-01-01", "1991-01-01", "1992-01-01"]),
        ("1990", "0.25", [1990, 1990.25, 1990.5]),
        ("2024-01-06", "trading_day", ["2024-01-08", "2024-01-09", "2024-01-10"]),
        ("2024-01-01T01:00+01:00", "12h", ["2024-01-01T00:00:00Z", "2024-01-01T12:00:00Z", "2024-01-02T00:00:00Z"]),
        (1_700_000_000, 20, ["2023-11-14T22:13:20Z", "2023-11-14T22:13:40Z", "2023-11-14T22:14:00Z"]),
    ],
)
def test_times_for_a_bare_array(start, step, times):
    time = bare(2, start, step).time
    assert [time.label(0), time.label(1), time.future(1).label(0)] == times


@pytest.mark.parametrize(("start", "step"), [("soon", "1d"), ("9999-12-30", "1d"), ("2024-01-01", "9000y"), (1e30, 1)])
def test_times_that_cannot_be_given(start, step):
    with pytest.raises(Unanswerable) as caught:
        bare(5, start, step)
    assert caught.value.code == "bad_time"


@pytest.mark.parametrize("aggregate", ["mean", "sum", "min", "max", "last"])
@pytest.mark.parametrize(("step", "rule"), [("6h", "6h"), ("1d", "D"), ("1w", "W-MON"), ("1mo", "MS"), ("1q", "QS")])
def test_against_pandas_without_its_partial_ends(step, rule, aggregate):
    series = bare(24 * 300, "2024-01-02T05:00")
    series.values[[900, 901, 3000]] = np.nan
    series = replace(series, regressors={"x": -series.values})
    frame = pd.DataFrame({"y": series.values, "x": -series.values}, instants(series.time))
    expected = frame.resample(rule, closed="left", label="left").agg(aggregate)[1:-1]
    found = resample(series, step, aggregate, skip_gaps=True)
    assert instants(found.time) == list(expected.index)
    np.testing.assert_allclose([found.values, found.regressors["x"]], expected.T, atol=1e-12)


def test_whole_buckets_at_the_ends_are_kept():
    assert [len(resample(bare(count), "1d").values) for count in (47, 48, 49)] == [1, 2, 2]


def test_blank_rows_do_not_make_a_bucket_whole():
    values = np.ones(96)
    values[60:] = np.nan
    found = resample(replace(bare(96), values=values, regressors={"x": np.ones(96)}), "1d")
    np.testing.assert_array_equal([found.values, found.regressors["x"]], [[1, 1, np.nan, np.nan], [1] * 4])


def test_a_sum_over_a_gap_is_a_gap():
    found = resample(on(pd.date_range("2024-01-01", periods=72, freq="h").delete(30)), "1d", "sum")
    assert (np.isnan(found.values).tolist(), "incomplete_buckets" in codes(found)) == ([False, True, False], True)


def test_closed_time_makes_a_bucket_neither_partial_nor_a_gap():
    slots = SCHEDULES["office hours"][0]
    found = resample(on(slots), "1d", "sum")
    assert (instants(found.time), found.gaps, found.periods) == (list(slots.normalize().unique()), 0, (5,))
    assert resample(on(slots), "3h").periods[:2] == (3, 15)
    assert len(resample(on(slots), "1w").values) == 4


def test_the_two_passes_of_an_hour_are_two_buckets_and_their_day_has_25():
    series = on(around("Europe/Paris", "2023-10-29", "15min").tz_localize(None))
    series = replace(series, values=np.ones(len(series.values)))
    assert set(resample(series, "1h", "sum").values) == {4}
    assert resample(series, "1d", "sum").values.tolist() == [96, 100]


def test_irregular_times_gain_a_step():
    seconds = np.random.default_rng(1).exponential(100, 500).cumsum().round()
    series = on(pd.Timestamp("2024-01-01 00:30") + pd.to_timedelta(seconds, "s"))
    expected = pd.Series(series.values, instants(series.time)).resample("h").mean()[1:-1]
    found = resample(series, "1h")
    assert found.data.step == "PT1H"
    np.testing.assert_allclose(found.values, expected)


def test_a_series_at_the_step_is_left_alone():
    series = bare(10, "2024-01-01T00:00:07", "1m")
    assert resample(series, 60) is series


def test_plain_numbers_take_a_plain_step():
    found = resample(replace(bare(30, 0, 0.1), values=np.arange(30.0)), 0.3, "min")
    np.testing.assert_array_equal(found.values, np.arange(0, 30, 3))


def test_the_mean_of_the_largest_numbers_is_finite():
    assert resample(replace(bare(24), values=np.full(24, 1.5e308)), "1d").values == pytest.approx([1.5e308])
