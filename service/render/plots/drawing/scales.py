"""From values to pixels, and the ticks of an axis. Any finite float64 and any date of the years 1 to 9999 will do."""

import math
import sys
from datetime import datetime
from decimal import Decimal
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from service.domain.numerics.kernels import Floats
from service.domain.series.step import DAY, YEAR

LARGEST = sys.float_info.max
SMALLEST = 1e-320  # a span that still holds enough subnormal numbers for ticks
ROUNDING = 1e-15  # values this near, for their size, are drawn as one
MICROSECOND = np.timedelta64(1, "us")
MOST_DIGITS = 7  # in a tick's label; beyond them the labels are counted from an offset
THOUSANDTHS = (1, 2, 5, 10, 20, 50, 100, 200, 500)


class CalendarUnit(NamedTuple):
    code: str  # NumPy's
    seconds: float
    multiples: tuple[int, ...]  # those that make round ticks
    pattern: str  # of a label, from a datetime and its milliseconds
    phase: int = 0  # units from a round tick to NumPy's epoch


CALENDAR = (
    CalendarUnit("us", 1e-6, THOUSANDTHS, "{0:%S.%f}"),
    CalendarUnit("ms", 1e-3, THOUSANDTHS, "{0:%M:%S}.{1:03}"),
    CalendarUnit("s", 1, (1, 2, 5, 10, 15, 30), "{0:%H:%M:%S}"),
    CalendarUnit("m", 60, (1, 2, 5, 10, 15, 30), "{0:%H:%M}"),
    CalendarUnit("h", 3600, (1, 2, 3, 6, 12), "{0:%H:%M}"),
    CalendarUnit("D", DAY, (1, 2, 4, 7, 14), "{0.day} {0:%b}", phase=3),  # weeks start on Monday
    CalendarUnit("M", YEAR / 12, (1, 2, 3, 6), "{0:%b} {0.year}"),
    CalendarUnit("Y", YEAR, (*THOUSANDTHS, 1000, 2000, 5000), "{0.year}", phase=1970),
)


class Ticks(NamedTuple):
    values: list[float]
    labels: list[str]
    note: str = ""  # what the labels leave out: an offset, or the date


class Scale(NamedTuple):
    """`low` is drawn at pixel `start`, and `high` at `stop`."""

    low: float
    high: float
    start: float
    stop: float

    def __call__(self, values: ArrayLike) -> Floats:
        # Halves, because the span of two finite numbers can overflow.
        share = (np.asarray(values) / 2 - self.low / 2) / (self.high / 2 - self.low / 2)
        return np.asarray(self.start + np.clip(share, 0, 1) * (self.stop - self.start))

    @property
    def length(self) -> float:
        return abs(self.stop - self.start)


def limits(low: float, high: float, margin: float) -> tuple[float, float]:
    """A range around the values, with some width even if they are all the same or there are none."""
    if not low <= high:
        return -1.0, 1.0
    size, half = max(abs(low), abs(high)), high / 2 - low / 2
    if half > max(size * ROUNDING, SMALLEST):
        pad = half * 2 * margin
    elif size / 10 > SMALLEST:
        pad = size / 10
    else:
        pad = 1.0
    return max(low - pad, -LARGEST), min(high + pad, LARGEST)


def _spelled(number: Decimal, step: Decimal, size: Decimal) -> str:
    if not number:
        return "0"
    if -5 < size.adjusted() < 7:
        text = f"{number:,.{max(-step.adjusted(), 0)}f}"
        text = text.replace(",", "") if size < 10_000 else text  # years take no comma
    else:
        text = f"{number.normalize():e}".replace("+", "")
    return text.replace("-", "\N{MINUS SIGN}")


def number_ticks(low: float, high: float, most: float, whole: bool = False) -> Ticks:
    """At multiples of 1, 2 or 5 times a power of ten. Decimals keep the labels exact at any scale."""
    bottom, top = Decimal(low), Decimal(high)
    least = max((top - bottom) / Decimal(max(most, 2.5)), Decimal(1 if whole else 0))
    round_steps = [Decimal(digit).scaleb(least.adjusted()) for digit in (1, 2, 5, 10)]
    step = min(step for step in round_steps if step >= least)
    ticks = [step * count for count in range(math.ceil(bottom / step), math.floor(top / step) + 1)]
    size, offset, note = max(abs(bottom), abs(top)), Decimal(0), ""
    if ticks and size.adjusted() - step.adjusted() >= MOST_DIGITS:
        offset = min(ticks, key=lambda tick: len(tick.normalize().as_tuple().digits))
        notation = ",f" if -5 < size.adjusted() < 16 else "e"
        note = f"relative to {offset.normalize():{notation}}"
        size = top - bottom
    return Ticks(list(map(float, ticks)), [_spelled(tick - offset, step, size) for tick in ticks], note)


def power_ticks(low: float, high: float, most: float) -> Ticks:
    """For an axis of base-10 logarithms."""
    powers = number_ticks(low, high, most, whole=True).values
    numbers = [Decimal(1).scaleb(int(power)) for power in powers]
    return Ticks(powers, [_spelled(number, number, number) for number in numbers])


def _date_label(moment: datetime, unit: CalendarUnit) -> str:
    if unit.code in ("h", "m") and moment.hour == moment.minute == 0:
        return f"{moment.day} {moment:%b}"
    return unit.pattern.format(moment, moment.microsecond // 1000)


def _date_note(origin: np.datetime64, unit: CalendarUnit) -> str:
    """The larger units, which the labels leave out."""
    if unit.seconds > DAY:
        return ""
    start = origin.astype("datetime64[s]" if unit.seconds < 1 else "datetime64[D]")
    return f"from {start}".replace("T", " ")


def date_ticks(origin: np.datetime64, low: float, high: float, most: float) -> Ticks:
    """For an axis of microseconds from `origin`."""
    least_seconds = (high - low) / 1e6 / max(most, 2)
    steps = [(unit, count) for unit in CALENDAR for count in unit.multiples]
    unit, count = next(((unit, count) for unit, count in steps if count * unit.seconds >= least_seconds), steps[-1])
    first = max(origin + math.ceil(low) * MICROSECOND, np.datetime64(datetime.min))
    last = min(origin + math.floor(high) * MICROSECOND, np.datetime64(datetime.max))
    kind = f"datetime64[{unit.code}]"
    begin, end = (int(time.astype(kind).astype(np.int64)) for time in (first, last))
    times = np.arange(begin - (begin + unit.phase) % count, end + 1, count).astype(kind).astype("datetime64[us]")
    times = times[times >= first]
    labels = [_date_label(moment, unit) for moment in times.tolist()]
    return Ticks(((times - origin) / MICROSECOND).tolist(), labels, _date_note(origin, unit))
