"""For each code of times, schedules and the series itself, a call that produces it."""

from tests.codes import post


def timed(times, **options):
    return post("transform", {"series": list(range(len(times))), "time": times}, **options)


DAYS = [f"2024-01-{day:02}" for day in range(1, 29)]
EVENTS = "time,v\n" + "".join(f"{day},1.5\n" for day in DAYS) + "2024-01-28 03:10,\n"

PROBLEMS = {
    "bad_time": timed(["2024-01-01", "soon"]),
    "ambiguous_date": timed(["01/02/2024", "01/03/2024", "01/04/2024"]),
    "no_times": post("transform", [1, 2, 3], step="1d"),
    "has_times": timed(DAYS, start="2024-01-01", step="1d"),
    "bad_duration": timed(DAYS, step="often"),
    "bad_period": timed(DAYS, period="1d"),
    "step_too_short": timed(DAYS, step="1h"),
}

NOTES = {
    "time_format": timed([20240101, 20240102]),
    "date_order": timed(["13/01/2024", "14/01/2024"]),
    "two_digit_years": timed(["Q1 24", "Q2 24"]),
    "time_zone": timed(["2024-01-01T09:00+01:00", "2024-01-01T10:00+01:00"]),
    "summary_rows": post("transform", "period,v\n2023 Nov,1\n2023 Dec,2\n2023,9\n2024 Jan,3\n"),
    "rows_reversed": timed(DAYS[::-1]),
    "rows_sorted": timed(DAYS[5:] + DAYS[:5]),
    "repeated_times": timed(DAYS + DAYS[-1:]),
    "irregular_times": timed([1, 2.7, 9, 13.1, 30]),
    "coded_times": timed([100 * hour + minute for hour in range(9, 14) for minute in range(0, 60, 10)]),
    "time_jitter": timed([*DAYS, "2024-01-29 01:00"]),
    "stray_time": timed(["1970-01-01", *DAYS]),
    "clock_change": timed([f"2024-10-27 0{hour}:00" for hour in (0, 1, 2, 2, 3, 4)]),
    "trading_days": timed([day for at, day in enumerate(DAYS) if at % 7 < 5]),
    "closed_times": timed([day for at, day in enumerate(DAYS) if at % 7 < 6]),
    "absent_rows": timed(DAYS[:9] + DAYS[10:]),
    "idle_rows": post("transform", EVENTS),
    "resampled": timed(DAYS, step="1w"),
    "incomplete_buckets": timed(DAYS[:9] + DAYS[10:], step="1w"),
}
