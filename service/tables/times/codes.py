"""Numbers that are codes for dates: 20240131, 03.2024, or a year and a period within it."""

import numpy as np
import polars as pl

from service.domain.numerics.kernels import Floats
from service.domain.series.step import US_PER_DAY
from service.tables.times import stamps
from service.tables.times.stamps import LAST_SHORT_YEAR, Integers

# How many of each period a year can have.
PER_YEAR = {"half": 2, "quarter": 4, "month": 12, "week": 53, "day": 366}


def _packed_dates(numbers: Floats) -> tuple[Integers, str] | None:
    """Numbers such as 202401 or 20240131 as times, if every one is."""
    width = len(f"{numbers[0]:.0f}")
    if width not in (6, 8, 10, 12, 14):
        return None
    # A few are tried first, because epoch seconds have ten digits too.
    for some in (numbers[:: len(numbers) // 50 + 1], numbers):
        years = some / 10.0 ** (width - 4)
        if years.min() < 1600 or years.max() > 2200 or (some % 1).any():
            return None
        packed = pl.Series(some.astype(np.int64) * 100 + 1 if width == 6 else some.astype(np.int64)).cast(pl.String)
        clock = " ${4}:0${5}:0${6}" if width > 8 else ""
        parsed = stamps.parse(packed.str.replace("^(....)(..)(..)(..)?(..)?(..)?$", "${1}-${2}-${3}" + clock))
        if not parsed.all_valid:
            return None
    return parsed.local, "YYYYMMDDhhmmss"[:width]


def _dotted_months(numbers: Floats) -> tuple[Integers, str] | None:
    """Numbers such as 03.2024 as months, if every one is."""
    if not (1 < numbers[0] < 13 and 0.19 < numbers[0] % 1 < 0.21):
        return None
    months, years = np.floor(numbers), numbers % 1 * 10_000
    fits = (months >= 1) & (months <= 12) & (np.abs(years - 2000) < 100) & (np.abs(years - np.rint(years)) < 1e-6)
    if not fits.all() or (np.rint(years) == 2000).all():
        return None
    since_1970 = ((np.rint(years) - 1970) * 12 + months - 1).astype(np.int64)
    return _first_days(since_1970) * US_PER_DAY, "MM.YYYY"


def _first_days(months_since_1970: Integers) -> Integers:
    return months_since_1970.view("datetime64[M]").astype("datetime64[D]").view(np.int64)


def _days(years: Integers, periods: Integers, period: str) -> Integers | None:
    """The day on which each period starts; None if a year does not have its period."""
    january = (years - 1970) * 12
    if PER_YEAR[period] <= 12:
        return _first_days(january + (periods - 1) * (12 // PER_YEAR[period]))
    start, end = _first_days(january), _first_days(january + 12)
    if period == "day":
        readings = [(start + periods - 1, end)]
    else:
        # Week 1 holds 4 January. It starts on Monday in ISO 8601, and on Sunday in public health.
        bounds = ([day + 3 - (day + shift) % 7 for day in (start, end)] for shift in (6, 7))
        readings = [(first + 7 * (periods - 1), following) for first, following in bounds]
    return min((days for days, following in readings if (days < following).all()), key=np.ptp, default=None)


def _year_and_period(numbers: Floats, known: str | None) -> tuple[Integers, str] | None:
    """Numbers such as 20241, 1990.12 or 202452. Unless the period is known, the turn of a year must show it."""
    for scale in (1, 10, 100):
        digits = len(f"{numbers[0] * scale:.0f}") - 4
        if not 1 <= digits <= 3 or (scale > 1 and scale != 10**digits) or numbers.max() * scale >= 2201 * 10**digits:
            continue
        codes = np.rint(numbers * scale)
        if codes.min() < 1600 * 10**digits or np.abs(codes - numbers * scale).max() > 1e-6:
            continue
        years, periods = np.divmod(codes.astype(np.int64), 10**digits)
        for period, count in PER_YEAR.items():
            shown = np.ptp(years) > 0 and 0.98 * count <= periods.max() and len(str(count)) == digits
            fits = (period == known if known else shown) and periods.min() >= 1 and periods.max() <= count
            if fits and (days := _days(years, periods, period)) is not None:
                return days * US_PER_DAY, f"a year and its {period}"
    return None


def _short_dates(numbers: Floats, dates_expected: bool) -> tuple[Integers, str] | None:
    if not 1e5 <= numbers[0] < 1e6 or numbers.max() >= 1e6 or not (dates_expected or np.ptp(numbers // 100)):
        return None
    found = _packed_dates(numbers + np.where(numbers // 1e4 > LAST_SHORT_YEAR % 100, 19e6, 20e6))
    return found and (found[0], f"YYMMDD, in the years {LAST_SHORT_YEAR - 99} to {LAST_SHORT_YEAR}")


def decoded(numbers: Floats, expected: str | None) -> tuple[Integers, str] | None:
    """The times and the name of their code, if every number fits one. `expected` is "date", a period or None."""
    if expected in PER_YEAR and (found := _year_and_period(numbers, expected)):
        return found
    return (
        _packed_dates(numbers)
        or _dotted_months(numbers)
        or _year_and_period(numbers, None)
        or _short_dates(numbers, expected == "date")
    )
