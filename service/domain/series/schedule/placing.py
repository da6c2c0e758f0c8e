"""The schedule that some times follow, and the place of each among its slots."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from service.domain.deadline import checkpoint
from service.domain.series.schedule.clocks import Integers, clock_of_instants
from service.domain.series.schedule.months import fit_monthly
from service.domain.series.schedule.opening import ALWAYS_OPEN, Mask, fit_weekly
from service.domain.series.schedule.rules import Points, Schedule, Steady, Weekly
from service.domain.series.schedule.spacing import (
    JITTER,
    MOST_MISFITS,
    ScheduleFit,
    fit_lattice,
    fit_steady,
    steady,
    usual_distance,
)
from service.domain.series.step import US_PER_DAY, US_PER_HOUR, US_PER_MINUTE, US_PER_SECOND

# More slots than this for each row say more about a wrong time than about the series,
MOST_SLOTS_A_ROW = 20
# unless their step is known. Prometheus gives up to 11,000 slots, however few have a sample.
MOST_KNOWN_SLOTS = 11_001
# A first or last time is a stray if it is more steps off than this, and further than all the others span.
STRAY_STEPS = 30
# Markets close for up to about eight trading days, at the lunar new year and at Eid. Two weeks are an outage.
LONGEST_HOLIDAY = 9
# Fewer values than this keep to some schedule or other by chance.
LEAST_VALUES = 6
# Times that fill this share of their slots, by judgement, are not searched for opening hours on a local clock.
NEARLY_FULL = 0.9
_SHORTEST_MONTHLY, _LONGEST_WEEKLY = 8 * US_PER_DAY, 5 * US_PER_DAY


def _runs_after(starts: Integers, counts: Integers) -> Integers:
    """The `counts` whole numbers that follow each of `starts`."""
    return np.asarray(np.repeat(starts - (counts.cumsum() - counts), counts) + np.arange(1, counts.sum() + 1))


class AbsentRuns(NamedTuple):
    """Each run of slots that have no time. They are spelled out only once their number is known to be within limits."""

    rows: Integers  # the time that it follows
    slots: Integers  # that time's slot
    lengths: Integers
    drifts: Points  # how far the run is from the schedule's phase


@dataclass(frozen=True, kw_only=True)
class Placement:
    """Ordered times on their schedule. Each has a place of its own, even if it shares a slot with another."""

    schedule: Schedule
    count: int
    gaps: AbsentRuns | None = None
    is_exact: bool = True
    crowded: int = 0  # times that share a slot with a different time
    strays: tuple[int, ...] = ()  # 0 or -1

    @property
    def absent(self) -> int:
        return int(self.gaps.lengths.sum()) if self.gaps else 0

    @cached_property
    def places(self) -> Integers:
        """The place of each time, from 0."""
        jumps = np.ones(self.count, np.int64)
        jumps[0] = 0
        if self.gaps:
            jumps[self.gaps.rows + 1] += self.gaps.lengths
        return np.cumsum(jumps, out=jumps)

    def spread(self, column: Points, filling: Points | float) -> Points:
        """A column with an entry for each time, and with `filling` at the places between them."""
        if self.gaps is None:
            return np.ascontiguousarray(column)
        spread = np.empty(self.count + self.absent, column.dtype)
        spread[self.places] = column
        spread[_runs_after(self.places[self.gaps.rows], self.gaps.lengths)] = filling
        return spread

    def labels(self, own: Points) -> Points:
        """The label of every place, given those of the times."""
        if self.gaps is None:
            return own
        times = self.schedule.times(_runs_after(self.gaps.slots, self.gaps.lengths))
        return self.spread(own, self.schedule.as_labels(times + np.repeat(self.gaps.drifts, self.gaps.lengths)))


def _is_sparse_grid(distances: Integers, tick: int, utc: bool) -> bool:
    """Whether times that are mostly far apart are on a grid, and not just written to the day, minute or second.

    People note the minute of an event, whereas machines, which write UTC, note the second.
    """
    precision = US_PER_SECOND if utc else US_PER_MINUTE
    neighbours = int(np.count_nonzero(distances == tick))
    return tick > precision and tick != US_PER_DAY and neighbours >= max(2, len(distances) / MOST_SLOTS_A_ROW / 2)


def _fit_within_weeks(
    points: Integers, distances: Integers, usual: float, utc: bool, known: int | None
) -> ScheduleFit | None:
    """A steady step, less any closed time; or a timetable that such a step does not fit."""
    fit = fit_lattice(points, known) if known else fit_steady(points, distances, usual)
    if fit is None or not fit.is_exact:
        tick = int(np.gcd.reduce(distances))
        may_be_timetable = US_PER_MINUTE <= tick < usual <= _LONGEST_WEEKLY
        if may_be_timetable and (timetable := fit_weekly(points, tick, int(points[-1]), is_timetable=True)):
            return timetable
        if fit is None and _is_sparse_grid(distances, tick, utc):
            fit = fit_lattice(points, tick)
    if fit is None:
        return None
    origin = fit.schedule.times(np.zeros(1, np.int64))[0]
    return fit_weekly(points, round(fit.schedule.spacing), int(origin)) or fit


def _fit(points: Points, distances: Points, utc: bool, known: int | None) -> ScheduleFit | None:
    """A rule of the calendar is tried before the steady step that it would pass for, with jitter or gaps."""
    checkpoint()
    calendar, is_even = points.dtype.kind == "i", distances.min() == distances.max()
    usual = float(distances[0]) if is_even else usual_distance(distances)
    if usual is None:
        return None
    fit = fit_monthly(points, usual) if calendar and not known and usual >= _SHORTEST_MONTHLY else None
    if is_even and known in (None, usual):
        return fit or ScheduleFit(steady(usual, points[-1].item(), calendar))
    if not calendar:
        return fit_steady(points, distances, usual)
    fit = fit or _fit_within_weeks(points, distances, usual, utc, known)
    if not utc or known or (fit and _runs_all_hours(fit) and _is_nearly_full(fit)):
        return fit
    return _fit_on_local_clocks(points, fit) or fit


def _runs_all_hours(fit: ScheduleFit) -> bool:
    """Slots at every hour or more often are the same on any clock."""
    return isinstance(fit.schedule, Steady) and fit.schedule.spacing <= US_PER_HOUR


def _is_nearly_full(fit: ScheduleFit) -> bool:
    return fit.slots is None or bool(len(fit.slots) > NEARLY_FULL * (fit.slots[-1] - fit.slots[0]))


def _fit_on_local_clocks(instants: Integers, in_utc: ScheduleFit | None) -> ScheduleFit | None:
    """Instants that move by an hour in summer, as opening hours and local midnights do."""
    if (clock := clock_of_instants(instants)) is None:
        return None
    wall = clock.from_labels(instants)
    distances = np.diff(wall)
    fit = _fit(wall, distances, utc=False, known=None) if distances.min() > 0 else None
    if fit is None or _runs_all_hours(fit) or (in_utc and in_utc.is_exact and not fit.is_exact):
        return None
    return fit._replace(schedule=replace(fit.schedule, clock=clock))


def _strays(distances: Points) -> tuple[int, ...]:
    if len(distances) < 3 or max(distances[0], distances[-1]) <= STRAY_STEPS * distances[1:-1].min():
        return ()
    inner = distances[1:-1]
    bound = max(STRAY_STEPS * float(np.median(inner)), float(inner.sum()))
    return tuple(end for end in (0, -1) if distances[end] > bound)


def _untangled(slots: Integers) -> Integers:
    """Where two times share a slot, one was early or late: it moves to the free slot beside them, if there is one."""
    slots, jumps = slots.copy(), np.diff(slots)
    slots[1:-1][(jumps[:-1] > 1) & (jumps[1:] == 0)] -= 1
    jumps = np.diff(slots)
    slots[1:-1][(jumps[:-1] == 0) & (jumps[1:] > 1)] += 1
    return slots


def _placement(fit: ScheduleFit, points: Points, rows: Integers | None, count: int) -> Placement:
    """`rows` says which of the `count` times each point is, the last where one is repeated; None if they all are."""
    schedule = fit.schedule
    if fit.slots is None:
        return Placement(schedule=schedule, count=count)
    slots = fit.slots if fit.is_exact else _untangled(fit.slots)
    absent = np.diff(slots) - 1
    if isinstance(schedule, Weekly) and schedule.step.unit == "trading_day":
        holidays = (absent > 0) & (absent <= LONGEST_HOLIDAY)
        schedule = replace(schedule, worked=len(slots) / (len(slots) + int(absent[holidays].sum())))
        absent[holidays] = 0
    gaps = None
    if len(before := np.flatnonzero(absent > 0)):
        drifts = np.zeros(len(before), points.dtype)
        if fit.drifts or schedule.step.unit == "number":
            drifts = schedule.on_own_clock(points[before]) - schedule.times(slots[before])
        gaps = AbsentRuns(before if rows is None else rows[before], slots[before], absent[before], drifts)
    crowded = int(np.count_nonzero(absent < 0))
    return Placement(schedule=schedule, count=count, gaps=gaps, is_exact=fit.is_exact, crowded=crowded)


def place(points: Points, distances: Points, utc: bool = False, known: int | None = None) -> Placement | None:
    """None where the times, which are in order and `distances` apart, follow no schedule.

    `known` is their step, in microseconds, where the source vouches for one.
    """
    count, rows = len(points), None
    if len(distances) and distances.min() == 0:
        rows = np.flatnonzero(np.append(distances > 0, True))
        points, distances = points[rows], distances[distances > 0]
    if not len(distances) or count - len(points) > MOST_MISFITS * count:
        return None
    most_slots = MOST_SLOTS_A_ROW * count
    strays: tuple[int, ...] = ()
    if known and (points[-1] - points[0]) // known < max(most_slots, MOST_KNOWN_SLOTS):
        most_slots = max(most_slots, MOST_KNOWN_SLOTS)
    else:
        known, strays = None, _strays(distances)
    if strays:
        others = slice(strays.count(0), len(points) - strays.count(-1))
        rows, points = (np.arange(count) if rows is None else rows)[others], points[others]
        distances = np.diff(points)
    if (fit := _fit(points, distances, utc, known)) is None:
        return None
    placement = replace(_placement(fit, points, rows, count), strays=strays)
    is_sparse = placement.gaps and count + placement.gaps.lengths.sum(dtype=float) > most_slots
    return None if is_sparse else placement


def idle_rows(points: Points, valued: Mask, utc: bool, placement: Placement | None) -> Mask | None:
    """Rows with no value that are not gaps, because they are off the schedule of those with one; None if none is.

    They are a logger's events, or closed days that were left blank. `placement` is that of all the rows.
    """
    count = np.count_nonzero(valued)
    is_tidy = placement is not None and placement.is_exact and bool((points[1:] > points[:-1]).all())
    if count < LEAST_VALUES or (is_tidy and (points.dtype.kind != "i" or count > ALWAYS_OPEN * len(points))):
        return None
    own = place(points[valued], np.diff(points[valued]), utc)
    if own is None or (is_tidy and not isinstance(own.schedule, Weekly)):
        return None
    points = own.schedule.on_own_clock(points)
    slots = own.schedule.slots(points)
    on_time = np.abs(points - own.schedule.times(slots)) <= JITTER * own.schedule.spacing
    blank = np.flatnonzero(on_time & ~np.isin(slots, slots[valued]))
    idle = ~valued
    idle[blank[np.unique(slots[blank], return_index=True)[1]]] = False
    return idle if idle.any() else None
