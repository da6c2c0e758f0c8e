"""Schedules found from times. pandas' calendar offsets and time zones give the right slots."""

import gzip

import numpy as np
import pandas as pd
import pytest
from pandas import offsets

from service.domain.series.preparation import prepare
from service.tables.times.column import RowTimes
from service.tables.times.grid import make_grid
from tests.series import reference_file
from tests.times.files import LIMITS, codes, hours, in_file_order, instants, on, read


def each(frequency, count=80, start="2021-02-03"):
    return pd.date_range(start, periods=count, freq=frequency)


def week(names, count=80):
    return each(offsets.CustomBusinessDay(weekmask=names), count)


def rolled(days, roll):
    return pd.DatetimeIndex([roll(day) for day in days])


NINE_TO_FIVE = [f"{hour}:00" for hour in range(9, 18)]
HALF_HOURS = [f"{minutes // 60}:{minutes % 60:02}" for minutes in range(570, 960, 30)]
FIFTEENTHS = each("MS") + pd.Timedelta(days=14)
ALL_HOURS = each("h", 1200)
YEAR = 365.25

# The slots, the step, and the periods.
SCHEDULES = {
    "five minutes": (each("5min"), "PT5M", (288, 2016, 288 * YEAR)),
    "daily": (each("D"), "P1D", (7, YEAR)),
    "weekly": (each("W-THU"), "P7D", (YEAR / 7,)),
    "fortnightly": (each("2W-FRI"), "P14D", (YEAR / 14,)),
    "four-weekly": (each("28D"), "P28D", (YEAR / 28,)),
    "thirty days": (each("30D"), "P30D", (YEAR / 30,)),
    "Monday to Friday": (each("B"), "trading_day", (5,)),
    "Sunday to Thursday": (week("Sun Mon Tue Wed Thu"), "trading_day", (5,)),
    "Saturday to Wednesday": (week("Sat Sun Mon Tue Wed"), "trading_day", (5,)),
    "Monday to Saturday": (week("Mon Tue Wed Thu Fri Sat"), "P1D", (6, YEAR * 6 / 7)),
    "Tuesday to Sunday": (week("Tue Wed Thu Fri Sat Sun"), "P1D", (6, YEAR * 6 / 7)),
    "Monday to Thursday": (week("Mon Tue Wed Thu"), "P1D", (4, YEAR * 4 / 7)),
    "three days a week": (week("Mon Wed Fri"), "P1D", (3, YEAR * 3 / 7)),
    "twice a week": (week("Wed Sat"), "P1D", (2, YEAR * 2 / 7)),
    "weekends": (week("Sat Sun"), "P1D", (2, YEAR * 2 / 7)),
    "office hours": (hours(each("B", 25), *NINE_TO_FIVE), "PT1H", (9, 45, YEAR * 45 / 7)),
    "open every day": (hours(each("D", 25), *NINE_TO_FIVE), "PT1H", (9, 63, YEAR * 9)),
    "an exchange": (hours(each("B", 25), *HALF_HOURS), "PT30M", (13, 65, YEAR * 65 / 7)),
    "a lunch break": (hours(each("B", 30), "10:30", "11:30", "14:00", "15:00"), "PT1H", (4, 20, YEAR * 20 / 7)),
    "three readings a day": (hours(each("D", 30), "7:00", "14:00", "21:00"), "PT7H", (3, 21, YEAR * 3)),
    "through midnight": (ALL_HOURS[(ALL_HOURS.hour >= 20) | (ALL_HOURS.hour < 3)], "PT1H", (7, 49, YEAR * 7)),
    "all hours on weekdays": (ALL_HOURS[ALL_HOURS.day_of_week < 5], "PT1H", (24, 120, YEAR * 120 / 7)),
    "short Saturdays": (
        hours(each("B", 30), *NINE_TO_FIVE).union(hours(each("W-SAT", 6), *NINE_TO_FIVE[:4])),
        "PT1H",
        (49, YEAR * 7),
    ),
    "month starts": (each("MS"), "P1M", (12,)),
    "month ends": (each("ME"), "P1M", (12,)),
    "the 30th": (pd.DatetimeIndex([day + offsets.DateOffset(day=30) for day in each("MS")]), "P1M", (12,)),
    "first business days": (each("BMS"), "P1M", (12,)),
    "last business days": (each("BME") + pd.Timedelta(hours=16), "P1M", (12,)),
    "third business days": (rolled(each("BMS"), lambda day: day + offsets.BDay(2)), "P1M", (12,)),
    "last days of a Gulf week": (each(offsets.CustomBusinessMonthEnd(weekmask="Sun Mon Tue Wed Thu")), "P1M", (12,)),
    "the 15th or the Monday after": (rolled(FIFTEENTHS, offsets.BDay().rollforward), "P1M", (12,)),
    "the 1st or the Friday before": (rolled(each("MS"), offsets.BDay().rollback), "P1M", (12,)),
    "third Fridays": (each("WOM-3FRI"), "P1M", (12,)),
    "second Tuesdays": (each("WOM-2TUE"), "P1M", (12,)),
    "last Thursdays": (each(offsets.LastWeekOfMonth(weekday=3)), "P1M", (12,)),
    "quarterly expiries": (each("WOM-3FRI", 240)[1::3], "P3M", (4,)),
    "business quarter ends": (each("BQE"), "P3M", (4,)),
    "business year ends": (each("BYE", 30), "P1Y", ()),
    "the 1st and 15th": (each("SMS"), "P15D", (24,)),
    "the 15th and last": (each("SME"), "P15D", (24,)),
    "the 5th and 20th": ((FIFTEENTHS - pd.Timedelta(days=10)).union(FIFTEENTHS + pd.Timedelta(days=5)), "P15D", (24,)),
    "paydays": (rolled(each("SME"), offsets.BDay().rollback), "P15D", (24,)),
    "first and third Wednesdays": (each("WOM-1WED").union(each("WOM-3WED")), "P15D", (24,)),
    "dekads": (each("MS").union(each("MS").shift(10, "D")).union(each("MS").shift(20, "D")), "P10D", (36,)),
}


@pytest.mark.parametrize("name", SCHEDULES)
@pytest.mark.parametrize(("skipped", "held_back"), [(0, 12), (7, 5)])
def test_a_schedule_has_no_gaps_and_goes_on(name, skipped, held_back):
    slots, step, periods = SCHEDULES[name]
    series = on(slots[skipped:-held_back])
    assert (series.gaps, series.data.step) == (0, step)
    assert series.periods == pytest.approx(periods)
    assert instants(series.time.future(held_back)) == list(slots[-held_back:])
    assert instants(series.time[:9].future(3)) == list(slots[skipped + 9 : skipped + 12])


@pytest.mark.parametrize("name", [name for name, (_, step, _) in SCHEDULES.items() if step != "trading_day"])
def test_an_outage_is_a_gap_at_its_own_times(name):
    slots = SCHEDULES[name][0]
    series = on(slots.delete([11, 20, 21, 22])[::-1])
    assert np.flatnonzero(np.isnan(series.values)).tolist() == [11, 20, 21, 22]
    assert instants(series.time) == list(slots)


@pytest.mark.parametrize("days", ["Mon Tue Wed Thu Fri", "Sun Mon Tue Wed Thu"])
def test_trading_days_close_for_holidays_but_not_for_weeks(days):
    slots = week(days, 200)
    assert on(slots.delete([9, 30, 31, *range(50, 57)])).gaps == 0
    assert on(slots.delete([9, *range(50, 65)])).gaps == 15


def test_holidays_do_not_hide_a_rule_of_the_month():
    holidays = [f"{year}-{day}" for year in range(2021, 2029) for day in ("01-01", "05-01")]
    series = on(each(offsets.CustomBusinessMonthBegin(holidays=holidays), 39))
    assert (series.gaps, series.time.future(1).label(0)) == (0, "2024-06-03")


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("name", ["five minutes", "office hours"])
def test_late_and_jittered_stamps_keep_their_slots(name, seed):
    random, slots = np.random.default_rng(seed), SCHEDULES[name][0]
    step = (slots[1] - slots[0]).total_seconds()
    errors = random.uniform(-1, 1, len(slots) - 3) * step * random.choice([0, 0.02, 0.2])
    errors[random.choice(len(errors), 3)] = random.uniform(-0.45, 0.45, 3) * step
    series = on((slots[:-3] + pd.to_timedelta(errors.round(), "s")).delete(40))
    assert np.flatnonzero(np.isnan(series.values)).tolist() == [40]
    assert instants(series.time.future(3)) == list(slots[-3:])


@pytest.mark.parametrize("minutes", [-50, -30, 22, 30, 40, 55])
def test_a_very_late_stamp_takes_the_free_slot(minutes):
    times = list(each("h", 48))
    times[20] += pd.Timedelta(minutes=minutes)
    series = on(times)
    assert (series.gaps, series.data.step, codes(series)) == (0, "PT1H", {"time_jitter"})


def test_a_third_of_the_stamps_may_be_late():
    late = pd.to_timedelta([17 + at % 9 if at % 3 == 0 else 0 for at in range(99)], "s")
    series = on(each("min", 99) + late)
    assert (series.gaps, series.time.future(1).label(0)) == (0, "2021-02-03T01:39:00")


def test_a_collector_that_restarts_goes_on_in_its_new_phase():
    series = on(each("5min", 200).append(each("5min", 100, "2021-02-03 18:02:30")))
    assert (series.data.step, series.time.future(1).label(0)) == ("PT5M", "2021-02-04T02:22:30")


@pytest.mark.parametrize("seed", range(15))
@pytest.mark.parametrize("unit", ["s", "min", "D"])
def test_times_at_random_have_no_step(seed, unit):
    distances = np.random.default_rng(seed).exponential(12, 150).astype(int) + 1
    series = on(pd.Timestamp("2021-01-01") + pd.to_timedelta(distances.cumsum(), unit))
    assert (series.data.step, series.gaps, series.time.future(1)) == (None, 0, None)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("present", [0.9, 0.6, 0.2])
@pytest.mark.parametrize(("frequency", "count"), [("h", 24 * 16), ("5min", 288 * 3)])
def test_rows_that_are_absent_at_random_are_gaps_and_not_closed_time(frequency, count, present, seed):
    kept = np.random.default_rng(seed).random(count) < present
    kept[[0, -1]] = True
    assert on(each(frequency, count)[kept]).gaps == np.count_nonzero(~kept)


@pytest.mark.parametrize(("first", "last"), [("2021-02-05 15:00", "2021-02-08 10:00"), ("2021-02-04", "2021-02-12")])
def test_one_long_outage_is_not_closed_time(first, last):
    slots = each("h", 24 * 10)
    out = (slots >= first) & (slots < last)
    assert on(slots[~out]).gaps == out.sum()


@pytest.mark.parametrize("ticks", [[0, 4, 9, 13, 18, 24, 29], [0, 700, 701, 5000, 10_999], [0, 2, 4, 6, 9000]])
def test_a_step_that_the_source_vouches_for_is_kept_however_sparse(ticks):
    grid = make_grid(RowTimes(np.array(ticks) * 60_000_000, utc=True, step=60_000_000), LIMITS)
    assert (len(grid.timeline), grid.timeline.step.label) == (ticks[-1] + 1, "PT1M")


CHANGES = {
    "America/Chicago": ("2024-03-10", "2024-11-03"),
    "Europe/Paris": ("2023-03-26", "2023-10-29"),
    "Europe/Lisbon": ("2022-03-27", "2022-10-30"),
    "Europe/Athens": ("2021-03-28", "2021-10-31"),
    "Australia/Melbourne": ("2023-10-01", "2024-04-07"),
    "America/Santiago": ("2023-09-03", "2024-04-07"),
    "America/Toronto": ("2005-04-03", "2005-10-30"),
}


def around(zone, day, frequency):
    start, end = (pd.Timestamp(day, tz="UTC") + pd.Timedelta(hours=hours) for hours in (-30, 30))
    return pd.date_range(start, end, freq=frequency).tz_convert(zone)


@pytest.mark.parametrize(("zone", "day"), [(zone, day) for zone, days in CHANGES.items() for day in days])
@pytest.mark.parametrize("frequency", ["h", "15min"])
@pytest.mark.parametrize("order", ["taken", "newest first", "by the clock"])
def test_a_change_of_the_clocks_is_no_gap_and_does_not_interleave(zone, day, frequency, order):
    wall = around(zone, day, frequency).tz_localize(None)
    rows = np.delete(np.arange(len(wall)), 5)
    rows = {"taken": rows, "newest first": rows[::-1], "by the clock": rows[np.argsort(wall[rows], kind="stable")]}
    series = read("time,v\n" + "".join(f"{wall[at]},{at}\n" for at in rows[order]))
    np.testing.assert_array_equal(series.values, np.where(np.arange(len(wall)) == 5, np.nan, np.arange(len(wall))))
    assert instants(series.time) == list(wall)
    assert instants(series.time[:10].future(len(wall) - 10)) == list(wall[10:])
    assert set(series.time.distances()) == {(wall[1] - wall[0]).total_seconds()}


@pytest.mark.parametrize("day", CHANGES["America/Chicago"])
def test_intervals_that_are_labelled_by_their_end(day):
    series = on(around("America/Chicago", day, "15min").tz_localize(None) + pd.Timedelta(minutes=15))
    assert (series.gaps, in_file_order(series), codes(series)) == (0, True, {"clock_change"})


def test_a_row_that_is_absent_from_the_repeated_hour_is_one_gap():
    wall = around("Europe/Paris", "2023-10-29", "10min").tz_localize(None)
    for at in np.flatnonzero((wall.hour == 2) & (wall.day == 29)):
        series = on(wall.delete(at))
        assert (np.flatnonzero(np.isnan(series.values)).tolist(), in_file_order(series)) == ([at], True)


@pytest.mark.parametrize(("day", "suffix"), [("2024-03-17", ""), ("2024-03-10", "Z")])
def test_an_hour_that_no_clock_skipped_is_a_gap(day, suffix):
    assert on(f"{time.isoformat()}{suffix}" for time in each("h", 48, day).delete(2)).gaps == 1


def test_an_hour_that_is_replayed_on_any_day_keeps_the_files_order():
    series = on(each("5min", 100).append(each("5min", 100, "2021-02-03 07:20")))
    assert (series.data.step, series.gaps, in_file_order(series)) == ("PT5M", 0, True)


def test_a_row_out_of_place_is_no_replayed_hour():
    series = on(each("5min", 12)[[0, 7, 2, 3, 4, 5, 6, 1, 8, 9, 10, 11]])
    assert (series.data.step, codes(series)) == ("PT5M", {"rows_sorted"})


@pytest.mark.parametrize("zone", ["America/New_York", "Europe/Zurich", "Australia/Sydney", "Asia/Tokyo"])
@pytest.mark.parametrize("name", ["an exchange", "Monday to Friday", "daily", "month starts"])
def test_a_schedule_written_in_utc_keeps_to_local_clocks(zone, name):
    wall = {
        "an exchange": hours(each("B", 200), *HALF_HOURS),
        "Monday to Friday": each("B", 200),
        "daily": each("D", 280),
    }
    slots = wall.get(name, each("MS")).tz_localize(zone).tz_convert("UTC")
    series = on(time.isoformat() for time in slots[: len(slots) // 2])
    assert (series.gaps, series.data.step) == (0, SCHEDULES[name][1])
    assert instants(series.time.future(len(slots) // 2)) == list(slots[len(slots) // 2 :].tz_localize(None))


@pytest.mark.parametrize("events", [3, 40])
def test_a_loggers_event_rows_are_not_gaps_but_a_failed_reading_is(events):
    slots = each("30min", 60)
    seconds = np.random.default_rng(events).integers(-600, 61 * 1800, events)
    rows = [(time, "" if at == 9 else at, "") for at, time in enumerate(slots)]
    rows += [(slots[0] + pd.Timedelta(seconds=second), "", "Logged") for second in [0, *seconds]]
    body = "".join(f"{time},{value},{event}\n" for time, value, event in sorted(rows, key=lambda row: row[0]))
    series = prepare(read("time,v,event\n" + body, "v"))
    assert (series.n, series.gaps, instants(series.time)) == (59, 1, list(slots))


@pytest.mark.parametrize(("closed", "step"), [((5, 6), "trading_day"), ((4, 5), "trading_day"), ((6,), "P1D")])
def test_closed_days_that_are_left_blank_are_not_gaps(closed, step):
    series = read("date,v\n" + "".join(f"{day},{'' if day.day_of_week in closed else 1.5}\n" for day in each("D")))
    assert (series.gaps, series.data.step) == (0, step)


@pytest.mark.parametrize("stray", ["1970-01-01", "2099-01-01"])
def test_a_stray_time_does_not_hide_the_schedule(stray):
    series = on([stray, *SCHEDULES["Monday to Saturday"][0].delete(30).date])
    assert (series.gaps, series.periods[0], "stray_time" in codes(series)) == (1, 6, True)


def test_real_server_metrics_keep_their_step():
    for path in reference_file("nab/windows.json").parent.glob("*.gz"):
        text = gzip.decompress(path.read_bytes())
        times = pd.to_datetime([line.split(b",")[0].decode() for line in text.splitlines()[1:]])
        series = read(text)
        assert (series.n, series.time.step.seconds) == (len(times), times.diff().value_counts().index[0].seconds), path
