"""The codes of times, schedules and the series itself, with their meanings."""

PROBLEMS: dict[str, str] = {
    "bad_time": "A time cannot be read, is missing beside a value, or is past the year 9999.",
    "ambiguous_date": "The dates could be read in more than one order or century, and nothing settles which.",
    "no_times": "The request needs the series' times, and it has none, or not those of its regressors.",
    "has_times": "`start` was given for a series that has times of its own.",
    "bad_duration": "A length of time cannot be read, or does not suit times that are plain numbers.",
    "bad_period": "A period is under two steps, or is a duration that the series' times cannot convert.",
    "step_too_short": "`step` is shorter than the series' own, or would leave nearly every bucket empty.",
}

NOTES: dict[str, str] = {
    "time_format": "How numbers, or several columns, were read as times.",
    "date_order": "Whether the dates were read day first, month first or year first.",
    "two_digit_years": "The hundred years in which years of two digits were put.",
    "time_zone": "Times with offsets or zones were converted to UTC, or local midnights were read as dates.",
    "summary_rows": "Rows of totals, or for whole years or quarters among shorter periods, were left out.",
    "rows_reversed": "The rows were newest first, and were put oldest first.",
    "rows_sorted": "The rows were out of order, and were sorted by time.",
    "repeated_times": "Some rows repeat a time. All were kept.",
    "irregular_times": "The times follow no schedule, so a lag is a number of rows.",
    "coded_times": "Plain numbers skip ahead as a code for periods does, so a lag is a number of rows.",
    "time_jitter": "Some times are early or late, and were given the nearest slot.",
    "stray_time": "The first or last time is far from all the others, and was kept next to them.",
    "clock_change": "Local times skip or repeat an hour where the clocks change. Neither is a gap or a repeat.",
    "trading_days": "The dates keep to a five-day week. Weekends and holidays are not gaps.",
    "closed_times": "The times keep to part of the day or the week. The rest is not a gap.",
    "absent_rows": "Slots with no row were kept as gaps.",
    "idle_rows": "Rows with no value, at times off the schedule, were left out.",
    "resampled": "The series was put in buckets of `step`, less any partial one at either end.",
    "incomplete_buckets": "Some buckets lack values. Their sum is a gap, and other aggregates use the rest.",
}
