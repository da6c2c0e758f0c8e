"""The local clock of times with offsets, and sums of lists of events. pandas and zoneinfo give the answers."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from service.domain.series.preparation import prepare
from service.domain.series.resampling import resample
from tests.times.files import hours, instants, on, read

HOUR = 3_600_000_000


def hourly(zone, start="2024-02-20", end="2024-11-10"):
    return pd.date_range(start, end, freq="h", tz=zone, inclusive="left")


def offsets_of(times):
    return (times.tz_localize(None) - times.tz_convert(None)).as_unit("us").asi8


def assert_same_clock(found, times):
    assert np.ptp(found - offsets_of(times)) == 0


@pytest.mark.parametrize("zone", ["America/New_York", "Europe/London", "Australia/Adelaide", "Asia/Kolkata"])
@pytest.mark.parametrize(("step", "rule"), [("1d", "D"), ("1w", "W-MON"), ("1mo", "MS")])
def test_days_and_longer_are_local(zone, step, rule):
    times = hourly(zone, "2024-01-01", "2024-07-01")
    series = on(times)
    expected = pd.Series(series.values, times).resample(rule, closed="left", label="left").sum()
    found = resample(series, step, "sum")
    assert (instants(found.time), found.time.utc) == (list(expected.index.tz_localize(None)), False)
    np.testing.assert_allclose(found.values, expected)


def test_each_form_of_file_keeps_its_offsets():
    times = hourly("America/New_York", "2024-03-08", "2024-03-12")
    frame = pd.DataFrame({"time": times, "v": 1.0})
    named = frame.assign(time=times.strftime("%Y-%m-%d %H:%M %Z"))
    apart = frame.assign(time=times.tz_localize(None), zone=times.strftime("%Z"))
    texts = [table.to_csv(index=False) for table in (frame, frame[::-1], named, apart)]
    across = f"name,{','.join(map(str, times))}\nv{',1' * len(times)}\n"
    for body in (*texts, texts[0].replace("\n", "\nNA,\n", 3), across):
        assert resample(read(body, "v"), "1d", "sum").values.tolist() == [24, 24, 23, 24]


def test_a_long_file_keeps_its_offsets_where_one_row_has_no_time():
    times = pd.date_range("2024-01-01", "2024-05-01", freq="5min", tz="America/St_Johns", inclusive="left")
    series = read("time,v\n" + "".join(f"{time},1\n" for time in times) + "NA,\n2024-05-01 00:00-02:30,1\n")
    assert sorted(set(resample(series, "1d", "sum").values)) == [23 * 12, 24 * 12]


@pytest.mark.parametrize("zone", ["America/Chicago", "Europe/Berlin", "Australia/Adelaide"])
@pytest.mark.parametrize("naive", [False, True])
def test_offsets_cover_gaps_slices_transforms_and_the_future(zone, naive):
    times = hourly(zone, end="2024-09-01")
    change = int(np.flatnonzero(np.diff(offsets_of(times)))[0])
    rows = times.delete(range(50, 60) if naive else range(change - 30, change + 30))
    series = on(rows.tz_localize(None) if naive else rows)
    assert_same_clock(series.time.utc_offsets(), times)
    assert_same_clock(prepare(series.take(slice(9, None)), ["diff"]).time.utc_offsets(), times[10:])
    assert_same_clock(series.time.extended(2000).utc_offsets(), hourly(zone, end="2025-01-01")[: len(times) + 2000])
    assert series.time[:100].utc_offsets() is None


def test_a_zone_that_is_not_listed_changes_where_its_rows_do():
    times = hourly("Africa/Casablanca", end="2024-05-01")
    assert_same_clock(on(times).time.utc_offsets(), times)


def test_no_offsets_where_they_are_unknown_or_needless():
    office = hours(pd.bdate_range("2024-03-01", "2024-04-30"), "09:00", "10:00", "11:00").tz_localize("Europe/Berlin")
    places = [time.tz_convert(["Europe/Berlin", "Asia/Tokyo"][at % 2]) for at, time in enumerate(hourly("UTC")[:99])]
    for times in (hourly("UTC"), hourly("Asia/Tokyo"), hourly(None), office, places):
        assert on(times).time.utc_offsets() is None


@pytest.mark.parametrize("counts", [(0.8, 0.15, 0.05), (0.2, 0.7, 0.1), (0.1, 0.3, 0.6)])
@pytest.mark.parametrize("timed", [False, True])
def test_a_day_with_no_order_sums_to_zero(counts, timed):
    for seed in range(5):
        random = np.random.default_rng(seed)
        times = pd.date_range("2024-01-01", periods=200).repeat(random.choice(3, 200, p=counts))
        if timed:
            times = (times + pd.to_timedelta(random.integers(0, 86_400, len(times)), "s")).sort_values()
        series = on(times)
        found = resample(series, "1d", "sum")
        expected = pd.Series(np.arange(len(times)) + 0.5, times).resample("D").sum()
        assert len(found.values) >= len(expected) - 20 * timed
        np.testing.assert_array_equal(found.values, expected[instants(found.time)])
        assert resample(series, "1w", "sum").gaps == 0
        assert resample(series, "1d", "mean").gaps == np.count_nonzero(found.values == 0)


def test_an_order_with_no_amount_is_still_a_gap():
    series = on(pd.date_range("2024-01-01", periods=60).repeat([1, 1, 0, 1, 1, 1, 2, 1, 1, 1] * 6))
    values = series.values.copy()
    values[1] = np.nan
    np.testing.assert_array_equal(resample(replace(series, values=values), "1d", "sum").values[:3], [0.5, np.nan, 0])


def test_readings_with_an_overlap_keep_their_gaps():
    days = pd.date_range("2024-01-01", periods=60).delete(10)
    assert resample(on(days[:40].append(days[35:])), "1d", "sum").gaps == 1
