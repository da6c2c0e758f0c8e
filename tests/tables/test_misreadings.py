"""Tables that have a plausible wrong reading. Each must give the right one, a note or a refusal."""

import json
from datetime import datetime, timedelta

import numpy as np
import pytest

from service.errors import Refusal
from service.tables import read_table, select, select_many
from tests.tables.samples import DAYS, GAP, LIMITS, codes, read, read_all, table, workbook


def rows(times, first=0):
    return "".join(f"{time},{at}.5\n" for at, time in enumerate(times, first))


@pytest.mark.parametrize("size", [1, 7, 35])
@pytest.mark.parametrize("heading", ["date,v\n", "\ndate,v\n", "Export\n\ndate,v\n", "\ufeffdate,v\n"])
def test_joined_exports_keep_every_row(size, heading):
    series = read("".join(heading + rows(DAYS[at : at + size], at) for at in range(0, 70, size)))
    np.testing.assert_array_equal(series.values, np.arange(70) + 0.5)


def test_a_repeated_header_over_the_same_dates_starts_another_table():
    series = read(f"date,v\n{rows(DAYS)}\ndate,v\n{rows(DAYS)}")
    assert (series.n, codes(series)) == (70, {"second_table"})


@pytest.mark.parametrize(
    ("name", "times", "start", "step"),
    [
        ("date", [f"{day:%y/%m/%d}" for day in DAYS], "2024-01-01", "P1D"),
        ("date", [f"{day:%y/%m/%d}" for day in DAYS[20:]], "2024-01-21", "P1D"),
        ("date", [f"{day:%d/%m/%y}" for day in DAYS], "2024-01-01", "P1D"),
        ("date", [f"{day:%d/%m/%y}" for day in DAYS[:20]], "2024-01-01", "P1D"),
        ("date", [f"31.12.{year:02}" for year in range(1, 21)], "2001-12-31", "P1Y"),
        ("date", [f"{day:%y%m%d}" for day in DAYS], "2024-01-01", "P1D"),
        ("at", [f'"Jan 01, 2024 @ {hour:02}:00:00.000"' for hour in range(20)], "2024-01-01T00:00:00", "PT1H"),
        ("at", [f"2024-01-01 {hour}:00 p.m." for hour in (12, 1, 2)], "2024-01-01T12:00:00", "PT1H"),
        ("span", [f"{day} - {day + timedelta(6)}" for day in DAYS[::7]], "2024-01-01", "P7D"),
        ("span", [f"{day}/{day + timedelta(6)}" for day in DAYS[::7]], "2024-01-01", "P7D"),
        ("span", [f"13.01.2024 0{at}:00 - 13.01.2024 0{at + 1}:00" for at in range(5)], "2024-01-13T00:00:00", "PT1H"),
        ("year", [f"FY{year}" for year in range(2001, 2009)], "2001-01-01", "P1Y"),
        ("year", [f"{2000 + at}-{at + 1:02}" for at in range(8)], "2000-01-01", "P1Y"),
        ("year", [f"{year}/{year + 1}" for year in range(1995, 2009)], "1995-01-01", "P1Y"),
        ("date", [f"{1990 + at // 12 + (at % 12 + 1) / 100:g}" for at in range(30)], "1990-01-01", "P1M"),
        ("date", [f"{2000 + at // 4}.{at % 4 + 1}" for at in range(12)], "2000-01-01", "P3M"),
        ("quarter", [f"{2000 + at // 4}{at % 4 + 1}" for at in range(12)], "2000-01-01", "P3M"),
        ("week", [f"2021{week:02}" for week in range(1, 11)], "2021-01-04", "P7D"),
        ("year,week", ["2020,52", "2020,53", "2021,1"], "2020-12-21", "P7D"),
        ("year,week", ["2014,52", "2014,53", "2015,1"], "2014-12-21", "P7D"),
        ("YEAR,DOY", ["2023,364", "2023,365", "2024,1"], "2023-12-30", "P1D"),
        ("t", [100 * hour + minute for hour in range(9, 14) for minute in range(0, 60, 10)], 900, None),
        ("time", [f"{45322 + at / 24:.6f}" for at in range(30)], "2024-01-31T00:00:00", "PT1H"),
        ("time", [45322 + at / 10 for at in range(30)], 45322, 0.1),
        ("time", [45322 + at for at in range(30)], 45322, 1),
        ("t", [2000 + at / 4 for at in range(12)], 2000, 0.25),
    ],
)
def test_newest_first_is_put_in_order_without_gaps(name, times, start, step):
    series = read(f"{name},v\n" + "".join(rows(times).splitlines(keepends=True)[::-1]))
    np.testing.assert_array_equal(series.values, np.arange(len(times)) + 0.5)
    assert (series.data.start, series.data.step) == (start, step)


@pytest.mark.parametrize(
    ("body", "column", "values"),
    [
        ("0\n500.1\n499.8\n500.6\n", None, [500.1, 499.8, 500.6]),
        ("```\nv\n1\n2\n```\n", None, [1, 2]),
        ("Report\nSales 2024\n1\n2\n", None, [1, 2]),
        ("0\n3\n1\n4\n", None, [0, 3, 1, 4]),
        ("2021,2022\n5,7\n6,9\n4,8\n", "2022", [7, 9, 8]),
        ("0,1\n0.1,0.9\n0.2,0.7\n0.3,0.4\n", None, [1, 0.9, 0.7, 0.4]),
        ("Year,Month,v\n2020,11,1\n,12,2\n2021,1,3\n,2,4\n", None, [1, 2, 3, 4]),
        ("k,t,v\na,1,1\n,2,2\n,3,3\nb,1,4\n,2,5\n,3,6\n", "b", [4, 5, 6]),
        ("Date,A,Date,B\n2024-01-01,1,2021-03-01,6\n2024-01-02,2,2021-02-01,5\n,,2021-01-01,4\n", "B", [4, 5, 6]),
        ("d,k,v\n" + "".join(f"{day},a,1\n,b,{day.day}\n" for day in DAYS[:12]), "b", range(1, 13)),
        (json.dumps([{"k": 'a\\"],\\', "v": at} for at in range(9000)]), "v", range(9000)),
        ('```json\n[{"t": 2,\n"v": 5},\n{"t": 1,\n"v": 4}]\n```\n', None, [4, 5]),
        ("Year,Q4,Q1,Q2,Q3\n2001,1,2,3,4\n2002,5,6,7,8\n", None, range(1, 9)),
        ("".join(f"2024;03;{day:02};{day}.5\n" for day in range(6, 0, -1)), None, np.arange(1, 7) + 0.5),
        ("t,v\n1,1\n2,2\n2,3\n3,4\n4,5\n6,6\n", None, [1, 2, 3, 4, 5, GAP, 6]),
        ("t,v\n" + rows(f"2024-10-27 0{at}:00" for at in "12235"), None, [0.5, 1.5, 2.5, 3.5, GAP, 4.5]),
        ("v\n10.25B\n980M\n1.5B\n", None, [10.25e9, 980e6, 1.5e9]),
        (json.dumps([{"datapoints": [[at, 1_700_000_000 + 60 * at] for at in range(5)]}]), None, range(5)),
        (" day | v\n-----+---\n 2024-01-01 | 1\n 2024-01-02 | 2\n(2 rows)\n", None, [1, 2]),
        ("2001 2002\n" + "".join(f"{year}{' 1.5' * 12}\n" for year in (2001, 2002)) + "-99\nSST\n", None, [1.5] * 24),
        ("#YY MM DD WSPD\n#yr mo dy m/s\n2024 01 03 3\n2024 01 02 MM\n2024 01 01 1\n", "WSPD", [1, GAP, 3]),
        (workbook(hidden=[("x",), *[(9,)] * 20], shown=[("v",), (1,), (2,), (4,)]), None, [1, 2, 4]),
    ],
    ids=lambda value: str(value)[:20],
)
def test_values(body, column, values):
    np.testing.assert_array_equal(read(body, column).values, values)


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ("when,v\n" + rows(f"/Date({at})/" for at in (3, 2, 1)), "time_column_ignored"),
        ("v\n4\n5\n9999.9\n6\n3\n5\n", "missing_code"),
        ("v\n4\n-200\n5\n-200\n6\n3\n5\n", "possible_missing_code"),
        ("v\n0\n240\n-99.9\n60\n3\n5\n", "possible_missing_code"),
        ("date,host,v\n" + rows(f"{day},{'ab'[day.day % 2]}" for day in DAYS), "labels_merged"),
        ("Température\n1\n2\n".encode("cp1252"), "encoding_assumed"),
    ],
)
def test_notes(body, code):
    assert codes(read(body)) == {code}


@pytest.mark.parametrize(
    ("body", "column", "words"),
    [
        (f"date,v\n{rows(DAYS[:4])}ERR,ERR\nERR,ERR\n{rows(DAYS[4:])}", None, "row 6"),
        ("date,v\n" + rows(f"{day:%y/%m/%d}" for day in DAYS[:20]), None, "start or end with the year"),
        ("v\n#DIV/0!\n2\n3\n", None, "row 2"),
        ("v\nca. 1.5\n2\n3\n", None, "row 2"),
        ("v\n900B\n1.2K\n1.5M\n", None, "billions or in bytes"),
        ("Größe,b\n1,2\n3,4\n".encode("cp1252"), "x", "1252"),
        (workbook(a=[("v", "f"), *((at, "=A2*2") for at in (3, 1, 2))]), "f", "formulas"),
        (workbook(a=[("d", "v"), *((datetime(year, 3, 1), 1) for year in range(1880, 1910))]), "v", "before 1900"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_refusals(body, column, words):
    with pytest.raises(Refusal, match=words):
        read(body, column)


def test_labels_with_schedules_of_their_own_are_series():
    times = (f"2024-01-01 00:{at:02}:{host}" for at in range(20) for host in ("00,web", "30,db"))
    found = select_many(read_table(f"time,host,v\n{rows(times)}".encode(), LIMITS), LIMITS, None, None, ())
    assert {name: (series.n, series.data.step) for name, series in found.items()} == {
        "web": (20, "PT1M"),
        "db": (20, "PT1M"),
    }


def lines(header, rows):
    return header + "".join("\n" + ",".join(map(str, row)) for row in rows)


@pytest.mark.parametrize("copies", [1, 3])
@pytest.mark.parametrize(
    ("nines", "is_gap"), [(99.9, False), (99.99, False), (999, False), (999.9, True), (9999, True), (-999, True)]
)
def test_nines_that_are_everyday_readings_stay(nines, is_gap, copies):
    usual = [12.1, 9.5, 14.3, 11.0, 13.2, 10.4]
    series = read(lines("v", zip(usual + [nines] * copies)))
    np.testing.assert_array_equal(series.values, usual + [GAP if is_gap else nines] * copies)
    assert codes(series) == {"missing_code" if is_gap else "possible_missing_code"}


TIMES = {"date": DAYS[:20], "year": range(2001, 2021), "month": [f"{month}/2023" for month in range(1, 13)]}


@pytest.mark.parametrize("by_time", [False, True])
@pytest.mark.parametrize("time", TIMES)
@pytest.mark.parametrize(
    "labels", [("#general", "random"), ("#a", "#b"), ("Anna", "Max"), ("BP", "Total Energies"), ("North", "Total")]
)
def test_a_label_may_look_like_a_comment_or_a_total(labels, time, by_time):
    cells = [(label, when, at + 0.5) for label in labels for at, when in enumerate(TIMES[time])]
    found = read_all(lines(f"name,{time},v", sorted(cells, key=lambda row: row[2]) if by_time else cells))
    assert {name: series.n for name, series in found.items()} == dict.fromkeys(labels, len(TIMES[time]))


@pytest.mark.parametrize(
    ("body", "values"),
    [
        ("tag,v\n#a,1\n#b,2\nc,3\n", [1, 2, 3]),
        ("date,v\n#2024-01-01,1\n2024-01-02,2\n2024-01-03,3\n#mean,2.5\n", [2, 3]),
        ("date,v\n#unit,1000\n2024-01-02,2\n2024-01-03,3\n", [2, 3]),
        ("x,v\n#1,1\n2,2\n3,3\n", [2, 3]),
        ("x,v\n#scale,1000\n2,2\n3,3\n", [2, 3]),
        ("who,year,v\nAnna,2001,1\nBen,2002,2\nMax,2003,3\n", [1, 2, 3]),
        ("who,year,v\nAnna,2001,1\nBen,2002,2\nTotal,4003,3\n", [1, 2]),
        ("who,month,v\nAnna,12/2001,1\nBen,1/2002,2\nMax,2/2002,3\nTotal,2001-2002,6\n", [1, 2, 3]),
    ],
)
def test_comments_and_totals_among_labels(body, values):
    assert read(body, "v").values.tolist() == values


@pytest.mark.parametrize(
    ("header", "cells", "options", "time_column"),
    [
        ("date,hr", [(day, 55 + day.day) for day in DAYS], {}, "date"),
        ("date,hr,v", [(day, 6 + day.day % 3, 1) for day in DAYS], {"column": "v"}, "date"),
        ("date,k,hr", [(day, k, 60 + ord(k) % 9) for day in DAYS for k in "ab"], {"column": "a"}, "date"),
        ("year,mm", [(1980 + at, 500 + 37 * at % 90) for at in range(30)], {}, "year"),
        ("year,kW,v", [(1980 + at, 20 + 7 * at % 30, 1) for at in range(30)], {"column": "v"}, "year"),
        ("year,day", [(1980 + at, 90 + 7 * at % 30) for at in range(30)], {"column": "day"}, "year"),
        ("date,hour,v", [(day, day.day % 9, 1) for day in DAYS], {"column": "v", "regressors": ["hour"]}, "date"),
        ("date,hour,v", [(DAYS[at // 24], at % 24, 1) for at in range(60)], {"regressors": ["hour"]}, "date+hour"),
        ("date,hr,v", [(DAYS[at // 24], at % 24, 1) for at in range(60)], {}, "date+hr"),
        ("yr,mo,v", [(1980 + at % 25, 1 + at % 12, 1) for at in range(300)], {}, "yr+mo"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_values_under_the_name_of_a_part_of_the_time(header, cells, options, time_column):
    series = select(table(lines(header, cells)), LIMITS, options.get("column"), None, options.get("regressors", ()))
    assert (series.time_column, series.gaps) == (time_column, 0)
    assert series.data.step is not None
