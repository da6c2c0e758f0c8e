"""The times at which a query is evaluated, from a request's `range`, `start`, `end` and `step`.

All times here are whole milliseconds since 1970, as they are in Prometheus.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from service.domain.series.schedule.rules import every
from service.domain.series.step import A_MONDAY, parse_duration
from service.domain.series.timing import as_number, parse_instant
from service.errors import Unanswerable, quoted

MS_PER_SECOND, MS_PER_MINUTE, MS_PER_DAY = 1000, 60_000, 86_400_000
DEFAULT_RANGE = MS_PER_DAY
# Each divides a day, so that seasons are whole numbers of steps. None is under Prometheus' default scrape interval,
# below which a sample would be read more than once.
DEFAULT_STEPS = tuple(minutes * MS_PER_MINUTE for minutes in (1, 2, 5, 15, 30, 60, 180, 360, 1440))
DEFAULT_POINTS = 2016  # a week at five minutes
MOST_POINTS = 11_000  # that Prometheus gives of a series in one reply
FIRST_YEAR = 1000  # a smaller number, such as start=0, can only be epoch seconds
# A query string makes a space of a plus sign.
RELATIVE = re.compile(r"now((?:[-+ ][0-9a-zA-Z.]+){0,4})(?:/([smhdwMy]))?")
SHIFT = re.compile(r"([-+ ])([^-+ ]+)")
NUMPY_UNITS = {"s": "s", "m": "m", "h": "h", "d": "D", "w": "W", "M": "M", "y": "Y"}

Given = str | float | None


class Window(NamedTuple):
    """So many times, `step` apart."""

    start: int
    step: int
    points: int

    @property
    def end(self) -> int:
        return self.start + (self.points - 1) * self.step

    def parts(self) -> Iterator["Window"]:
        """The same times, in runs that Prometheus will answer."""
        for first in range(0, self.points, MOST_POINTS):
            yield Window(self.start + first * self.step, self.step, min(MOST_POINTS, self.points - first))


def _length(duration: str | float, pointer: str) -> int:
    return round(MS_PER_SECOND * (parse_duration(duration, pointer).seconds or 0))


def _shifted(time: int, duration: str, direction: int, pointer: str) -> int:
    """A duration later or earlier. Months and years go by the calendar."""
    schedule = every(parse_duration(duration, pointer), 1000 * time)
    return int(schedule.times(schedule.slots(np.array([1000 * time])) + direction)[0]) // 1000


def _rounded(time: int, unit: str, up: bool) -> int:
    """The first or the last millisecond of the unit that holds a time, in UTC. Weeks start on Monday."""
    offset = A_MONDAY // 1000 if unit == "w" else 0
    first = np.datetime64(time - offset, "ms").astype(f"datetime64[{NUMPY_UNITS[unit]}]")
    if up:
        return int((first + 1).astype("datetime64[ms]").astype(np.int64)) + offset - 1
    return int(first.astype("datetime64[ms]").astype(np.int64)) + offset


def _time(given: str | float, now: int, pointer: str) -> int:
    """A time as Grafana or Prometheus writes it: `now-6h`, `now-1d/d`, epoch seconds or milliseconds, or ISO 8601."""
    text = str(given).strip()
    if (number := as_number(given)) is not None and number < FIRST_YEAR:
        return round(max(number, -1) * MS_PER_SECOND)
    if relative := RELATIVE.fullmatch(text):
        time = now
        for sign, duration in SHIFT.findall(relative[1]):
            time = _shifted(time, duration, -1 if sign == "-" else 1, pointer)
        return _rounded(time, relative[2], up=pointer == "/end") if relative[2] else time
    if text.startswith("$"):
        detail = f"{quoted(text)} is a variable that Grafana did not fill in."
        raise Unanswerable("bad_time", f"{detail} In an alert, use ${{__timeFrom}} and ${{__timeTo}}.", pointer)
    if text.startswith("now"):
        raise Unanswerable("bad_time", f"{quoted(text)} is not a time. Write it as in now-6h or now-1d/d.", pointer)
    return parse_instant(text, pointer)[0] // 1000


def _step(given: Given, span: int) -> int:
    if given is None:
        return next((step for step in DEFAULT_STEPS if span <= step * DEFAULT_POINTS), MS_PER_DAY)
    duration = parse_duration(given, "/step")
    if duration.unit != "second" or duration.size < 0.001:
        detail = "A source's step has one fixed length, of a millisecond or more. Write it as in 30s, 5m, 1d or 1w."
        raise Unanswerable("bad_duration", detail, "/step")
    return round(MS_PER_SECOND * duration.size)


def window_of(length: Given, start: Given, end: Given, step: Given, now: float) -> Window:
    """The times run on from `start` if it is given, and otherwise back from `end`, so that the newest value is fresh.

    None is after `now`, in epoch seconds: Prometheus would repeat its last sample for five minutes more.
    """
    present = int(now) * MS_PER_SECOND
    if length is not None and start is not None and end is not None:
        raise Unanswerable("bad_range", "range, start and end are all given. Give two of them at most.", "/range")
    span = DEFAULT_RANGE if length is None else _length(length, "/range")
    last = present if end is None else min(_time(end, present, "/end"), present)
    first = last - span if start is None else _time(start, present, "/start")
    if start is not None and length is not None:
        last = min(first + span, present)
    if first >= last:
        raise Unanswerable("bad_range", "start must be before end, and in the past. Check both.", "/start")
    if first < 0:
        raise Unanswerable("bad_range", "The range starts before 1970. Give a shorter one.", "/range")
    spacing = _step(step, last - first)
    steps = (last - first) // spacing
    if not steps:
        raise Unanswerable("bad_range", "The step is longer than the range. Give a shorter step.", "/step")
    return Window(last - steps * spacing if start is None else first, spacing, steps + 1)
