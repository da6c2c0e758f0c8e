"""Which parts of the day and the week are closed. They are those that are empty too regularly for an outage."""

import math

import numpy as np
from numpy.typing import NDArray

from service.domain.series.schedule.clocks import Integers
from service.domain.series.schedule.rules import Weekly
from service.domain.series.schedule.spacing import ScheduleFit
from service.domain.series.step import A_MONDAY, TRADING_DAY, US_PER_DAY, US_PER_SECOND, Step

Mask = NDArray[np.bool_]

# The chance that ticks which go missing at random leave some part of a cycle empty on every pass.
LEVEL = 0.01
# Exchanges hold the odd weekend session, and shops the odd late night: on at most this share of the passes,
MOST_ODD_PASSES = 0.1
# and for at most this share of all rows.
MOST_ODD_ROWS = 0.02
# Closing must account for this share of the breaks, or else of the absent ticks while it leaves most slots filled.
# Road sensors that miss quiet nights do neither, nor does a program that runs whenever its user is awake.
LEAST_EXPLAINED = 1 / 3
LEAST_FILLED = 2 / 3
# The share of neighbours that must then be one slot apart. Two passes over a nearly empty cycle give a half.
LEAST_ADJACENT = 0.6
# Rows on this share of the ticks leave too few empty for any to be closed. This and the next are judgements.
ALWAYS_OPEN = 0.99
# The share of a timetable's slots that must have a row.
LEAST_KEPT = 0.8
# Counting the ticks of a week should not cost far more than the rows do. It admits six rows timed to the minute.
_MOST_TICKS_A_ROW = 240
_WEEKENDS = ((5, 6), (4, 5))


class _Cycle:
    """How often each tick of a day or a week was passed, and how often it had a row."""

    def __init__(self, seen: Integers, passes: Integers) -> None:
        self.seen, self.passes = seen, passes
        rare = seen <= MOST_ODD_PASSES * passes
        self.empty: Mask = rare if seen[rare].sum() <= MOST_ODD_ROWS * seen.sum() else seen == 0

    def closed(self, known: Mask) -> Mask:
        """The `known` closed ticks, and each run of others that is too long or too often empty for chance."""
        rest = np.flatnonzero(~known)
        empty, passes = self.empty[rest], self.passes[rest]
        absent = (passes - self.seen[rest])[~empty].sum()
        chance = (absent + 1) / (passes[~empty].sum() + 2)
        empty &= passes >= 2
        # Runs are numbered by the ticks with rows before them; the cycle's last run goes on into its first.
        runs = np.cumsum(~empty) % max(int(np.count_nonzero(~empty)), 1)
        evidence = np.bincount(runs, weights=passes * empty) * -math.log(chance)
        closed = known.copy()
        closed[rest] = empty & (evidence[runs] > math.log(len(rest) / LEVEL))
        return closed

    def weekend(self, nights: Mask) -> Mask:
        """A weekend that is passed and empty is closed, without more evidence."""
        for days in _WEEKENDS:
            weekend = np.isin(np.arange(7), days).repeat(len(nights) // 7) & ~nights
            if self.empty[weekend].all() and self.passes[weekend].all():
                return weekend
        return np.zeros(len(nights), bool)


def _week_of(ticks: Integers, length: int) -> _Cycle:
    weeks, extra = divmod(int(ticks[-1] - ticks[0]) + 1, length)
    passes = np.full(length, weeks)
    passes[(ticks[0] + np.arange(extra)) % length] += 1
    return _Cycle(np.minimum(np.bincount(ticks % length, minlength=length), passes), passes)


def _step(offsets: Integers, tick: int) -> Step:
    distances = np.diff(offsets, append=offsets[0] + 7 * US_PER_DAY)
    if tick == US_PER_DAY:
        return (
            TRADING_DAY if len(offsets) == 5 and distances.max() == 3 * tick else Step(tick / US_PER_SECOND, "second")
        )
    sizes, counts = np.unique(distances, return_counts=True)
    return Step(int(sizes[counts.argmax()]) / US_PER_SECOND, "second")


def _explains(ticks: Integers, slots: Integers) -> bool:
    """Whether closing turns enough of the gaps between ticks into neighbouring slots."""
    before, after = np.diff(ticks), np.diff(slots)
    breaks, mended = np.count_nonzero(before > 1), np.count_nonzero((before > 1) & (after <= 1))
    absent = int(ticks[-1] - ticks[0]) + 1 - len(ticks)
    closed = int(ticks[-1] - ticks[0]) - int(slots[-1] - slots[0])
    is_filled = len(slots) >= LEAST_FILLED * (slots[-1] - slots[0])
    enough = mended >= LEAST_EXPLAINED * breaks or (is_filled and closed >= LEAST_EXPLAINED * absent)
    recurs = np.count_nonzero(after < before) >= 2
    return bool(recurs and enough and np.count_nonzero(after == 1) >= LEAST_ADJACENT * len(after))


def fit_weekly(points: Integers, tick: int, origin: int, is_timetable: bool = False) -> ScheduleFit | None:
    """Times on the ticks of a week that are open; None if all are. `origin` is the time of any tick.

    A timetable has ticks much finer than its slots, so a late stamp would pass for a slot if it did not have to recur.
    """
    if tick < US_PER_SECOND or US_PER_DAY % tick:
        return None
    a_day, phase = US_PER_DAY // tick, (origin - A_MONDAY) % tick
    if a_day > _MOST_TICKS_A_ROW * len(points):
        return None
    first, last = ((int(point) - A_MONDAY - phase + tick // 2) // tick for point in (points[0], points[-1]))
    if last - first <= a_day or len(points) > ALWAYS_OPEN * (last - first + 1):
        return None
    ticks = (points - (A_MONDAY + phase - tick // 2)) // tick
    week = _week_of(ticks, 7 * a_day)
    day = _Cycle(week.seen.reshape(7, -1).sum(axis=0), week.passes.reshape(7, -1).sum(axis=0))
    nights = np.tile(day.closed(np.zeros(a_day, bool)), 7)
    # Round the clock, one empty weekend is as likely an outage.
    weekend = week.weekend(nights) if a_day == 1 or nights.any() else np.zeros_like(nights)
    opened = np.flatnonzero(~week.closed(nights | weekend))
    if len(opened) < 2 or not np.ptp(np.diff(opened, append=opened[0] + 7 * a_day)):
        return None
    offsets = opened * tick + phase
    offsets.flags.writeable = False
    schedule = Weekly(step=_step(offsets, tick), offsets=offsets)
    slots = schedule.slots(points)
    if is_timetable:
        recurs = (
            day.seen[opened % a_day].min() >= 2 and week.seen[opened].sum() >= LEAST_KEPT * week.passes[opened].sum()
        )
        believed = recurs and _explains(ticks, slots)
    else:
        believed = (a_day == 1 and weekend.any() and len(opened) == 5) or _explains(ticks, slots)
    return ScheduleFit(schedule, slots, is_exact=bool((schedule.times(slots) == points).all())) if believed else None
