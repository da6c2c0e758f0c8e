"""What a request may say of a series' times: when a bare array starts, and which seasons to expect."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np

from service.domain.series.schedule.rules import every
from service.domain.series.series import Series
from service.domain.series.step import US_PER_SECOND, YEAR, Step, parse_duration
from service.domain.series.timeline import LAST_INSTANT, Timeline
from service.errors import Unanswerable, quoted

# From 1973, as in a table. A smaller number is a year or a count.
LEAST_EPOCH = 1e8
# As seconds this is in the year 2286, and as milliseconds in April 1970.
LEAST_EPOCH_MILLISECONDS = 1e10
_NUMBER = re.compile(r"[-+]?[0-9]+(\.[0-9]*)?([eE][-+]?[0-9]+)?").fullmatch


def as_number(option: str | float) -> float | None:
    """An option that is a finite number, as it is in JSON or as a query string spells it."""
    return number if _NUMBER(str(option).strip()) and math.isfinite(number := float(option)) else None


def parse_instant(time: str | float, pointer: str) -> tuple[int, bool]:
    """ISO 8601, or seconds or milliseconds since 1970, in microseconds; and whether it is in UTC."""
    number = as_number(time)
    if number is not None and number >= LEAST_EPOCH:
        return round(min(number * (US_PER_SECOND if number < LEAST_EPOCH_MILLISECONDS else 1000), 2.0**62)), True
    text = str(time).strip().removesuffix(".0")
    # A query string makes a space of the plus sign in an offset.
    text = re.sub(r"(:[0-9.]+) ([0-9]{2}:?[0-9]{2})$", r"\1+\2", text)
    if re.fullmatch(r"[0-9]{4}(-[0-9]{2})?", text):
        text = (text + "-01-01")[:10]
    try:
        moment = datetime.fromisoformat(text)
        naive = moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
    except (ValueError, OverflowError):
        detail = f"{quoted(time)} is not a time. Write it in ISO 8601, as in 2024-01-31 or 2024-01-31T09:30:00Z."
        raise Unanswerable("bad_time", detail, pointer) from None
    return int(np.datetime64(naive, "us").astype(np.int64)), moment.tzinfo is not None


def with_times(series: Series, start: str | float, step: str | float) -> Series:
    """A bare array with a time for each value. If both options are plain numbers, so are the times."""
    if series.time is not None:
        detail = "The series has times of its own, and start gives times to one that has none. Leave start out."
        raise Unanswerable("has_times", detail, "/start")
    duration, count = parse_duration(step, "/step"), len(series.values)
    number = as_number(start)
    if number is not None and abs(number) < LEAST_EPOCH and as_number(step) is not None:
        schedule = every(Step(duration.size, "number"), number)
        return replace(series, time=Timeline.of(schedule.times(np.arange(count)), schedule))
    first, utc = parse_instant(start, "/start")
    if first <= LAST_INSTANT and (duration.seconds or 0) * count < 10_000 * YEAR:
        schedule = every(duration, first)
        points = schedule.following(np.array([first]), count + 1)
        is_slot = schedule.times(schedule.slots(np.array([first])))[0] == first
        points = (np.append(first, points) if is_slot else points)[:count]
        if points.max(initial=first) <= LAST_INSTANT:
            return replace(series, time=Timeline.of(points, schedule, utc))
    raise Unanswerable("bad_time", "The times would pass the year 9999. Check start and step.", "/start")


def _in_steps(series: Series, period: str | float) -> float:
    steps = as_number(period)
    if steps is None:
        seconds = parse_duration(period, "/period").seconds or 0
        schedule = series.time.schedule if series.time else None
        if schedule is None or schedule.step.seconds is None:
            detail = f"The period {quoted(period)} needs dates or times that keep a regular step. Give it in steps."
            raise Unanswerable("bad_period", detail, "/period")
        if (steps := schedule.steps_in(seconds)) is None:
            detail = f"The open days differ in their hours, so {quoted(period)} is no one number of steps. Use weeks."
            raise Unanswerable("bad_period", detail, "/period")
    if steps < 2:
        detail = f"The period {quoted(period)} is under the 2 steps that a season needs. Give a longer one, or none."
        raise Unanswerable("bad_period", detail, "/period")
    return round(float(steps), 6)


def with_periods(series: Series, periods: Sequence[str | float]) -> Series:
    """The series with the seasons that a request names, in steps or as durations."""
    named = () if list(periods) == ["none"] else periods
    return replace(series, given_periods=tuple(sorted({_in_steps(series, period) for period in named})))
