"""Numbers that are codes for dates: 20240131, 03.2024, or a year and a period within it."""

from typing import NamedTuple

import numpy as np
import polars as pl

from service.domain.numerics.kernels import Floats
from service.domain.series.schedule.rules import first_days
from service.domain.series.step import US_PER_DAY
from service.tables.times import stamps
from service.tables.times.patterns import PERIODS_OF
from service.tables.times.stamps import LAST_SHORT_YEAR, Integers

# How many of each period a year can have.
PER_YEAR = {"half": 2, "quarter": 4, "month": 12, "week": 53, "day": 366}
FIRST_YEAR, LAST_YEAR = 1600, 2200
_NEAR_YEAR_END = 0.98  # of the most periods in a year, which admits week 52 and day 365


class Decoded(NamedTuple):
    points: Integers
    form: str  # for a note


def _week_starts(years: Integers, weeks: Integers, is_iso: bool) -> Integers:
    """By the numbering that gives each year its weeks, and leaves the fewest absent."""
    this_year, next_year = first_days((years - 1970) * 12), first_days((years - 1969) * 12)
    readings = []
    # Week 1 holds 4 January. It starts on Monday in ISO 8601, and on Sunday in public health. 1970 began on a Thursday.
    for since_week_began in (3, 4):
        first, following = (day + 3 - (day + 3 + since_week_began) % 7 for day in (this_year, next_year))
        days = first + 7 * (weeks - 1)
        if (days < following).all():
            readings.append(days)
    if not readings:  # spreadsheets and SQL count from 1 January, and so give every year a week 53
        return this_year + 7 * (weeks - 1)
    return readings[0] if is_iso else min(readings, key=np.ptp)


def period_starts(years: Integers, numbers: Integers, period: str, is_iso: bool = False) -> Integers | None:
    """The day on which each period starts, since 1970; None if a year does not have its period."""
    if numbers.min() < 1 or numbers.max() > PER_YEAR[period]:
        return None
    if period == "week":
        return _week_starts(years, numbers, is_iso)
    january = (years - 1970) * 12
    if period == "day":
        days = first_days(january) + numbers - 1
        return days if (days < first_days(january + 12)).all() else None
    return first_days(january + (numbers - 1) * (12 // PER_YEAR[period]))


def period_meant(tag: str, years: Integers, numbers: Integers, expected: str | None) -> str:
    """What the numbers beside some letters count, or beside none. One number out of range is a mistake."""
    periods = PERIODS_OF.get(tag, ("month", "week"))
    longer, shorter = periods[0], periods[-1]
    too_large = np.unique(numbers[numbers > PER_YEAR[longer]])
    # KW 1 to 4 of one year are weeks, as German is the commoner.
    is_shorter = len(too_large) > 1 or numbers.max() >= 52 or (tag == "kw" and not np.ptp(years))
    return shorter if is_shorter or expected == shorter else longer


def _packed_dates(numbers: Floats) -> Decoded | None:
    """Numbers such as 202401 or 20240131 as times, if every one is."""
    width = len(f"{numbers[0]:.0f}")
    if width not in (6, 8, 10, 12, 14):
        return None
    # A few are tried first, because epoch seconds have ten digits too.
    for some in (numbers[:: len(numbers) // 50 + 1], numbers):
        years = some / 10.0 ** (width - 4)
        if years.min() < FIRST_YEAR or years.max() > LAST_YEAR or (some % 1).any():
            return None
        # The parts that are left off are the first of the month, and midnight.
        packed = some.astype(np.int64) * 10 ** (14 - width) + (1_000_000 if width == 6 else 0)
        text = pl.Series(packed).cast(pl.String)
        parsed = stamps.parse(text.str.replace("^(....)(..)(..)(..)(..)(..)$", "${1}-${2}-${3} ${4}:${5}:${6}"))
        if not parsed.all_valid:
            return None
    return Decoded(parsed.local, "YYYYMMDDhhmmss"[:width])


def _period_and_year(numbers: Floats, expected: str | None) -> Decoded | None:
    """Numbers such as 03.2024 or 53.2020 as months or weeks, if every one is."""
    if not (1 < numbers[0] < 54 and 1900 < numbers[0] % 1 * 10_000 < 2100):
        return None
    fractions = numbers % 1 * 10_000
    years, counts = np.rint(fractions).astype(np.int64), numbers.astype(np.int64)
    # Any number with one decimal that is a 2 would be of the year 2000.
    if np.abs(years - 2000).max() >= 100 or np.abs(fractions - years).max() > 1e-6 or (years == 2000).all():
        return None
    period = period_meant("", years, counts, expected)
    days = period_starts(years, counts, period)
    return None if days is None else Decoded(days * US_PER_DAY, "MM.YYYY" if period == "month" else "WW.YYYY")


def _year_and_period(numbers: Floats, known: str | None) -> Decoded | None:
    """Numbers such as 20241, 1990.12 or 202452. Unless the period is known, the turn of a year must show it."""
    for decimals in (0, 1, 2):
        scaled = numbers * 10**decimals
        digits = len(f"{scaled[0]:.0f}") - 4  # of the period
        if digits not in (1, 2, 3) or decimals not in (0, digits):
            continue
        codes = np.rint(scaled)
        are_years = codes.min() >= FIRST_YEAR * 10**digits and codes.max() < (LAST_YEAR + 1) * 10**digits
        if not are_years or np.abs(codes - scaled).max() > 1e-6:
            continue
        years, counts = np.divmod(codes.astype(np.int64), 10**digits)
        for period, most in PER_YEAR.items():
            is_shown = np.ptp(years) > 0 and counts.max() >= _NEAR_YEAR_END * most and len(str(most)) == digits
            is_meant = period == known if known else is_shown
            if is_meant and (days := period_starts(years, counts, period)) is not None:
                return Decoded(days * US_PER_DAY, f"a year and its {period}")
    return None


def _short_dates(numbers: Floats, dates_expected: bool) -> Decoded | None:
    """Numbers such as 240131. Within one month they may as well be counts, unless dates are expected."""
    if not 1e5 <= numbers[0] < 1e6 or numbers.max() >= 1e6 or not (dates_expected or np.ptp(numbers // 100)):
        return None
    found = _packed_dates(numbers + np.where(numbers // 1e4 > LAST_SHORT_YEAR % 100, 19e6, 20e6))
    return found and Decoded(found.points, f"YYMMDD, in the years {LAST_SHORT_YEAR - 99} to {LAST_SHORT_YEAR}")


def decoded(numbers: Floats, expected: str | None) -> Decoded | None:
    """The times, if every number fits one code. `expected` is "date", a period or None."""
    if expected in PER_YEAR and (found := _year_and_period(numbers, expected)):
        return found
    return (
        _packed_dates(numbers)
        or _period_and_year(numbers, expected)
        or _year_and_period(numbers, None)
        or _short_dates(numbers, expected == "date")
    )
