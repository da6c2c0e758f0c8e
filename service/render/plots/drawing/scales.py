"""From values to pixels, and the ticks of an axis. Any finite float64 and any date of the years 1 to 9999 will do."""

import math
import sys
from datetime import datetime
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from service.domain.numerics.kernels import Floats
from service.domain.series.timeline import DAY, YEAR

LARGEST = sys.float_info.max
MICROSECOND = np.timedelta64(1, "us")
MOST_DIGITS = 7  # in a tick's label; beyond them the labels are counted from an offset
# A calendar unit, its length in seconds, the multiples that make round ticks, and how to write one.
CALENDAR: tuple[tuple[Any, float, tuple[int, ...], str], ...] = (
    ("us", 1e-6, (1, 2, 5, 10, 20, 50, 100, 200, 500), "{0:%S.%f}"),
    ("ms", 1e-3, (1, 2, 5, 10, 20, 50, 100, 200, 500), "{0:%M:%S}.{1:03}"),
    ("s", 1, (1, 2, 5, 10, 15, 30), "{0:%H:%M:%S}"),
    ("m", 60, (1, 2, 5, 10, 15, 30), "{0:%H:%M}"),
    ("h", 3600, (1, 2, 3, 6, 12), "{0:%H:%M}"),
    ("D", DAY, (1, 2, 4, 7, 14), "{0.day} {0:%b}"),
    ("M", YEAR / 12, (1, 2, 3, 6), "{0:%b} {0.year}"),
    ("Y", YEAR, (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000), "{0.year}"),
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

    def __call__(self, values: Any) -> Floats:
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
    pad = half * 2 * margin if half > max(size * 1e-15, 1e-320) else size / 10 if size > 1e-319 else 1.0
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
    least = max((top - bottom) / Decimal(max(most, 2.5)), Decimal(whole))
    step = next(step for digit in (1, 2, 5, 10) if (step := Decimal(digit).scaleb(least.adjusted())) >= least)
    ticks = [step * count for count in range(math.ceil(bottom / step), math.floor(top / step) + 1)]
    size, offset, note = max(abs(bottom), abs(top)), Decimal(0), ""
    if ticks and size.adjusted() - step.adjusted() >= MOST_DIGITS:
        offset = min(ticks, key=lambda tick: len(tick.normalize().as_tuple().digits))
        note = f"relative to {offset.normalize():{',f' if -5 < size.adjusted() < 16 else 'e'}}"
        size = top - bottom
    return Ticks(list(map(float, ticks)), [_spelled(tick - offset, step, size) for tick in ticks], note)


def power_ticks(low: float, high: float, most: float) -> Ticks:
    """For an axis of base-10 logarithms."""
    powers = number_ticks(low, high, most, whole=True).values
    numbers = [Decimal(1).scaleb(int(power)) for power in powers]
    return Ticks(powers, [_spelled(number, number, number) for number in numbers])


def date_ticks(origin: np.datetime64, low: float, high: float, most: float) -> Ticks:
    """For an axis of microseconds from `origin`."""
    least = (high - low) / 1e6 / max(most, 2)
    steps = [(unit, count, seconds, pattern) for unit, seconds, counts, pattern in CALENDAR for count in counts]
    unit, count, seconds, pattern = next((step for step in steps if step[1] * step[2] >= least), steps[-1])
    first = max(origin + math.ceil(low) * MICROSECOND, np.datetime64(datetime.min))
    last = min(origin + math.floor(high) * MICROSECOND, np.datetime64(datetime.max))
    kind = f"datetime64[{unit}]"
    begin, end = (int(time.astype(kind).astype(np.int64)) for time in (first, last))
    phase = {"Y": 1970, "D": 3}.get(unit, 0)  # round years, and weeks that start on Monday
    times = np.arange(begin - (begin + phase) % count, end + 1, count).astype(kind).astype("datetime64[us]")
    times = times[times >= first]
    moments: list[datetime] = times.tolist()
    labels = [
        f"{moment.day} {moment:%b}"
        if unit in ("h", "m") and not (moment.hour or moment.minute)
        else pattern.format(moment, moment.microsecond // 1000)
        for moment in moments
    ]
    shown = {"ms": "s", "us": "s"}.get(unit, "D")
    note = "" if seconds > DAY else f"from {origin.astype(f'datetime64[{shown}]')}".replace("T", " ")
    return Ticks(((times - origin) / MICROSECOND).tolist(), labels, note)
