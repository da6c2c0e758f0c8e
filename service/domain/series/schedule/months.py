"""The days of the month on which some times fall."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from service.domain.series.schedule.clocks import Integers
from service.domain.series.schedule.rules import (
    MONDAY_TO_FRIDAY,
    SUNDAY_TO_THURSDAY,
    MonthDay,
    Monthly,
    first_days,
    months_of,
)
from service.domain.series.schedule.spacing import ScheduleFit, is_believable
from service.domain.series.step import US_PER_DAY, Step

# Four times a month cannot be told from weekly in a short series.
MOST_DAYS_A_MONTH = 3
# Holidays move about a quarter of first business days, and two in seven of any date fall at a weekend.
LEAST_HITS = 0.7
# Some rule or other fits any three dates.
LEAST_ROWS_A_RULE = 4
_LATE = 7 * US_PER_DAY
_RECENT = 60


def _plain(days_of_month: Integers) -> list[MonthDay]:
    """The end of the month, and then the commonest dates."""
    counts = np.bincount(days_of_month)
    return [MonthDay(31), *(MonthDay(int(day)) for day in np.argsort(-counts, kind="stable")[:6] if counts[day])]


def _candidates(days: Integers, days_of_month: Integers) -> Iterator[MonthDay]:
    """Rules that could give these days, the likeliest first."""
    plain = _plain(days_of_month)
    yield from plain
    for week in (MONDAY_TO_FRIDAY, SUNDAY_TO_THURSDAY):
        yield from (MonthDay(1, week, "forward", later) for later in range(10))
        yield from (MonthDay(31, week, "backward", -earlier) for earlier in range(5))
        for rule in plain:
            yield from (MonthDay(rule.day, week, "forward"), MonthDay(rule.day, week, "backward"))
    commonest = np.bincount((days + 3) % 7).argmax()  # 1970 began on a Thursday
    weekday = "".join("1" if day == commonest else "0" for day in range(7))
    yield MonthDay(31, weekday, "backward")
    yield from (MonthDay(day, weekday) for day in (1, 8, 15, 22, *range(2, 26)))
    yield from (MonthDay(31, later=-earlier) for earlier in (1, 2, 3))


def _days_of_month(days: Integers) -> Integers:
    return days - first_days(months_of(days * US_PER_DAY)) + 1


def _misses(rule: MonthDay, days: Integers) -> Integers:
    """How far each day is from the rule's. Rolling can take a date into the month before or after."""
    months = months_of(days * US_PER_DAY) + np.array([[-1], [0], [1]])
    return np.asarray(np.abs(rule.dates(months) - days).min(axis=0))


def _cover(days: Integers, count: int) -> tuple[list[MonthDay], float]:
    """The `count` rules that give most of the days, and the share that they give."""
    rules, left = list[MonthDay](), days
    while len(rules) < count and len(left):
        best, missed = MonthDay(31), left
        for rule in _candidates(left, _days_of_month(left)):
            if len(others := left[_misses(rule, left) > 0]) < len(missed):
                best, missed = rule, others
            if not len(missed):
                break
        rules.append(best)
        left = missed
    return rules, 1 - len(left) / len(days)


def _rules(days: Integers, rival: float) -> list[MonthDay]:
    """The rules that recent days follow; none unless they do so better than the share `rival` that a step gives."""
    counts = np.sort(np.unique(months_of(days * US_PER_DAY), return_counts=True)[1])
    count = int(counts[len(counts) // 2])
    plain = _plain(_days_of_month(days))
    if count == 1 and (exact := next((rule for rule in plain[:3] if not _misses(rule, days).any()), None)):
        return [exact]
    if count > MOST_DAYS_A_MONTH or rival == 1:
        return []
    if len(days) >= LEAST_ROWS_A_RULE * count:
        rules, hits = _cover(days, count)
        if hits >= LEAST_HITS and hits > rival:
            return sorted(rules, key=lambda rule: rule.dates(np.arange(12)).sum())
    # Readings that are taken by hand are only near one day of the month.
    return [min(plain, key=lambda rule: _misses(rule, days).sum())] if count == 1 and rival < LEAST_HITS else []


def fit_monthly(points: Integers, usual: float) -> ScheduleFit | None:
    """Times on days of the month, unless a step of `usual` puts as many on their very day."""
    days, times_of_day = np.divmod(points[-_RECENT:], US_PER_DAY)
    on_step = np.unique(days % round(usual / US_PER_DAY), return_counts=True)[1].max() / len(days)
    if not (rules := _rules(days, float(on_step))):
        return None
    time_of_day = int(np.sort(times_of_day)[len(days) // 2])
    schedule = Monthly(step=Step(1 / len(rules), "month"), days=tuple(rules), time_of_day=time_of_day)
    slots = schedule.slots(points)
    if len(rules) == 1 and (size := int(np.sort(np.diff(slots))[(len(slots) - 1) // 4])) > 1:
        origin = int(np.bincount(slots % size).argmax())
        schedule = replace(schedule, step=Step(size, "month"), origin=origin)
        slots = schedule.slots(points)
    misses = np.abs(points - schedule.times(slots))
    if not is_believable(np.diff(slots), misses > _LATE):
        return None
    return ScheduleFit(schedule, slots, is_exact=not misses.any())
