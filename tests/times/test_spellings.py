"""Times as people write them. Each expected instant is written out, or comes from the standard library."""

from datetime import date, datetime, timedelta

import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from service.errors import Unanswerable
from service.tables.times import stamps
from tests.times.files import codes, in_file_order, instants, on, read

MONDAYS = [date(2020, 10, 5) + timedelta(weeks=week) for week in range(30)]
HALF_HOURS = list(pd.date_range("2024-05-13 21:00", periods=60, freq="30min"))


@settings(derandomize=True, deadline=None, max_examples=100, database=None)
@given(st.lists(st.datetimes(), min_size=1, max_size=4), st.sampled_from("T "), st.integers(-839, 839))
def test_the_kernel_reads_what_isoformat_writes(moments, separator, east):
    offset = f"{'-' if east < 0 else '+'}{abs(east) // 60:02}:{abs(east) % 60:02}"
    parsed = stamps.parse(pl.Series([moment.isoformat(separator) + offset for moment in moments]))
    assert (parsed.local.view("datetime64[us]").tolist(), set(parsed.offsets)) == (moments, {east})


@pytest.mark.parametrize(
    "cell",
    ["2023-02-29", "1900-02-29", "2024-04-31", "2024-13-01", "2024-01-01 24:01", "2024-01-01 9:60", "2024-01", ""],
)
def test_the_kernel_refuses_what_is_no_time(cell):
    assert not stamps.parse(pl.Series([cell])).all_valid


@pytest.mark.parametrize(
    ("cells", "start", "step"),
    [
        ("2023K4|2024K1|2024K2", "2023-10-01", "P3M"),
        ("2023-T4|2024-T1|2024-T2", "2023-10-01", "P3M"),
        ("2023KW04|2024KW01|2024KW02", "2023-10-01", "P3M"),
        ("4Q23|1Q24|2Q24", "2023-10-01", "P3M"),
        ("4. Quartal 2023|1. Quartal 2024|2. Quartal 2024", "2023-10-01", "P3M"),
        ("2023-S2|2024-S1|2024-S2", "2023-07-01", "P6M"),
        ("2023M11|2023M12|2024M01", "2023-11-01", "P1M"),
        ("2023MM11|2023MM12|2024MM01", "2023-11-01", "P1M"),
        ("2023 oktober|2023 november*|2023 december**", "2023-10-01", "P1M"),
        ("11/2023|12/2023|1/2024", "2023-11-01", "P1M"),
        ("2023年11月|2023年12月|2024年1月", "2023-11-01", "P1M"),
        ("15 maj 2024|15 juni 2024|15 juli 2024", "2024-05-15", "P1M"),
        ("30 września 2024|31 października 2024|30 listopada 2024", "2024-09-30", "P1M"),
        ("lundi 13 mai 2024|mardi 14 mai 2024|mercredi 15 mai 2024", "2024-05-13", "P1D"),
        ("2020-W53-6|2020-W53-7|2021-W01-1", "2021-01-02", "P1D"),
        ("2014-52|2014-53|2015-01", "2014-12-21", "P7D"),
        ("2024-11-03 01:00 CDT|2024-11-03 01:00 CST|2024-11-03 02:00 CST", "2024-11-03T06:00:00Z", "PT1H"),
        ("2024-04-07 02:00 ACDT|2024-04-07 02:00 ACST|2024-04-07 03:00 ACST", "2024-04-06T15:30:00Z", "PT1H"),
    ],
)
def test_spellings(cells, start, step):
    series = on(cells.split("|"))
    assert (series.data.start, series.data.step, series.gaps) == (start, step, 0)


@pytest.mark.parametrize(
    ("header", "form"),
    [
        *(("p", form) for form in ("%G-%V", "%G/%V", "%G_%V", "%GW%V", "%G-W%V", "%G-S%V", "%GU%V", "%G KW %V")),
        *(("p", form) for form in ("KW %V/%G", "%V/%G", "W%V-%G", "Week %V %G", "%V. KW %G", "%G week %V")),
        *(("year_week", "%G%V"), ("YearWeek", "%G.%V"), ("Kalenderwoche", "%V.%G"), ("semaine", "%G%V")),
        *(("Jahr;KW", "%G;%V"), ("år;uke", "%G;%V"), ("year;week", "%G;W%V")),
    ],
)
def test_weeks_through_week_53(header, form):
    series = on([f"{monday:{form}}" for monday in MONDAYS], header, ";")
    assert [moment.date() for moment in instants(series.time)] == MONDAYS


def test_the_first_twelve_weeks_are_months_unless_the_column_says_weeks():
    cells = [f"2021-{number:02}" for number in range(1, 11)]
    assert (on(cells).data.step, on(cells, "year_week").data.step) == ("P1M", "P7D")


def test_an_absent_week_53_is_a_gap():
    assert on(["2015-W51", "2015-W52", "2016-W01", "2016-W02"]).gaps == 1


def test_a_spreadsheets_weeks_have_a_53rd_every_year():
    series = on([f"{year}-{week:02}" for year in (2021, 2022, 2023) for week in range(1, 54)])
    assert (series.n, series.gaps, series.data.step, in_file_order(series)) == (159, 0, "P7D", True)


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        ("2023-10|2023-11|2023-13|2024-01", "row 4 has '2023-13'"),
        ("2023-W51|2023-W52|2023-W54", "row 4 has '2023-W54'"),
        ("2024-01-01 10:00 IST|2024-01-01 11:00 IST", "row 2"),
        ("13/01/2024|14/01/2024|01/15/2024", "row 4 .* not day first"),
        ("Jan-15|Jan-16|Jan-17", "a day or a year"),
        ("2024-01-01T00:00Z|2024-01-01T01:00|2024-01-01T02:00Z", "row 3 .* offset"),
    ],
)
def test_a_refusal_names_the_cell(cells, words):
    with pytest.raises(Unanswerable, match=words):
        on(cells.split("|"))


@pytest.mark.parametrize(
    ("header", "form"),
    [
        ("Date;Time", "%F;%T"),
        ("Datum;Uhrzeit", "%d.%m.%Y;%H:%M"),
        ("Dato;Klokkeslett", "%d.%m.%Y;%H.%M"),
        ("Date;Heure", "%d/%m/%Y;%Hh%M"),
        ("Tarih;Zaman", "%F;%H:%M"),
        ("Time;Date", "%I:%M %p;%m/%d/%Y"),
        ("Date;Weekday;Start", "%F;%a;%H:%M"),
        ("Date;Time", "%F 00:00:00;1899-12-30 %T"),
        ("Date;Time", "%Y%m%d;%H%M"),
        ("Date;Time", "%Y%m%d;%H%M%S"),
        ("date;hour;minute", "%F;%-H;%-M"),
        ("Date;Interval", "%F;%H:%M - 23:59"),
    ],
)
@pytest.mark.parametrize("direction", [1, -1])
def test_a_date_and_a_time_in_separate_cells(header, form, direction):
    series = on([f"{moment:{form}}" for moment in HALF_HOURS[::direction]], header, ";")
    assert instants(series.time) == HALF_HOURS


def test_a_spreadsheets_day_and_fraction_of_a_day():
    days = [(moment - datetime(1899, 12, 30)) / timedelta(days=1) for moment in HALF_HOURS]
    rows = [f"{int(day)},{day % 1:.6f}" for day in days]
    assert instants(on(rows, "Date,Time").time) == HALF_HOURS


@pytest.mark.parametrize("clock", ["{}", "{}:00", "{:02}:00:00"])
def test_a_time_of_day_past_midnight_is_on_the_next_day(clock):
    series = on([f"2024-05-{day},{clock.format(hour)}" for day in (13, 14) for hour in range(4, 28)], "date,hour")
    assert (series.data.end, series.gaps, in_file_order(series)) == ("2024-05-15T03:00:00", 0, True)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("sunrise", "06:10|06:08|06:07|06:05"),
        ("time", "120|135|118|140"),
        ("time", "20:10|31:00|26:45"),
        ("Run time", "2:10|3:00"),
    ],
)
def test_other_clocks_and_numbers_do_not_refine_a_date(name, cells):
    rows = [f"2024-05-1{day},{cell}" for day, cell in enumerate(cells.split("|"))]
    assert on(rows, f"date,{name}").data.start == "2024-05-10"


@pytest.mark.parametrize(
    "spell", [str, lambda span: str(pd.Timedelta(span)), lambda span: f"{span // timedelta(hours=1)}:00:00"]
)
@pytest.mark.parametrize("first", [0, 120])
def test_durations_of_a_day_or_more(spell, first):
    series = on([spell(timedelta(hours=first + 6 * at)) for at in range(30)], "elapsed", ";")
    assert (series.data.start, series.data.step, series.gaps) == (3600 * first, 6 * 3600, 0)


@pytest.mark.parametrize(
    ("zone", "day", "header", "form"),
    [
        ("America/Chicago", "2024-11-03", "time,tz_cd", "%F %T,%Z"),
        ("Europe/London", "2023-10-29", "Date,Time,Clock", "%d/%m/%Y,%H:%M,%Z"),
        ("Europe/Berlin", "2024-03-31", "Zone,Zeit", "%Z,%F %H:%M"),
        ("Europe/Berlin", "2023-10-29", "time,utc_offset", "%F %T,%z"),
        ("Australia/Adelaide", "2024-04-07", "time,z", "%F %T,UTC%z"),
    ],
)
def test_a_column_of_zones(zone, day, header, form):
    slots = pd.date_range(datetime.fromisoformat(day) - timedelta(hours=12), periods=100, freq="15min", tz="UTC")
    series = on(slots.delete(54).tz_convert(zone).strftime(form), header)
    assert (instants(series.time), series.gaps, in_file_order(series)) == (list(slots.tz_localize(None)), 1, True)
    assert "time_zone" in codes(series)


@pytest.mark.parametrize(
    "spell",
    [
        lambda at: f"{at:%F %R},{bool(at.dst())}",
        lambda at: f"{at:%F %R},x".replace(" 02:", " 2A:" if at.dst() else " 2B:"),
    ],
)
def test_other_marks_of_summer_time_do_not_split_the_series(spell):
    series = on(map(spell, pd.date_range("2023-10-29", periods=24, freq="15min", tz="Europe/Berlin")), "time,flag")
    assert (series.n, series.gaps, in_file_order(series)) == (24, 0, True)


def test_labels_that_look_like_zones_are_still_labels():
    body = "".join(f"{moment},{label},{at}\n" for at, moment in enumerate(HALF_HOURS) for label in ("EST", "CST"))
    assert read("time,region,v\n" + body, "CST").n == len(HALF_HOURS)
